//! The figures of one arm.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cost::{Cost, Spread};
use super::data::{Entry, scores, scores_by};
use super::key::Key;
use crate::contract::grade::Grade;
use crate::grading::diagnosis::Cause;
use crate::record::TimingSource;
use crate::report::stats::rate::{Observation, Rate, by_case, pass_all, pass_any};
use crate::report::stats::{mean, wilson};

#[derive(Debug, Serialize)]
pub struct Cell {
    #[serde(flatten)]
    pub key: Key,
    /// Exact answers and passed checks, over all graded cases.
    #[serde(flatten)]
    pub rate: Rate,
    /// Cases that ended with nothing for a machine to grade. They are in no rate.
    pub ungraded: usize,
    pub equivalent_or_better: Rate,
    /// Exact answers among the trials known to have followed their mode.
    pub when_followed: Option<Rate>,
    pub repeats: Option<Repeats>,
    pub failures: Failures,
    pub causes: BTreeMap<Cause, usize>,
    pub trials: Trials,
    /// By measure. Null if no trial reported it.
    #[serde(flatten)]
    pub costs: BTreeMap<Cost, Option<Spread>>,
    #[serde(skip)]
    pub timing_sources: BTreeSet<TimingSource>,
}

/// The cases that did not pass. Each is counted once, and a failed check as wrong.
#[derive(Debug, Default, Serialize)]
pub struct Failures {
    pub equivalent: usize,
    pub wrong: usize,
    pub missing: usize,
    pub out_of_room: usize,
}

#[derive(Debug, Serialize)]
pub struct Trials {
    pub scored: usize,
    pub pending: usize,
    pub skipped: usize,
    /// Attempts that the harness failed.
    pub faults: usize,
    /// Scored trials of which it is known whether they followed their mode.
    pub audited: usize,
    /// Scored trials that never started, because a required step before them failed.
    pub not_reached: usize,
}

#[derive(Debug, Serialize)]
pub struct Repeats {
    /// The fewest attempts at any case.
    pub k: usize,
    pub pass_at_k: Chance,
    pub pass_all_k: Chance,
}

#[derive(Debug, Serialize)]
pub struct Chance {
    pub estimate: f64,
    pub interval: [f64; 2],
}

impl Cell {
    pub fn new(key: &Key, entries: &[Entry]) -> Self {
        let exact = scores(entries);
        let rows = || entries.iter().filter_map(|entry| entry.row);
        let followed = entries.iter().filter(|entry| entry.row.is_some_and(|row| row.followed_mode == Some(true)));
        let mut causes = BTreeMap::new();
        for cause in rows().flat_map(|row| &row.cases).flat_map(|result| result.causes()) {
            *causes.entry(*cause).or_default() += 1;
        }
        Self {
            key: key.clone(),
            rate: Rate::of(exact.iter().copied()),
            equivalent_or_better: Rate::of(scores_by(Grade::is_equivalent_or_better, entries)),
            ungraded: entries.iter().map(Entry::ungraded).sum(),
            when_followed: Rate::of(scores(followed)).known(),
            repeats: Repeats::of(&exact, entries),
            failures: Failures::of(entries),
            causes,
            trials: Trials::of(entries),
            costs: Cost::ALL.iter().map(|&measure| (measure, Spread::of(measure, entries))).collect(),
            timing_sources: rows().filter_map(|row| Some(row.timing?.source)).collect(),
        }
    }

    /// Its rate as `show` writes it, unless it has only ungraded cases.
    pub fn rate_text(&self, show: fn(Rate) -> String) -> String {
        if self.rate.total == 0 && self.ungraded > 0 { Grade::Ungraded.to_string() } else { show(self.rate) }
    }

    pub fn cost(&self, measure: Cost) -> Option<Spread> {
        self.costs[&measure]
    }
}

impl Trials {
    /// The scored trials that could have reported a cost.
    pub fn attempted(&self) -> usize {
        self.scored - self.not_reached
    }

    pub fn of(entries: &[Entry]) -> Self {
        let count = |test: fn(&Entry) -> bool| entries.iter().filter(|entry| test(entry)).count();
        Self {
            scored: count(|entry| entry.row.is_some()),
            pending: count(|entry| entry.is_pending()),
            skipped: count(|entry| entry.skipped),
            faults: entries.iter().map(|entry| entry.faults).sum(),
            not_reached: count(|entry| entry.row.is_some_and(|row| !row.was_attempted())),
            audited: count(|entry| entry.row.is_some_and(|row| row.followed_mode.is_some())),
        }
    }
}

impl Failures {
    fn of(entries: &[Entry]) -> Self {
        let mut failures = Self::default();
        for entry in entries {
            for (_, grade) in entry.grades() {
                match grade {
                    Grade::Exact | Grade::Passed | Grade::Ungraded => {}
                    Grade::Equivalent => failures.equivalent += 1,
                    _ if entry.out_of_room() => failures.out_of_room += 1,
                    Grade::Wrong | Grade::Failed => failures.wrong += 1,
                    Grade::Missing => failures.missing += 1,
                }
            }
        }
        failures
    }
}

impl Repeats {
    fn of(scores: &[Observation], entries: &[Entry]) -> Option<Self> {
        let cases = by_case(scores);
        let k = cases.values().map(|(_, total)| *total).min().filter(|k| *k > 1)?;
        // A figure takes in all of a case's trials, so a batch with its repeats is one observation.
        let batch = entries.iter().map(|entry| entry.cases.len()).max()?;
        let chance = |of_case: fn(usize, usize, usize) -> f64| {
            let estimate = mean(cases.values().map(|&(passed, total)| of_case(passed, total, k)));
            Chance { estimate, interval: wilson(estimate, cases.len() as f64 / batch as f64) }
        };
        Some(Self { k, pass_at_k: chance(pass_any), pass_all_k: chance(pass_all) })
    }
}
