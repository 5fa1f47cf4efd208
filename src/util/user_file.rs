//! What the files that users write have in common: a version, and errors that point at a line.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::DeTable;

use crate::util::error::{Error, Result};
use crate::util::named::nearest;
use crate::util::text::line_after;

/// The version of suites, datasets and profiles. A file that states none has version 1.
pub const USER_FORMAT_VERSION: u32 = 1;

pub fn check_version(version: Option<u32>) -> std::result::Result<(), String> {
    match version.filter(|version| *version > USER_FORMAT_VERSION) {
        Some(version) => Err(format!(
            "this has format version {version}, and this skillgauge reads up to {USER_FORMAT_VERSION}; upgrade it"
        )),
        None => Ok(()),
    }
}

/// Parses a user's TOML, with the line of any error and a suggestion for a misspelt key.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    read_table(file, text, parse_table(file, text)?)
}

/// The first half of `parse_toml`, after which keys can be taken out.
pub fn parse_table<'a>(file: &str, text: &'a str) -> Result<Spanned<DeTable<'a>>> {
    #[derive(serde::Deserialize)]
    struct Header {
        format_version: Option<u32>,
    }
    // A newer file would otherwise be refused for its first new key.
    let version = toml::from_str::<Header>(text).ok().and_then(|header| header.format_version);
    check_version(version).map_err(|problem| Error::at(file, 1, problem))?;
    DeTable::parse(text).map_err(|error| toml_error(file, text, &error))
}

pub fn read_table<T: DeserializeOwned>(file: &str, text: &str, table: Spanned<DeTable>) -> Result<T> {
    T::deserialize(toml::Deserializer::from(table)).map_err(|error| toml_error(file, text, &error))
}

fn toml_error(file: &str, text: &str, error: &toml::de::Error) -> Error {
    let message = error.message();
    // serde writes: unknown field `x`, expected one of `a`, `b`.
    let words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let near = words.split_first().filter(|_| message.starts_with("unknown field")).and_then(|(key, known)| {
        nearest(key, known).map(|near| format!("unknown key `{key}`; did you mean `{near}`?"))
    });
    let start = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
    Error::at(
        file,
        line_after(&text[..start]),
        near.unwrap_or(
            message.replace("usize", "a whole number").replace("u64", "a whole number").replace("f64", "a number"),
        ),
    )
}
