//! The formats in which a report is written.
//!
//! To add one, write a module with a function from a `Report` to its text, and give it a variant of `Format` and a
//! line in `render`. `--format` and its help take their values from `Format`. A format for people can be built from
//! `Opening` and `sections`, as `prose` is.
//!
//! A saved report can hold answers, so `is_report` in `load/files/results.rs` must recognise the format too.

mod answer;
mod csv;
mod html;
mod json;
mod json_effect;
mod json_judged;
mod junit;
mod opening;
mod prose;

use super::Report;
use crate::util::error::Result;
use crate::util::named::named_enum;

named_enum! {
    pub enum Format {
        Text,
        Markdown,
        Html,
        Json,
        Csv,
        Junit,
    }
}

impl Report<'_> {
    /// The same runs always give the same text.
    pub fn render(&self, format: Format) -> Result<String> {
        Ok(match format {
            Format::Text => prose::text(self),
            Format::Markdown => prose::markdown(self),
            Format::Html => html::render(self)?,
            Format::Json => json::render(self),
            Format::Csv => csv::render(self),
            Format::Junit => junit::render(self),
        })
    }
}
