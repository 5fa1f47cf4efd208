//! All that a verdict rests on, gathered once.

use std::collections::{BTreeMap, BTreeSet};

use crate::grading::Measure;
use crate::report::comparison::Comparison;
use crate::report::data::{Data, Entry};
use crate::report::discovery::false_activations;
use crate::report::effect::Effects;
use crate::report::key::{Agent, Series, Setting};
use crate::report::measure::observations;
use crate::report::stats::rate::{Observation, Rate};

/// The graded answers of some trials.
#[derive(Default)]
pub struct Answers {
    pub scored: Vec<Observation>,
    /// Those of the trials that are still pending, as after a fault, or that went to another model. Their values mean
    /// nothing.
    pub awaited: Vec<Observation>,
}

impl Answers {
    fn add(&mut self, entry: &Entry) {
        self.scored.extend(observations(&Measure::Pass, [entry]));
        if entry.is_pending() {
            self.add_awaited(entry);
        }
    }

    fn add_awaited(&mut self, entry: &Entry) {
        if entry.has_graded_cases {
            self.awaited.extend(entry.cases.iter().map(|&case| Observation { case, trial: entry.number, value: 0.0 }));
        }
    }

    pub fn with_awaited_at(&self, value: f64) -> Vec<Observation> {
        let awaited = self.awaited.iter().map(|&observation| Observation { value, ..observation });
        self.scored.iter().copied().chain(awaited).collect()
    }

    /// The pass rate if every awaited answer were to fail.
    pub fn at_worst(&self) -> Rate {
        Rate::of(self.with_awaited_at(0.0))
    }

    pub fn at_best(&self) -> Rate {
        Rate::of(self.with_awaited_at(1.0))
    }
}

/// All that a verdict rests on, beyond the cells.
pub struct Evidence<'a> {
    pub data: &'a Data<'a>,
    pub comparisons: &'a [Comparison],
    pub effects: &'a Effects,
    /// Each arm's entries, over all sizes.
    arms: BTreeMap<Series, Vec<&'a Entry<'a>>>,
    pub false_activations: BTreeMap<Series, Rate>,
    /// The places of the runs in which each agent's model answered.
    runs_of_models: BTreeMap<&'a Agent, BTreeSet<usize>>,
    pub min_pass: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(data: &'a Data, comparisons: &'a [Comparison], effects: &'a Effects, min_pass: f64) -> Self {
        let arms = data.series();
        let mut runs_of_models: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (key, entries) in &data.arms {
            let agent = &key.setting.agent;
            if agent.name.is_some() && agent.model.is_some() {
                runs_of_models.entry(agent).or_default().extend(entries.iter().map(|entry| entry.run_index));
            }
        }
        Self { data, comparisons, effects, arms, false_activations: false_activations(data), runs_of_models, min_pass }
    }

    /// The arm's entries at the sizes that meet `test`. A pending trial names no model, so where its run has several
    /// or none it is in an arm of its own. It is awaited by all of its agent's.
    pub fn entries(&self, series: &Series, test: impl Fn(Option<usize>) -> bool) -> Vec<&'a Entry<'a>> {
        let at_sizes = |series: &Series| {
            let entries = self.arms.get(series).into_iter().flatten().copied();
            entries.filter(|entry| test(entry.trial.arm.size)).collect::<Vec<_>>()
        };
        let mut entries = at_sizes(series);
        let agent = &series.setting.agent;
        if agent.model.is_some() {
            let setting = Setting { agent: Agent { model: None, ..agent.clone() }, ..series.setting.clone() };
            let unnamed = at_sizes(&Series { setting, mode: series.mode });
            entries.extend(unnamed.into_iter().filter(|entry| entry.is_pending()));
        }
        entries
    }

    pub fn answers(&self, series: &Series, test: impl Fn(Option<usize>) -> bool) -> Answers {
        let mut answers = Answers::default();
        for entry in self.entries(series, &test) {
            answers.add(entry);
        }
        for entry in self.given_to_other_models(series, &test) {
            answers.add_awaited(entry);
        }
        answers
    }

    /// The arm's trials that its agent's server had another model answer, at the sizes that meet `test`, in the runs in
    /// which its own model answered.
    pub fn given_to_other_models(&self, series: &Series, test: impl Fn(Option<usize>) -> bool) -> Vec<&'a Entry<'a>> {
        let own = &series.setting.agent;
        let Some(own_runs) = self.runs_of_models.get(own) else { return Vec::new() };
        let mut entries = Vec::new();
        for &other in self.runs_of_models.keys().filter(|other| other.name == own.name && other.model != own.model) {
            let setting = Setting { agent: other.clone(), ..series.setting.clone() };
            let of_other = self.arms.get(&Series { setting, mode: series.mode }).into_iter().flatten();
            entries.extend(of_other.filter(|entry| own_runs.contains(&entry.run_index) && test(entry.trial.arm.size)));
        }
        entries
    }
}
