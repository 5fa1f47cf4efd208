//! What a case's `prepare` made of its files in one trial. To grade or judge the trial again takes that, since it is
//! not the agent's work.
//!
//! Only the difference from the case's files is kept, in `prepared/` in the trial's folder. It is stored as a suite's
//! files are, so that a repository which `prepare` made is no repository within the run.

use std::path::PathBuf;

use super::TrialFolder;
use super::wire::operations;
use crate::experiment::operation::FileStore;
use crate::util::error::{IoContext, Result};
use crate::util::progress::Progress;
use crate::util::tree::{File, Tree};

const CHANGED: &str = "changed";
/// It has an empty file for each path that is gone.
const REMOVED: &str = "removed";

pub struct Prepared(FileStore);

impl Prepared {
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let mut changed = after.clone();
        changed.retain(|path, file| before.get(path) != Some(file));
        let mut difference = changed.moved_into(CHANGED);
        for path in before.keys().filter(|path| !after.contains_key(*path)) {
            difference.insert(format!("{REMOVED}/{path}"), File::plain(""));
        }
        let mut store = FileStore::default();
        store.add(difference);
        Self(store)
    }

    /// What the trial's row knows it by.
    pub fn hash(&self) -> Option<String> {
        operations::hash(&self.0)
    }

    pub fn save(&self, trial: &TrialFolder) -> Result<()> {
        let folder = folder_in(trial);
        std::fs::create_dir_all(&folder).cannot("create", &folder)?;
        operations::save(&self.0, &folder, &Progress::default())
    }

    /// The files that the agent started with, in a trial whose case has the files `before`.
    pub fn restore(trial: &TrialFolder, hash: &str, before: &Tree) -> Result<Tree> {
        let difference = operations::load(&folder_in(trial), hash)?.trees.into_values().next().unwrap_or_default();
        let removed = difference.within(REMOVED);
        let mut files = Tree::from_iter(before.iter().map(|(path, file)| (path.clone(), file.clone())));
        files.retain(|path, _| !removed.contains_key(path));
        files.lay_over(difference.within(CHANGED));
        Ok(files)
    }
}

fn folder_in(trial: &TrialFolder) -> PathBuf {
    trial.path().join("prepared")
}
