//! What is wrong with a skill, found without running anything.

mod files;
mod leaks;
mod spec;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::experiment::names::SKILL_FILE;
use crate::load::files::policy::is_from_others;
use crate::load::skill_folder::{folder_of, read_skill_files, skill_file};
use crate::util::error::{Error, Result};
pub use leaks::Secrets;

/// Something to mend in a skill that loads all the same.
pub struct Warning {
    pub file: PathBuf,
    pub line: usize,
    /// The problem, then the remedy.
    pub message: String,
}

impl Warning {
    fn new(file: &str, line: usize, message: impl Into<String>) -> Self {
        Self { file: file.into(), line, message: message.into() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}: {}", self.file.display(), self.line, self.message)
    }
}

/// The folders of the skills that `path` stands for: itself, or else all that are below it.
pub fn find_skills(path: &Path) -> Result<Vec<PathBuf>> {
    let path = folder_of(path);
    let mut entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        if !entry.file_type().is_dir() {
            continue;
        }
        if skill_file(entry.path()).is_some() {
            found.push(entry.into_path());
            entries.skip_current_dir();
        } else if entry.depth() > 0 && entry.file_name().to_str().is_some_and(is_from_others) {
            entries.skip_current_dir();
        }
    }
    if found.is_empty() {
        return Err(Error::input(format!("{} holds no skill: give a folder that has a {SKILL_FILE}", path.display())));
    }
    Ok(found)
}

/// The warnings in order of file and line. The error is why the skill cannot be loaded.
/// If no `secrets` are given, they are read from the skill's `evals/`.
pub fn lint(folder: &Path, secrets: Option<&Secrets>) -> Result<Vec<Warning>> {
    let skill = read_skill_files(folder)?;
    let main_file = skill_file(folder).unwrap_or_default();

    let mut warnings = spec::check(&skill);
    if !main_file.ends_with(SKILL_FILE) {
        warnings.push(Warning::new(SKILL_FILE, 1, "some agents look only for SKILL.md, in capitals; rename the file"));
    }
    warnings.extend(files::check(&skill, folder));
    match secrets {
        Some(secrets) => warnings.extend(secrets.leaks(&skill)),
        None => warnings.extend(leaks::check_against_evals(&skill, folder)),
    }
    warnings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));

    // The checks name a file by its path in the skill, and the user needs its path on the disk.
    for warning in &mut warnings {
        let is_main = warning.file == Path::new(SKILL_FILE);
        warning.file = if is_main { main_file.clone() } else { folder.join(&warning.file) };
    }
    Ok(warnings)
}
