//! Runs a skill's rounds, and has each judged, until every comparison is decided or the rounds are used up.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::gate::outcome;
use super::screening;
use super::subject::Subject;
use super::version_run::VersionRun;
use crate::author::needs::warn_of_missing;
use crate::experiment::arm::Arm;
use crate::experiment::plan::{Evaluation, Plan, Question, Trial};
use crate::experiment::variant::Variant;
use crate::judge::Extras;
use crate::judge::judging::{Judge, Judging, Progress};
use crate::judge::round::Round;
use crate::process::programs::Programs;
use crate::record::{Row, Run, Spent};
use crate::report::{Ablation, Options, Report};
use crate::trials::run::{self, RunOptions, Runner};
use crate::util::error::Result;
use crate::util::progress;
use crate::util::random::Random;
use crate::util::text::{count, some_of};
use crate::workspace::Stager;

/// How long an orchestrator is given to say which model its sub-agents are, where the answer depends on that.
const WAIT_FOR_MODEL: Duration = Duration::from_secs(120);

/// What an evaluation works with.
pub struct Means<'a> {
    pub options: RunOptions,
    /// It may be absent if the skill needs none.
    pub judge: Option<&'a Judge>,
    pub programs: &'a Programs,
    pub copying: progress::Progress,
    /// What other skills have used of the budget.
    pub spent_elsewhere: Spent,
    pub report: &'a (dyn Fn(Event) + Sync),
}

/// What happens on the way, for a caller that shows it.
pub enum Event<'a> {
    Opened {
        folder: &'a Path,
        runner: &'a Runner,
    },
    /// The saved trials were by another model than today's, so it starts again without them.
    ModelChanged,
    RoundStarted {
        round: usize,
        trials: usize,
        reused: usize,
    },
    Recorded(&'a Row),
    Judging(Progress<'a>),
}

pub struct Evaluated {
    /// The run of this version.
    pub folder: PathBuf,
    /// Why the rounds did not come to an end, if they did not.
    pub stopped: Option<String>,
    /// By its trials and its judge.
    pub spent: Spent,
}

impl Subject<'_> {
    pub fn has_environment(&self) -> bool {
        let has_own_setting = self.planned.cases.all().any(|case| !case.setting.is_plain());
        has_own_setting || !self.planned.cases.store.environment.is_plain()
    }

    /// Makes and tries its environment, so that a library stops for a broken one before any skill's trials.
    pub fn try_environment(&mut self, options: RunOptions, programs: &Programs) -> Result<()> {
        self.runner(options, programs, progress::Progress::default()).map(drop)
    }

    fn runner(&mut self, options: RunOptions, programs: &Programs, copying: progress::Progress) -> Result<Runner> {
        let mut stager = Stager::new(&self.suite.settings, &self.planned.cases.store, programs)?;
        stager.other_skills = self.other_skills()?;
        stager.progress = copying;
        let mut runner = Runner::new(&self.planned, stager, options)?;
        runner.provide(&mut self.planned, self.suite.bad_cases())?;
        Ok(runner)
    }

    /// Measures the skill as it is today. If its latest run is of the same skill, cases and conditions, that run goes on.
    pub fn evaluate(mut self, means: Means) -> Result<Evaluated> {
        let Means { options, judge, programs, copying, spent_elsewhere, report } = means;
        let judge = if self.needs_judge() { judge } else { None };
        if let Some(evaluation) = &mut self.planned.plan.evaluation {
            evaluation.judge = judge.map(|judge| judge.name.clone());
        }
        let mut runner = self.runner(options, programs, copying)?;
        warn_of_missing(&self.suite, &self.planned, &mut runner)?;
        runner.prove_checks(&self.planned)?;

        loop {
            let mut version = VersionRun::open(&self, &runner, judge, report)?;
            match version.run_all(programs, spent_elsewhere)? {
                End::Evaluated(evaluated) => return Ok(evaluated),
                End::ModelChanged => report(Event::ModelChanged),
            }
            let number = version.number;
            self.versions.insert(number, Run::open(&self.history.folder_of(number))?);
            self.settings.fresh = true;
        }
    }
}

enum End {
    Evaluated(Evaluated),
    ModelChanged,
}

impl VersionRun<'_> {
    fn run_all(&mut self, programs: &Programs, spent_elsewhere: Spent) -> Result<End> {
        loop {
            let cut_short = self.finish_planned_trials(programs, spent_elsewhere)?;
            let patience = if cut_short.is_some() { Duration::ZERO } else { WAIT_FOR_MODEL };
            let runs = [self.runner.wait_for_reports(&self.folder, patience, has_the_figures_that_decide)?];
            let [run] = &runs;
            let spent = run.spent.and(self.spent_on_judging()?);
            let ended = |stopped| Ok(End::Evaluated(Evaluated { folder: run.folder.clone(), stopped, spent }));
            if cut_short.is_some() {
                return ended(cut_short);
            }
            if has_outlived_its_model(run) {
                return Ok(End::ModelChanged);
            }

            // A few trials that always fault do not keep the others from an answer.
            let report = Report::new(&runs, Options::default())?;
            let effects = report.deciding_effects();
            let next = match report.ablation() {
                Some(ablation) => self.next_removals(ablation),
                None => self.next_trials(&report.open_comparisons()),
            };
            if next.is_empty() && self.planned.plan != run.manifest.plan {
                // The screening has moved on to arms that need no more trials, and that has still to be saved.
                continue;
            }
            if next.is_empty() {
                let faults = self.lasting_faults(run, programs)?;
                if faults.is_none() && !run.lacked_a_dependency() {
                    run.record_outcome(outcome(&effects))?;
                }
                return ended(faults);
            }
            self.add_trials(next);
        }
    }

    /// Says which cases have trials or judgments that met a fault on every attempt, if any have.
    fn lasting_faults(&self, run: &Run, programs: &Programs) -> Result<Option<String>> {
        let mut trials = run.pending();
        if let Some(judge) = self.judge {
            let rounds = Round::all(&self.folder)?;
            let judging = Judging { run, cases: &self.planned.cases, extras: Extras::default(), programs };
            let status = judging.status(&rounds, &judge.name)?;
            let unjudged: HashSet<_> =
                status.items.iter().filter(|item| item.is_unjudged()).map(|item| &item.trial.id).collect();
            trials.extend(run.trials().iter().filter(|trial| unjudged.contains(&trial.id)));
        }
        let cases: BTreeSet<_> = trials.iter().flat_map(|trial| &trial.cases).collect();
        if cases.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "the agent or the judge met a fault on every attempt at {} (the {}: {}). If that goes on, mend or remove \
             the case, or change the agent",
            count(trials.len(), "trial"),
            if cases.len() == 1 { "case" } else { "cases" },
            some_of(&Vec::from_iter(cases))
        )))
    }

    /// Saves the plan, and reuses or runs and then judges each of its trials. If it is cut short, it returns why.
    fn finish_planned_trials(&self, programs: &Programs, spent_elsewhere: Spent) -> Result<Option<String>> {
        let reused = self.save_plan_and_reuse()?;
        let round = self.planned.plan.trials.iter().map(|trial| trial.repeat).max().unwrap_or(1);
        let spent_by_others = spent_elsewhere.and(self.spent_on_judging()?);
        let ended = self.runner.run(&self.planned, &self.folder, spent_by_others, &|event| match event {
            run::Event::Started { pending } => (self.report)(Event::RoundStarted { round, trials: pending, reused }),
            run::Event::Recorded(row) => (self.report)(Event::Recorded(row)),
        })?;
        if ended.cut_short && ended.stopped.is_some() {
            return Ok(ended.stopped);
        }
        let Some(judge) = self.judge else { return Ok(None) };
        let judging = Judging { run: &ended.run, cases: &self.planned.cases, extras: Extras::default(), programs };
        let spent_by_others = spent_elsewhere.and(ended.run.spent);
        judging.run_rounds(judge, spent_by_others, &|event| (self.report)(Event::Judging(event)))
    }

    fn spent_on_judging(&self) -> Result<Spent> {
        Ok(Round::all(&self.folder)?.iter().map(|round| round.run.spent).fold(Spent::default(), Spent::and))
    }

    /// The trials that take each undecided comparison one round further. An arm that none of them has is left alone.
    fn next_trials(&self, open: &[&BTreeSet<Arm>]) -> Vec<Trial> {
        let at_any_step = |arm: &Arm| self.subject.at_any_step(arm);
        let mut rounds_done: BTreeMap<Arm, usize> = BTreeMap::new();
        for trial in &self.planned.plan.trials {
            let done = rounds_done.entry(at_any_step(&trial.arm)).or_default();
            *done = trial.repeat.max(*done);
        }

        let mut arms_by_round: BTreeMap<usize, BTreeSet<Arm>> = BTreeMap::new();
        for arms in open {
            let arms: Vec<_> = arms.iter().map(at_any_step).collect();
            let round = arms.iter().map(|arm| rounds_done[arm]).min().unwrap_or(0) + 1;
            let wanted = self.subject.round(round, |arm| arms.contains(&at_any_step(arm)));
            if round <= self.subject.settings.most_rounds && wanted.iter().all(|trial| self.saved.can_have(trial)) {
                arms_by_round.entry(round).or_default().extend(arms.into_iter().filter(|arm| rounds_done[arm] < round));
            }
        }
        let mut trials = Vec::new();
        for (round, arms) in arms_by_round {
            trials.extend(self.subject.round(round, |arm| arms.contains(&at_any_step(arm))));
        }
        trials
    }

    /// Moves the screening on, and returns the trials of its next step. The whole skill has as many rounds as any group.
    fn next_removals(&mut self, ablation: &Ablation) -> Vec<Trial> {
        let Plan { trials: planned, evaluation, .. } = &mut self.planned.plan;
        let Some(Evaluation { question: Question::WhatToCut(screening), .. }) = evaluation else { return Vec::new() };
        let rounds = |mode: Variant| {
            planned.iter().filter(|trial| trial.arm.mode == mode).map(|trial| trial.repeat).max().unwrap_or(0)
        };
        let groups = screening::advance(screening, &ablation.removals, rounds, self.subject.settings.most_rounds);
        let needs_whole = groups.iter().any(|&group| rounds(group) >= rounds(Variant::SKILL));

        let mut trials = Vec::new();
        for mode in groups.into_iter().chain(needs_whole.then_some(Variant::SKILL)) {
            let in_mode = |trial: Trial| Trial { arm: Arm { mode, ..trial.arm }, ..trial };
            trials.extend(self.subject.round(rounds(mode) + 1, |_| true).into_iter().map(in_mode));
        }
        Random::new(self.subject.suite.settings.seed, &format!("order after {}", planned.len())).shuffle(&mut trials);
        trials
    }
}

/// Whether an orchestrator has said all that the answer depends on. A choice of packaging goes by tokens, if it gives any.
fn has_the_figures_that_decide(run: &Run) -> bool {
    let relayed = || run.scored_rows().filter(|row| row.relayed.is_some());
    let has_tokens = |row: &Row| row.usage.total_tokens.is_some();
    let goes_by_tokens = run.manifest.plan.question() == Some(&Question::WhichPackaging) && relayed().any(has_tokens);
    can_compare_models(run) && (!goes_by_tokens || relayed().all(has_tokens))
}

/// A sub-agent's model is reported only after its trial has ended. If reused trials name theirs, a new one has to as
/// well before anything is decided, or a better model would be taken for a better skill.
fn can_compare_models(run: &Run) -> bool {
    let named = run.scored_rows().filter(|row| row.relayed.is_some() && row.model.is_some());
    let (reused, new): (Vec<&Row>, Vec<&Row>) = named.partition(|row| row.reused_from.is_some());
    reused.is_empty() || !new.is_empty()
}

/// Whether an agent's new trials name a model that none of its reused ones does.
fn has_outlived_its_model(run: &Run) -> bool {
    let rows = run.scored_rows().filter(|row| row.model.is_some());
    let (reused, new): (Vec<&Row>, Vec<&Row>) = rows.partition(|row| row.reused_from.is_some());
    let mut old_models: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for row in reused {
        old_models.entry(&row.arm.agent).or_default().insert(&row.model);
    }
    new.iter().any(|row| old_models.get(&row.arm.agent).is_some_and(|models| !models.contains(&row.model)))
}
