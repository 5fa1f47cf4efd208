//! What trials scored on a measure. Every rate, mean and difference is made from these observations.

use std::collections::BTreeMap;

use super::data::Entry;
use super::stats::rate::{Observation, Rate};
use crate::contract::grade::Grade;
use crate::grading::{Measure, Score};

/// The observations of `entries` on `measure`, in their order. What is unknown or ungraded gives none.
///
/// A row has only programs' scores, so a model's cannot enter a program's rate.
pub fn observations<'a>(measure: &Measure, entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Vec<Observation> {
    let mut found = Vec::new();
    for entry in entries {
        let trial = entry.number;
        match measure {
            Measure::Pass => found.extend(of_grades(entry, Grade::is_pass)),
            Measure::Equivalent => found.extend(of_grades(entry, Grade::is_equivalent_or_better)),
            Measure::SkillLoaded | Measure::AnyLoad | Measure::RightLoad | Measure::Step(_) => {
                let Some(audit) = entry.audit() else { continue };
                // An audit is of the whole trial, so one case stands for a batch.
                let case = entry.cases.iter().copied().min().unwrap_or(0);
                let mut values = known_values(measure, &audit.scores());
                // An agent that was stopped might yet have loaded the skill.
                if entry.is_unfinished_loading_test() && matches!(measure, Measure::SkillLoaded | Measure::AnyLoad) {
                    values.retain(|value| *value > 0.0);
                }
                found.extend(values.into_iter().map(|value| Observation { case, trial, value }));
            }
            // `judged/` makes these observations.
            Measure::Assertions | Measure::Rubric(_) | Measure::Adherence | Measure::Preference => {}
        }
    }
    found
}

/// An observation for each graded case, which is 1 if its grade is good enough.
fn of_grades(entry: &Entry, is_good_enough: fn(Grade) -> bool) -> impl Iterator<Item = Observation> {
    let trial = entry.number;
    let graded = entry.grades().filter(|(_, grade)| *grade != Grade::Ungraded);
    graded.map(move |(case, grade)| Observation { case, trial, value: f64::from(is_good_enough(grade)) })
}

fn known_values(measure: &Measure, scores: &[Score]) -> Vec<f64> {
    scores.iter().filter(|score| score.measure == *measure).filter_map(|score| score.value).collect()
}

/// The trial's yes or no on a measure that has one score for a trial. `None` if it is unknown.
pub fn holds(measure: &Measure, entry: &Entry) -> Option<bool> {
    observations(measure, [entry]).first().map(Observation::is_pass)
}

/// The rate of `entries` on a measure whose scores are all 0 or 1.
pub fn rate<'a>(measure: &Measure, entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Rate {
    Rate::of(observations(measure, entries))
}

/// The rates of some trials on each of several measures.
#[derive(Debug)]
pub struct Rates(BTreeMap<Measure, Rate>);

impl Rates {
    pub fn of<'a>(measures: &[Measure], entries: impl IntoIterator<Item = &'a Entry<'a>> + Clone) -> Self {
        Self(measures.iter().map(|measure| (measure.clone(), rate(measure, entries.clone()))).collect())
    }

    /// # Panics
    ///
    /// If `measure` was not among those given to `of`.
    pub fn on(&self, measure: &Measure) -> Rate {
        self.0[measure]
    }
}

/// The units in which a measure is shown. Observations are always from 0 to 1.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Share,
    OneToFive,
}

impl Scale {
    pub fn of(measure: &Measure) -> Self {
        if matches!(measure, Measure::Rubric(_)) { Self::OneToFive } else { Self::Share }
    }

    /// A value from 0 to 1, in these units.
    pub fn value(self, share: f64) -> f64 {
        match self {
            Self::Share => share,
            Self::OneToFive => 1.0 + self.difference(share),
        }
    }

    /// The difference of two values from 0 to 1, in these units.
    pub fn difference(self, share: f64) -> f64 {
        match self {
            Self::Share => share,
            Self::OneToFive => 4.0 * share,
        }
    }
}
