//! One attempt at one trial, from an empty workspace to a row.

use std::path::Path;

use super::Runner;
use crate::agent::{Assignment, Stop};
use crate::experiment::plan::Trial;
use crate::experiment::variant::Variant;
use crate::record::trajectory::Trajectory;
use crate::record::{CheckResult, EndedBy, Outcome, Row, Timing, TimingSource, TrialFolder};
use crate::sandbox::Grant;
use crate::trials::assess::{Observed, assess};
use crate::util::error::{Error, Result};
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
pub fn attempt(runner: &Runner, root: &Path, trial: &Trial, received: Tree) -> Result<TrialResult> {
    let suite = &runner.planned.plan.suite;
    let agent = &runner.agents[trial.arm.agent.as_deref().unwrap_or_default()];
    let task = Task { received, ..runner.stager.task(trial, &runner.planned.cases)? };
    let workspace = runner.stager.stage_with_skills_in(agent.skills_folder(), root, &task)?;
    let grant = Grant {
        runtime: trial.arm.mode == Variant::WASM,
        memory_mib: Some(suite.limits.memory_mib),
        cancel: runner.cancel.clone(),
        ..Grant::default()
    };
    let mut cell = runner.sandbox.cell(root, &trial.id, agent.extend(grant))?;
    let mut attempt =
        agent.attempt(&Assignment { task: &task, limits: &suite.limits, cancel: &runner.cancel }, &mut cell);

    let redacted = |text: String| {
        let mut bytes = text.into_bytes();
        agent.redact(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    };
    if matches!(attempt.stop, Stop::Finished | Stop::Limit(_))
        && let Some(problem) = crate::trials::answer_schema::fault(&task, &workspace)
    {
        let limit = if let Stop::Limit(limit) = attempt.stop { format!(" (limit: {limit})") } else { String::new() };
        attempt.stop = Stop::Fault(redacted(problem + &limit));
    }
    let mut check = None;
    if matches!(attempt.stop, Stop::Finished | Stop::Limit(_)) {
        match runner.checker(root).check(&task, &workspace, &[agent.skills_folder()]) {
            Ok(result) => check = result.map(|result| CheckResult { output: redacted(result.output), ..result }),
            Err(_) if runner.cancel.is_set() => attempt.stop = Stop::Cancelled,
            Err(error) => attempt.stop = Stop::Fault(format!("the check could not be run: {error}")),
        }
    }
    let (outcome, reason) = match &attempt.stop {
        Stop::Finished => (Outcome::Finished, None),
        Stop::Limit(limit) => (Outcome::Limit, Some(limit.to_string())),
        Stop::Fault(reason) | Stop::Fatal(reason) => (Outcome::Fault, Some(reason.clone())),
        Stop::Cancelled => (Outcome::Fault, Some("the run was stopped".into())),
    };
    let mut row = Row {
        reason,
        model: attempt.trajectory.agent.model_name.clone(),
        usage: attempt.usage,
        retries: attempt.retries,
        timing: Some(Timing { seconds: (attempt.seconds * 1e4).round() / 1e4, source: TimingSource::Runner }),
        ..Row::new(trial, outcome, EndedBy::Runner)
    };
    let mut outputs = TrialOutputs::default();
    if outcome != Outcome::Fault {
        outputs = TrialOutputs::take(&workspace, &task, &attempt.trajectory.last_reply());
        outputs.files.values_mut().for_each(|bytes| agent.redact(bytes));
        let evidence = Observed { answers: outputs.answers(&task), trajectory: Some(&attempt.trajectory), check };
        assess(&mut row, &task, &suite.steps, evidence);
        row.notes = std::mem::take(&mut outputs.notes);
    }
    let row = (attempt.stop != Stop::Cancelled || row.usage.tool_calls > Some(0)).then_some(row);
    Ok(TrialResult { stop: attempt.stop, row, trajectory: attempt.trajectory, events: attempt.events, outputs })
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
            self.events.iter().try_for_each(|events| folder.keep_events(events))?;
            folder.keep_trajectory(&self.trajectory)?;
            record(self)
        };
        save().inspect_err(|_| drop(remove_folder(folder.path())))
    }

    /// Makes a fault of a trial whose files cannot be kept. Its grade could never be checked, but its cost counts.
    pub fn give_up(&mut self, trial: &Trial, error: &Error) {
        if let Some(row) = self.row.take_if(|row| row.outcome != Outcome::Fault) {
            let reason = format!("it ended, but could not be saved: {error}");
            let Row { model, usage, retries, timing, .. } = row;
            let fault = Row::new(trial, Outcome::Fault, EndedBy::Runner);
            self.row = Some(Row { reason: Some(reason.clone()), model, usage, retries, timing, ..fault });
            self.stop = Stop::Fault(reason);
        }
    }
}
