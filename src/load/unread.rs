//! Names what lies among a skill's cases and was not read.

use std::path::{Path, PathBuf};

use super::dialect::document::Form;
use super::files::policy::is_litter;
use super::skill_folder::{last_name, visible_entries};
use crate::experiment::names::{DRAFT_FOLDER, PACKAGINGS_FOLDER, RUN_MARKER};
use crate::util::text::some_of;

/// A note on the files of cases that were passed over, unless some case uses them.
pub fn passed_over_note(paths: &[PathBuf], used: &[PathBuf], folders: &[PathBuf], remedy: &str) -> Option<String> {
    let mut names = Vec::new();
    for path in paths.iter().filter(|path| !is_used(path, used)) {
        let within = folders.iter().find_map(|folder| path.strip_prefix(folder).ok());
        names.push(within.unwrap_or(path).display().to_string());
    }
    let verb = if names.len() == 1 { "is" } else { "are" };
    (!names.is_empty()).then(|| format!("{} {verb} not read; to run those cases, {remedy}.", some_of(&names)))
}

/// A note on all else in `folder` that is not `used`. A suite's commands may use any file, so beside one only the files
/// that could have been meant as cases are named.
pub fn others_note(folder: &Path, used: &[PathBuf], has_suite: bool) -> Option<String> {
    let mut names = entries(folder, used);
    if has_suite {
        names.retain(|name| !name.contains('/') && Form::by_extension(name.trim_end_matches(EMPTY).as_ref()).is_some());
    }
    (!names.is_empty())
        .then(|| format!("Not read in {}/, as no cases or files of one: {}.", last_name(folder), some_of(&names)))
}

const EMPTY: &str = " (empty)";

/// The paths, from `folder`, of what it holds besides what is `used`. A folder of which nothing is used is one entry.
pub fn entries(folder: &Path, used: &[PathBuf]) -> Vec<String> {
    let mut names = Vec::new();
    for path in visible_entries(folder).unwrap_or_default() {
        let name = last_name(&path);
        let is_from_skillgauge =
            [DRAFT_FOLDER, PACKAGINGS_FOLDER].contains(&name.as_str()) || path.join(RUN_MARKER).exists();
        if is_from_skillgauge || is_litter(&name) || is_used(&path, used) {
            continue;
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if !path.is_dir() {
            let is_empty = path.metadata().is_ok_and(|metadata| metadata.len() == 0);
            names.push(if is_empty { name + EMPTY } else { name });
        } else if !path.is_symlink() && used.iter().any(|used| used.starts_with(&real)) {
            names.extend(entries(&path, used).into_iter().map(|inner| format!("{name}/{inner}")));
        } else {
            names.push(format!("{name}/"));
        }
    }
    // What could have been meant as cases comes first, since a long list is cut short.
    names.sort_by_key(|name| Form::by_extension(name.trim_end_matches(EMPTY).as_ref()).is_none());
    names
}

/// The paths in `used` have no links.
fn is_used(path: &Path, used: &[PathBuf]) -> bool {
    path.canonicalize().is_ok_and(|path| used.iter().any(|used| path.starts_with(used)))
}
