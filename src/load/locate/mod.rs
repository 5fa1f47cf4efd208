//! Finds the suite and the files of cases that a path on the command line stands for.

mod elsewhere;
mod scan;

use std::path::{Path, PathBuf};

use super::dialect::document::{Document, Form};
use super::dialect::is_case_folder;
use super::dialect::owner::{Owner, TestedSkill};
use super::rows::empty_file_error;
use super::skill_folder::{folder_of, last_name, skill_file, stated_name};
use crate::experiment::names::{DRAFT_FOLDER, EVALS_FILE, EVALS_FOLDER, SUITE_FILE};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::text::{shell_word, some_of};
use elsewhere::Elsewhere;
pub use elsewhere::{EVAL_FOLDERS, TEST_FOLDERS, repository_of};
use scan::{Found, Holds, scan, what_file_holds};

#[derive(Clone, Debug, Default)]
pub struct Located {
    /// The suite, or without one the first file of cases.
    pub file: PathBuf,
    /// Whether `file` is a suite.
    pub is_toml: bool,
    /// Where relative paths start. For a skill it is `evals/`, which may not be there.
    pub folder: PathBuf,
    /// The skill that was named, if one was.
    pub skill: Option<PathBuf>,
    /// The files of cases, by their paths from `folder` if they are in it.
    pub datasets: Vec<String>,
    /// Those of them that serve several skills.
    pub shared: Vec<String>,
    /// Files that hold cases too, and are read only if the suite or a flag names them.
    pub passed_over: Vec<PathBuf>,
    /// Cases in the skill's repository that do not say which skill they are for.
    pub unclaimed: Vec<PathBuf>,
    /// The folders that are there for this skill's cases alone.
    pub case_folders: Vec<PathBuf>,
}

/// Whether a skill's own cases are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum CaseSource {
    Found,
    /// A flag names the cases, so the skill need not have any.
    Named,
}

pub fn locate(path: &Path, source: CaseSource) -> Result<Located> {
    match skill_meant_by(path) {
        Some(skill) => locate_for_skill(&skill, source),
        None => locate_alone(path),
    }
}

pub fn is_skill_or_suite(path: &Path) -> bool {
    skill_file(path).is_some() || path.join(SUITE_FILE).is_file()
}

/// Whether a file in `evals/` is meant as a trigger set.
pub fn is_trigger_set(path: &Path) -> bool {
    what_file_holds(path) == Some(Holds::Triggers)
}

pub fn is_evals_folder(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.ends_with(EVALS_FOLDER))
}

/// A skill can be named by its folder, its SKILL.md or its `evals/`.
fn skill_meant_by(path: &Path) -> Option<PathBuf> {
    let parent = if path.ends_with(EVALS_FOLDER) { path.with_file_name("") } else { path.join("..") };
    if is_evals_folder(path) && skill_file(&parent).is_some() {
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
    let is_toml = Form::by_extension(&file).is_none();
    let datasets = if is_toml { Vec::new() } else { vec![last_name(&file)] };
    let folder = file.parent().map(Path::to_owned).unwrap_or_default();
    Ok(Located { file, is_toml, folder, datasets, ..Located::default() })
}

/// A skill has its suite or else its tasks, and in either case its trigger sets.
fn locate_for_skill(skill: &Path, source: CaseSource) -> Result<Located> {
    let evals = skill.join(EVALS_FOLDER);
    let suite = evals.join(SUITE_FILE);
    let misplaced_suite = skill.join(SUITE_FILE);
    if misplaced_suite.exists() && !evals.exists() {
        let problem = format!("would be given to agents with the skill; move it to {}", suite.display());
        return Err(Error::input(format!("{} {problem}", misplaced_suite.display())));
    }
    let is_toml = suite.exists();
    let file = if is_toml { suite } else { skill_file(skill).unwrap_or_default() };
    let mut located = Located { file, is_toml, folder: evals.clone(), skill: Some(skill.into()), ..Located::default() };
    if source == CaseSource::Named {
        return Ok(located);
    }

    let own = scan(&evals, &|_| true)?;
    located.case_folders.push(evals);
    located.take(&own);
    let mut empty_files: Vec<_> = own.iter().filter(|found| found.holds == Holds::Nothing).cloned().collect();
    if !is_toml && !own.iter().any(|found| found.holds == Holds::Tasks) {
        let folder = Path::new(".").join(skill).canonicalize().cannot("read", skill)?;
        let tested = TestedSkill { name: stated_name(&folder), folder };
        let Elsewhere { found, shared, unclaimed, folder } = elsewhere::search(&tested)?;
        located.take(&found);
        located.shared = shared.iter().map(|path| located.dataset_name(path)).collect();
        located.unclaimed = unclaimed;
        located.case_folders.extend(folder);
        empty_files.extend(found.into_iter().filter(|found| found.holds == Holds::Nothing));
    }
    if !is_toml {
        let Some(first) = located.datasets.first() else {
            return Err(match empty_files.first() {
                Some(empty) => empty_file_error(&empty.path),
                None => no_cases_error(skill, &located.unclaimed),
            });
        };
        located.file = located.folder.join(first);
    }
    Ok(located)
}

impl Located {
    fn take(&mut self, found: &[Found]) {
        let chosen = choose(found, self.is_toml);
        self.datasets.extend(chosen.iter().map(|path| self.dataset_name(path)).collect::<Vec<_>>());
        let others = found.iter().filter(|found| found.holds != Holds::Nothing && !chosen.contains(&&found.path));
        self.passed_over.extend(others.map(|found| found.path.clone()));
    }

    fn dataset_name(&self, path: &Path) -> String {
        path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().into_owned()
    }
}

/// The files that are read, with the tasks first. Beside a suite or an evals.json, other files of tasks are most often
/// longer or older forms of it, and so are those in folders below a file of tasks.
fn choose(found: &[Found], has_suite: bool) -> Vec<&PathBuf> {
    let tasks: Vec<_> = found.iter().filter(|found| found.holds == Holds::Tasks).collect();
    let at_top: Vec<_> = tasks.iter().copied().filter(|found| found.is_at_top).collect();
    let main = at_top.iter().copied().find(|found| found.path.ends_with(EVALS_FILE));
    let mut chosen = match main {
        _ if has_suite => Vec::new(),
        Some(main) => vec![main],
        None if at_top.is_empty() => tasks,
        None => at_top,
    };
    let takes_only_top = has_suite || main.is_some();
    chosen.extend(found.iter().filter(|found| found.holds == Holds::Triggers && (found.is_at_top || !takes_only_top)));
    chosen.into_iter().map(|found| &found.path).collect()
}

/// The files of cases in a folder that a flag or a suite names.
pub struct FolderOfCases {
    pub paths: Vec<PathBuf>,
    pub passed_over: Vec<PathBuf>,
    /// Those that say that they are for another skill.
    pub of_others: Vec<PathBuf>,
}

pub fn cases_in_folder(folder: &Path, skill: &TestedSkill) -> Result<FolderOfCases> {
    let mut cases = FolderOfCases { paths: Vec::new(), passed_over: Vec::new(), of_others: Vec::new() };
    if is_case_folder(folder) {
        cases.paths.push(folder.into());
        return Ok(cases);
    }
    let mut found = Vec::new();
    for candidate in scan(folder, &|_| true)?.into_iter().filter(|found| found.holds != Holds::Nothing) {
        let owner = match skill.owner_by_path(candidate.path.strip_prefix(folder).unwrap_or(&candidate.path)) {
            Owner::Unknown => {
                Document::read(&candidate.path).map_or(Owner::Unknown, |read| skill.owner_of_document(&read))
            }
            owner => owner,
        };
        if owner == Owner::Another { cases.of_others.push(candidate.path) } else { found.push(candidate) }
    }
    cases.paths = choose(&found, false).into_iter().cloned().collect();
    cases.passed_over = found.into_iter().map(|found| found.path).filter(|path| !cases.paths.contains(path)).collect();
    if cases.paths.is_empty() {
        let message = format!("{} holds no cases for {}; name a file of them", folder.display(), skill.name);
        return Err(Error::new(ErrorKind::NoCases, message));
    }
    Ok(cases)
}

/// A sentence for cases that may be this skill's.
pub fn unclaimed_note(paths: &[PathBuf]) -> Option<String> {
    let (first, others) = paths.split_first()?;
    let names: Vec<_> =
        [first.display().to_string()].into_iter().chain(others.iter().map(|path| last_name(path))).collect();
    Some(format!(
        "Not read, since they do not say that they are for this skill (--dataset runs them): {}.",
        some_of(&names)
    ))
}

fn no_cases_error(skill: &Path, unclaimed: &[PathBuf]) -> Error {
    let evals = skill.join(EVALS_FOLDER);
    let draft = evals.join(DRAFT_FOLDER);
    let remedy = if draft.join(SUITE_FILE).exists() {
        format!("for the drafted suite, name {}", draft.display())
    } else {
        format!("`skillgauge init {}` writes a suite, and --dataset FILE names cases elsewhere", shell_word(skill))
    };
    let mut message = format!("{} has no evals/{SUITE_FILE} or evals/{EVALS_FILE}; {remedy}", skill.display());
    let unread = super::unread::entries(&evals, &[]);
    if !unread.is_empty() {
        message += &format!("\nNo cases were recognised in evals/, which has {}.", some_of(&unread));
    }
    if let Some(note) = unclaimed_note(unclaimed) {
        message += &format!("\n{note}");
    }
    Error::new(ErrorKind::NoCases, message)
}
