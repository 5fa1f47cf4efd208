//! What became of the steps that a suite declares.

use std::collections::BTreeMap;

use serde::Serialize;

use super::data::Entry;
use crate::grading::{Evidence, Measure, StepStatus};

/// The number of trials in which a step had each status.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct StepCounts {
    pub followed: usize,
    pub skipped: usize,
    pub contradicted: usize,
}

impl StepCounts {
    /// The headings of the columns that `counts` fills.
    pub const COLUMNS: [&str; 3] = ["followed", "skipped", "contradicted"];

    /// By the step's name.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> BTreeMap<String, Self> {
        let mut steps: BTreeMap<String, Self> = BTreeMap::new();
        for (name, status) in entries.into_iter().flat_map(statuses) {
            let counts = steps.entry(name.to_owned()).or_default();
            match status {
                StepStatus::Followed => counts.followed += 1,
                StepStatus::Skipped => counts.skipped += 1,
                StepStatus::Contradicted => counts.contradicted += 1,
            }
        }
        steps
    }

    pub fn counts(&self) -> [usize; 3] {
        [self.followed, self.skipped, self.contradicted]
    }
}

/// Each declared step that applies to the trial, by name. There are none without a transcript.
fn statuses<'a>(entry: &Entry<'a>) -> impl Iterator<Item = (&'a str, StepStatus)> + use<'a> {
    let scores = entry.audit().into_iter().flat_map(|audit| &audit.steps);
    scores.filter_map(|score| match (&score.measure, &score.evidence) {
        (Measure::Step(name), Evidence::DeclaredStep { status, .. }) => Some((name.as_str(), *status)),
        _ => None,
    })
}

/// Words on each declared step that the trial did not follow, such as `skipped the step "look"`.
pub fn lapses(entry: &Entry) -> Vec<String> {
    let not_followed = statuses(entry).filter(|(_, status)| *status != StepStatus::Followed);
    not_followed.map(|(name, status)| format!("{status} the step {name:?}")).collect()
}
