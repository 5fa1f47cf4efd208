//! Grades and audits a saved run again, from its own files alone.

use std::path::Path;

use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::{Cases, Trial};
use crate::record::{CaseResult, Row, Run, Writer};
use crate::trials::assess::{Observed, assess};
use crate::trials::flow::task_as_given;
use crate::util::error::{Error, Result};
use crate::workspace::Task;

/// Appends a row for each trial whose result has changed. Returns the run and how many did.
pub fn regrade(folder: &Path) -> Result<(Run, usize)> {
    let mut writer = Writer::open_now(folder)?;
    let run = &writer.run;
    let cases = run.cases()?;
    // Every trial is graded before any row is written, so that a damaged run is left as it is.
    let mut changed = Vec::new();
    for trial in run.trials() {
        let Some(old) = run.scored(trial) else { continue };
        let row = reassess(run, &cases, trial, old)?;
        if row != *old {
            changed.push(row);
        }
    }
    let count = changed.len();
    for row in changed {
        writer.append(row)?;
    }
    Ok((writer.run, count))
}

/// The row that the trial's saved files give now. A lost file is an error, not a worse result.
pub fn reassess(run: &Run, cases: &Cases, trial: &Trial, old: &Row) -> Result<Row> {
    let mut row = old.clone();
    if !old.was_attempted() {
        return Ok(row);
    }
    let folder = run.trial_folder(trial);
    // Only a survey is read against what earlier steps wrote.
    let task = if old.survey.is_some() || old.prepared.is_some() {
        task_as_given(run, cases, trial)?
    } else {
        Task::bare(trial, cases)?
    };
    let trajectory = folder.trajectory()?;
    let mut graded_files = Vec::new();
    for (index, result) in old.cases.iter().enumerate() {
        if result.had_answer() {
            graded_files.push(("an answer", task.answer_name(index)));
        }
    }
    if let Some(survey) = &old.survey
        && old.redacted.is_empty()
    {
        graded_files.extend(survey.kept_paths().map(|path| ("a file", path.to_owned())));
        if survey.has_reply {
            graded_files.push(("a reply", REPLY_FILE.to_owned()));
        }
    }
    if let Some((what, _)) = graded_files.iter().find(|(_, path)| run.left_file(trial, path).is_none()) {
        let files = folder.files();
        return Err(Error::damaged_run(format!("{what} that was graded is gone from {}; restore it", files.display())));
    }
    if old.audit.is_some() && trajectory.is_none() {
        let path = folder.trajectory_path();
        return Err(Error::damaged_run(format!("{} was audited and is gone; restore it", path.display())));
    }

    let observed = Observed {
        read_file: &|path| run.left_file(trial, path),
        trajectory: trajectory.as_ref(),
        // The workspace is gone, so a check cannot be run again.
        check: old.cases.first().and_then(CaseResult::check),
    };
    assess(&mut row, &task, &run.manifest.plan.suite.steps, &observed);
    Ok(row)
}
