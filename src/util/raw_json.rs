//! Cuts JSON text into its parts without reading them, so that every spelling survives.
//!
//! serde_json's `RawValue` would do, but it refuses objects that start with its own private key.

use serde::de::IgnoredAny;

/// The value at the start of `text`, which must not start with white space. `None` if it is empty.
pub fn first_value(text: &str) -> Option<serde_json::Result<&str>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next()? {
        Ok(IgnoredAny) => Some(Ok(&text[..values.byte_offset()])),
        Err(error) => Some(Err(error)),
    }
}

/// The elements of a well-formed array, or the keys and values in turn of a well-formed object.
pub fn parts(container: &str) -> Vec<&str> {
    let mut rest = container.trim_ascii_start().get(1..).unwrap_or_default();
    let mut parts = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        // The closing bracket is not a value, which ends the loop.
        let Some(Ok(part)) = first_value(rest) else { return parts };
        parts.push(part);
        rest = &rest[part.len()..];
    }
}

/// The members of a well-formed object in input order, repeated keys included.
pub fn members(object: &str) -> Vec<(String, &str)> {
    let mut members = Vec::new();
    for &[quoted_key, value] in parts(object).as_chunks().0 {
        // A key with half of a surrogate pair is not text, and is read as empty.
        let key = serde_json::from_str(quoted_key).unwrap_or_default();
        members.push((key, value));
    }
    members
}

/// The value of `key` in a well-formed object. If the key is repeated, the last one counts.
pub fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    members(object).into_iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
}

/// Where `part` starts in `text`, of which it must be a slice.
pub fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// Well-formed JSON without the white space between its tokens.
pub fn compact(json: &str) -> String {
    let mut compacted = String::new();
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in json.chars() {
        if is_escaped {
            is_escaped = false;
        } else if character == '\\' {
            is_escaped = true;
        } else if character == '"' {
            is_in_string = !is_in_string;
        }
        if is_in_string || !character.is_ascii_whitespace() {
            compacted.push(character);
        }
    }
    compacted
}
