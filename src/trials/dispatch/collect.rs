//! Grades what dispatched sub-agents left. It can be repeated as answers arrive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::restage::Restager;
use super::{DISPATCH_FILE, HARNESS_FILES, Handout};
use crate::experiment::arm::Delivery;
use crate::experiment::names::{ACCOUNT_FILE, START_MARKER};
use crate::experiment::plan::{Cases, Purpose, Trial};
use crate::process::programs::{Programs, Python};
use crate::record::{EndedBy, Ending, Limit, Row, Run, Timing, TimingSource, Writer, journal};
use crate::sandbox::{Sandbox, SandboxKind};
use crate::trials::answer_schema::{Validator, validate};
use crate::trials::checker::Checker;
use crate::trials::end::{Grading, StoppedTrial, end_trial};
use crate::trials::flow::receive;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result, json_problem};
use crate::util::files::remove_folder;
use crate::workspace::{self, Task, TrialOutputs};

/// The orchestrator's word that a sub-agent has ended, with whatever it knows about it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndingReport {
    pub trial: String,
    pub model: Option<String>,
    pub tokens: Option<u64>,
    pub tool_calls: Option<u64>,
    pub seconds: Option<f64>,
    /// The sub-agent's own account of its method.
    pub account: Option<String>,
    /// Its last message, where that is to hold the answers.
    pub reply: Option<String>,
    /// What ran out.
    pub limit: Option<String>,
    /// What failed, through no act of the sub-agent.
    pub fault: Option<String>,
}

impl EndingReport {
    /// Reads a file of endings, one a row.
    pub fn parse_all(file: &str, text: &str) -> Result<Vec<Self>> {
        let parse = |(line, row): (usize, &str)| {
            serde_json::from_str(row).map_err(|error| Error::at(file, line, json_problem(&error)))
        };
        crate::util::json_rows::split(file, text)?.into_iter().map(parse).collect()
    }

    fn check(&self, run: &Run, handouts: &HashMap<String, Handout>) -> Result<()> {
        let trial = run.trial(&self.trial)?;
        let Some(Handout { workspace, .. }) = handouts.get(&trial.id) else {
            return Err(Error::input(format!(
                "trial {} is a step that has not been handed out; check the id",
                trial.id
            )));
        };
        let unanswered = self.reply.is_none() && self.fault.is_none() && self.limit.is_none();
        let settled = run.settled(trial);
        let problem = if self.seconds.is_some_and(|seconds| !(seconds.is_finite() && seconds >= 0.0)) {
            "seconds must be a number that is not negative"
        } else if self.fault.is_some() && self.limit.is_some() {
            "it is a fault or a limit, not both"
        } else if self.fault.is_some() && settled.is_some() {
            "it has already ended and been scored, so it cannot be run again"
        } else if self.fault.as_ref().is_some_and(|reason| run.fault_reasons(trial).contains(reason)) {
            "that fault is already recorded, and repeating it would wipe the retry; give a new one a reason of its own"
        } else if self.fault.is_none() && settled.is_none() && !workspace.is_dir() {
            "its workspace is gone, which is not the agent's failure; report it with --fault to get a new one"
        } else if trial.arm.delivery == Delivery::Conversation && settled.is_none() && unanswered {
            "its answers are in the sub-agent's last message; give that with --reply FILE"
        } else {
            return Ok(());
        };
        Err(Error::input(format!("trial {}: {problem}", self.trial)))
    }

    /// Makes it a fault if the answer lacks the form that its operation needs.
    fn with_form_fault(
        &self,
        run: &Run,
        cases: &Cases,
        workspace: &Path,
        validator: Option<Validator>,
    ) -> Result<Self> {
        let trial = run.trial(&self.trial)?;
        let mut task = Task::bare(trial, cases)?;
        if self.fault.is_some() || run.settled(trial).is_some() {
            return Ok(self.clone());
        }
        receive(&mut task, run, cases)?;
        let Err(problem) = validate(validator, &task, workspace) else {
            return Ok(self.clone());
        };
        if run.faults(trial) > 0 && !workspace.join(task.file_names(0).1).exists() {
            return Err(Error::input(format!(
                "trial {} has no answer since its last fault; give its prompt to a fresh sub-agent. \
                 If one has had it and wrote nothing, say so with --fault REASON",
                trial.id
            )));
        }
        Ok(Self { fault: Some(problem.to_string()), limit: None, ..self.clone() })
    }

    /// What it would replace of an earlier ending's figures.
    fn corrections(&self, earlier: &Row) -> Vec<String> {
        let reported = earlier.timing.filter(|timing| timing.source == TimingSource::Orchestrator);
        let pairs = [
            ("model", json!(earlier.model), json!(self.model)),
            ("tokens", json!(earlier.usage.total_tokens), json!(self.tokens)),
            ("tool calls", json!(earlier.usage.tool_calls), json!(self.tool_calls)),
            ("seconds", json!(reported.map(|timing| timing.seconds)), json!(self.seconds)),
        ];
        let changed = pairs.into_iter().filter(|(_, old, new)| !old.is_null() && !new.is_null() && old != new);
        changed.map(|(name, old, new)| format!("trial {}: {name} changed from {old} to {new}", self.trial)).collect()
    }

    fn attach_to(&self, row: &mut Row) {
        row.ended_by = EndedBy::Orchestrator;
        row.model = self.model.clone().or(row.model.take());
        row.usage.total_tokens = self.tokens.or(row.usage.total_tokens);
        row.usage.tool_calls = self.tool_calls.or(row.usage.tool_calls);
        row.timing = self.seconds.map(|seconds| Timing { seconds, source: TimingSource::Orchestrator }).or(row.timing);
        row.self_reported = self.account.clone().or(row.self_reported.take());
        if let Some(limit) = &self.limit {
            row.ending = Ending::Limit(Limit::named(limit));
        }
    }
}

pub fn handouts(run: &Run) -> Result<HashMap<String, Handout>> {
    let path = run.folder.join(DISPATCH_FILE);
    let rows = journal::read::<Handout>(&path)?;
    // Workspaces get removed, so each must be one that `dispatch` made.
    if let Some((line, _)) =
        rows.iter().find(|(_, row)| !row.workspace.ends_with(&row.trial) || run.trial(&row.trial).is_err())
    {
        return Err(Error::at(path.display(), *line, "this is not a planned trial's workspace; restore the line"));
    }
    let handouts: HashMap<_, _> = rows.into_iter().map(|(_, row)| (row.trial.clone(), row)).collect();
    match run.trials().iter().find(|trial| trial.after.is_none() && !handouts.contains_key(&trial.id)) {
        Some(trial) => {
            Err(Error::damaged_run(format!("{} lacks trial {}; restore the file", path.display(), trial.id)))
        }
        None => Ok(handouts),
    }
}

pub struct Collected {
    pub run: Run,
    /// The later steps of flows that were added to the hand-outs.
    pub new_steps: usize,
    /// What repeated endings replaced.
    pub corrections: Vec<String>,
}

/// Records every trial that has an answer or an ending. A bad ending is refused before anything changes.
///
/// `sandbox` is for checks.
pub fn collect(
    folder: &Path,
    endings: &[EndingReport],
    sandbox: Option<SandboxKind>,
    validator_for: fn(Purpose) -> Option<Validator>,
    programs: &Programs,
) -> Result<Collected> {
    let mut writer = Writer::open(folder)?;
    writer.run.check_not_merged("collect")?;
    let (cases, handouts) = (writer.run.cases()?, handouts(&writer.run)?);
    let validator = validator_for(writer.run.purpose());
    let checked = |ending: &EndingReport| {
        ending.check(&writer.run, &handouts)?;
        ending.with_form_fault(&writer.run, &cases, &handouts[&ending.trial].workspace, validator)
    };
    let endings: Vec<_> = endings.iter().map(checked).collect::<Result<_>>()?;
    let (mut ending_of, mut any_check, mut corrections) = (HashMap::new(), false, Vec::new());
    for ending in &endings {
        if ending_of.insert(&ending.trial, ending).is_some() {
            return Err(Error::input(format!("trial {} is reported twice; report it once", ending.trial)));
        }
        let trial = writer.run.trial(&ending.trial)?;
        any_check |= ending.fault.is_none() && Task::bare(trial, &cases)?.check().is_some();
        corrections.extend(writer.run.settled(trial).into_iter().flat_map(|earlier| ending.corrections(earlier)));
    }
    let python = any_check.then(|| recorded_python(&writer.run, programs)).transpose()?.flatten();
    let sandbox =
        any_check.then(|| Sandbox::choose(sandbox, python.as_ref(), &[folder.into()], programs)).transpose()?;
    let root = handouts.values().find_map(|handout| handout.workspace.parent());
    // Beside the workspaces and not among them, where a sub-agent might come upon the tests.
    let (scratch, limits) = (root.and_then(Path::parent).unwrap_or(folder), &{ writer.run.manifest.plan.suite.limits });
    let checker = sandbox.as_ref().map(|sandbox| Checker {
        sandbox,
        python: python.as_ref(),
        limits,
        scratch,
        cancel: Cancel::default(),
    });

    let declared_steps = writer.run.manifest.plan.suite.steps.clone();
    let grading = Grading { validator, checker: checker.as_ref(), declared_steps: &declared_steps };
    let mut restager = Restager::new(&cases, programs);
    for trial in &writer.run.trials().to_vec() {
        let Some(handout) = handouts.get(&trial.id) else { continue };
        match ending_of.get(&trial.id).copied() {
            // The fault is counted, and the trial is pending again in a fresh workspace.
            Some(ending @ EndingReport { fault: Some(reason), .. }) => {
                restager.again(&writer.run, trial, handout)?;
                writer.run.trial_folder(trial).keep_files(&TrialOutputs::default())?;
                let mut row = Row::new(trial, Ending::Fault(reason.clone()), EndedBy::Orchestrator);
                ending.attach_to(&mut row);
                writer.append(row)?;
            }
            ending => record(&mut writer, trial, &cases, &handout.workspace, ending, &grading)?,
        }
    }
    let new_steps = restager.advance(&mut writer, &handouts)?;
    let run = writer.run;
    if run.trials().iter().all(|trial| run.settled(trial).is_some()) {
        root.into_iter().try_for_each(workspace::remove_root)?;
    }
    Ok(Collected { run, new_steps, corrections })
}

/// If the checks were proved with Python, its absence now would fail them through no fault of an agent's.
fn recorded_python(run: &Run, programs: &Programs) -> Result<Option<Python>> {
    run.manifest.versions.contains_key("python").then(|| programs.python()).transpose()
}

fn record(
    writer: &mut Writer,
    trial: &Trial,
    cases: &Cases,
    workspace: &Path,
    ending: Option<&EndingReport>,
    grading: &Grading,
) -> Result<()> {
    let earlier = writer.run.scored(trial).cloned();
    let mut row = match writer.run.settled(trial) {
        Some(settled) => settled.clone(),
        None => {
            let mut task = Task::bare(trial, cases)?;
            let in_files = trial.arm.delivery == Delivery::Files && !task.cases.is_empty();
            let has_answers = in_files && task.cases.iter().all(|case| case.has_answer()) && task.check().is_none();
            let answers: Vec<_> = (0..task.cases.len()).map(|index| workspace.join(task.file_names(index).1)).collect();
            // Only an answer file is a sign that the work may be done.
            if ending.is_none() && !(has_answers && answers.iter().all(|path| path.symlink_metadata().is_ok())) {
                return Ok(());
            }
            receive(&mut task, &writer.run, cases)?;
            let reply = ending.and_then(|ending| ending.reply.as_deref()).unwrap_or_default();
            let stopped = StoppedTrial {
                task: &task,
                workspace,
                reply,
                trajectory: None,
                harness_paths: &HARNESS_FILES,
                redact: &|_| (),
            };
            let mut row = Row::new(trial, Ending::Finished, EndedBy::Answer);
            let mut outputs = end_trial(grading, &stopped, &mut row)?;
            outputs.files.remove(Path::new(START_MARKER));
            let account = outputs.files.remove(Path::new(ACCOUNT_FILE));
            writer.run.trial_folder(trial).keep_files(&outputs)?;

            let last_written = if has_answers { answers } else { vec![workspace.join(ACCOUNT_FILE)] };
            row.timing = first_act_timing(workspace, &last_written).filter(|_| in_files);
            row.self_reported =
                account.map(|text| crate::util::text::clip(String::from_utf8_lossy(&text).trim(), 4000));

            row
        }
    };
    ending.iter().for_each(|ending| ending.attach_to(&mut row));
    if earlier.as_ref() != Some(&row) {
        writer.append(row)?;
    }
    // An answer left lying about could be seen by a later sub-agent.
    if ending.is_some() { remove_folder(workspace) } else { Ok(()) }
}

/// From the start marker to the last write of the files that end the work. Unknown if either is absent, or the marker came late.
fn first_act_timing(workspace: &Path, last: &[PathBuf]) -> Option<Timing> {
    let marker = workspace.join(START_MARKER).symlink_metadata().ok()?;
    // Touching the marker again moves its modification time, but not its creation time.
    let started = marker.created().into_iter().chain(marker.modified()).min()?;
    let written = |path: &PathBuf| path.symlink_metadata().and_then(|file| file.modified()).ok();
    let answered = last.iter().map(written).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    let milliseconds = answered.duration_since(started).ok()?.as_millis();
    // No model reads a task and answers it this fast: the marker was made together with the answer.
    (milliseconds >= 500).then(|| Timing { seconds: milliseconds as f64 / 1000.0, source: TimingSource::FirstAct })
}
