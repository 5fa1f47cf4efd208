//! Compares an answer with the reference's bytes.

use crate::contract::json::Json;
use crate::contract::read;
use crate::util::named::named_enum;

named_enum! {
    /// How an answer stands to the reference's, or what a case's check made of the work.
    #[non_exhaustive]
    pub enum Grade {
        /// The same bytes, a final line end aside. No other answer passes.
        Exact,
        /// The same JSON value in other bytes.
        Equivalent,
        /// Any other answer.
        Wrong,
        /// No answer.
        Missing,
        /// The case's check command succeeded.
        Passed,
        /// It did not.
        Failed,
        /// The case has nothing that a machine can grade. It is neither a pass nor a failure.
        Ungraded,
    }
}

impl Grade {
    pub(crate) fn is_equivalent_or_better(self) -> bool {
        self.is_pass() || self == Self::Equivalent
    }

    /// Whether it is `Exact` or `Passed`.
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Exact | Self::Passed)
    }

    /// Whether it was graded, and is not a pass.
    pub fn is_failure(self) -> bool {
        !self.is_pass() && self != Self::Ungraded
    }
}

/// Grades `answer` against `expected`, which is the output of [`reference`](crate::reference()).
pub fn grade(expected: &str, answer: Option<&[u8]>) -> Grade {
    let Some(answer) = answer else { return Grade::Missing };
    if without_line_end(answer) == without_line_end(expected.as_bytes()) {
        return Grade::Exact;
    }
    match (read(expected.as_bytes()), read(answer)) {
        (Ok(expected), Ok(answer)) if same_value(&expected, &answer) => Grade::Equivalent,
        _ => Grade::Wrong,
    }
}

fn without_line_end(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\r\n").or_else(|| bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}

/// Whether two values are equal, however their numbers are spelt.
pub(crate) fn same_value(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => same_number(a, b),
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same_value(a, b))
        }
        _ => a == b,
    }
}

fn same_number(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    match (Decimal::parse(a), Decimal::parse(b)) {
        (Some(a), Some(b)) => a == b,
        _ => false,
    }
}

/// A number's exact value. Floats would call 9007199254740993 equal to its neighbour.
#[derive(PartialEq)]
struct Decimal {
    is_negative: bool,
    /// There is no zero at either end of these, so the number zero has none.
    digits: String,
    power_of_ten: i128,
}

impl Decimal {
    const ZERO: Self = Self { is_negative: false, digits: String::new(), power_of_ten: 0 };

    /// Reads a JSON number. The result is `None` if its exponent does not fit in 64 bits.
    fn parse(spelling: &str) -> Option<Self> {
        let (mantissa, exponent) = spelling.split_once(['e', 'E']).unwrap_or((spelling, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = [whole, fraction].concat();
        let without_leading_zeros = all_digits.trim_start_matches(['-', '0']);
        let significant = without_leading_zeros.trim_end_matches('0');
        if significant.is_empty() {
            return Some(Self::ZERO);
        }
        let exponent: i64 = exponent.parse().ok()?;
        let trailing_zeros = without_leading_zeros.len() - significant.len();
        Some(Self {
            is_negative: whole.starts_with('-'),
            digits: significant.to_owned(),
            power_of_ten: i128::from(exponent) + trailing_zeros as i128 - fraction.len() as i128,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_final_line_end_is_forgiven() {
        for (answer, expected) in [
            ("[\"1\"]\n", Grade::Exact),
            ("[\"1\"]", Grade::Exact),
            ("[\"1\"]\r\n", Grade::Exact),
            ("[\"1\"]\r", Grade::Equivalent),
            ("[\"1\"]\n\n", Grade::Equivalent),
            ("\u{FEFF}[\"1\"]\n", Grade::Equivalent),
            ("[ \"\\u0031\" ]", Grade::Equivalent),
            ("[1]", Grade::Wrong),
            ("[\"1\",\"1\"]", Grade::Wrong),
            ("[]", Grade::Wrong),
            ("[\"1\"] done", Grade::Wrong),
            ("", Grade::Wrong),
        ] {
            assert_eq!(grade("[\"1\"]\n", Some(answer.as_bytes())), expected, "{answer:?}");
        }
        assert_eq!(grade("[]\n", None), Grade::Missing);
    }

    #[test]
    fn values_are_compared_exactly() {
        for (expected, answer, same) in [
            ("1E5", "100000.0", true),
            ("0.10", "1e-1", true),
            ("12.5", "1250e-2", true),
            ("120", "1.2e+2", true),
            ("-0", "0.0e7", true),
            ("1e99999999999999999999", " 1e99999999999999999999", true),
            ("1e99999999999999999999", "1e99999999999999999998", false),
            ("9007199254740993", "9007199254740992", false),
            ("1", "-1", false),
            ("1", "10", false),
            ("1", "true", false),
            ("10", "1000e-2", true),
            ("[1.0]", "[1]", true),
            ("100", "1e2", true),
            ("1.5", "15e-1", true),
            ("12", "120e-1", true),
            (r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1.0}"#, true),
            (r#"{"a":1}"#, r#"{"b":1}"#, false),
            (r#"{"a":1}"#, r#"{"a":2}"#, false),
            (r#"{"a":1}"#, r#"{"a":1,"b":null}"#, false),
        ] {
            let wanted = if same { Grade::Equivalent } else { Grade::Wrong };
            assert_eq!(grade(expected, Some(answer.as_bytes())), wanted, "{expected} and {answer}");
        }
    }
}
