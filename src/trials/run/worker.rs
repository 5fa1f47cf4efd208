//! What each of a run's jobs does: take the next trial, attempt it and save it, until none is left.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::schedule::Schedule;
use super::scratch::Scratch;
use super::trial::{self, TrialResult};
use super::{Event, Runner};
use crate::experiment::plan::Planned;
use crate::trials::flow::Readiness;
use crate::util::error::Result;

pub struct Worker<'a> {
    pub runner: &'a Runner,
    pub planned: &'a Planned,
    pub out: &'a Path,
    pub scratch: &'a Scratch,
    pub schedule: &'a Mutex<Schedule>,
    pub report: &'a (dyn Fn(Event) + Sync),
}

impl Worker<'_> {
    pub fn work(&self) {
        // `while let` would hold the schedule's lock for the whole trial.
        loop {
            let Some(index) = self.schedule().next() else { return };
            if let Err(error) = self.run_trial(index) {
                self.schedule().stop(error.to_string());
                return;
            }
        }
    }

    fn schedule(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The error is for a trial that could not be set up.
    fn run_trial(&self, index: usize) -> Result<()> {
        let readiness = self.schedule().open(index, &self.planned.cases)?;
        match readiness {
            Readiness::Waiting => {}
            Readiness::NotReached(row) => (self.report)(Event::Recorded(&row)),
            Readiness::Ready(received) => {
                let trial = &self.planned.plan.trials[index];
                let mut result =
                    trial::attempt(self.runner, self.planned, self.out, self.scratch.root(), trial, received)?;
                if self.save(index, &mut result).is_ok()
                    && let Some(row) = &result.row
                {
                    (self.report)(Event::Recorded(row));
                }
            }
        }
        Ok(())
    }

    /// If the trial cannot be saved, the run stops and the room that was set aside is tried. If even that is too
    /// little, the trial is recorded as a fault, without its files.
    fn save(&self, index: usize, result: &mut TrialResult) -> Result<()> {
        let trial = &self.planned.plan.trials[index];
        let record = |result: &TrialResult| self.schedule().record(index, result);
        let Err(error) = self.scratch.beside_others(|| result.save(self.out, trial, record)) else { return Ok(()) };
        self.schedule().stop(error.to_string());
        self.scratch.with_reserve(|| {
            let Err(error) = result.save(self.out, trial, record) else { return Ok(()) };
            result.give_up(trial, &error);
            record(result)
        })
    }
}
