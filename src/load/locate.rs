//! Finds the suite and the files of cases that a path on the command line stands for.

use std::path::{Path, PathBuf};

use super::dialect::{is_near_trigger_set, is_trigger_set};
use super::files::check_size;
use super::skill_folder::{folder_of, last_name, skill_file, visible_entries};
use crate::experiment::names::{DRAFT_FOLDER, EVALS_FILE, EVALS_FOLDER, SUITE_FILE};
use crate::util::error::{Error, Result};
use crate::util::text::shell_word;

pub struct Located {
    /// The suite, or without one the first file of cases.
    pub file: PathBuf,
    /// Whether `file` is a suite.
    pub is_toml: bool,
    /// The names of the files of cases beside it.
    pub datasets: Vec<String>,
    /// The names of files beside it that look like cases, and are read only if the suite lists them.
    pub passed_over: Vec<String>,
}

pub fn locate(path: &Path) -> Result<Located> {
    match skill_meant_by(path) {
        Some(skill) => locate_in_skill(&skill),
        None => locate_alone(path),
    }
}

pub fn is_skill_or_suite(path: &Path) -> bool {
    skill_file(path).is_some() || path.join(SUITE_FILE).is_file()
}

/// A skill can be named by its folder, its SKILL.md or its `evals/`.
fn skill_meant_by(path: &Path) -> Option<PathBuf> {
    let is_evals = path.canonicalize().is_ok_and(|path| path.ends_with(EVALS_FOLDER));
    let parent = if path.ends_with(EVALS_FOLDER) { path.with_file_name("") } else { path.join("..") };
    if is_evals && skill_file(&parent).is_some() {
        return Some(parent);
    }
    let folder = folder_of(path);
    if skill_file(folder).is_some() { Some(folder.into()) } else { None }
}

/// A suite, its folder or a file of cases brings no other file with it.
fn locate_alone(path: &Path) -> Result<Located> {
    let file = if path.is_dir() { path.join(SUITE_FILE) } else { path.into() };
    if !file.exists() {
        let problem = format!("has neither a SKILL.md nor a {SUITE_FILE}; give a skill's folder, or a suite");
        return Err(Error::input(format!("{} {problem}", path.display())));
    }
    let is_json = has_extension(&file, "json") || has_extension(&file, "jsonl");
    let datasets = if is_json { vec![last_name(&file)] } else { Vec::new() };
    Ok(Located { file, is_toml: !is_json, datasets, passed_over: Vec::new() })
}

/// A skill has its suite or else its evals.json, and in either case its trigger sets.
fn locate_in_skill(skill: &Path) -> Result<Located> {
    let evals = skill.join(EVALS_FOLDER);
    let suite = evals.join(SUITE_FILE);
    let misplaced_suite = skill.join(SUITE_FILE);
    if misplaced_suite.exists() && !evals.exists() {
        let problem = format!("would be given to agents with the skill; move it to {}", suite.display());
        return Err(Error::input(format!("{} {problem}", misplaced_suite.display())));
    }

    let mut datasets = Vec::new();
    let mut passed_over = Vec::new();
    for path in other_json_files(&evals)? {
        check_size(&path)?;
        if is_trigger_set(&path) {
            datasets.push(last_name(&path));
        } else if is_near_trigger_set(&path) {
            passed_over.push(last_name(&path));
        }
    }

    let has_evals_file = evals.join(EVALS_FILE).exists();
    if suite.exists() {
        if has_evals_file {
            passed_over.push(EVALS_FILE.into());
        }
        return Ok(Located { file: suite, is_toml: true, datasets, passed_over });
    }
    if has_evals_file {
        datasets.insert(0, EVALS_FILE.into());
    }
    let Some(first) = datasets.first() else { return Err(no_cases_error(skill)) };
    Ok(Located { file: evals.join(first), is_toml: false, datasets, passed_over })
}

/// The JSON files in `evals`, other than evals.json.
fn other_json_files(evals: &Path) -> Result<Vec<PathBuf>> {
    if !evals.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = visible_entries(evals)?;
    paths.retain(|path| has_extension(path, "json") && !path.ends_with(EVALS_FILE) && path.is_file());
    Ok(paths)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

fn no_cases_error(skill: &Path) -> Error {
    let draft = skill.join(EVALS_FOLDER).join(DRAFT_FOLDER);
    let remedy = if draft.join(SUITE_FILE).exists() {
        format!("for the drafted suite, name {}", draft.display())
    } else {
        format!("`skillgauge init {}` writes a suite", shell_word(skill))
    };
    Error::input(format!("{} has no evals/{SUITE_FILE} or evals/{EVALS_FILE}; {remedy}", skill.display()))
}
