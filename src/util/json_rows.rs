//! Splits a user's file of JSON rows, whether it is JSON Lines or one array.

use serde::de::IgnoredAny;

use crate::util::error::{Error, Result, json_problem};
use crate::util::raw_json;
use crate::util::text::line_after;

/// Each row with the line on which it starts. A row may span lines.
pub fn split<'a>(file: &str, text: &'a str) -> Result<Vec<(usize, &'a str)>> {
    let offset_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let mut rows: Vec<&str> = Vec::new();
    if text.trim_start().starts_with('[') {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| {
            let problem = format!("broken JSON at column {}: {}", error.column(), json_problem(&error));
            Error::at(file, error.line(), problem + "; the file must be one array of rows, or one row a line")
        })?;
        rows = raw_json::parts(text);
    } else {
        // Files joined with `cat` have a byte-order mark at each seam.
        let mut rest = text;
        loop {
            rest = rest.trim_start_matches(|character: char| character.is_whitespace() || character == '\u{FEFF}');
            let Some(row) = raw_json::first_value(rest) else { break };
            let row = row.map_err(|error| {
                let place = if error.line() == 1 { format!(" at column {}", error.column()) } else { String::new() };
                let problem =
                    format!("broken JSON{place}: {}; each row must be one whole object", json_problem(&error));
                Error::at(file, line_after(&text[..offset_of(rest)]), problem)
            })?;
            rest = &rest[row.len()..];
            rows.push(row);
        }
    }
    let (mut line, mut counted) = (1, 0);
    let numbered = rows.into_iter().map(|row| {
        let start = offset_of(row);
        line += line_after(&text[counted..start]) - 1;
        counted = start;
        (line, row)
    });
    Ok(numbered.collect())
}
