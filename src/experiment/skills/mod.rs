//! A skill as a set of files, wherever it came from.

pub mod built_in;
pub mod front_matter;

pub mod markdown;
pub mod packaging;

use std::borrow::Cow;
use std::path::Path;

use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, SKILL_FILE, SUITE_FILE};
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::variant::{Packaging, Variant};
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::tree::{File, Tree};

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    /// Empty if its front matter gives none.
    pub description: String,
    pub files: Tree,
}

/// An operation's skill in a variant. A baseline has none, and a step of a flow may have none.
pub fn of(store: &FileStore, operation: OperationName, mode: Variant, programs: &Programs) -> Result<Option<Skill>> {
    let definition = store.definition(operation)?;
    if let Some(skill) = store.skill(definition, mode) {
        return Ok(Some(skill));
    }
    let Some(operation) = definition.built_in else { return Ok(None) };
    match mode {
        Variant::Packaged(packaging) => built_in::skill(operation, packaging, programs).map(Some),
        Variant::Named(_) => {
            Err(Error::input(format!("{operation} has no skill in the mode {mode}; choose a packaging")))
        }
        Variant::Baseline(_) => Ok(None),
    }
}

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

impl Skill {
    pub fn new(name: &str, files: Tree) -> Self {
        let mut skill = Self { name: name.to_owned(), description: String::new(), files };
        skill.description = front_matter::description(&skill.text()).unwrap_or_default();
        skill
    }

    /// Reads a skill's folder, as leniently as agents do.
    pub fn read(folder: &Path) -> Result<Self> {
        let absent = || Error::input(format!("{} is not a skill: give a folder that has a SKILL.md", folder.display()));
        let path = skill_file(folder).ok_or_else(absent)?;
        let mut files = Tree::read(folder, &[EVALS_FOLDER])?;
        crate::load::left_out::leave_out_results(&mut files);
        leave_out_old_suites(&mut files);
        if !files.contains_key(SKILL_FILE) {
            let lower_case = files.remove("skill.md");
            files.extend(lower_case.map(|file| (SKILL_FILE.to_owned(), file)));
        }
        let name = folder.canonicalize().ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        let mut skill = Self { name: name.unwrap_or_default(), description: String::new(), files };
        let refuse = |(line, problem)| Error::at(path.display(), line, problem);
        skill.description = front_matter::description(&skill.text()).map_err(refuse)?;
        Ok(skill)
    }

    /// A skill that is one SKILL.md.
    pub fn from_prose(name: &str, description: &str, body: &str) -> Self {
        let text = format!("---\nname: {name}\ndescription: {description}\n---\n\n# {name}\n\n{body}\n");
        let files = Tree::from_iter([(SKILL_FILE.into(), File::plain(text))]);
        Self { name: name.into(), description: description.into(), files }
    }

    /// Writes the skill's folder into a skills folder.
    pub fn write(&self, skills_folder: &Path) -> Result<()> {
        self.files.write(&skills_folder.join(&self.name))
    }

    /// The text of SKILL.md, which is empty if there is none.
    pub fn text(&self) -> Cow<'_, str> {
        self.files.get(SKILL_FILE).map(|file| String::from_utf8_lossy(&file.bytes)).unwrap_or_default()
    }

    /// What follows the front matter.
    pub fn body(&self) -> String {
        markdown::split_front_matter(&self.text()).1.trim().to_owned()
    }
}

/// The program that a skill of this packaging ships: the only file of its kind, or the only one that SKILL.md names.
pub fn program(files: &Tree, packaging: Packaging) -> Option<&str> {
    let of_kind = |path: &&String| match packaging {
        Packaging::Script => path.ends_with(".py"),
        Packaging::CompiledBinary => path.starts_with("bin/") && !path.ends_with(".wasm"),
        Packaging::Wasm => path.ends_with(".wasm"),
        Packaging::DocOnly | Packaging::InlineCode => false,
    };
    let mut found: Vec<_> = files.keys().filter(of_kind).collect();
    if found.len() > 1 {
        let text = String::from_utf8_lossy(&files.get(SKILL_FILE)?.bytes);
        found.retain(|path| text.contains(*path));
    }
    if let [only] = found[..] { Some(only) } else { None }
}

/// A copy such as `evals.bak/` holds answers too.
fn leave_out_old_suites(files: &mut Tree) {
    let suites = files.keys().filter_map(|path| path.split_once('/'));
    let suites =
        suites.filter(|(folder, rest)| folder.starts_with(EVALS_FOLDER) && [SUITE_FILE, EVALS_FILE].contains(rest));
    let folders: Vec<_> = suites.map(|(folder, _)| format!("{folder}/")).collect();
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
}
