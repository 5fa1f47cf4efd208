//! A JSON value that keeps the spelling of numbers, and the contract's "Writing".

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::{ContractError, ErrorCode};
use crate::util::raw_json;

pub type Object = BTreeMap<String, Json>;

/// The keys that are written before all others, in this order.
pub const LEADING_KEYS: [&str; 3] = ["id", "title", "status"];

/// serde_json's own `Value` respells numbers and gives some keys a private meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

impl Json {
    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// The fields of the record at `index`.
    pub fn into_record(self, index: usize) -> Result<Object, ContractError> {
        match self {
            Self::Object(fields) => Ok(fields),
            _ => Err(ContractError::in_record(ErrorCode::NotAnObject, index, "is not an object")),
        }
    }
}

/// Keys sort by this, which is rule 5 of normalize.
pub fn key_order(key: &str) -> impl Ord {
    let rank = LEADING_KEYS.iter().position(|leading| *leading == key).unwrap_or(LEADING_KEYS.len());
    (rank, key)
}

/// Whether the text of a well-formed object has its keys in that order. Objects inside it are not looked at.
pub fn has_keys_in_order(object: &str) -> bool {
    raw_json::members(object).iter().map(|(key, _)| key_order(key)).is_sorted()
}

/// serde_json escapes exactly what the contract escapes, in the same way.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string is always JSON")
}

impl Display for Json {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Null => write!(out, "null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(spelling) => write!(out, "{spelling}"),
            Self::String(text) => write!(out, "{}", quote(text)),
            Self::Array(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(out, "[{}]", items.join(","))
            }
            Self::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|&(key, _)| key_order(key));
                let members: Vec<_> = fields.iter().map(|(key, value)| format!("{}:{value}", quote(key))).collect();
                write!(out, "{{{}}}", members.join(","))
            }
        }
    }
}
