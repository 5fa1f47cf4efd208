//! One arm's trials on one judged measure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::grading::Measure;
use crate::grading::judgment::Finding;
use crate::judge::{Item, State};
use crate::report::comparison::Sample;
use crate::report::data::Entry;
use crate::report::stats::rate::{Observation, by_case, mean_of_cases};
use crate::report::stats::wilson;

/// What became of the trials.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub scored: usize,
    /// These are among the scored.
    pub produced_nothing: usize,
    /// These are among the scored too. The judge could not tell the answer to one of their questions, or more.
    pub cannot_tell: usize,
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

/// A trial that has ended, with the weights of its questions on one measure.
#[derive(Default)]
struct Outcome {
    case: usize,
    trial: usize,
    /// The weight of the questions that have a score, and how much of it was earned.
    known: f64,
    earned: f64,
    /// The weight of those that should have a score and have none.
    missing: f64,
}

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    /// Whether any finding came from a judge that saw the transcript.
    pub saw_transcript: bool,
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
        let mut outcome = Outcome { case, trial: entry.number, ..Outcome::default() };
        let Some(scores) = item.scores() else {
            self.outcomes.push(Outcome { missing: 1.0, ..outcome });
            return;
        };
        for (score, criterion) in scores.iter().zip(&item.criteria) {
            if score.measure != *measure || criterion.with_skill_only {
                continue;
            }
            let finding = score.evidence.judgment();
            self.saw_transcript |= finding.is_some_and(|finding| !finding.blind);
            if let Some(value) = score.value {
                outcome.known += criterion.weight;
                outcome.earned += criterion.weight * value;
            } else if finding.is_some_and(Finding::is_undecided) {
                outcome.missing += criterion.weight;
            }
        }
        self.counts.cannot_tell += usize::from(outcome.missing > 0.0);
        self.outcomes.push(outcome);
    }

    /// A trial counts once, however many questions it was asked. A missing score gets the value `unscored`, or is left
    /// out if there is none.
    fn observations(&self, unscored: Option<f64>) -> Vec<Observation> {
        let mut found = Vec::new();
        for &Outcome { case, trial, mut known, mut earned, missing } in &self.outcomes {
            if let Some(value) = unscored {
                known += missing;
                earned += missing * value;
            }
            if known > 0.0 {
                found.push(Observation { case, trial, value: earned / known });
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
            lacks_scores: self.outcomes.iter().any(|outcome| outcome.missing > 0.0),
            questions: self.questions,
        }
    }
}
