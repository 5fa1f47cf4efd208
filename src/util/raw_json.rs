//! Cuts JSON text into its parts without reading them, so that every spelling survives.
//!
//! serde_json's `RawValue` would do, but it refuses objects that start with its own private key.

use serde::de::IgnoredAny;

/// The value at the start of `text`, which must not start with white space. `None` if it is empty.
pub fn first_value(text: &str) -> Option<serde_json::Result<&str>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    Some(values.next()?.map(|_| &text[..values.byte_offset()]))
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
    parts(object).chunks_exact(2).map(|pair| (serde_json::from_str(pair[0]).unwrap_or_default(), pair[1])).collect()
}

/// The value that counts for `key` in a well-formed object.
pub fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    members(object).into_iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
}
