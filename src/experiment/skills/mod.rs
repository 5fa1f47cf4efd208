//! A skill as a set of files, wherever it came from.

pub mod built_in;
pub mod commands;
pub mod context;
pub mod front_matter;
pub mod imports;
pub mod inlined;
pub mod markdown;
pub mod mentions;
pub mod packaging;
pub mod parts;
pub mod placeholders;

use std::borrow::Cow;
use std::path::Path;

use crate::experiment::arm::Arm;
use crate::experiment::names::{SHARED_FOLDER, SKILL_FILE};
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::variant::{Packaging, Variant};
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::tree::{File, Tree};
use packaging::Wording;

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    /// It is empty if the front matter gives none.
    pub description: String,
    pub files: Tree,
}

/// An operation's skill in a variant. A baseline has none, and a step of a flow may have none.
pub fn of(
    store: &FileStore,
    operation: OperationName,
    variant: Variant,
    wording: Wording,
    programs: &Programs,
) -> Result<Option<Skill>> {
    let definition = store.definition(operation)?;
    if let Some(skill) = store.skill(definition, variant) {
        return Ok(Some(skill));
    }
    let Some(operation) = definition.built_in else { return Ok(None) };
    match variant {
        Variant::Packaged(packaging) => built_in::skill(operation, packaging, wording, programs).map(Some),
        Variant::Named(_) | Variant::Ablated(_) => {
            Err(Error::input(format!("{operation} has no skill in the mode {variant}; choose a packaging")))
        }
        Variant::Baseline(_) => Ok(None),
    }
}

/// The stored `files` of an arm's skill as its agent gets them: less the parts that it lacks, and as its host has them.
pub fn as_given<'a>(files: &'a Tree, arm: &Arm) -> Cow<'a, Tree> {
    arm.host.land(parts::kept_in(arm.mode, files))
}

impl Skill {
    pub fn new(name: &str, files: Tree) -> Self {
        let mut skill = Self { name: name.to_owned(), description: String::new(), files };
        skill.description = front_matter::description(&skill.text()).unwrap_or_default();
        skill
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

    /// What it uses of its plugin, by the paths from the plugin's root.
    pub fn shared_files(&self) -> Tree {
        self.files.within(SHARED_FOLDER)
    }

    /// What is in its own folder.
    pub fn own_files(&self) -> Cow<'_, Tree> {
        let mut files = Cow::Borrowed(&self.files);
        if files.has(SHARED_FOLDER) {
            files.to_mut().retain_paths(|path| !Path::new(path).starts_with(SHARED_FOLDER));
        }
        files
    }

    /// The text of SKILL.md, which is empty if there is none.
    pub fn text(&self) -> Cow<'_, str> {
        self.files.text_of(SKILL_FILE)
    }

    /// The description, with `when_to_use` after it as Claude Code lists it.
    pub fn catalog_entry(&self) -> String {
        match front_matter::text_of(&self.text(), "when_to_use") {
            Some(when) => format!("{} - {when}", self.description),
            None => self.description.clone(),
        }
    }

    /// What follows the front matter.
    pub fn body(&self) -> String {
        let text = self.text();
        let (_, body) = markdown::split_front_matter(&text);
        body.trim().to_owned()
    }
}

/// The program that a skill of this packaging ships: the only file of its kind, or the only one that SKILL.md names.
pub fn program(files: &Tree, packaging: Packaging) -> Option<&str> {
    let mut candidates: Vec<&String> = files.paths().filter(|path| could_be_program(path, packaging)).collect();
    candidates.retain(|path| files.open(path).is_some());
    if candidates.len() > 1 {
        let text = String::from_utf8_lossy(&files.get(SKILL_FILE)?.bytes);
        candidates.retain(|path| text.contains(*path));
    }
    if let [only] = candidates[..] { Some(only) } else { None }
}

fn could_be_program(path: &str, packaging: Packaging) -> bool {
    match packaging {
        Packaging::Script => path.ends_with(".py"),
        Packaging::CompiledBinary => path.starts_with("bin/") && !path.ends_with(".wasm"),
        Packaging::Wasm => path.ends_with(".wasm"),
        Packaging::DocOnly | Packaging::InlineCode => false,
    }
}

/// Whether the file at `path` in a skill is code of any kind.
pub fn is_program(path: &str, file: &File) -> bool {
    const EXTENSIONS: [&str; 12] = ["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "R", "ps1"];
    match Path::new(path).extension().and_then(|extension| extension.to_str()) {
        Some(extension) => EXTENSIONS.contains(&extension),
        None => file.bytes.starts_with(b"#!") || path.starts_with("bin/"),
    }
}

/// The names by which other code could import the program at `path`: its own, and those of its folders.
pub fn module_names(path: &str) -> impl Iterator<Item = &str> {
    let is_python = path.ends_with(".py");
    path.trim_end_matches(".py").split('/').filter(move |_| is_python)
}
