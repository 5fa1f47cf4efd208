//! Finds a skill's folder, and reads it.

use std::path::{Path, PathBuf};

use super::files::{Origin, read_folder};
use crate::experiment::names::{EVALS_FOLDER, PACKAGINGS_FOLDER, SKILL_FILE};
use crate::experiment::skills::{Skill, front_matter};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::is_plain_path;

const LOWER_CASE_SKILL_FILE: &str = "skill.md";

/// The file that makes `folder` a skill, in either of the spellings that agents accept.
pub fn skill_file(folder: &Path) -> Option<PathBuf> {
    [SKILL_FILE, LOWER_CASE_SKILL_FILE].iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// The skill whose `evals/` is or holds `folder`. The path has no links.
pub fn skill_around(folder: &Path) -> Option<&Path> {
    let evals = folder.ancestors().filter(|above| above.ends_with(EVALS_FOLDER));
    evals.filter_map(Path::parent).find(|above| skill_file(above).is_some())
}

/// Whether agents would be given `path` as part of `skill`.
pub fn is_staged(path: &Path, skill: &Path) -> bool {
    path.starts_with(skill) && !path.starts_with(skill.join(EVALS_FOLDER))
}

/// The folder that a user means by `path`, which may be that of its SKILL.md.
pub fn folder_of(path: &Path) -> &Path {
    let is_skill_file = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE)) && path.is_file();
    if is_skill_file && let Some(parent) = path.parent() {
        return if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    }
    path
}

/// Reads a skill's folder, as leniently as agents do. The skill gets the name of the folder.
pub fn read_skill_files(folder: &Path) -> Result<Skill> {
    let Some(path) = skill_file(folder) else {
        return Err(Error::input(format!("{} is not a skill: give a folder that has a SKILL.md", folder.display())));
    };
    let mut files = read_folder(folder, Origin::Skill)?;
    // Every agent finds it as a regular file in capitals, and some find it no other way.
    if !files.contains_key(SKILL_FILE)
        && let Some(file) = files.open(SKILL_FILE).or(files.open(LOWER_CASE_SKILL_FILE)).cloned()
    {
        if !files.links.contains_key(SKILL_FILE) {
            files.retain_paths(|path| path != LOWER_CASE_SKILL_FILE);
        }
        files.insert(SKILL_FILE.to_owned(), file);
    }
    let name = folder.canonicalize().map(|folder| last_name(&folder)).unwrap_or_default();
    let mut skill = Skill { name, description: String::new(), files };
    skill.description =
        front_matter::description(&skill.text()).map_err(|(line, problem)| Error::at(path.display(), line, problem))?;
    Ok(skill)
}

/// Reads a skill under the name in its front matter, because a copy's folder often has another.
pub fn read_skill(folder: &Path) -> Result<Skill> {
    let mut skill = read_skill_files(folder)?;
    if let Some(name) = name_in(&skill.text()) {
        skill.name = name;
    }
    Ok(skill)
}

/// The name that `read_skill` would give, found without reading the skill's other files.
pub(super) fn stated_name(folder: &Path) -> String {
    let bytes = skill_file(folder).and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    name_in(&String::from_utf8_lossy(&bytes)).unwrap_or_else(|| last_name(folder))
}

fn name_in(main_page: &str) -> Option<String> {
    front_matter::text_of(main_page, "name").filter(|name| can_name_a_folder(name))
}

fn can_name_a_folder(name: &str) -> bool {
    is_plain_path(name) && !name.contains(['/', '\n']) && name.len() <= 200
}

/// The name of the file or folder at `path`. It is empty if the path has none.
pub fn last_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Where the skill in `folder` keeps its packagings, unless its author names another place.
pub fn packagings_folder(folder: &Path) -> PathBuf {
    folder.join(EVALS_FOLDER).join(PACKAGINGS_FOLDER)
}

/// The paths of the entries in `folder` that are not hidden, in order.
pub(super) fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder).cannot("read", folder)? {
        let path = entry.cannot("read", folder)?.path();
        if !last_name(&path).starts_with('.') {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
