//! Runs a plan's trials, several at a time, so that any stop can be resumed.

mod resume;
mod schedule;
mod scratch;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::agent::Agents;
use crate::experiment::plan::Planned;
use crate::record::{Manifest, Row, Run, RunKind};
use crate::sandbox::Sandbox;
use crate::trials::checker::Checker;
use crate::trials::flow::Readiness;
use crate::util::cancel::Cancel;
use crate::util::error::Result;
use crate::workspace::Stager;
pub use schedule::Budget;
use schedule::Schedule;
use scratch::Scratch;
use trial::TrialResult;

pub struct Runner<'a> {
    pub planned: &'a Planned,
    pub stager: &'a Stager,
    pub agents: &'a Agents,
    pub sandbox: &'a Sandbox,
    pub out: &'a Path,
    pub workspaces: PathBuf,
    pub jobs: usize,
    pub budget: Budget,
    pub cancel: Cancel,
}

pub enum Event<'a> {
    Started { pending: usize },
    Recorded(&'a Row),
}

pub struct Ended {
    pub run: Run,
    /// Why trials were left, if they were.
    pub stopped: Option<String>,
    /// Whether it ended before every trial had had its attempts.
    pub cut_short: bool,
}

impl Runner<'_> {
    /// Starts the run in `out`, or resumes the one that is there.
    pub fn run(&self, report: &(impl Fn(Event) + Sync)) -> Result<Ended> {
        let manifest = Manifest {
            sandbox: self.sandbox.kind.to_string(),
            agents: self.agents.iter().map(|(name, agent)| (name.clone(), agent.settings.clone())).collect(),
            ..Manifest::new(RunKind::Run, self.planned, self.stager)
        };
        crate::workspace::check_apart(&self.workspaces, self.out)?;
        self.checker(&self.workspaces).prove_all(self.planned)?;
        let writer = resume::open(self.out, manifest, &self.planned.cases)?;
        let pending = writer.run.pending().len();
        report(Event::Started { pending });
        let scratch = Scratch::new(self.out, &self.workspaces, self.jobs)?;
        if pending > 0 {
            self.stager.install_runtime(scratch.root())?;
        }

        let schedule = Mutex::new(Schedule::new(writer, self.budget, self.jobs, self.cancel.clone()));
        let schedule_now = || schedule.lock().unwrap_or_else(PoisonError::into_inner);
        let work = || {
            // The lock must not be held during the trial, as `while let` would hold it.
            loop {
                let Some(index) = schedule_now().next() else { break };
                let trial = &self.planned.plan.trials[index];
                let readiness = schedule_now().open(index, &self.planned.cases);
                let attempt = match readiness {
                    Ok(Readiness::Ready(received)) => trial::attempt(self, scratch.root(), trial, received),
                    Ok(Readiness::NotReached(row)) => {
                        report(Event::Recorded(&row));
                        continue;
                    }
                    Ok(Readiness::Waiting) => continue,
                    Err(error) => Err(error),
                };
                let mut result = match attempt {
                    Ok(result) => result,
                    Err(error) => break schedule_now().stop(error.to_string()),
                };
                let record = |result: &TrialResult| schedule_now().record(index, result);
                let saved = scratch.beside_others(|| result.save(self.out, trial, record)).or_else(|error| {
                    schedule_now().stop(error.to_string());
                    scratch.with_reserve(|| {
                        result.save(self.out, trial, record).or_else(|error| {
                            result.give_up(trial, &error);
                            record(&result)
                        })
                    })
                });
                result.row.iter().filter(|_| saved.is_ok()).for_each(|row| report(Event::Recorded(row)));
            }
        };
        std::thread::scope(|scope| (0..self.jobs.min(pending)).for_each(|_| drop(scope.spawn(work))));
        // The scratch files go while the run is still locked.
        drop(scratch);
        Ok(schedule.into_inner().unwrap_or_else(PoisonError::into_inner).finish())
    }

    fn checker<'a>(&'a self, scratch: &'a Path) -> Checker<'a> {
        let (python, limits) = (self.stager.python.as_ref(), &self.planned.plan.suite.limits);
        Checker { sandbox: self.sandbox, python, limits, scratch, cancel: self.cancel.clone() }
    }
}
