//! Tells the files of cases in a folder from all else that lies there.

use std::path::{Path, PathBuf};

use crate::experiment::names::{DRAFT_FOLDER, PACKAGINGS_FOLDER, RUN_MARKER};
use crate::experiment::size_limits::MAX_FILE_BYTES;
use crate::load::dialect::document::{Document, Form};
use crate::load::dialect::is_case_folder;
use crate::load::skill_folder::{last_name, skill_file, visible_entries};
use crate::util::encoding::decode_lossy;
use crate::util::error::Result;

/// How many folders down a case may be.
const MAX_DEPTH: usize = 4;
/// Folders that hold what cases start with or what came of them, and never the cases.
const DATA_FOLDERS: [&str; 22] = [
    "files",
    "fixture",
    "fixtures",
    "inputs",
    "testdata",
    "assets",
    "mocks",
    "environment",
    "scripts",
    "schemas",
    "templates",
    "expected",
    "outputs",
    "results",
    "reports",
    "runs",
    "history",
    "workspace",
    "node_modules",
    "__pycache__",
    DRAFT_FOLDER,
    PACKAGINGS_FOLDER,
];
/// A file with one of these in its name is about cases, and does not hold them.
const RECORD_WORDS: [&str; 6] = ["result", "report", "metadata", "schema", "grading", "template"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    Tasks,
    Triggers,
    /// It is named as a file of cases, and has none yet.
    Nothing,
}

/// A file of cases, or a folder that is one case.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    pub holds: Holds,
    /// Whether it is a file that lies right in the folder that was searched.
    pub is_at_top: bool,
}

/// The cases in `folder` and below it, in order. What `is_wanted` refuses is not opened.
pub fn scan(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    if folder.is_dir() {
        scan_level(folder, 0, is_wanted, &mut found)?;
    }
    Ok(found)
}

fn scan_level(folder: &Path, depth: usize, is_wanted: &dyn Fn(&Path) -> bool, found: &mut Vec<Found>) -> Result<()> {
    for path in visible_entries(folder)?.into_iter().filter(|path| is_wanted(path)) {
        if path.is_file() {
            found.extend(what_file_holds(&path).map(|holds| Found { path, holds, is_at_top: depth == 0 }));
        } else if !path.is_dir() || path.is_symlink() || holds_other_things(&path) {
            continue;
        } else if is_case_folder(&path) {
            found.push(Found { path, holds: Holds::Tasks, is_at_top: false });
        } else if depth < MAX_DEPTH {
            scan_level(&path, depth + 1, is_wanted, found)?;
        }
    }
    Ok(())
}

fn holds_other_things(folder: &Path) -> bool {
    let name = last_name(folder);
    let is_results = name.ends_with("-workspace") || name.starts_with("iteration-") || folder.join(RUN_MARKER).exists();
    let is_surely_case = folder.join("case.yaml").is_file() || folder.join("graders").is_dir();
    (DATA_FOLDERS.contains(&name.trim_start_matches('_')) && !is_surely_case)
        || is_results
        || skill_file(folder).is_some()
}

/// What a file has, if it is a file of cases. One that is meant as such and is broken must be refused, and not passed
/// over, so it counts too.
pub fn what_file_holds(path: &Path) -> Option<Holds> {
    let form = Form::by_extension(path)?;
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    let is_main = stem == "evals" && form == Form::Json;
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
        let holds = if stem.contains("trigger") { Holds::Triggers } else { Holds::Tasks };
        return is_named_as_cases(&stem).then_some(holds);
    }
    let document = match Document::read(path) {
        Ok(document) => document,
        Err(_) if is_main => return Some(Holds::Tasks),
        Err(_) => return what_broken_file_holds(path, form, &stem),
    };
    let has_broken_row = document.list_key.is_some() && document.rows.iter().any(Result::is_err);
    if document.lacks_list() {
        is_main.then_some(Holds::Tasks)
    } else if document.rows.is_empty() {
        is_named_as_cases(&stem).then_some(Holds::Nothing)
    } else if !is_main && document.is_trigger_set() {
        Some(Holds::Triggers)
    } else {
        let seems_so = document.has_requests() && document.has_criteria() && !is_record(&stem);
        let is_named_so = is_named_as_cases(&stem) && (document.has_requests() || has_broken_row);
        (is_main || seems_so || is_named_so).then_some(Holds::Tasks)
    }
}

fn what_broken_file_holds(path: &Path, form: Form, stem: &str) -> Option<Holds> {
    let text = decode_lossy(&std::fs::read(path).ok()?);
    let has_key =
        |key: &str| text.contains(&format!("\"{key}\"")) || (form == Form::Yaml && text.contains(&format!("{key}:")));
    if has_key("should_trigger") {
        Some(Holds::Triggers)
    } else {
        (is_named_as_cases(stem) && ["prompt", "query", "question"].into_iter().any(has_key)).then_some(Holds::Tasks)
    }
}

pub fn is_named_as_cases(stem: &str) -> bool {
    ["eval", "trigger", "case", "scenario", "prompts", "queries"].iter().any(|word| stem.contains(word))
        && !is_record(stem)
}

fn is_record(stem: &str) -> bool {
    RECORD_WORDS.iter().any(|word| stem.split(['-', '_', '.']).next_back().is_some_and(|last| last.starts_with(word)))
}
