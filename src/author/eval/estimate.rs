//! What an evaluation would take, worked out without running anything.

use std::collections::{BTreeMap, BTreeSet};

use super::saved::SavedTrials;
use super::subject::Subject;
use crate::experiment::arm::Arm;
use crate::experiment::plan::{Question, Trial};
use crate::judge::round::Round;
use crate::record::prices::Prices;
use crate::record::{AgentSettings, Conditions, Row, Run};
use crate::report::stats::mean;
use crate::report::stats::small_suite::Rule;
use crate::util::error::Result;

/// Each pair has the least and the most.
pub struct Estimate {
    /// The cases that a program or a judge can score.
    pub scored_cases: usize,
    /// The fewest rounds that could decide anything, unless that is more than are allowed.
    pub fewest_rounds: Option<usize>,
    /// Those that would be run, and not reused.
    pub trials: [usize; 2],
    pub reused: [usize; 2],
    pub judgments: [usize; 2],
    /// For the trials and the judgments. It takes prices, and an earlier run to learn the tokens from.
    pub dollars: Option<[f64; 2]>,
}

impl Subject<'_> {
    /// `agents` and `judge` have what the flags say of each.
    pub fn estimate(&self, agents: &BTreeMap<String, AgentSettings>, judge: &AgentSettings) -> Result<Estimate> {
        let most_rounds = self.settings.most_rounds;
        let scored: Vec<_> = self.round(2, |arm| arm.mode.is_contender());
        let arms: BTreeSet<_> = scored.iter().map(|trial| Arm { size: None, ..self.at_any_step(&trial.arm) }).collect();
        let batches: BTreeSet<_> = scored.iter().map(|trial| &trial.cases).collect();
        let cases: BTreeSet<_> = batches.iter().copied().flatten().collect();
        let parts = match self.planned.plan.question() {
            Some(Question::WhatToCut(screening)) => screening.parts.len(),
            _ => 0,
        };
        let rule = Rule { comparisons: self.settings.skills_compared * arms.len().max(parts).max(1), margin: 0.0 };
        let fewest_rounds = rule.fewest_rounds(batches.len(), most_rounds);

        let saved = self.saved_if_nothing_else_changed(agents)?;
        let [mut least, mut most] = [fewest_rounds.unwrap_or(most_rounds), most_rounds].map(|rounds| {
            let trials =
                (1..=rounds).flat_map(|round| self.round(round, |_| true)).filter(|trial| saved.can_have(trial));
            trials.partition::<Vec<_>, _>(|trial| saved.find(trial).is_none())
        });
        if parts > 0 {
            // At the least, two halves have a round each, and all the parts together have the rounds of the whole skill. At
            // the most, the parts are halved all the way down, and their pool is too, with every round for every group.
            let rounds_of_removals =
                [fewest_rounds.unwrap_or(most_rounds) + 2 * usize::from(parts > 1), 4 * parts * most_rounds];
            for (trials, rounds) in [&mut least.0, &mut most.0].into_iter().zip(rounds_of_removals) {
                trials.extend(scored.iter().cycle().take(scored.len() * rounds).cloned());
            }
        }
        let judgments = [&least.0, &most.0].map(|trials| trials.iter().filter(|trial| self.is_judged(trial)).count());
        let costs = UsualCosts::of(self, agents, judge)?;
        let dollars =
            |trials: &[Trial]| trials.iter().try_fold(0.0, |sum, trial| Some(sum + costs.of_trial(trial, self)?));
        Ok(Estimate {
            scored_cases: cases.len(),
            fewest_rounds,
            trials: [least.0.len(), most.0.len()],
            reused: [least.1.len(), most.1.len()],
            judgments,
            dollars: dollars(&least.0).zip(dollars(&most.0)).map(<[f64; 2]>::from),
        })
    }

    /// A dry run starts no sandbox and no agent, so it takes those to be as they last were.
    fn saved_if_nothing_else_changed(&self, agents: &BTreeMap<String, AgentSettings>) -> Result<SavedTrials<'_>> {
        let Some(latest) = self.versions.values().next_back() else { return Ok(SavedTrials::none(self)) };
        if self.settings.fresh {
            return Ok(SavedTrials::none(self));
        }
        let mut conditions = Conditions { limits: self.suite.settings.limits, ..latest.manifest.conditions() };
        for (name, settings) in &mut conditions.agents {
            settings.effort = agents.get(name).and_then(|flags| flags.effort.clone());
        }
        SavedTrials::of(self, &conditions)
    }
}

/// The mean costs in dollars of earlier runs, at today's prices.
struct UsualCosts {
    by_kind: BTreeMap<TrialKind, Vec<f64>>,
    of_judgments: Vec<f64>,
}

/// Trials that are taken to cost alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TrialKind {
    agent: Option<String>,
    has_skill: bool,
    is_task: bool,
}

impl TrialKind {
    fn of(trial: &Trial) -> Self {
        let arm = &trial.arm;
        Self { agent: arm.agent.clone(), has_skill: arm.mode.has_skill(), is_task: arm.is_task() }
    }
}

impl UsualCosts {
    fn of(subject: &Subject, agents: &BTreeMap<String, AgentSettings>, judge: &AgentSettings) -> Result<Self> {
        let mut costs = Self { by_kind: BTreeMap::new(), of_judgments: Vec::new() };
        for run in subject.versions.values() {
            for trial in run.trials() {
                let prices = trial.arm.agent.as_ref().and_then(|agent| agents.get(agent)?.prices);
                if let Some(cost) = run.scored(trial).and_then(|row| cost(row, run, prices)) {
                    costs.by_kind.entry(TrialKind::of(trial)).or_default().push(cost);
                }
            }
            for Round { run, .. } in Round::all(&run.folder)? {
                costs.of_judgments.extend(run.scored_rows().filter_map(|row| cost(row, &run, judge.prices)));
            }
        }
        Ok(costs)
    }

    /// With its judgment, if it needs one.
    fn of_trial(&self, trial: &Trial, subject: &Subject) -> Option<f64> {
        let own = mean(self.by_kind.get(&TrialKind::of(trial))?.iter().copied());
        if !subject.is_judged(trial) {
            return Some(own);
        }
        if self.of_judgments.is_empty() { None } else { Some(own + mean(self.of_judgments.iter().copied())) }
    }
}

/// Without `prices`, those with which it was run will do.
fn cost(row: &Row, run: &Run, prices: Option<Prices>) -> Option<f64> {
    let saved_prices = || run.manifest.agents.get(row.arm.agent.as_ref()?)?.prices;
    prices.or_else(saved_prices)?.cost(&row.usage)
}
