//! Which packagings an author's prose and programs allow, and the files of each.
//!
//! A skill in the form of the built-in ones goes through their template. Any other is its own `script` packaging, and
//! `scripts.rs` makes `inline-code` from that.

mod programs;
mod prose;
mod provenance;
pub mod scripts;
mod template;

use std::path::Path;

use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::experiment::skills::packaging::{HOW_TO_RUN, Wording, is_from_template};
use crate::experiment::variant::Packaging;
use crate::util::error::Result;
use crate::util::tree::Tree;
pub use programs::GivenPrograms;
pub use prose::first_named_in;
pub use provenance::Provenance;
use template::Template;

/// A value, or else why the skill cannot give it and the remedy. That is no error, since the other packagings can
/// still be made.
pub type OrWhyNot<T> = std::result::Result<T, String>;

/// All that can be made of one skill without a model.
pub struct Packagings<'a> {
    skill: &'a Skill,
    template: Template<'a>,
    has_scripts: bool,
    /// A script that the user has named must not give way to the skill's own.
    is_script_given: bool,
}

impl<'a> Packagings<'a> {
    pub fn of(skill: &'a Skill, folder: &Path, given: &GivenPrograms) -> Result<Self> {
        Ok(Self {
            skill,
            template: Template::of(skill, folder, given)?,
            has_scripts: !scripts::script_paths(skill).is_empty(),
            is_script_given: given.script.is_some(),
        })
    }

    /// What is to take the place of the `old` files, which are none for a new packaging.
    pub fn make(&self, packaging: Packaging, old: &Tree) -> OrWhyNot<Tree> {
        // One that was made from a program that the user named cannot be made again without it.
        if is_from_template(&old.text_of(SKILL_FILE)) && !is_from_template(&self.skill.text()) {
            self.template.find_program(packaging)?;
        }
        self.make_in(Wording::LATEST, packaging)
    }

    /// Whether `files` are that packaging of the skill as it is now, in any wording of the template.
    pub fn is_current(&self, packaging: Packaging, files: &Tree) -> bool {
        Wording::ALL.iter().any(|&wording| self.make_in(wording, packaging).is_ok_and(|made| made == *files))
    }

    /// Whether it has scripts, and is not in the form that promises rules for doing their work by hand.
    pub fn needs_a_writer(&self) -> bool {
        self.has_scripts && self.template.assemble(Packaging::Script, Wording::LATEST).is_err()
    }

    fn make_in(&self, wording: Wording, packaging: Packaging) -> OrWhyNot<Tree> {
        let problem = match self.template.assemble(packaging, wording) {
            Ok(files) => return Ok(files),
            Err(problem) => problem,
        };
        match packaging {
            Packaging::Script if self.has_scripts && !self.is_script_given => Ok(self.skill.files.clone()),
            Packaging::InlineCode if self.has_scripts => {
                scripts::inline(&Skill::new(&self.skill.name, self.make_in(wording, Packaging::Script)?))
            }
            Packaging::Script | Packaging::InlineCode if !self.is_script_given => {
                Err("the skill has no script that it runs; name one with --script".into())
            }
            Packaging::DocOnly if self.has_scripts => {
                Err(format!("{problem}; pass --agent to have a model put the scripts into prose"))
            }
            _ if self.template.find_program(packaging).is_ok() => Err(format!(
                "{problem}; keep the rules in the prose, and speak of programs only under `## {HOW_TO_RUN}`"
            )),
            _ => Err(problem),
        }
    }
}
