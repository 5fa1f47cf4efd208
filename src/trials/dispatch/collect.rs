//! Grades what dispatched sub-agents left. It can be repeated as answers arrive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::restage::Restager;
use super::{HARNESS_FILES, Handout, handouts};
use crate::experiment::arm::Delivery;
use crate::experiment::names::{ACCOUNT_FILE, SKILLS_FOLDER, START_MARKER};
use crate::experiment::plan::{Cases, Purpose, Trial};
use crate::process::programs::{Programs, Python};
use crate::record::{EndedBy, Ending, EndingReport, Row, Run, Timing, TimingSource, Writer};
use crate::sandbox::environment::Provisions;
use crate::sandbox::{Sandbox, SandboxKind};
use crate::trials::answer_schema::Validator;
use crate::trials::checker::Checker;
use crate::trials::end::{Grading, StoppedTrial, end_trial};
use crate::trials::flow::task_as_given;
use crate::trials::regrade::reassess;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::files::remove_folder;
use crate::util::text::clip;
use crate::workspace::{Task, TrialOutputs, remove_root};

/// The characters that are kept of a sub-agent's own account.
const LONGEST_ACCOUNT: usize = 4000;

pub struct Collected {
    pub run: Run,
    /// The later steps of flows that were added to the hand-outs.
    pub new_steps: usize,
    /// What repeated endings replaced.
    pub corrections: Vec<String>,
}

/// Records every trial that has an answer or a report. A bad report is refused before anything changes.
///
/// `sandbox` is for checks. `validator_for` says what has to accept the answers, once the run's purpose is known.
pub fn collect(
    folder: &Path,
    reports: &[EndingReport],
    sandbox: Option<SandboxKind>,
    validator_for: fn(Purpose) -> Option<Validator>,
    programs: &Programs,
) -> Result<Collected> {
    let mut writer = Writer::open(folder)?;
    writer.run.check_not_merged("collect")?;
    let cases = writer.run.cases()?;
    let handouts = handouts(&writer.run)?;
    let validator = validator_for(writer.run.purpose());
    let reports = accept(reports, &writer.run, &cases, &handouts, validator)?;

    let mut report_of = HashMap::new();
    let mut corrections = Vec::new();
    let mut needs_sandbox = false;
    for report in &reports {
        if report_of.insert(&report.trial, report).is_some() {
            return Err(Error::input(format!("trial {} is reported twice; report it once", report.trial)));
        }
        let trial = writer.run.trial(&report.trial)?;
        needs_sandbox |= report.fault.is_none() && Task::bare(trial, &cases)?.check().is_some();
        if let Some(earlier) = writer.run.settled(trial) {
            corrections.extend(report.corrections(&EndingReport::figures_in(earlier)));
        }
    }

    let suite = writer.run.manifest.plan.suite.clone();
    let root = handouts.values().find_map(|handout| handout.workspace.parent());
    let python = if needs_sandbox { recorded_python(&writer.run, programs)? } else { None };
    let sandbox =
        if needs_sandbox { Some(Sandbox::choose(sandbox, python.as_ref(), &[folder.into()], programs)?) } else { None };
    let provisions = &Provisions::default();
    let checker = sandbox.as_ref().map(|sandbox| Checker {
        provisions,
        sandbox,
        python: python.as_ref(),
        limits: &suite.limits,
        // Beside the workspaces and not among them, where a sub-agent might come upon the tests.
        scratch: root.and_then(Path::parent).unwrap_or(folder),
        cancel: Cancel::default(),
    });
    let grading = Grading { validator, checker: checker.as_ref(), declared_steps: &suite.steps };

    let mut restager = Restager::new(&cases, programs);
    for trial in &writer.run.trials().to_vec() {
        let Some(handout) = handouts.get(&trial.id) else { continue };
        let report = report_of.get(&trial.id).copied();
        if let Some(report) = report
            && let Some(reason) = &report.fault
        {
            // The fault is counted, and the trial is pending again in a fresh workspace.
            restager.again(&writer.run, trial, handout)?;
            writer.run.trial_folder(trial).keep_files(&TrialOutputs::default())?;
            let mut row = Row::new(trial, Ending::Fault(reason.clone()), EndedBy::Orchestrator);
            report.attach_to(&mut row);
            writer.append(row)?;
        } else {
            record(&mut writer, trial, &cases, &handout.workspace, report, &grading)?;
        }
    }
    let new_steps = restager.advance(&mut writer, &handouts)?;

    let run = writer.run;
    if let Some(root) = root
        && run.trials().iter().all(|trial| run.settled(trial).is_some())
    {
        remove_root(root)?;
    }
    Ok(Collected { run, new_steps, corrections })
}

/// The reports as they are to be recorded, unless one of them has to be refused.
fn accept(
    reports: &[EndingReport],
    run: &Run,
    cases: &Cases,
    handouts: &HashMap<String, Handout>,
    validator: Option<Validator>,
) -> Result<Vec<EndingReport>> {
    let mut accepted = Vec::new();
    for report in reports {
        let trial = run.trial(&report.trial)?;
        let Some(handout) = handouts.get(&trial.id) else {
            return Err(Error::input(format!(
                "trial {} is a step that has not been handed out; check the id",
                trial.id
            )));
        };
        report.check(run, trial, handout)?;
        accepted.push(report.validated(run, cases, &handout.workspace, validator)?);
    }
    Ok(accepted)
}

/// If the checks were proved with Python, its absence now would fail them through no fault of an agent's.
fn recorded_python(run: &Run, programs: &Programs) -> Result<Option<Python>> {
    if run.manifest.versions.contains_key("python") { programs.python().map(Some) } else { Ok(None) }
}

/// Writes the trial's row, if there is news of it.
fn record(
    writer: &mut Writer,
    trial: &Trial,
    cases: &Cases,
    workspace: &Path,
    report: Option<&EndingReport>,
    grading: &Grading,
) -> Result<()> {
    let run = &writer.run;
    let mut row = match run.settled(trial) {
        Some(settled) => settled.clone(),
        None if report.is_none() && !looks_done(&Task::bare(trial, cases)?, workspace) => return Ok(()),
        None => {
            let reply = report.and_then(|report| report.reply.as_deref()).unwrap_or_default();
            grade_workspace(run, &task_as_given(run, cases, trial)?, workspace, reply, grading)?
        }
    };
    if let Some(report) = report {
        report.attach_to(&mut row);
        // An assertion may be about how the agent ended, which only the report says.
        if row.survey.is_some() {
            row = reassess(run, cases, trial, &row)?;
        }
    }
    if run.scored(trial) != Some(&row) {
        writer.append(row)?;
    }
    if report.is_some() {
        // An answer left lying about could be seen by a later sub-agent.
        remove_folder(workspace)?;
    }
    Ok(())
}

/// Without a report, only the answer files are a sign that the work may be done.
fn looks_done(task: &Task, workspace: &Path) -> bool {
    answer_files(task, workspace).is_some_and(|paths| paths.iter().all(|path| path.symlink_metadata().is_ok()))
}

fn works_in_files(task: &Task) -> bool {
    task.trial.arm.delivery == Delivery::Files && !task.cases.is_empty()
}

/// The paths of the task's answers, if to write them is all of its work.
fn answer_files(task: &Task, workspace: &Path) -> Option<Vec<PathBuf>> {
    if !works_in_files(task) || !task.cases.iter().all(|case| case.has_answer() && !case.is_checked()) {
        return None;
    }
    Some((0..task.cases.len()).map(|index| workspace.join(task.answer_name(index))).collect())
}

/// Ends the trial as its workspace now stands, and keeps its files in the run.
fn grade_workspace(run: &Run, task: &Task, workspace: &Path, reply: &str, grading: &Grading) -> Result<Row> {
    // The run records every skill that a trial can have been given, as `LABEL/NAME`.
    let skill_names = run.manifest.hashes.skills.keys().filter_map(|label| label.rsplit('/').next());
    let skill_folders: Vec<_> = skill_names.map(|name| task.skill_folder(SKILLS_FOLDER, name)).collect();
    let harness_paths: Vec<_> = HARNESS_FILES.into_iter().chain(skill_folders.iter().map(String::as_str)).collect();
    let stopped = StoppedTrial {
        task,
        workspace,
        reply,
        trajectory: None,
        harness_paths: &harness_paths,
        cell: None,
        verified: None,
    };
    let mut row = Row::new(task.trial, Ending::Finished, EndedBy::Answer);
    let mut outputs = end_trial(grading, &stopped, &mut row)?;
    outputs.files.remove(Path::new(START_MARKER));
    if let Some(account) = outputs.files.remove(Path::new(ACCOUNT_FILE)) {
        row.self_reported = Some(clip(String::from_utf8_lossy(&account.bytes).trim(), LONGEST_ACCOUNT));
    }
    run.trial_folder(task.trial).keep_files(&outputs)?;

    if works_in_files(task) {
        let written_last = answer_files(task, workspace).unwrap_or_else(|| vec![workspace.join(ACCOUNT_FILE)]);
        row.timing = first_act_timing(workspace, &written_last);
    }
    Ok(row)
}

/// The time from the start marker to the last write of the files that end the work. It is unknown if one of them is
/// absent, or if the marker came late.
fn first_act_timing(workspace: &Path, written_last: &[PathBuf]) -> Option<Timing> {
    let marker = workspace.join(START_MARKER).symlink_metadata().ok()?;
    // Touching the marker again moves its modification time, but not its creation time.
    let started = marker.created().into_iter().chain(marker.modified()).min()?;
    let mut answered = started;
    for path in written_last {
        answered = answered.max(path.symlink_metadata().ok()?.modified().ok()?);
    }
    let milliseconds = answered.duration_since(started).ok()?.as_millis();
    // No model reads a task and answers it this fast: the marker was made together with the answer.
    if milliseconds < 500 {
        return None;
    }
    Some(Timing { seconds: milliseconds as f64 / 1000.0, source: TimingSource::FirstAct })
}
