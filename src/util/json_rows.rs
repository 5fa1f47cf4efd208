//! Splits a user's file of JSON rows, whether it is JSON Lines or one array.

use serde::de::IgnoredAny;

use crate::util::error::{Error, Result, json_problem};
use crate::util::raw_json;
use crate::util::text::line_after;

/// Each row with the line on which it starts. A row may span lines, and is a slice of `text`.
pub fn split<'a>(file: &str, text: &'a str) -> Result<Vec<(usize, &'a str)>> {
    let is_array = text.trim_start().starts_with('[');
    let rows = if is_array { split_array(file, text)? } else { split_sequence(file, text)? };

    let mut numbered = Vec::new();
    let mut line = 1;
    let mut previous_start = 0;
    for row in rows {
        let start = raw_json::offset_in(text, row);
        line += text[previous_start..start].matches('\n').count();
        previous_start = start;
        numbered.push((line, row));
    }
    Ok(numbered)
}

fn split_array<'a>(file: &str, text: &'a str) -> Result<Vec<&'a str>> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        let problem = format!("broken JSON at column {}: {}", error.column(), json_problem(&error));
        return Err(Error::at(file, error.line(), problem + "; the file must be one array of rows, or one row a line"));
    }
    Ok(raw_json::parts(text))
}

/// Splits values that follow one another with only white space between them.
fn split_sequence<'a>(file: &str, text: &'a str) -> Result<Vec<&'a str>> {
    let mut rows = Vec::new();
    let mut rest = text;
    loop {
        // Files joined with `cat` have a byte-order mark at each seam.
        rest = rest.trim_start_matches(|character: char| character.is_whitespace() || character == '\u{FEFF}');
        match raw_json::first_value(rest) {
            None => return Ok(rows),
            Some(Ok(row)) => {
                rows.push(row);
                rest = &rest[row.len()..];
            }
            Some(Err(error)) => {
                let line = line_after(&text[..raw_json::offset_in(text, rest)]);
                return Err(Error::at(file, line, broken_row(&error)));
            }
        }
    }
}

fn broken_row(error: &serde_json::Error) -> String {
    // The message names the row's first line, so a column of a later one would mislead.
    let column = if error.line() == 1 { format!(" at column {}", error.column()) } else { String::new() };
    format!("broken JSON{column}: {}; each row must be one whole object", json_problem(error))
}
