//! What the files that users write have in common: a version, and errors that point at a line.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::DeTable;

use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, json_problem};
use crate::util::named::nearest;
use crate::util::text::line_after;

/// The version of suites, datasets and profiles. A file that states none has version 1.
pub const USER_FORMAT_VERSION: u32 = 1;

/// The part of a file that every version has.
#[derive(Deserialize)]
struct Header {
    format_version: Option<u32>,
}

/// Refuses a version that is newer than this program.
pub fn check_version(version: Option<u32>) -> std::result::Result<(), String> {
    if let Some(version) = version
        && version > USER_FORMAT_VERSION
    {
        return Err(format!(
            "this has format version {version}, and this skillgauge reads up to {USER_FORMAT_VERSION}; upgrade it"
        ));
    }
    Ok(())
}

/// Reads a JSON file that has a `format_version`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    let at_its_line = |error: serde_json::Error| Error::at(path.display(), error.line().max(1), json_problem(&error));
    // A newer file would otherwise be refused for its first new key.
    if let Ok(header) = serde_json::from_str::<Header>(&text) {
        check_version(header.format_version).map_err(|problem| Error::at(path.display(), 1, problem))?;
    }
    serde_json::from_str(&text).map_err(at_its_line)
}

/// Parses a user's TOML, with the line of any error and a suggestion for a misspelt key.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    let table = parse_table(file, text)?;
    read_table(file, text, table)
}

/// The first half of `parse_toml`. It checks the syntax and the version, and looks at no other key.
pub fn parse_table<'a>(file: &str, text: &'a str) -> Result<Spanned<DeTable<'a>>> {
    let table = DeTable::parse(text).map_err(|error| toml_error(file, text, &error))?;
    // A newer file would otherwise be refused for its first new key.
    if let Ok(header) = read_table::<Header>(file, text, table.clone()) {
        check_version(header.format_version).map_err(|problem| Error::at(file, 1, problem))?;
    }
    Ok(table)
}

/// The second half of `parse_toml`. `table` must have been parsed from `text`.
pub fn read_table<T: DeserializeOwned>(file: &str, text: &str, table: Spanned<DeTable>) -> Result<T> {
    T::deserialize(toml::Deserializer::from(table)).map_err(|error| toml_error(file, text, &error))
}

fn toml_error(file: &str, text: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = line_after(&text[..text.floor_char_boundary(offset)]);
    let problem = suggest_key(error.message()).unwrap_or_else(|| without_rust_types(error.message()));
    Error::at(file, line, problem)
}

/// A better message for an unknown key that is near a known one.
fn suggest_key(message: &str) -> Option<String> {
    // serde writes: unknown field `x`, expected one of `a`, `b`.
    if !message.starts_with("unknown field") {
        return None;
    }
    let quoted_words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let (key, known) = quoted_words.split_first()?;
    let near = nearest(key, known)?;
    Some(format!("unknown key `{key}`; did you mean `{near}`?"))
}

fn without_rust_types(message: &str) -> String {
    message.replace("usize", "a whole number").replace("u64", "a whole number").replace("f64", "a number")
}
