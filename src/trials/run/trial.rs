//! One attempt at one trial, from an empty workspace to a row.

mod redact;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use super::Runner;
use super::scene::Scene;
use super::user::Answerer;
use crate::agent::relay::Line;
use crate::agent::{Assignment, Attempt, EarlyEnd, Secrets, Stop, User};
use crate::audit::{Target, why_loading_is_decided};
use crate::experiment::plan::{Planned, Trial};
use crate::record::prepared::Prepared;
use crate::record::trajectory::Trajectory;
use crate::record::{EndedBy, Ending, Row, Timing, TimingSource, TrialFolder};
use crate::trials::answer_schema::answer_hash;
use crate::trials::end::{Grading, StoppedTrial, end_trial};
use crate::trials::verifier::verify;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::remove_folder;
use crate::util::tree::Tree;
use crate::workspace::{Task, TrialOutputs};
pub use redact::redact_row;

pub struct TrialResult {
    pub stop: Stop,
    /// None if it was cancelled before anything was spent.
    pub row: Option<Row>,
    trajectory: Trajectory,
    events: Option<Vec<u8>>,
    outputs: TrialOutputs,
    prepared: Option<Prepared>,
    /// The files that are saved with a key taken out, as the agent left them. They are for a flow's later steps.
    pub unredacted: BTreeMap<String, Vec<u8>>,
    _line: Option<Line>,
}

/// The error is for a trial that could not be set up, and so cost nothing.
pub fn attempt(
    runner: &Runner,
    planned: &Planned,
    out: &Path,
    root: &Path,
    trial: &Trial,
    received: Tree,
) -> Result<TrialResult> {
    let suite = &planned.plan.suite;
    let cancel = &runner.options.cancel;
    let mut task = Task { received, ..runner.stager.task(trial, &planned.cases)? };
    let agent = runner.agent_of(&task).expect("the plan names only the run's agents");
    let redacted = |error| runner.redacted(error);
    let Scene { mut cell, harness_paths } = runner.set_scene(root, &mut task, &suite.limits).map_err(redacted)?;
    let servers = &runner.start_servers(&cell, &task, &suite.limits).map_err(redacted)?;

    let answerer = Answerer { runner, suite, task: &task, out, root, played: RefCell::default() };
    let answer = |trajectory: &Trajectory| answerer.answer(trajectory);
    let user = task.setting().user.is_some().then_some::<User>(&answer);
    let only_tests_loading = !trial.arm.is_task() && !task.cases.iter().any(|case| case.is_checked());
    let target = only_tests_loading.then(|| Target::of_task(&task));
    let is_decided = |trajectory: &Trajectory| why_loading_is_decided(trajectory, target.as_ref()?);
    let early_end = only_tests_loading.then_some::<EarlyEnd>(&is_decided);
    let relay = &runner.options.relay;
    let assignment =
        Assignment { task: &task, limits: &suite.limits, cancel, early_end, user, servers, run: out, relay };
    let mut attempt = agent.attempt(&assignment, &mut cell)?;

    // The harness goes on to use a judge's or a drafter's answer, and what was written before a refusal is no answer.
    if attempt.stop == Stop::Refused && runner.options.validator.is_some() {
        attempt.stop = Stop::Fault(format!("the model refused: {}", attempt.raw_reason.as_deref().unwrap_or_default()));
    }

    if !attempt.stop.ending().is_fault()
        && let Err(error) = cell.check_services(&runner.provisions.environment.services)
    {
        attempt.stop = Stop::Fault(error.to_string());
    }

    // A verifier may look at what the agent has left running.
    let verifier = task.check().filter(|check| check.is_verifier && !attempt.stop.ending().is_fault());
    let verified = verifier.map(|check| verify(&cell, check, task.store, suite.limits.check_seconds)).transpose();
    cell.end();

    let prepared = task.prepared.as_ref().map(|files| Prepared::between(task.unprepared_files(), files));
    let mut row = Row {
        user: answerer.played.take(),
        refused_tools: servers.refused(),
        refused_hosts: cell.refused_hosts(),
        prepared: prepared.as_ref().and_then(Prepared::hash),
        raw_reason: attempt.raw_reason.take(),
        model: attempt.trajectory.agent.model_name.clone(),
        other_models: attempt.trajectory.other_models(),
        usage: attempt.usage,
        peak_context: attempt.peak_context,
        relayed: attempt.relayed,
        retries: attempt.retries,
        retry_reasons: std::mem::take(&mut attempt.retry_reasons),
        timing: Some(Timing { seconds: (attempt.seconds * 1e4).round() / 1e4, source: TimingSource::Runner }),
        ..Row::new(trial, attempt.stop.ending(), EndedBy::Runner)
    };

    let mut outputs = TrialOutputs::default();
    if !row.ending.is_fault() {
        let checker = runner.checker(&suite.limits, root);
        let grading =
            Grading { validator: runner.options.validator, checker: Some(&checker), declared_steps: &suite.steps };
        let end = |verified| {
            let stopped = StoppedTrial {
                task: &task,
                workspace: cell.workspace_on_disk(),
                reply: &attempt.trajectory.last_reply(),
                trajectory: Some(&attempt.trajectory),
                harness_paths: &harness_paths.iter().map(String::as_str).collect::<Vec<_>>(),
                cell: Some(&cell),
                verified,
            };
            end_trial(&grading, &stopped, &mut row)
        };
        match verified.and_then(end) {
            Ok(kept) => outputs = kept,
            Err(error) => {
                attempt.stop = stop_for(&error, &attempt.stop, cancel);
                row.ending = attempt.stop.ending();
            }
        }
    }

    let has_spent_nothing = attempt.stop == Stop::Cancelled && !row.usage.has_tool_calls();
    let row = if has_spent_nothing { None } else { Some(row) };
    let Attempt { stop, trajectory, events, line, .. } = attempt;
    let mut result =
        TrialResult { stop, row, trajectory, events, outputs, prepared, unredacted: BTreeMap::new(), _line: line };
    let secrets = agent.secrets().and(runner.player(suite).1.secrets()).and(&runner.provisions.secrets());
    if !secrets.is_empty() {
        result.redact(&task.definition.outputs, &secrets);
    }
    Ok(result)
}

/// What becomes of a trial whose agent stopped in order, but which `end_trial` could not score.
fn stop_for(error: &Error, agents_stop: &Stop, cancel: &Cancel) -> Stop {
    match error.kind() {
        ErrorKind::UnusableAnswer => {
            let mut reason = error.to_string();
            match agents_stop {
                Stop::Limit(limit) => reason += &format!(" (limit: {limit})"),
                Stop::ModelError => reason += " (the model wrote something that its provider could not use)",
                _ => {}
            }
            Stop::Fault(reason)
        }
        ErrorKind::Cancelled => Stop::Cancelled,
        _ if cancel.is_set() => Stop::Cancelled,
        _ => Stop::Fault(format!("the check could not be run: {error}")),
    }
}

impl TrialResult {
    /// The row names each file that then differs from what was graded. `declared` are the suite's names for outputs.
    fn redact(&mut self, declared: &[String], secrets: &Secrets) {
        if let Stop::Fault(reason) | Stop::Fatal(reason) = &mut self.stop {
            secrets.redact_excerpt(reason);
        }
        if let Some(redacted) = self.events.as_ref().and_then(|events| secrets.redact_bytes(events)) {
            self.events = Some(redacted);
        }
        let is_in_trajectory = redact::redact_trajectory(&mut self.trajectory, secrets);
        self.unredacted = redact::redact_files(&mut self.outputs, declared, secrets);

        let Some(row) = &mut self.row else { return };
        redact_row(row, secrets);
        if let (Some(hash), Some(answer)) = (&mut row.answer_hash, declared.first()) {
            *hash = answer_hash(&self.outputs.read_file(answer).unwrap_or_default());
        }
        for name in self.unredacted.keys() {
            row.redacted.push(format!("files/{name}"));
            row.notes.push(format!(
                "{name} held a text that is also the API key or a secret, which the saved copy shows as [key]"
            ));
        }
        if is_in_trajectory {
            row.redacted.push("trajectory.json".into());
        }
    }

    /// Writes the files, and then has `record` write the row that stands for them. If either fails, no file stays.
    pub fn save(&self, run: &Path, trial: &Trial, record: impl Fn(&Self) -> Result<()>) -> Result<()> {
        if self.row.is_none() {
            return record(self);
        }
        let folder = TrialFolder::new(run, trial);
        let save = || {
            folder.keep_files(&self.outputs)?;
            if let Some(prepared) = &self.prepared {
                prepared.save(&folder)?;
            }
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
            let Row { model, other_models, usage, retries, retry_reasons, timing, relayed, user, .. } = row;
            let fault = Row::new(trial, Ending::Fault(reason.clone()), EndedBy::Runner);
            self.row = Some(Row { model, other_models, usage, retries, retry_reasons, timing, relayed, user, ..fault });
            self.stop = Stop::Fault(reason);
        }
    }
}
