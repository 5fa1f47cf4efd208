//! What a path on the command line stands for.

use std::path::{Path, PathBuf};

use super::rows::{is_near_trigger_set, is_trigger_set};
use super::skills::{entries, folder_name};
use crate::experiment::names::{DRAFT_FOLDER, EVALS_FILE, EVALS_FOLDER, SUITE_FILE};
use crate::load::skill_folder::{folder_of, skill_file};
use crate::util::error::{Error, Result};

pub struct Located {
    /// The suite, or without one the first file of cases.
    pub file: PathBuf,
    pub is_toml: bool,
    /// Files of cases beside it.
    pub datasets: Vec<String>,
    /// Files beside it that look like cases, and are read only if the suite lists them.
    pub passed_over: Vec<String>,
}

pub fn locate(path: &Path) -> Result<Located> {
    let is_json = |path: &Path| path.extension().is_some_and(|ending| ending == "json" || ending == "jsonl");
    let in_evals = path.canonicalize().is_ok_and(|path| path.ends_with(EVALS_FOLDER));
    let parent = if path.ends_with(EVALS_FOLDER) { path.with_file_name("") } else { path.join("..") };
    let skill = if in_evals && skill_file(&parent).is_some() { &parent } else { folder_of(path) };
    if skill_file(skill).is_none() {
        let file = if path.is_dir() { path.join(SUITE_FILE) } else { path.into() };
        if !file.exists() {
            let problem = format!("has neither a SKILL.md nor a {SUITE_FILE}; give a skill's folder, or a suite");
            return Err(Error::input(format!("{} {problem}", path.display())));
        }
        let datasets = Vec::from_iter(is_json(&file).then(|| folder_name(&file)));
        return Ok(Located { is_toml: datasets.is_empty(), file, datasets, passed_over: Vec::new() });
    }

    let evals = skill.join(EVALS_FOLDER);
    let (suite, has_evals) = (evals.join(SUITE_FILE), evals.join(EVALS_FILE).exists());
    let is_toml = suite.exists() || skill.join(SUITE_FILE).exists() && !evals.exists();
    if is_toml && !suite.exists() {
        let problem = format!("would be given to agents with the skill; move it to {}", suite.display());
        return Err(Error::input(format!("{} {problem}", skill.join(SUITE_FILE).display())));
    }
    let mut sets = if evals.is_dir() { entries(&evals)? } else { Vec::new() };
    sets.retain(|path| path.extension().is_some_and(|ending| ending == "json") && !path.ends_with(EVALS_FILE));
    sets.retain(|path| path.is_file());
    let near = sets.iter().filter(|path| is_near_trigger_set(path)).map(|path| folder_name(path));
    let passed_over = near.chain((is_toml && has_evals).then(|| EVALS_FILE.into())).collect();
    sets.retain(|path| is_trigger_set(path));
    let first = (has_evals && !is_toml).then(|| EVALS_FILE.to_owned());
    let datasets: Vec<_> = first.into_iter().chain(sets.iter().map(|path| folder_name(path))).collect();
    let file = if is_toml { Some(suite) } else { datasets.first().map(|name| evals.join(name)) };
    let file = file.ok_or_else(|| {
        let (shown, word) = (skill.display(), crate::util::text::shell_word(skill));
        let draft = evals.join(DRAFT_FOLDER);
        let remedy = match draft.join(SUITE_FILE).exists() {
            true => format!("for the drafted suite, name {}", draft.display()),
            false => format!("`skillgauge init {word}` writes a suite"),
        };
        Error::input(format!("{shown} has no evals/{SUITE_FILE} or evals/{EVALS_FILE}; {remedy}"))
    })?;
    Ok(Located { file, is_toml, datasets, passed_over })
}
