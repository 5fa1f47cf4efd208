//! The folder that `eval` writes to. Each version of a skill is an ordinary run in it, and none is ever replaced.
//!
//! One skill has `version-1/`, `version-2/` and so on. A library has such a folder for each skill, in `skills/`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Run;
use super::journal::{self, Journal};
use super::writer::{check_free, lock_and_mark};
use crate::experiment::names::MANIFEST_FILE;
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::is_plain_path;

const VERSION_PREFIX: &str = "version-";
const SKILLS_FOLDER: &str = "skills";
/// It gets a row whenever the library has other skills than before.
const LIBRARY_FILE: &str = "library.jsonl";
/// In a version's run. It gets a row when the rounds come to an end, and another if more rounds end otherwise.
const OUTCOMES_FILE: &str = "outcomes.jsonl";

#[derive(PartialEq, Serialize, Deserialize)]
struct Members {
    skills: Vec<String>,
}

/// What later versions must know of one whose rounds have come to an end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub met_no_regression: bool,
    /// Whether that was on too little evidence for it to stand in for the versions before it.
    pub is_provisional: bool,
}

/// The versions of one skill.
pub struct History {
    pub folder: PathBuf,
}

impl History {
    pub fn in_library(library: &Path, skill: &str) -> Self {
        Self { folder: library.join(SKILLS_FOLDER).join(skill) }
    }

    pub fn folder_of(&self, version: usize) -> PathBuf {
        self.folder.join(format!("{VERSION_PREFIX}{version}"))
    }

    /// The runs' folders, by their numbers.
    pub fn versions(&self) -> BTreeMap<usize, PathBuf> {
        let mut versions = BTreeMap::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if let Some(number) = entry.file_name().to_str().and_then(|name| name.strip_prefix(VERSION_PREFIX))
                && let Ok(number) = number.parse()
                && entry.path().join(MANIFEST_FILE).exists()
            {
                versions.insert(number, entry.path());
            }
        }
        versions
    }

    fn latest(&self) -> Option<PathBuf> {
        self.versions().into_values().next_back()
    }
}

/// Makes `folder` this process's own, for as long as the returned lock lives. `library` has the names of a library's
/// skills, and is `None` for one skill.
pub fn claim_for_eval(folder: &Path, library: Option<Vec<String>>) -> Result<File> {
    let holds_library = folder.join(LIBRARY_FILE).exists();
    let holds_one_skill = History { folder: folder.into() }.latest().is_some();
    if (holds_library && library.is_none()) || (holds_one_skill && library.is_some()) {
        let held = if holds_library { "a library" } else { "one skill" };
        return Err(Error::input(format!("{} holds the results of {held}; choose another --out", folder.display())));
    }
    if !holds_library && !holds_one_skill {
        check_free(folder)?;
    }
    let lock = lock_and_mark(folder, || Ok(()))?;
    if let Some(skills) = library {
        append_if_new(&folder.join(LIBRARY_FILE), Members { skills })?;
    }
    Ok(lock)
}

pub(super) fn holds_evaluations(folder: &Path) -> bool {
    folder.join(LIBRARY_FILE).exists() || History { folder: folder.into() }.latest().is_some()
}

fn last_row<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    Ok(journal::read(path)?.pop().map(|(_, row)| row))
}

fn append_if_new<T: PartialEq + Serialize + DeserializeOwned>(path: &Path, row: T) -> Result<()> {
    if last_row::<T>(path)?.as_ref() == Some(&row) {
        return Ok(());
    }
    Journal::open(path)?.append(&row)
}

/// The runs that a user means by `folder`: itself, or the latest version of each skill that `eval` has measured there.
pub fn runs_meant_by(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut histories = vec![History { folder: folder.into() }];
    let library_file = folder.join(LIBRARY_FILE);
    for skill in last_row::<Members>(&library_file)?.into_iter().flat_map(|members| members.skills) {
        if !is_plain_path(&skill) {
            let problem = format!("{skill:?} is not the name of a skill");
            return Err(std::io::Error::other(problem)).cannot("read", &library_file);
        }
        histories.push(History::in_library(folder, &skill));
    }
    let latest: Vec<_> = histories.iter().filter_map(History::latest).collect();
    if latest.is_empty() { Ok(vec![folder.into()]) } else { Ok(latest) }
}

/// `runs_meant_by` for a command that works on one run.
pub fn run_meant_by(folder: &Path) -> Result<PathBuf> {
    let mut runs = runs_meant_by(folder)?;
    if runs.len() > 1 {
        let example = runs[0].parent().unwrap_or(folder).display();
        return Err(Error::input(format!("{} holds several skills; give one, such as {example}", folder.display())));
    }
    Ok(runs.remove(0))
}

impl Run {
    /// `None` unless `eval` made it and its rounds have come to an end.
    pub fn outcome(&self) -> Result<Option<Outcome>> {
        last_row(&self.folder.join(OUTCOMES_FILE))
    }

    pub fn record_outcome(&self, outcome: Outcome) -> Result<()> {
        append_if_new(&self.folder.join(OUTCOMES_FILE), outcome)
    }
}
