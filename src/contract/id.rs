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

#[derive(Clone, Copy)]
pub enum IdOrder {
    ByValue,
    ByCodePoint,
}

/// Sorts in id order. A magnitude is its length and digits, without leading zeros.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Negative(Reverse<(usize, String)>),
    NotNegative((usize, String)),
    /// The order of UTF-8 bytes is the order of code points.
    Text(String),
}

impl IdOrder {
    pub fn of<'a>(mut ids: impl Iterator<Item = &'a String>) -> Self {
        if ids.all(|id| is_integer(id)) { Self::ByValue } else { Self::ByCodePoint }
    }

    pub fn key(self, id: &str) -> SortKey {
        let digits = id.trim_start_matches(['+', '-', '0']);
        let magnitude = || (digits.len(), digits.to_owned());
        match self {
            Self::ByCodePoint => SortKey::Text(id.to_owned()),
            Self::ByValue if id.starts_with('-') && !digits.is_empty() => SortKey::Negative(Reverse(magnitude())),
            Self::ByValue => SortKey::NotNegative(magnitude()),
        }
    }
}
