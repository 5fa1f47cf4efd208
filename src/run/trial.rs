//! One attempt at one trial, from an empty workspace to a row.

use std::path::Path;

use super::Runner;
use crate::agent::{Assignment, Stop};
use crate::error::Result;
use crate::mode::Mode;
use crate::plan::Trial;
use crate::record::{EndedBy, Outcome, Row, Timing, TimingSource, TrialFolder};
use crate::sandbox::Grant;
use crate::trajectory::Trajectory;
use crate::workspace::Leftovers;

pub struct TrialResult {
    pub stop: Stop,
    /// None if it was cancelled before anything was spent.
    pub row: Option<Row>,
    trajectory: Trajectory,
    leftovers: Leftovers,
}

/// The error is for a trial that could not be set up, and so cost nothing.
pub fn attempt(runner: &Runner, root: &Path, trial: &Trial) -> Result<TrialResult> {
    let suite = &runner.planned.plan.suite;
    let agent = &runner.agents[trial.arm.agent.as_deref().unwrap_or_default()];
    let task = runner.materials.task(trial, &runner.planned.cases)?;
    let workspace = runner.materials.stage(root, &task)?;
    let grant = Grant {
        runtime: trial.arm.mode == Mode::Wasm,
        memory_mib: Some(suite.limits.memory_mib),
        cancel: runner.cancel.clone(),
        ..Grant::default()
    };
    let mut cell = runner.sandbox.cell(root, &trial.id, grant)?;
    let attempt = agent.attempt(&Assignment { task: &task, limits: &suite.limits, cancel: &runner.cancel }, &mut cell);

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
    let mut leftovers = Leftovers::default();
    if outcome != Outcome::Fault {
        leftovers = Leftovers::take(&workspace, &task, &attempt.trajectory.last_reply());
        row.grade(&task.cases, |index| leftovers.answer(index, task.cases.len()));
        row.notes = std::mem::take(&mut leftovers.notes);
    }
    let row = (attempt.stop != Stop::Cancelled || row.usage.turns > Some(0)).then_some(row);
    Ok(TrialResult { stop: attempt.stop, row, trajectory: attempt.trajectory, leftovers })
}

impl TrialResult {
    /// The files go to the disk before the row that stands for them.
    pub fn save_files(&self, run: &Path, trial: &Trial) -> Result<()> {
        let folder = TrialFolder::new(run, trial);
        self.row.iter().try_for_each(|_| {
            folder.keep_files(&self.leftovers).and_then(|()| folder.keep_trajectory(&self.trajectory))
        })
    }
}
