//! The contract's "Reading": serde_json checks the syntax, and decodes strings, and the text of all else is kept.

use serde::de::{DeserializeOwned, IgnoredAny};

use super::json::{Json, Object};
use super::{ContractError, ErrorCode};
use crate::util::error::json_problem;
use crate::util::raw_json;

/// The contract's size limit.
pub const MAX_BYTES: usize = 256 * 1024 * 1024;
const MAX_DEPTH: usize = 100;

pub fn read(input: &[u8]) -> Result<Json, ContractError> {
    if input.len() > MAX_BYTES {
        return Err(ContractError::new(ErrorCode::TooLarge, "the input is over 256 MiB"));
    }
    let text = crate::contract::decode::decode(input)
        .map_err(|before| ContractError::after(ErrorCode::InvalidJson, &before, "bad encoding"))?;
    check_depth(&text)?;
    let document = Document(&text);
    document.parse::<IgnoredAny>(&text)?;
    document.value(text.trim_ascii())
}

/// Counts brackets before anything is built, so that deep input costs neither stack nor memory.
fn check_depth(text: &str) -> Result<(), ContractError> {
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = byte == b'\\',
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(ContractError::after(ErrorCode::TooDeep, &text[..offset], "more than 100 levels of nesting"));
        }
    }
    Ok(())
}

struct Document<'a>(&'a str);

impl Document<'_> {
    /// Every string is decoded, shadowed ones too, because only decoding finds a lone surrogate.
    fn value(&self, text: &str) -> Result<Json, ContractError> {
        Ok(match text.as_bytes()[0] {
            b'n' => Json::Null,
            b't' | b'f' => Json::Bool(text == "true"),
            b'"' => Json::String(self.parse(text)?),
            b'[' => {
                Json::Array(raw_json::parts(text).into_iter().map(|item| self.value(item)).collect::<Result<_, _>>()?)
            }
            b'{' => {
                let mut fields = Object::new();
                for [key, value] in raw_json::parts(text).as_chunks().0 {
                    fields.insert(self.parse(key)?, self.value(value)?);
                }
                Json::Object(fields)
            }
            _ => Json::Number(text.to_owned()),
        })
    }

    /// Parses a part of the document, and places any error in the whole.
    fn parse<T: DeserializeOwned>(&self, part: &str) -> Result<T, ContractError> {
        serde_json::from_str(part).map_err(|error| {
            let part_start = part.as_ptr().addr() - self.0.as_ptr().addr();
            let line_start: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let offset = self.0.floor_char_boundary(part_start + line_start + error.column().saturating_sub(1));
            ContractError::after(ErrorCode::InvalidJson, &self.0[..offset], &json_problem(&error))
        })
    }
}
