//! One arm's trials on one judged measure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::grading::Measure;
use crate::judge::{Item, State};
use crate::report::comparison::Sample;
use crate::report::data::Entry;
use crate::report::measure::{ScoredEntry, observations};
use crate::report::stats::rate::{Observation, by_case, mean_of_cases};
use crate::report::stats::wilson;

/// What became of the trials.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub scored: usize,
    /// These are among the scored.
    pub produced_nothing: usize,
    pub names_skill: usize,
    pub unjudged: usize,
    /// These are among the unjudged.
    pub changed: usize,
    pub no_transcript: usize,
    pub pending: usize,
    pub faults: usize,
}

impl Counts {
    fn add(&mut self, item: &Item) {
        self.faults += item.faults;
        self.names_skill += usize::from(item.names_skill);
        self.scored += usize::from(item.scores().is_some());
        self.unjudged += usize::from(item.is_unjudged());
        match item.state {
            State::Pending => self.pending += 1,
            State::Unknown => self.no_transcript += 1,
            State::Nothing(_) => self.produced_nothing += 1,
            State::Wanted { changed, .. } => self.changed += usize::from(changed),
            State::AwaitingSteps | State::Judged(_) => {}
        }
    }
}

/// A trial that has ended.
enum Outcome {
    Scored(Observation),
    Unscored { case: usize, trial: usize },
}

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    outcomes: Vec<Outcome>,
    /// What the judge was asked about each case that has a trial that has ended.
    questions: BTreeMap<usize, BTreeSet<String>>,
}

impl Tally {
    pub fn add(&mut self, measure: &Measure, entry: &Entry, item: &Item) {
        self.counts.add(item);
        if matches!(item.state, State::Pending) {
            return;
        }
        let case = entry.cases[0];
        self.questions.entry(case).or_default().insert(item.questions.to_json());
        if let Some(judged_scores) = item.scores() {
            let observed = observations(measure, [ScoredEntry { entry, judged_scores }]);
            self.outcomes.extend(observed.into_iter().map(Outcome::Scored));
        } else {
            self.outcomes.push(Outcome::Unscored { case, trial: entry.number });
        }
    }

    /// A trial that has ended without a score gets the value `unscored`, or is left out if there is none.
    fn observations(&self, unscored: Option<f64>) -> Vec<Observation> {
        let mut found = Vec::new();
        for outcome in &self.outcomes {
            match (outcome, unscored) {
                (&Outcome::Scored(observation), _) => found.push(observation),
                (&Outcome::Unscored { case, trial }, Some(value)) => found.push(Observation { case, trial, value }),
                (Outcome::Unscored { .. }, None) => {}
            }
        }
        found
    }

    /// The number of cases that have a score.
    pub fn cases(&self) -> usize {
        by_case(&self.observations(None)).len()
    }

    /// From 0 to 1, with each case weighing the same. `None` if no case has a score.
    pub fn mean(&self) -> Option<f64> {
        mean_of_cases(&self.observations(None))
    }

    /// No score from 0 to 1 varies more than a yes or no with the same mean, so Wilson's interval over the cases
    /// is wide enough. Its ends take the missing scores to be the worst and the best.
    pub fn interval(&self) -> Option<[f64; 2]> {
        if self.cases() == 0 {
            return None;
        }
        let ended_cases = self.questions.len() as f64;
        let [low, _] = wilson(mean_of_cases(&self.observations(Some(0.0)))?, ended_cases);
        let [_, high] = wilson(mean_of_cases(&self.observations(Some(1.0)))?, ended_cases);
        Some([low, high])
    }

    pub fn into_sample(self) -> Sample {
        Sample {
            observations: self.observations(None),
            lacks_scores: self.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Unscored { .. })),
            questions: self.questions,
        }
    }
}
