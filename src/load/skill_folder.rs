//! Finds a skill's folder, and reads it.

use std::path::Path;

use crate::experiment::names::{EVALS_FOLDER, SKILL_FILE};
use crate::experiment::skills::{Skill, front_matter};
use crate::load::left_out::{leave_out_old_suites, leave_out_results};
use crate::util::error::{Error, Result};
use crate::util::tree::{Tree, is_plain_path};

/// The file that makes `folder` a skill, in either of the spellings that agents accept.
pub fn skill_file(folder: &Path) -> Option<std::path::PathBuf> {
    [SKILL_FILE, "skill.md"].iter().map(|name| folder.join(name)).find(|path| path.is_file())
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
    let is_file = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE)) && path.is_file();
    match path.parent().filter(|_| is_file) {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(path),
    }
}

/// Reads a skill's folder, as leniently as agents do. The skill gets the name of the folder.
pub fn read_skill_files(folder: &Path) -> Result<Skill> {
    let absent = || Error::input(format!("{} is not a skill: give a folder that has a SKILL.md", folder.display()));
    let path = skill_file(folder).ok_or_else(absent)?;
    let mut files = Tree::read(folder, &[EVALS_FOLDER])?;
    leave_out_results(&mut files);
    leave_out_old_suites(&mut files);
    if !files.contains_key(SKILL_FILE) {
        let lower_case = files.remove("skill.md");
        files.extend(lower_case.map(|file| (SKILL_FILE.to_owned(), file)));
    }
    let name = folder.canonicalize().ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let mut skill = Skill { name: name.unwrap_or_default(), description: String::new(), files };
    let refuse = |(line, problem)| Error::at(path.display(), line, problem);
    skill.description = front_matter::description(&skill.text()).map_err(refuse)?;
    Ok(skill)
}

/// Reads a skill under the name in its front matter, because a copy's folder often has another.
pub fn read_skill(folder: &Path) -> Result<Skill> {
    let skill = read_skill_files(folder)?;
    let fields = front_matter::fields(&skill.text());
    let stated = fields.iter().rfind(|field| field.key == "name").and_then(|field| field.text());
    let usable = |name: &&str| is_plain_path(name) && !name.contains(['/', '\n']) && name.len() <= 200;
    Ok(Skill { name: stated.filter(usable).map_or(skill.name.clone(), Into::into), ..skill })
}
