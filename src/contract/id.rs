//! The contract's terms "id", "integer" and "id order".

use std::cmp::Reverse;

use super::json::Json;

/// A string, trimmed, or a number as it was written. `str::trim` removes exactly White_Space.
pub fn as_id(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.trim().to_owned()),
        Json::Number(spelling) => Some(spelling.clone()),
        _ => None,
    }
}

pub fn is_integer(id: &str) -> bool {
    let digits = id.strip_prefix(['+', '-']).unwrap_or(id);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdOrder {
    ByValue,
    ByCodePoint,
}

/// Sorts in id order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Negative(Reverse<Magnitude>),
    NotNegative(Magnitude),
    /// The order of UTF-8 bytes is the order of code points.
    Text(String),
}

/// An integer of any size, without its sign and leading zeros. Of two of them, the longer is the greater.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Magnitude {
    length: usize,
    digits: String,
}

impl IdOrder {
    pub fn of<'a>(mut ids: impl Iterator<Item = &'a String>) -> Self {
        if ids.all(|id| is_integer(id)) { Self::ByValue } else { Self::ByCodePoint }
    }

    pub fn key(self, id: &str) -> SortKey {
        if self == Self::ByCodePoint {
            return SortKey::Text(id.to_owned());
        }
        let digits = id.trim_start_matches(['+', '-', '0']);
        let magnitude = Magnitude { length: digits.len(), digits: digits.to_owned() };
        let is_zero = digits.is_empty();
        if id.starts_with('-') && !is_zero {
            SortKey::Negative(Reverse(magnitude))
        } else {
            SortKey::NotNegative(magnitude)
        }
    }
}
