//! Grades and audits a saved run again, from its own files alone.

use std::path::Path;

use crate::experiment::plan::{Cases, Trial};
use crate::record::{Row, Run, Writer};
use crate::trials::assess::{Observed, assess};
use crate::util::error::{Error, Result};
use crate::workspace::Task;

/// Appends a row for each trial whose result has changed. Returns the run and how many did.
pub fn regrade(folder: &Path) -> Result<(Run, usize)> {
    let mut writer = Writer::open_now(folder)?;
    let (run, cases) = (&writer.run, writer.run.cases()?);
    let mut changed = Vec::new();
    for (trial, old) in run.trials().iter().filter_map(|trial| Some((trial, run.scored(trial)?))) {
        changed.extend(Some(reassess(run, &cases, trial, old)?).filter(|row| row != old));
    }
    let count = changed.len();
    changed.into_iter().try_for_each(|row| writer.append(row))?;
    Ok((writer.run, count))
}

/// The row that the trial's saved files give now. A lost file is an error, not a worse result.
pub fn reassess(run: &Run, cases: &Cases, trial: &Trial, old: &Row) -> Result<Row> {
    if !old.was_attempted() {
        return Ok(old.clone());
    }
    let (folder, task) = (run.trial_folder(trial), Task::bare(trial, cases)?);
    let answers: Vec<_> = (0..trial.cases.len()).map(|index| run.left_file(trial, &task.file_names(index).1)).collect();
    let trajectory = folder.trajectory()?;
    if answers.iter().zip(&old.cases).any(|(answer, case)| answer.is_none() && case.had_answer()) {
        return Err(Error::damaged_run(format!(
            "an answer that was graded is gone from {}; restore it",
            folder.files().display()
        )));
    }
    if old.audit.is_some() && trajectory.is_none() {
        return Err(Error::damaged_run(format!(
            "{} was audited and is gone; restore it",
            folder.trajectory_path().display()
        )));
    }
    let mut row = old.clone();

    // The workspace is gone, so a check cannot be run again.
    let check = old.cases.first().and_then(|case| case.check());
    assess(
        &mut row,
        &task,
        &run.manifest.plan.suite.steps,
        &Observed { read_file: &|path| run.left_file(trial, path), trajectory: trajectory.as_ref(), check },
    );
    Ok(row)
}
