//! Finds the skills in a folder, each of which has the others as its rivals.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::experiment::names::{EVALS_FOLDER, GIT_FOLDER, RUN_MARKER, SUITE_FILE};
use crate::experiment::skills::Skill;
use crate::load::harbor::tasks_at;
use crate::load::is_evals_folder;
use crate::load::skill_folder::{read_skill, skill_file};
use crate::util::error::{Error, IoContext, Result};

/// A skill in one of these is a case's file, or somebody else's.
const PASSED_OVER: [&str; 6] = [GIT_FOLDER, EVALS_FOLDER, "fixtures", "testdata", "node_modules", ".venv"];

pub struct Member {
    pub folder: PathBuf,
    pub skill: Skill,
}

#[derive(Default)]
pub struct Library {
    /// In the order of their names, which are distinct.
    pub members: Vec<Member>,
    /// The skills that cannot be read.
    pub broken: Vec<Error>,
    pub notes: Vec<String>,
}

/// Whether `path` is a folder that is neither a skill, a skill's `evals/` nor a suite's folder, and holds no Harbor task.
pub fn is_library(path: &Path) -> bool {
    path.is_dir()
        && skill_file(path).is_none()
        && !is_evals_folder(path)
        && !path.join(SUITE_FILE).exists()
        && tasks_at(path).is_empty()
}

impl Library {
    pub fn find(root: &Path) -> Result<Self> {
        let library = Self::of(skill_folders(root)?);
        if library.members.is_empty() && library.broken.is_empty() {
            let remedy = "give a skill's folder, a folder of skills, or a suite";
            return Err(Error::input(format!("{} has no SKILL.md at any depth; {remedy}", root.display())));
        }
        Ok(library)
    }

    /// Of the skills in these folders that have one name, the first is taken.
    pub fn of(folders: Vec<PathBuf>) -> Self {
        let mut library = Self::default();
        for folder in folders {
            match read_skill(&folder) {
                Ok(skill) => library.add(Member { folder, skill }),
                Err(error) => library.broken.push(error),
            }
        }
        library.members.sort_by(|a, b| a.skill.name.cmp(&b.skill.name));
        library
    }

    /// An agent can have only one skill of a name.
    fn add(&mut self, member: Member) {
        match self.members.iter().find(|first| first.skill.name == member.skill.name) {
            Some(first) if first.skill.files == member.skill.files => {}
            Some(first) => self.notes.push(format!(
                "Left out {}, which has the name of {}; evaluate it on its own.",
                member.folder.display(),
                first.folder.display()
            )),
            None => self.members.push(member),
        }
    }

    pub fn rivals_of(&self, name: &str) -> Vec<&Skill> {
        self.members.iter().map(|member| &member.skill).filter(|skill| skill.name != name).collect()
    }
}

/// Of two copies of a skill, one with `evals/` comes first, and then one outside a client's hidden folder.
fn skill_folders(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_searched);
    while let Some(entry) = entries.next() {
        let entry = entry.cannot("read", root)?;
        if skill_file(entry.path()).is_some() {
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            folders.push(entry.into_path());
        }
    }
    let is_hidden = |folder: &Path| {
        let within = folder.strip_prefix(root).unwrap_or(folder);
        within.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    folders.sort_by_key(|folder| (!folder.join(EVALS_FOLDER).is_dir(), is_hidden(folder)));
    Ok(folders)
}

fn is_searched(entry: &DirEntry) -> bool {
    let is_passed_over = PASSED_OVER.iter().any(|name| entry.file_name() == *name);
    !entry.file_type().is_file() && !is_passed_over && !entry.path().join(RUN_MARKER).exists()
}
