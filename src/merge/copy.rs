//! Brings a shard's folders into the merged run: its trials', and its rounds of judging.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::input::MergeInput;
use crate::experiment::operation::HarnessJob;
use crate::judge::round::{Round, next_folder};
use crate::util::durable::write_durably;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;
use crate::util::text::count;

/// Makes `to` a copy of `from`, which may be absent.
pub fn replace(from: &Path, to: &Path) -> Result<()> {
    remove_folder(to)?;
    if from.symlink_metadata().is_err() {
        return Ok(());
    }
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry.cannot("read", from)?;
        let path = entry.path();
        if entry.file_type().is_file() {
            let name = path.strip_prefix(from).expect("the walk stays in its folder");
            write_durably(&to.join(name), &fs::read(path).cannot("read", path)?)?;
        } else if !entry.file_type().is_dir() {
            return Err(Error::damaged_run(format!(
                "{} is not a plain file, as all of a run's are; restore it",
                path.display()
            )));
        }
    }
    Ok(())
}

/// The rounds to bring, each once. The first `kept` sources are the merged run itself.
///
/// A judgment is found by the trial and the work that it rests on, so it holds in the merged run as it is. A round that
/// is unfinished can still change, and stays in its shard.
pub fn finished_rounds(sources: &[MergeInput], kept: usize, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let (mut seen, mut rounds, mut unfinished, mut has_steps) = (HashSet::new(), Vec::new(), Vec::new(), false);
    for (place, source) in sources.iter().enumerate() {
        for round in Round::all(&source.run.folder)? {
            let run = &round.run;
            let open = run.trials().iter().filter(|trial| run.settled(trial).is_none()).count();
            if place >= kept && open > 0 {
                unfinished.push((run.manifest.created.clone(), run.folder.clone(), open));
            } else if seen.insert(run.manifest.created.clone()) && place >= kept {
                has_steps |= round.has(HarnessJob::DeriveSteps);
                rounds.push(run.folder.clone());
            }
        }
    }
    for (_, folder, open) in unfinished.into_iter().filter(|(created, ..)| seen.insert(created.clone())) {
        notes.push(format!(
            "Left out {}, which has {} to make. Finish it and merge again, or judge the merged run.",
            folder.display(),
            count(open, "judgment")
        ));
    }
    if !rounds.is_empty() {
        notes.push(format!("Brought {} of judging.", count(rounds.len(), "round")));
    }
    if has_steps {
        notes.push(
            "Each shard derives its own steps for adherence, and only the first list counts. Trials that were held to \
             another are unjudged until you judge the merged run."
                .into(),
        );
    }
    Ok(rounds)
}

/// The round appears whole or not at all.
pub fn add_round(round: &Path, out: &Path) -> Result<()> {
    let (staged, folder) = (out.join(".round"), next_folder(out)?);
    replace(round, &staged)?;
    fs::rename(&staged, &folder).cannot("create", &folder)
}
