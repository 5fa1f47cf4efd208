//! The figures of one arm.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cost::{Cost, Spread};
use super::data::Entry;
use super::endings::Endings;
use super::key::Key;
use super::measure::{Rates, observations, rate};
use super::stats::rate::{Rate, by_case, pass_all, pass_any};
use super::stats::{mean, wilson};
use super::steps::StepCounts;
use crate::contract::grade::Grade;
use crate::grading::Measure;
use crate::grading::diagnosis::Cause;
use crate::record::TimingSource;

/// The measures on which a cell has a rate.
const MEASURES: &[Measure] = &[Measure::Pass, Measure::Equivalent];

#[derive(Debug)]
pub struct Cell {
    pub key: Key,
    pub rates: Rates,
    /// Cases that ended with nothing for a machine to grade. They are in no rate.
    pub ungraded: usize,
    /// The pass rate among the trials that are known to have followed their mode.
    pub when_followed: Option<Rate>,
    pub repeats: Option<Repeats>,
    pub failures: Failures,
    pub causes: BTreeMap<Cause, usize>,
    pub trials: TrialCounts,
    pub endings: Endings,
    /// By the name of a declared step.
    pub steps: BTreeMap<String, StepCounts>,
    /// Every cost is here, as `None` if no trial reported it.
    pub costs: BTreeMap<Cost, Option<Spread>>,
    pub timing_sources: BTreeSet<TimingSource>,
}

impl Cell {
    pub fn new(key: &Key, entries: &[Entry]) -> Self {
        let followed = entries.iter().filter(|entry| entry.followed_mode() == Some(true));
        let timings = entries.iter().filter_map(|entry| entry.row?.timing);
        Self {
            key: key.clone(),
            rates: Rates::of(MEASURES, entries),
            ungraded: entries.iter().map(Entry::ungraded).sum(),
            when_followed: rate(&Measure::Pass, followed).known(),
            repeats: Repeats::of(entries),
            failures: Failures::of(entries),
            causes: count_causes(entries),
            trials: TrialCounts::of(entries),
            endings: Endings::of(entries),
            steps: StepCounts::of(entries),
            costs: Cost::ALL.iter().map(|&cost| (cost, Spread::of(cost, entries))).collect(),
            timing_sources: timings.map(|timing| timing.source).collect(),
        }
    }

    /// Exact answers and passed checks, over all graded cases.
    pub fn pass_rate(&self) -> Rate {
        self.rates.on(&Measure::Pass)
    }

    /// Whether any of its cases has been graded.
    pub fn is_graded(&self) -> bool {
        self.pass_rate().total > 0
    }

    /// Its pass rate as `show` writes it, unless it has only ungraded cases.
    pub fn pass_rate_text(&self, show: fn(Rate) -> String) -> String {
        if !self.is_graded() && self.ungraded > 0 { Grade::Ungraded.to_string() } else { show(self.pass_rate()) }
    }

    pub fn cost(&self, cost: Cost) -> Option<Spread> {
        self.costs[&cost]
    }
}

fn count_causes(entries: &[Entry]) -> BTreeMap<Cause, usize> {
    let mut counts = BTreeMap::new();
    for result in entries.iter().flat_map(Entry::results) {
        for cause in result.causes() {
            *counts.entry(*cause).or_default() += 1;
        }
    }
    counts
}

#[derive(Debug, Serialize)]
pub struct TrialCounts {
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

impl TrialCounts {
    fn of(entries: &[Entry]) -> Self {
        let count = |test: fn(&Entry) -> bool| entries.iter().filter(|entry| test(entry)).count();
        Self {
            scored: count(|entry| entry.is_scored()),
            pending: count(|entry| entry.is_pending()),
            skipped: count(|entry| entry.skipped),
            faults: entries.iter().map(|entry| entry.faults.len()).sum(),
            audited: count(|entry| entry.followed_mode().is_some()),
            not_reached: count(|entry| entry.was_not_reached()),
        }
    }

    /// The scored trials that could have reported a cost.
    pub fn attempted(&self) -> usize {
        self.scored - self.not_reached
    }
}

/// The cases that did not pass. Each is counted once, and a failed check as wrong.
#[derive(Debug, Default, Serialize)]
pub struct Failures {
    pub equivalent: usize,
    pub wrong: usize,
    pub missing: usize,
    pub out_of_room: usize,
}

impl Failures {
    /// The headings of the columns that `counts` fills.
    pub const COLUMNS: [&str; 4] = ["equivalent", "wrong", "missing", "out of room"];

    fn of(entries: &[Entry]) -> Self {
        let mut counts = [0; 4];
        for entry in entries {
            for column in entry.grades().filter_map(|(_, grade)| Self::column_for(grade, entry)) {
                counts[column] += 1;
            }
        }
        let [equivalent, wrong, missing, out_of_room] = counts;
        Self { equivalent, wrong, missing, out_of_room }
    }

    /// The index among `COLUMNS` under which one of the entry's grades is counted, unless it is no failure.
    pub fn column_for(grade: Grade, entry: &Entry) -> Option<usize> {
        match grade {
            Grade::Exact | Grade::Passed | Grade::Ungraded => None,
            Grade::Equivalent => Some(0),
            _ if entry.is_out_of_room() => Some(3),
            Grade::Wrong | Grade::Failed => Some(1),
            Grade::Missing => Some(2),
        }
    }

    pub fn counts(&self) -> [String; 4] {
        [self.equivalent, self.wrong, self.missing, self.out_of_room].map(|count| count.to_string())
    }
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

impl Repeats {
    /// `None` unless every graded case was attempted at least twice.
    fn of(entries: &[Entry]) -> Option<Self> {
        let cases = by_case(&observations(&Measure::Pass, entries));
        let k = cases.values().map(|case| case.total).min()?;
        if k < 2 {
            return None;
        }
        // A figure takes in all of a case's trials, so a batch with its repeats is one observation.
        let batch = entries.iter().map(|entry| entry.cases.len()).max()?;
        let independent = cases.len() as f64 / batch as f64;
        let chance = |of_case: fn(usize, usize, usize) -> f64| {
            let estimate = mean(cases.values().map(|case| of_case(case.passed, case.total, k)));
            Chance { estimate, interval: wilson(estimate, independent) }
        };
        Some(Self { k, pass_at_k: chance(pass_any), pass_all_k: chance(pass_all) })
    }
}
