//! The report's tables, with each figure as a link to its trials.

use std::collections::BTreeSet;

use serde::Serialize;

use super::links::Links;
use super::terms::{self, Term};
use crate::report::Report;
use crate::report::key::Factor;
use crate::report::sections::{Length, Section, answer_sections, sections};

const MOST_ROWS: usize = 1000;
/// Beside the factors' columns, these name what a row is about.
const NAMING_COLUMNS: [&str; 5] = ["size", "case", "assertion", "question", "name"];

#[derive(Serialize)]
pub struct ShownTable {
    id: &'static str,
    title: &'static str,
    note: &'static str,
    rows: Vec<Vec<ShownCell>>,
    header: Vec<String>,
    left_out: usize,
    terms: Vec<&'static Term>,
}

#[derive(Serialize)]
struct ShownCell {
    text: String,
    heading: String,
    link: Option<String>,
}

pub fn all(report: &Report, links: &Links) -> Vec<ShownTable> {
    let all = answer_sections(report, Length::Whole).into_iter().chain(sections(report));
    all.map(|section| ShownTable::new(section, links)).collect()
}

impl ShownTable {
    fn new(Section { id, title, note, table }: Section, links: &Links) -> Self {
        let mut rows = Vec::new();
        let mut words = BTreeSet::from_iter(table.header.iter().map(String::as_str));
        for (row, texts) in table.rows.iter().enumerate().take(MOST_ROWS) {
            let mut cells = Vec::new();
            for (column, (heading, text)) in table.header.iter().zip(texts).enumerate() {
                if ["mode", "against"].contains(&heading.as_str()) {
                    words.insert(text);
                }
                let trials = table.trials_at(row, column).filter(|_| is_figure(heading, text));
                cells.push(ShownCell {
                    text: text.clone(),
                    heading: heading.clone(),
                    link: trials.map(|trials| links.to(trials)),
                });
            }
            rows.push(cells);
        }
        let terms = terms::in_table(&format!("{title} {note}"), &Vec::from_iter(words));
        Self { id, title, note, left_out: table.rows.len() - rows.len(), rows, header: table.header.clone(), terms }
    }
}

/// A count of nothing has no trials to lead to.
fn is_figure(heading: &str, text: &str) -> bool {
    let names_the_row = NAMING_COLUMNS.contains(&heading) || Factor::ALL.iter().any(|factor| factor.name() == heading);
    let has_a_number = text.contains(|letter: char| letter.is_ascii_digit());
    heading == "trial" || text == "ungraded" || (!names_the_row && has_a_number && text != "0")
}
