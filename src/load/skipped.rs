//! The cases that are not run, and how their author is told.

use std::collections::BTreeMap;

use crate::util::error::Error;
use crate::util::text::{count, some_of};

/// So many broken cases have their errors shown in full.
const MOST_ERRORS_SHOWN: usize = 3;

/// What becomes of a case that is broken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BadCases {
    #[default]
    Refuse,
    /// It is refused, and the error names `--skip-bad-cases`.
    OfferToSkip,
    Skip,
}

/// Why a case that is not broken cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    SetUp,
    Variables,
    Mocks,
    EarlierTurns,
    EmptyRequest,
    MayBeNegative,
}

impl Obstacle {
    fn words(self) -> &'static str {
        match self {
            Self::SetUp => "needs set-up that skillgauge does not run",
            Self::Variables => "needs variables",
            Self::Mocks => "needs mocks",
            Self::EarlierTurns => "needs earlier turns",
            Self::EmptyRequest => "has an empty request",
            Self::MayBeNegative => "may be meant not to load the skill; add `should_trigger`",
        }
    }
}

#[derive(Clone, Default)]
pub struct Skipped {
    by_obstacle: BTreeMap<Obstacle, Vec<String>>,
    /// The id and the error of each broken case.
    broken: Vec<(String, Error)>,
}

impl Skipped {
    pub fn add(&mut self, id: String, obstacle: Obstacle) {
        self.by_obstacle.entry(obstacle).or_default().push(id);
    }

    pub fn add_broken(&mut self, id: String, error: Error) {
        self.broken.push((id, error));
    }

    pub fn is_empty(&self) -> bool {
        self.by_obstacle.is_empty() && self.broken.is_empty()
    }

    pub fn has_broken(&self) -> bool {
        !self.broken.is_empty()
    }

    /// A line for each case. A run keeps them, so they hold no place on this machine.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (obstacle, ids) in &self.by_obstacle {
            lines.extend(ids.iter().map(|id| format!("{id}: {}", obstacle.words())));
        }
        lines.extend(
            self.broken.iter().map(|(id, error)| format!("{id}: is broken: {}", without_paths(error.message()))),
        );
        lines
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (obstacle, ids) in &self.by_obstacle {
            notes.push(format!("Skipped {} ({}): {}.", count(ids.len(), "case"), obstacle.words(), some_of(ids)));
        }
        for (id, error) in self.broken.iter().take(MOST_ERRORS_SHOWN) {
            notes.push(format!("Skipped the broken case {id}: {error}."));
        }
        let others: Vec<_> = self.broken.iter().skip(MOST_ERRORS_SHOWN).map(|(id, _)| id).collect();
        if !others.is_empty() {
            notes.push(format!("Skipped {}: {}.", count(others.len(), "more broken case"), some_of(&others)));
        }
        notes
    }
}

/// The message with each absolute path cut to its last name.
fn without_paths(message: &str) -> String {
    let last_name = |word: &'_ str| match word.rsplit_once('/') {
        Some((_, name)) if word.starts_with('/') => name.to_owned(),
        _ => word.to_owned(),
    };
    message.split(' ').map(last_name).collect::<Vec<_>>().join(" ")
}
