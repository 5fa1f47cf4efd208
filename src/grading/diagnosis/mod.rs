//! Why an answer is not the reference's, in the contract's terms.

mod normalize;
mod toposort;

use std::collections::BTreeSet;

use crate::contract::grade::same_value;
use crate::contract::json::Json;
use crate::contract::{Operation, read};
use crate::util::named::named_enum;

named_enum! {
    /// Why an answer is not exact, in the contract's terms.
    pub enum Cause {
        NoAnswer,
        NotJson,
        WrongShape,
        #[strum(serialize = "program-output-miscopied")]
        Miscopied,
        RecordDropped,
        RecordAdded,
        FieldDropped,
        FieldAdded,
        LabelMismapped,
        NotTrimmed,
        InnerSpaceCollapsed,
        IdNotString,
        NumberRespelt,
        ValueChanged,
        KeyOrder,
        #[strum(serialize = "text-order-for-numbers")]
        TextOrder,
        RecordOrder,
        DependencyBroken,
        WrongTieBreak,
        Formatting,
    }
}

type Causes = BTreeSet<Cause>;

/// An author's contract is not known here, so only the form of the answer can be faulted.
pub fn diagnose_form(expected: &str, answer: &[u8]) -> Vec<Cause> {
    match (read(expected.as_bytes()), read(answer)) {
        (Ok(expected), Ok(got)) if same_value(&expected, &got) => vec![Cause::Formatting],
        (Ok(Json::Array(_) | Json::Object(_)), Err(_)) => vec![Cause::NotJson],
        _ if differs_only_in_spacing(expected, answer) => vec![Cause::Formatting],
        _ => Vec::new(),
    }
}

fn differs_only_in_spacing(expected: &str, answer: &[u8]) -> bool {
    expected.split_whitespace().eq(String::from_utf8_lossy(answer).split_whitespace())
}

/// Every cause that applies to a built-in operation's answer which is not exact.
pub fn diagnose(operation: Operation, input: &[u8], expected: &str, answer: &[u8]) -> Vec<Cause> {
    let Ok(Json::Array(input)) = read(input) else { return Vec::new() };
    let Ok(Json::Array(expected)) = read(expected.as_bytes()) else { return Vec::new() };
    let got = match read(answer) {
        Ok(Json::Array(got)) => got,
        Ok(_) => return vec![Cause::WrongShape],
        Err(_) => return vec![Cause::NotJson],
    };
    let causes = match operation {
        Operation::Normalize => normalize::causes(&expected, &got, answer),
        Operation::Toposort => toposort::causes(input, &expected, &got),
    };
    if causes.is_empty() { vec![Cause::Formatting] } else { causes.into_iter().collect() }
}
