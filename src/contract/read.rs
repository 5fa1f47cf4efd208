//! The contract's "Reading". serde_json checks the syntax and decodes strings. Numbers are kept as they were written.

use serde::de::{DeserializeOwned, IgnoredAny};

use super::decode::decode;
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
    let text = decode(input).map_err(|before| ContractError::after(ErrorCode::InvalidJson, &before, "bad encoding"))?;
    check_depth(&text)?;
    let document = Document { text: &text };
    document.parse::<IgnoredAny>(&text)?;
    document.value(text.trim_ascii())
}

/// Counts brackets before anything is built, so that deep input costs neither stack nor memory.
fn check_depth(text: &str) -> Result<(), ContractError> {
    let mut depth = 0usize;
    let mut in_string = false;
    let mut escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        if escaped {
            escaped = false;
        } else if byte == b'"' {
            in_string = !in_string;
        } else if in_string {
            escaped = byte == b'\\';
        } else if byte == b'[' || byte == b'{' {
            depth += 1;
        } else if byte == b']' || byte == b'}' {
            depth = depth.saturating_sub(1);
        }
        if depth > MAX_DEPTH {
            return Err(ContractError::after(ErrorCode::TooDeep, &text[..offset], "more than 100 levels of nesting"));
        }
    }
    Ok(())
}

/// The whole input. Each `part` that its methods take is a slice of `text`.
struct Document<'a> {
    text: &'a str,
}

impl Document<'_> {
    /// Builds the value of a part whose syntax has been checked.
    fn value(&self, part: &str) -> Result<Json, ContractError> {
        let value = match part.as_bytes()[0] {
            b'n' => Json::Null,
            b't' => Json::Bool(true),
            b'f' => Json::Bool(false),
            b'"' => Json::String(self.parse(part)?),
            b'[' => Json::Array(self.items(part)?),
            b'{' => Json::Object(self.fields(part)?),
            _ => Json::Number(part.to_owned()),
        };
        Ok(value)
    }

    fn items(&self, array: &str) -> Result<Vec<Json>, ContractError> {
        raw_json::parts(array).into_iter().map(|item| self.value(item)).collect()
    }

    /// A value that a repeated key replaces is read too, because only decoding finds a lone surrogate.
    fn fields(&self, object: &str) -> Result<Object, ContractError> {
        let parts = raw_json::parts(object);
        let (members, _) = parts.as_chunks::<2>();
        let mut fields = Object::new();
        for [key, value] in members {
            fields.insert(self.parse(key)?, self.value(value)?);
        }
        Ok(fields)
    }

    fn parse<T: DeserializeOwned>(&self, part: &str) -> Result<T, ContractError> {
        serde_json::from_str(part).map_err(|error| self.refusal(part, &error))
    }

    /// serde_json places an error within `part`. The refusal places it within the whole document.
    fn refusal(&self, part: &str, error: &serde_json::Error) -> ContractError {
        let part_start = part.as_ptr().addr() - self.text.as_ptr().addr();
        let earlier_lines = part.split_inclusive('\n').take(error.line().saturating_sub(1));
        let line_start = part_start + earlier_lines.map(str::len).sum::<usize>();
        let offset = self.text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        ContractError::after(ErrorCode::InvalidJson, &self.text[..offset], &json_problem(error))
    }
}
