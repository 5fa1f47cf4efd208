//! Has a judge make the judgments that a run still wants, in as many rounds as that takes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::round::{self, Round};
use super::{Extras, JudgingStatus, verdict};
use crate::agent::Agents;
use crate::experiment::plan::Cases;
use crate::experiment::suite::Suite;
use crate::process::programs::Programs;
use crate::record::{Row, Run, RunKind, Spent};
use crate::trials::dispatch::dispatch;
use crate::trials::run::{Event, RunOptions, Runner};
use crate::util::error::{Error, Result};
use crate::util::progress;
use crate::workspace::Stager;

/// A run that is to be judged.
pub struct Judging<'a> {
    pub run: &'a Run,
    pub cases: &'a Cases,
    pub extras: Extras,
    pub programs: &'a Programs,
}

/// An agent that is ready to judge any number of runs.
pub struct Judge {
    pub name: String,
    suite: Suite,
    runner: Runner,
}

impl Judge {
    /// `options` has the one agent that `suite` names, and `copying` watches each round's files being saved.
    pub fn new(suite: Suite, options: RunOptions, copying: progress::Progress, programs: &Programs) -> Result<Self> {
        let name = judge_name(&options.agents);
        let suite = round::suite_for(&name, suite);
        let empty_round = round::plan(&suite, Vec::new());
        let mut stager = Stager::new(&suite, &empty_round.cases.store, programs)?;
        stager.progress = copying;
        let runner = Runner::new(&empty_round, stager, RunOptions { validator: Some(verdict::validate), ..options })?;
        Ok(Self { name, suite, runner })
    }
}

/// What happens while an agent judges, for a caller that shows it.
pub enum Progress<'a> {
    RoundStarted {
        folder: &'a Path,
        judgments: usize,
        isolation: String,
    },
    Recorded(&'a Row),
    /// `stopped` says why judgments were left, if any were.
    RoundEnded {
        stopped: Option<&'a str>,
    },
}

/// A dispatched round that still waits for some judgments.
pub struct OpenRound {
    pub folder: PathBuf,
    pub pending: usize,
}

impl<'a> Judging<'a> {
    /// How far the judge of this name has come in these rounds.
    pub fn status(&self, rounds: &'a [Round], judge: &str) -> Result<JudgingStatus<'a>> {
        JudgingStatus::new(self.run, self.cases, rounds, judge, self.extras)
    }

    fn rounds_of(&self, judge: &str) -> Result<Vec<Round>> {
        let mut rounds = Round::all(&self.run.folder)?;
        rounds.retain(|round| round.judge() == judge);
        Ok(rounds)
    }

    /// Dispatches the judgments that are wanted and not yet out. Returns all of this judge's rounds that are open.
    pub fn dispatch(&self, judge: &str, workspaces: &Path) -> Result<Vec<OpenRound>> {
        let rounds = self.rounds_of(judge)?;
        if rounds.iter().any(|round| round.run.manifest.kind != RunKind::Dispatch) {
            return Err(Error::input(format!(
                "{judge} has judged this run as an --agent; give --dispatch another name"
            )));
        }
        let mut open = Vec::new();
        let mut already_out = HashSet::new();
        for round in &rounds {
            let pending = round.pending();
            if !pending.is_empty() {
                open.push(OpenRound { folder: round.run.folder.clone(), pending: pending.len() });
            }
            already_out.extend(pending.into_iter().map(String::from));
        }

        let requests = self.status(&rounds, judge)?.stage(&already_out, self.programs)?;
        if !requests.is_empty() {
            let suite = round::suite_for(judge, Suite::default());
            let folder = round::next_folder(&self.run.folder)?;
            let planned = round::plan(&suite, requests);
            let stager = Stager::new(&suite, &planned.cases.store, self.programs)?;
            dispatch(&planned, &stager, &folder, workspaces, None)?;
            open.push(OpenRound { folder, pending: planned.plan.trials.len() });
        }
        Ok(open)
    }

    /// Runs rounds until every wanted judgment has had its attempts. If it is cut short, it returns why.
    /// `spent_elsewhere` is what other runs have used of the judge's budget.
    pub fn run_rounds(
        &self,
        judge: &Judge,
        spent_elsewhere: Spent,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Option<String>> {
        let Judge { name, suite, runner } = judge;
        let mut tried = HashSet::new();
        loop {
            let mut rounds = self.rounds_of(name)?;
            let status = self.status(&rounds, name)?;
            let mut wanted: HashSet<String> = status.wanted().into_iter().map(|request| request.id).collect();
            wanted.retain(|id| !tried.contains(id));
            if wanted.is_empty() {
                return Ok(None);
            }

            let resumable = rounds.iter().position(|round| can_resume(round, &suite.portable(), runner, &wanted));
            let (folder, planned) = match resumable {
                Some(index) => {
                    let round = rounds.remove(index);
                    (round.run.folder.clone(), round.into_planned())
                }
                None => {
                    (round::next_folder(&self.run.folder)?, round::plan(suite, status.stage(&tried, self.programs)?))
                }
            };
            tried.extend(planned.cases.all().map(|case| case.id.clone()));

            let spent = rounds.iter().map(|round| round.run.spent).fold(spent_elsewhere, Spent::and);
            let ended = runner.run(&planned, &folder, spent, &|event| match event {
                Event::Started { pending } => report(Progress::RoundStarted {
                    folder: &folder,
                    judgments: pending,
                    isolation: runner.isolation(),
                }),
                Event::Recorded(row) => report(Progress::Recorded(row)),
            })?;
            report(Progress::RoundEnded { stopped: ended.stopped.as_deref() });
            if ended.cut_short && ended.stopped.is_some() {
                return Ok(ended.stopped);
            }
        }
    }
}

/// One model at two efforts is two judges.
fn judge_name(agents: &Agents) -> String {
    let Some((label, agent)) = agents.first_key_value() else { return String::new() };
    match &agent.settings.effort {
        Some(effort) => format!("{label}, effort {effort}"),
        None => label.clone(),
    }
}

/// With other limits, or work that has changed or may have been rendered since, what a round has left goes into a new one.
fn can_resume(round: &Round, suite: &Suite, runner: &Runner, wanted: &HashSet<String>) -> bool {
    let saved = &round.run.manifest;
    let pending = round.pending();
    saved.plan.suite == *suite
        && runner.can_go_on_from(&saved.conditions())
        && !pending.is_empty()
        && !round.lacks_pictures()
        && pending.iter().all(|id| wanted.contains(*id))
}
