//! The words that the page explains where they appear.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::experiment::variant::Variant;

#[derive(PartialEq, Deserialize, Serialize)]
pub struct Term {
    term: String,
    meaning: String,
    /// It is an everyday word too, and so is explained only where a table has it as a heading or a value.
    #[serde(default)]
    only_in_tables: bool,
}

#[derive(Deserialize)]
struct Terms {
    terms: Vec<Term>,
}

static TERMS: LazyLock<Terms> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../templates/page/report/terms.toml")).expect("the file is valid")
});

impl Term {
    /// `text` is in lower case.
    fn is_in(&self, text: &str) -> bool {
        let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '-';
        text.match_indices(&self.term).any(|(start, _)| {
            let after = &text[start + self.term.len()..];
            !text[..start].ends_with(is_in_a_word)
                && !after.strip_prefix('s').unwrap_or(after).starts_with(is_in_a_word)
        })
    }
}

/// What the charts and the lists call a mode.
pub fn mode_label(mode: Variant) -> &'static str {
    if mode == Variant::NONE { "no skill" } else { mode.name() }
}

pub fn in_prose(text: &str) -> Vec<&'static Term> {
    in_table(text, &[])
}

/// `prose` is a table's note, and `cells` are its headings and the values that name things.
pub fn in_table(prose: &str, cells: &[&str]) -> Vec<&'static Term> {
    let prose = prose.to_lowercase();
    let is_used =
        |term: &&Term| cells.iter().any(|cell| term.is_in(cell)) || (!term.only_in_tables && term.is_in(&prose));
    TERMS.terms.iter().filter(is_used).collect()
}
