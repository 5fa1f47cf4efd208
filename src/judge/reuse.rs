//! Brings judgments from one run into another that has the same trials.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::round::{Round, SUBJECT, next_folder};
use crate::experiment::plan::{Cases, Plan, Planned, Trial};
use crate::record::{Manifest, Run, Writer};
use crate::util::error::{IoContext, Result};
use crate::util::files::remove_folder;
use crate::workspace::Task;

/// Adds a round of judging to the run in `folder`, whole or not at all. `write` makes it in the folder that it is given.
pub fn add_round(folder: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let staged = folder.join(".round");
    let round = next_folder(folder)?;
    remove_folder(&staged)?;
    write(&staged)?;
    fs::rename(&staged, &round).cannot("create", &round)
}

/// Copies what `judge` has said in `source` of the trials with these ids. A judgment is found by its trial's id and
/// the work that it rests on, so it holds in the run in `folder` as it is.
pub fn reuse_judgments(source: &Run, judge: &str, subjects: &HashSet<&str>, folder: &Path) -> Result<()> {
    for round in Round::all(&source.folder)?.iter().filter(|round| round.judge() == judge) {
        let planned = part_about(&round.run, subjects)?;
        if !planned.plan.trials.is_empty() {
            add_round(folder, |staged| copy_part(&round.run, &planned, staged))?;
        }
    }
    Ok(())
}

/// The round's finished judgments of `subjects`, with the files that the judge was shown for them.
fn part_about(round: &Run, subjects: &HashSet<&str>) -> Result<Planned> {
    let all = round.cases()?;
    let mut trials: Vec<Trial> = Vec::new();
    let mut cases = Vec::new();
    for trial in round.trials().iter().filter(|trial| round.settled(trial).is_some()) {
        let task = Task::bare(trial, &all)?;
        if task.parameter(SUBJECT).is_some_and(|subject| subjects.contains(subject)) {
            trials.push(trial.clone());
            cases.extend(task.cases.into_iter().cloned());
        }
    }
    let mut store = all.store;
    store.trees.retain(|id, _| cases.iter().any(|case| case.files.as_ref() == Some(id)));
    let plan = Plan::new(round.manifest.plan.suite.clone(), trials);
    Ok(Planned::new(plan, Cases::new(cases, store)))
}

fn copy_part(round: &Run, part: &Planned, folder: &Path) -> Result<()> {
    let Manifest { hashes, plan, created, .. } = Manifest::bare(round.manifest.kind, part);
    let manifest = Manifest { hashes, plan, created, ..round.manifest.clone() };
    let mut writer = Writer::create(folder, manifest, &part.cases, &[])?;
    for trial in &part.plan.trials {
        if let Some(row) = round.settled(trial) {
            writer.reuse(trial, round, row.clone())?;
        }
    }
    Ok(())
}
