//! Brings a shard's folders into the merged run: its trials', and its rounds of judging.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::input::MergeInput;
use crate::experiment::names::KEPT_FOLDER;
use crate::experiment::operation::HarnessJob;
use crate::judge::round::{Round, next_folder};
use crate::util::durable::write_with_mode;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;
use crate::util::text::count;
use crate::util::tree::{Mode, link};

/// Makes `to` a copy of `from`, which may be absent.
pub fn replace(from: &Path, to: &Path) -> Result<()> {
    remove_folder(to)?;
    if from.symlink_metadata().is_err() {
        return Ok(());
    }
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry.cannot("read", from)?;
        let path = entry.path();
        let name = path.strip_prefix(from).expect("the walk stays in its folder");
        let copy = to.join(name);
        let mode = Mode::of(&entry.metadata().cannot("read", path)?);
        if entry.file_type().is_file() {
            write_with_mode(&copy, &fs::read(path).cannot("read", path)?, mode)?;
        } else if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).cannot("create", &copy)?;
            fs::set_permissions(&copy, mode.permissions()).cannot("create", &copy)?;
        } else if let Some(target) = target_of_kept_link(path, name) {
            symlink(target, &copy).cannot("write", &copy)?;
        } else {
            return Err(Error::damaged_run(format!(
                "{} is not a plain file, nor a link within a trial's files; restore it",
                path.display()
            )));
        }
    }
    Ok(())
}

/// The target of the link at `path`, if it is among a trial's kept files and stays there. `name` is the part of `path`
/// within the trial's folder or the round's.
fn target_of_kept_link(path: &Path, name: &Path) -> Option<PathBuf> {
    let target = path.read_link().ok()?;
    let name = format!("/{}", name.to_str()?);
    let (_, within_files) = name.split_once(&format!("/{KEPT_FOLDER}/"))?;
    link::stays_within(within_files, target.to_str()?).then_some(target)
}

/// The rounds to bring, each once. `first_is_out` says that the first input is the merged run itself.
///
/// A judgment is found by the trial and the work that it rests on, so it holds in the merged run as it is. A round that
/// is unfinished can still change, and stays in its shard.
pub fn finished_rounds(inputs: &[MergeInput], first_is_out: bool, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut new_rounds = Vec::new();
    // A round is told from its copies by the time at which it was created.
    let mut seen = HashSet::new();
    for (position, input) in inputs.iter().enumerate() {
        for round in Round::all(&input.run.folder)? {
            if first_is_out && position == 0 {
                seen.insert(round.run.manifest.created.clone());
            } else {
                new_rounds.push(RoundSummary::of(&round));
            }
        }
    }
    let (finished, unfinished): (Vec<_>, Vec<_>) = new_rounds.iter().partition(|round| round.open_judgments == 0);

    let mut rounds = Vec::new();
    let mut has_steps = false;
    for round in finished {
        if seen.insert(round.created.clone()) {
            has_steps |= round.has_steps;
            rounds.push(round.folder.clone());
        }
    }
    for round in unfinished {
        if seen.insert(round.created.clone()) {
            notes.push(format!(
                "Left out {}, which has {} to make. Finish it and merge again, or judge the merged run.",
                round.folder.display(),
                count(round.open_judgments, "judgment")
            ));
        }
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

/// What has to be known of a round. The rounds of a thousand shards might not fit in memory with their files.
struct RoundSummary {
    folder: PathBuf,
    created: String,
    open_judgments: usize,
    has_steps: bool,
}

impl RoundSummary {
    fn of(round: &Round) -> Self {
        let run = &round.run;
        Self {
            folder: run.folder.clone(),
            created: run.manifest.created.clone(),
            open_judgments: run.trials().iter().filter(|trial| run.settled(trial).is_none()).count(),
            has_steps: round.has(HarnessJob::DeriveSteps),
        }
    }
}

/// The round appears whole or not at all.
pub fn add_round(round: &Path, out: &Path) -> Result<()> {
    let staged = out.join(".round");
    let folder = next_folder(out)?;
    replace(round, &staged)?;
    fs::rename(&staged, &folder).cannot("create", &folder)
}
