//! What a skill needs of its environment, going by its manifests and its scripts. Nothing is run to find that.

mod manifests;
mod names;
mod probe;
mod scripts;

use std::collections::BTreeSet;
use std::path::Path;

use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::experiment::skills::Skill;
use crate::load::plugin::referenced_skills;
use crate::load::skill_folder::last_name;
use crate::util::text::{shell_word, some_of, visible};
pub use probe::warn_of_missing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Python,
    Node,
    Program,
    Skill,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub kind: Kind,
    /// The name of the package, the program or the skill.
    pub name: String,
    /// The package as an installer takes it, with any version that a manifest asks for.
    requirement: String,
    /// The name by which a Python script imports it, if it is known from that.
    module: Option<String>,
    /// The file in the skill that shows the need.
    pub file: String,
}

impl Need {
    fn new(kind: Kind, name: &str, file: &str) -> Self {
        Self { kind, name: name.into(), requirement: name.into(), module: None, file: file.into() }
    }
}

#[derive(Default)]
pub struct Needs {
    /// In the order of their kinds. What a manifest declares comes first, and none is here twice.
    pub list: Vec<Need>,
}

impl Needs {
    /// `folder` is where the skill was read from.
    pub fn of(skill: &Skill, folder: &Path) -> Self {
        let mut list = manifests::declared(&skill.files);
        list.extend(scripts::used(&skill.files));
        let folder = folder.canonicalize().unwrap_or(folder.into());
        for other in referenced_skills(&skill.own_files(), &folder) {
            list.push(Need::new(Kind::Skill, &last_name(&other), "its files"));
        }
        let mut seen = BTreeSet::new();
        list.retain(|need| seen.insert((need.kind, names::same_package(&need.name))));
        list.sort_by_key(|need| need.kind);
        Self { list }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Need> {
        self.list.iter().filter(move |need| need.kind == kind)
    }

    fn names(&self, kind: Kind) -> Vec<&str> {
        self.of_kind(kind).map(|need| need.name.as_str()).collect()
    }

    /// The command that installs its packages, if it needs any.
    pub fn setup(&self) -> Option<String> {
        let mut commands = Vec::new();
        for (kind, installer) in [(Kind::Python, "pip install"), (Kind::Node, "npm install")] {
            let words: Vec<_> = self.of_kind(kind).map(|need| shell_word(need.requirement.as_ref())).collect();
            if !words.is_empty() {
                commands.push(format!("{installer} {}", words.join(" ")));
            }
        }
        if commands.is_empty() { None } else { Some(commands.join(" && ")) }
    }

    /// The lines of an `[environment]` that supply its packages and its companions.
    pub fn suite_lines(&self) -> Vec<String> {
        let string = |text: &str| TomlStringBuilder::new(&visible(text)).as_basic().to_toml_value();
        let mut lines = Vec::from_iter(self.setup().map(|command| format!("setup = {}", string(&command))));
        let companions: Vec<_> = self.names(Kind::Skill).into_iter().map(string).collect();
        if !companions.is_empty() {
            lines.push(format!("companions = [{}]", companions.join(", ")));
        }
        lines
    }

    /// The flags that do the same.
    fn flags(&self) -> Vec<String> {
        let word = |text: &str| shell_word(text.as_ref());
        let mut flags = Vec::from_iter(self.setup().map(|command| format!("--setup {} --allow-setup", word(&command))));
        flags.extend(self.names(Kind::Skill).into_iter().map(|name| format!("--companion {}", word(name))));
        flags
    }

    /// How to supply its programs, if it needs any. `setup` cannot install the system's packages.
    pub fn advice_on_programs(&self) -> Option<String> {
        let programs = self.names(Kind::Program);
        if programs.is_empty() {
            return None;
        }
        let packages: BTreeSet<_> = programs.iter().filter_map(|program| names::debian_package(program)).collect();
        let mut advice = format!("Install {} on this machine, or in a `dockerfile`", programs.join(", "));
        if !packages.is_empty() {
            advice += &format!("; on Debian: apt-get install {}", Vec::from_iter(packages).join(" "));
        }
        Some(advice)
    }

    /// Such as `the Python packages pillow, numpy; the program ffmpeg`.
    pub fn summary(&self) -> String {
        let kinds = [
            (Kind::Python, "Python package"),
            (Kind::Node, "npm package"),
            (Kind::Program, "program"),
            (Kind::Skill, "skill"),
        ];
        let mut parts = Vec::new();
        for (kind, noun) in kinds {
            match &self.names(kind)[..] {
                [] => {}
                [name] => parts.push(format!("the {noun} {name}")),
                names => parts.push(format!("the {noun}s {}", some_of(names))),
            }
        }
        parts.join("; ")
    }

    /// The lines that say how to supply all of it.
    pub fn advice(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.suite_lines().is_empty() {
            lines.push("Under [environment] in the suite:".into());
            lines.extend(self.suite_lines().iter().map(|line| format!("  {line}")));
            lines.push(format!("Or as flags: {}", self.flags().join(" ")));
        }
        lines.extend(self.advice_on_guesses());
        lines.extend(self.advice_on_programs());
        lines
    }

    /// Anyone can publish a package under a module's name, so a guess has to be known for one.
    pub fn advice_on_guesses(&self) -> Option<String> {
        let is_guess =
            |need: &&Need| need.module.as_deref().is_some_and(|module| names::known_package(module).is_none());
        let guesses: Vec<_> =
            self.list.iter().filter(is_guess).map(|need| format!("{} ({})", need.name, need.file)).collect();
        if guesses.is_empty() {
            return None;
        }
        Some(format!(
            "Check these names before you install them, since they only repeat an import: {}",
            some_of(&guesses)
        ))
    }
}
