//! Makes workspaces after `dispatch` has ended: for a trial that met a fault, and for a flow's later steps.

use std::collections::HashMap;

use super::{DISPATCH_FILE, Handout};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::suite::Suite;
use crate::process::programs::Programs;
use crate::record::journal::Journal;
use crate::record::{Run, Writer};
use crate::trials::flow::{Readiness, readiness};
use crate::trials::saved_files::stager_as_started;
use crate::util::error::{Error, Result};
use crate::util::tree::Tree;
use crate::workspace::{Stager, Task};

pub struct Restager<'a> {
    cases: &'a Cases,
    programs: &'a Programs,
    /// It is made when it is first needed.
    stager: Option<Stager>,
}

impl<'a> Restager<'a> {
    pub fn new(cases: &'a Cases, programs: &'a Programs) -> Self {
        Self { cases, programs, stager: None }
    }

    /// Makes a handed-out trial's workspace afresh.
    pub fn again(&mut self, run: &Run, trial: &Trial, handout: &Handout) -> Result<()> {
        let Readiness::Ready(received) = readiness(run, self.cases, trial)? else {
            return Err(Error::damaged_run(format!(
                "the steps before trial {} have changed; restore the run",
                trial.id
            )));
        };
        self.stage(run, trial, received, handout)?;
        Ok(())
    }

    /// Hands out each step whose turn has come, and records those whose flow has ended. Returns how many it handed out.
    pub fn advance(&mut self, writer: &mut Writer, handouts: &HashMap<String, Handout>) -> Result<usize> {
        let Some(beside) = handouts.values().next() else { return Ok(0) };
        let mut waiting: Vec<_> =
            writer.run.pending().into_iter().filter(|trial| !handouts.contains_key(&trial.id)).cloned().collect();
        let mut staged = 0;
        // To record one step can settle the next, wherever that is in the plan.
        loop {
            let before = waiting.len();
            for trial in std::mem::take(&mut waiting) {
                match readiness(&writer.run, self.cases, &trial)? {
                    Readiness::Waiting => waiting.push(trial),
                    Readiness::NotReached(row) => writer.append(*row)?,
                    Readiness::Ready(received) => {
                        let handout = self.stage(&writer.run, &trial, received, beside)?;
                        Journal::open(&writer.run.folder.join(DISPATCH_FILE))?.append(&handout)?;
                        staged += 1;
                    }
                }
            }
            if waiting.len() == before {
                return Ok(staged);
            }
        }
    }

    /// Makes the trial's workspace under the same root as that of `beside`.
    fn stage(&mut self, run: &Run, trial: &Trial, received: Tree, beside: &Handout) -> Result<Handout> {
        let stager = match self.stager.take() {
            Some(stager) => stager,
            None => self.stager_as_dispatched(run, beside)?,
        };
        let stager = self.stager.insert(stager);
        let root = beside.workspace.parent().unwrap_or(&beside.workspace);
        let task = Task { received, ..stager.task(trial, self.cases)? };
        let handout = Handout::stage(&task, stager, root)?;
        stager.install_runtime(root)?;
        Ok(handout)
    }

    fn stager_as_dispatched(&self, run: &Run, handout: &Handout) -> Result<Stager> {
        let suite = Suite { library_folder: handout.library_folder.clone(), ..run.manifest.plan.suite.clone() };
        let stager = stager_as_started(&suite, &self.cases.store, self.programs, &run.folder)?;
        if stager.hashes() != run.manifest.hashes.skills {
            let remedy = "use the same build of skillgauge and the same library";
            return Err(Error::environment(format!("the skills have changed since `dispatch`; {remedy}")));
        }
        Ok(stager)
    }
}
