//! What the first judge's marks come to for each arm and each trial, whatever it is compared with.

use std::collections::{BTreeMap, HashMap};

use super::marks::{Line, Mark, MarkedCases, MarkedTrial};
use crate::grading::Source;
use crate::report::data::Entry;
use crate::report::key::Series;
use crate::report::stats::rate::{Observation, mean_of_cases};

/// A rubric's 3 out of 5 passes. An assertion is 0 or 1.
pub const PASS_MARK: f64 = 0.5;

#[derive(Default)]
pub struct JudgedResults {
    /// The judge's label.
    pub judge: String,
    by_arm: BTreeMap<Series, Vec<Observation>>,
    /// By the entry's number.
    by_trial: HashMap<usize, JudgedTrial>,
}

/// How one trial did on the criteria that a judge scores.
#[derive(Default)]
pub struct JudgedTrial {
    pub passed: usize,
    /// Their texts.
    pub failed: Vec<String>,
    /// Those that the judge could not tell, or has still to.
    pub open: usize,
}

impl JudgedResults {
    pub fn of(marked: &MarkedCases, judge: &str) -> Self {
        let mut results = Self { judge: judge.into(), ..Self::default() };
        for cases in marked.values() {
            for (number, case) in cases.iter().enumerate() {
                case.trials.iter().for_each(|trial| results.add(number, &case.lines, trial));
            }
        }
        results
    }

    fn add(&mut self, case: usize, lines: &[Line], trial: &MarkedTrial) {
        let mut won = 0.0;
        let mut total = 0.0;
        for (line, mark) in lines.iter().zip(&trial.marks) {
            if line.source != Source::Model || !line.is_scored() {
                continue;
            }
            let result = self.by_trial.entry(trial.entry.number).or_default();
            let &Mark::Known(value) = mark else {
                result.open += 1;
                continue;
            };
            won += line.criterion.weight * value;
            total += line.criterion.weight;
            if value >= PASS_MARK {
                result.passed += 1;
            } else {
                result.failed.push(line.criterion.text.clone());
            }
        }
        if total > 0.0 {
            let observation = Observation { case, trial: trial.entry.number, value: won / total };
            self.by_arm.entry(trial.series.clone()).or_default().push(observation);
        }
    }

    /// The arm's mean on what the judge could tell, with each case weighing the same.
    pub fn of_arm(&self, series: &Series) -> Option<f64> {
        mean_of_cases(self.by_arm.get(series)?)
    }

    pub fn of_trial(&self, entry: &Entry) -> Option<&JudgedTrial> {
        self.by_trial.get(&entry.number)
    }
}
