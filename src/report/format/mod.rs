//! The forms in which a report is written.

mod csv;
mod evidence;
mod html;
mod json;
mod junit;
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
            Format::Html => html::page(self)?,
            Format::Json => format!("{:#}\n", json::value(self)),
            Format::Csv => csv::cells(self),
            Format::Junit => junit::suites(self),
        })
    }
}
