//! Packagings in the form of the built-in skills: one program on standard input, under "How to run".

use std::path::Path;

use super::OrWhyNot;
use super::programs::{GivenPrograms, Program, SkillPrograms};
use super::prose::Sections;
use crate::experiment::skills::Skill;
use crate::experiment::skills::imports::{python_imports, top_of};
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::packaging::Wording;
use crate::experiment::variant::Packaging;
use crate::util::error::Result;
use crate::util::tree::Tree;

/// An author's skill, taken apart into the pieces that the template needs.
pub struct Template<'a> {
    skill: &'a Skill,
    sections: Sections,
    /// Whether the prose can do without its section on how to run.
    fits: OrWhyNot<()>,
    programs: SkillPrograms,
}

impl<'a> Template<'a> {
    pub fn of(skill: &'a Skill, folder: &Path, given: &GivenPrograms) -> Result<Self> {
        let sections = Sections::of(skill);
        let programs = SkillPrograms::find(skill, folder, given, &sections.how_to_run)?;
        Ok(Self { skill, fits: sections.check(skill), sections, programs })
    }

    pub fn assemble(&self, packaging: Packaging, wording: Wording) -> OrWhyNot<Tree> {
        let program = self.program_for(packaging)?;
        self.fits.clone()?;
        let is_skills_script = packaging == Packaging::Script
            && program.as_ref().is_some_and(|script| self.skill.files.open(&script.path).is_some());

        let mut files = self.skill.files.clone();
        files.retain_paths(|path| {
            // The skill's own script may need the code around it, but never a compiled program.
            let is_compiled = Path::new(path).starts_with("bin") || path.ends_with(".wasm");
            !is_code(path) || (is_skills_script && !is_compiled)
        });
        let program = program.map(|Program { path, file }| (path, file));
        files.lay_over(self.sections.prose.package(packaging, program, wording).through_links_of(&files));
        files.remove_broken_links();
        Ok(files)
    }

    /// The program that a packaging is made from. `doc-only` has none.
    pub fn find_program(&self, packaging: Packaging) -> OrWhyNot<Option<Program>> {
        match packaging {
            Packaging::DocOnly => Ok(None),
            Packaging::InlineCode | Packaging::Script => self.programs.script.clone().map(Some),
            Packaging::CompiledBinary => self.programs.binary.clone().map(Some),
            Packaging::Wasm => self.programs.module.clone().map(Some),
        }
    }

    /// That program, if the template can hold it.
    fn program_for(&self, packaging: Packaging) -> OrWhyNot<Option<Program>> {
        let Some(program) = self.find_program(packaging)? else { return Ok(None) };
        if packaging == Packaging::InlineCode && !self.can_stand_alone(&program) {
            return Err(format!("{} cannot be the only block of Python in SKILL.md", program.path));
        }
        Ok(Some(program))
    }

    /// Whether the script could be told from the prose, and would work when it is saved somewhere else.
    fn can_stand_alone(&self, script: &Program) -> bool {
        let text = String::from_utf8_lossy(&script.file.bytes);
        !python_imports(&text).iter().any(|module| self.is_bundled(top_of(module), &script.path))
            && !text.contains("__file__")
            && code_blocks(&self.sections.prose.rules, "python").is_empty()
    }

    /// Whether the skill has `module` beside the script, as a file or as a package.
    fn is_bundled(&self, module: &str, script_path: &str) -> bool {
        let package = Path::new(script_path).with_file_name(module);
        let file = package.with_extension("py");
        let mut other_code = code_paths(self.skill).filter(|path| *path != script_path).map(Path::new);
        other_code.any(|path| path == file || path.starts_with(&package))
    }
}

/// Whether a file carries logic, and so may not go into every packaging.
pub fn is_code(path: &str) -> bool {
    ["scripts", "bin"].iter().any(|folder| Path::new(path).starts_with(folder))
        || [".py", ".wasm", ".sh"].iter().any(|extension| path.ends_with(extension))
}

/// The paths of the skill's files that carry logic.
pub fn code_paths(skill: &Skill) -> impl Iterator<Item = &str> {
    skill.files.keys().chain(skill.files.links.keys()).map(String::as_str).filter(|path| is_code(path))
}
