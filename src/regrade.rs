//! Grades a saved run again, from its own files alone.

use std::path::Path;

use crate::error::{Error, Result};
use crate::grade::Grade;
use crate::record::{Run, Writer};

/// Appends a row for each trial whose result has changed. Returns the run and how many did.
pub fn regrade(folder: &Path) -> Result<(Run, usize)> {
    let mut writer = Writer::open_now(folder)?;
    let (run, cases) = (&writer.run, writer.run.cases()?);
    let mut changed = Vec::new();
    for (trial, old) in run.trials().iter().filter_map(|trial| Some((trial, run.scored(trial)?))) {
        let answers: Vec<_> = (0..trial.cases.len()).map(|index| run.answer(trial, index)).collect();
        if answers.iter().zip(&old.cases).any(|(answer, case)| answer.is_none() && case.grade != Grade::Missing) {
            let files = run.trial_folder(trial).files();
            return Err(Error::new(format!("an answer that was graded is gone from {}; restore it", files.display())));
        }
        let mut row = old.clone();
        row.grade(&cases.of(trial)?, |index| answers[index].as_deref());
        changed.extend((row != *old).then_some(row));
    }
    let count = changed.len();
    changed.into_iter().try_for_each(|row| writer.append(row))?;
    Ok((writer.run, count))
}
