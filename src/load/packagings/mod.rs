//! Which packagings an author's prose and programs allow, and the files of each.

mod inline;
mod programs;
mod prose;

use std::path::Path;

use crate::experiment::skills::Skill;
use crate::experiment::variant::Packaging;
use crate::util::error::Result;
use crate::util::tree::Tree;
pub use programs::GivenPrograms;
use programs::{Program, SkillPrograms};
use prose::Sections;

/// A value, or else why the skill cannot give it and the remedy. That is no error, since the other packagings can
/// still be made.
pub type OrWhyNot<T> = std::result::Result<T, String>;

/// A skill in one packaging.
pub struct PackagedSkill {
    pub packaging: Packaging,
    pub files: OrWhyNot<Tree>,
}

/// Tries to make every packaging of the skill in `folder`. Nothing is written.
pub fn make_all(skill: &Skill, folder: &Path, given: &GivenPrograms) -> Result<Vec<PackagedSkill>> {
    let parts = SkillParts::of(skill, folder, given)?;
    Ok(Packaging::ALL.iter().map(|&packaging| PackagedSkill { packaging, files: parts.assemble(packaging) }).collect())
}

/// The packagings among `packed` for which `pack` would now write something else.
pub fn stale<'a>(skill: &Skill, folder: &Path, packed: impl Iterator<Item = (Packaging, &'a Skill)>) -> Vec<Packaging> {
    let Ok(parts) = SkillParts::of(skill, folder, &GivenPrograms::default()) else {
        return packed.map(|(packaging, _)| packaging).collect();
    };
    let mut stale = Vec::new();
    for (packaging, old) in packed {
        if parts.assemble(packaging).is_ok_and(|files| files != old.files) {
            stale.push(packaging);
        }
    }
    stale
}

/// An author's skill, taken apart into the pieces from which its packagings are made.
struct SkillParts<'a> {
    skill: &'a Skill,
    sections: Sections,
    programs: SkillPrograms,
}

impl<'a> SkillParts<'a> {
    fn of(skill: &'a Skill, folder: &Path, given: &GivenPrograms) -> Result<Self> {
        let sections = Sections::of(skill);
        sections.check(skill, folder)?;
        let programs = SkillPrograms::find(skill, folder, given, &sections.how_to_run)?;
        Ok(Self { skill, sections, programs })
    }

    fn assemble(&self, packaging: Packaging) -> OrWhyNot<Tree> {
        let program = self.program_for(packaging)?;
        let is_skills_script = packaging == Packaging::Script
            && program.as_ref().is_some_and(|script| self.skill.files.open(&script.path).is_some());

        let mut files = self.skill.files.clone();
        files.retain_paths(|path| {
            // The skill's own script may need the code around it, but never a compiled program.
            let is_compiled = Path::new(path).starts_with("bin") || path.ends_with(".wasm");
            !is_code(path) || (is_skills_script && !is_compiled)
        });
        let program = program.map(|Program { path, file }| (path, file));
        files.lay_over(self.sections.prose.package(packaging, program).through_links_of(&files));
        files.remove_broken_links();
        Ok(files)
    }

    /// The program that a packaging holds. `doc-only` has none.
    fn program_for(&self, packaging: Packaging) -> OrWhyNot<Option<Program>> {
        let program = match packaging {
            Packaging::DocOnly => return Ok(None),
            Packaging::InlineCode | Packaging::Script => self.programs.script.clone()?,
            Packaging::CompiledBinary => self.programs.binary.clone()?,
            Packaging::Wasm => self.programs.module.clone()?,
        };
        if packaging == Packaging::InlineCode {
            inline::check(&program, self.skill, &self.sections.prose)?;
        }
        Ok(Some(program))
    }
}

/// Whether a file carries logic, and so may not go into every packaging.
fn is_code(path: &str) -> bool {
    ["scripts", "bin"].iter().any(|folder| Path::new(path).starts_with(folder))
        || [".py", ".wasm", ".sh"].iter().any(|extension| path.ends_with(extension))
}

/// The paths of the skill's files that carry logic.
fn code_paths(skill: &Skill) -> impl Iterator<Item = &str> {
    skill.files.keys().chain(skill.files.links.keys()).map(String::as_str).filter(|path| is_code(path))
}
