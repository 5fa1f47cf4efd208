//! The cases that are not run, and how their author is told.

use std::collections::BTreeMap;

use crate::util::error::{Error, Result};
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

impl BadCases {
    /// Gives back a case's `error`, unless such a case is to be skipped.
    pub fn allow_skipping(self, error: &Error, has_other_cases: bool) -> Result<()> {
        const OFFER: &str = "(--skip-bad-cases goes on without it)";
        match self {
            Self::Skip => Ok(()),
            Self::OfferToSkip if has_other_cases => {
                let space = if error.message().contains('\n') { '\n' } else { ' ' };
                Err(error.clone().followed_by(format!("{space}{OFFER}")))
            }
            Self::OfferToSkip | Self::Refuse => Err(error.clone()),
        }
    }
}

/// Why a case that is not broken cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    SetUp,
    Variables,
    Mocks,
    PlayedMocks,
    EarlierTurns,
    EmptyRequest,
    MayBeNegative,
    NoSkills,
    BuiltOnSkills,
    OtherContainers,
    Gpu,
}

impl Obstacle {
    fn words(self) -> &'static str {
        match self {
            Self::SetUp => "describes its set-up, and has no command for it; add `prepare`, or give --prepare",
            Self::Variables => "has variables that are neither a table for its shell nor used in its request",
            Self::Mocks => "has mocks in another form than mocks/SERVER/TOOL.md",
            Self::PlayedMocks => "needs a model to play a tool",
            Self::EarlierTurns => "needs earlier turns",
            Self::EmptyRequest => "has an empty request",
            Self::MayBeNegative => "may be meant not to load the skill; add `should_trigger`",
            Self::NoSkills => "has no skill in environment/skills",
            Self::BuiltOnSkills => "builds its image on a skill, so that there can be no baseline",
            Self::OtherContainers => "needs further containers",
            Self::Gpu => "needs a GPU",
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
pub fn without_paths(message: &str) -> String {
    let last_name = |word: &'_ str| match word.rsplit_once('/') {
        Some((_, name)) if word.starts_with('/') => name.to_owned(),
        _ => word.to_owned(),
    };
    message.split(' ').map(last_name).collect::<Vec<_>>().join(" ")
}
