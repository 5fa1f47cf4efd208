//! One attempt at one trial, from an empty workspace to a row.

use std::path::Path;

use super::Runner;
use crate::agent::{Assignment, Stop};
use crate::experiment::plan::{Planned, Trial};
use crate::experiment::variant::Variant;
use crate::record::trajectory::Trajectory;
use crate::record::{EndedBy, Ending, Row, Timing, TimingSource, TrialFolder};
use crate::sandbox::Grant;
use crate::trials::end::{Grading, StoppedTrial, end_trial};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::remove_folder;
use crate::util::tree::Tree;
use crate::workspace::{Task, TrialOutputs};

pub struct TrialResult {
    pub stop: Stop,
    /// None if it was cancelled before anything was spent.
    pub row: Option<Row>,
    trajectory: Trajectory,
    events: Option<Vec<u8>>,
    outputs: TrialOutputs,
}

/// The error is for a trial that could not be set up, and so cost nothing.
pub fn attempt(runner: &Runner, planned: &Planned, root: &Path, trial: &Trial, received: Tree) -> Result<TrialResult> {
    let suite = &planned.plan.suite;
    let cancel = &runner.options.cancel;
    let agent = &runner.options.agents[trial.arm.agent.as_deref().unwrap_or_default()];
    let task = Task { received, ..runner.stager.task(trial, &planned.cases)? };
    let workspace = runner.stager.stage_with_skills_in(agent.skills_folder(), root, &task)?;
    let grant = Grant {
        runtime: trial.arm.mode == Variant::WASM,
        memory_mib: Some(suite.limits.memory_mib),
        cancel: cancel.clone(),
        ..Grant::default()
    };
    let mut cell = runner.sandbox.cell(root, &trial.id, agent.extend_grant(grant))?;
    let mut attempt = agent.attempt(&Assignment { task: &task, limits: &suite.limits, cancel }, &mut cell);

    let mut row = Row {
        model: attempt.trajectory.agent.model_name.clone(),
        usage: attempt.usage,
        retries: attempt.retries,
        timing: Some(Timing { seconds: (attempt.seconds * 1e4).round() / 1e4, source: TimingSource::Runner }),
        ..Row::new(trial, ending_for(&attempt.stop), EndedBy::Runner)
    };

    let mut outputs = TrialOutputs::default();
    if !row.ending.is_fault() {
        let checker = runner.checker(&suite.limits, root);
        let grading =
            Grading { validator: runner.options.validator, checker: Some(&checker), declared_steps: &suite.steps };
        let stopped = StoppedTrial {
            task: &task,
            workspace: &workspace,
            reply: &attempt.trajectory.last_reply(),
            trajectory: Some(&attempt.trajectory),
            harness_paths: &[agent.skills_folder()],
            redact: &|bytes| agent.redact(bytes),
        };
        match end_trial(&grading, &stopped, &mut row) {
            Ok(kept) => outputs = kept,
            Err(error) => {
                attempt.stop = stop_for(&error, &attempt.stop, &stopped, cancel);
                row.ending = ending_for(&attempt.stop);
            }
        }
    }

    let has_spent_nothing = attempt.stop == Stop::Cancelled && !row.usage.has_tool_calls();
    let row = if has_spent_nothing { None } else { Some(row) };
    Ok(TrialResult { stop: attempt.stop, row, trajectory: attempt.trajectory, events: attempt.events, outputs })
}

/// What becomes of a trial whose agent stopped in order, but which `end_trial` could not score.
fn stop_for(error: &Error, agents_stop: &Stop, trial: &StoppedTrial, cancel: &Cancel) -> Stop {
    match error.kind() {
        ErrorKind::UnusableAnswer => {
            let mut reason = error.to_string();
            if let Stop::Limit(limit) = agents_stop {
                reason += &format!(" (limit: {limit})");
            }
            Stop::Fault(trial.redacted(&reason))
        }
        ErrorKind::Cancelled => Stop::Cancelled,
        _ if cancel.is_set() => Stop::Cancelled,
        _ => Stop::Fault(format!("the check could not be run: {error}")),
    }
}

fn ending_for(stop: &Stop) -> Ending {
    match stop {
        Stop::Finished => Ending::Finished,
        Stop::Limit(limit) => Ending::Limit(limit.clone()),
        Stop::Fault(reason) => Ending::Fault(reason.clone()),
        Stop::Fatal(reason) => Ending::Fatal(reason.clone()),
        Stop::Cancelled => Ending::Fault("the run was stopped".into()),
    }
}

impl TrialResult {
    /// Writes the files, and then has `record` write the row that stands for them. If either fails, no file stays.
    pub fn save(&self, run: &Path, trial: &Trial, record: impl Fn(&Self) -> Result<()>) -> Result<()> {
        if self.row.is_none() {
            return record(self);
        }
        let folder = TrialFolder::new(run, trial);
        let save = || {
            folder.keep_files(&self.outputs)?;
            if let Some(events) = &self.events {
                folder.keep_events(events)?;
            }
            folder.keep_trajectory(&self.trajectory)?;
            record(self)
        };
        let saved = save();
        if saved.is_err() {
            // The first error is the one to report.
            let _ = remove_folder(folder.path());
        }
        saved
    }

    /// Makes a fault of a trial whose files cannot be kept. Its grade could never be checked, but its cost counts.
    pub fn give_up(&mut self, trial: &Trial, error: &Error) {
        if let Some(row) = self.row.take_if(|row| !row.ending.is_fault()) {
            let reason = format!("it ended, but could not be saved: {error}");
            let Row { model, usage, retries, timing, .. } = row;
            let fault = Row::new(trial, Ending::Fault(reason.clone()), EndedBy::Runner);
            self.row = Some(Row { model, usage, retries, timing, ..fault });
            self.stop = Stop::Fault(reason);
        }
    }
}
