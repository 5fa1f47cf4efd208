//! Finds an author's script, binary and WASM module, and decides where the packagings keep them.

use std::path::{Path, PathBuf};

use super::OrWhyNot;
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::{self, Skill};
use crate::experiment::variant::Packaging;
use crate::util::error::{Error, Result};
use crate::util::tree::File;

const NOT_COMPILED: &str = "is not a compiled program";

/// Programs to use in place of those that the skill holds.
#[derive(Default)]
pub struct GivenPrograms {
    pub script: Option<PathBuf>,
    pub binary: Option<PathBuf>,
    pub module: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Program {
    pub path: String,
    pub file: File,
}

/// A skill's programs, each with the path that it is to have in its packaging.
pub struct SkillPrograms {
    pub script: OrWhyNot<Program>,
    pub binary: OrWhyNot<Program>,
    pub module: OrWhyNot<Program>,
}

impl SkillPrograms {
    /// If there is no usable script, the only `python` block in `how_to_run` serves as one.
    pub fn find(skill: &Skill, folder: &Path, given: &GivenPrograms, how_to_run: &str) -> Result<Self> {
        let mut script = ProgramKind::Script.find(skill, folder, given.script.as_deref())?;
        let binary = ProgramKind::Binary.find(skill, folder, given.binary.as_deref())?;
        let module = ProgramKind::Module.find(skill, folder, given.module.as_deref())?;
        if script.is_err()
            && let Some(inline) = inline_script(how_to_run)
        {
            script = Ok(inline);
        }

        let name = common_name(skill, [&script, &binary, &module]);
        Ok(Self {
            script: script.map(|program| ProgramKind::Script.place(program, &name, skill)),
            binary: binary.map(|program| ProgramKind::Binary.place(program, &name, skill)),
            module: module.map(|program| ProgramKind::Module.place(program, &name, skill)),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ProgramKind {
    Script,
    Binary,
    Module,
}

impl ProgramKind {
    fn packaging(self) -> Packaging {
        match self {
            Self::Script => Packaging::Script,
            Self::Binary => Packaging::CompiledBinary,
            Self::Module => Packaging::Wasm,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Script => "Python script",
            Self::Binary => "program in bin/",
            Self::Module => ".wasm module",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Script => "--script",
            Self::Binary => "--binary",
            Self::Module => "--module",
        }
    }

    /// The program's path is the one that it has in the skill, or else its file name.
    fn find(self, skill: &Skill, folder: &Path, given: Option<&Path>) -> Result<OrWhyNot<Program>> {
        match given {
            Some(given) => self.read_given(skill, folder, given).map(Ok),
            None => self.find_in_skill(skill, folder),
        }
    }

    /// The user asked for this file, so it is an error if it cannot be used.
    fn read_given(self, skill: &Skill, folder: &Path, given: &Path) -> Result<Program> {
        let path = match path_within(folder, given) {
            Some(path) if skill.files.open(&path).is_some() => path,
            _ => given.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let program = Program { path, file: File::read(given)? };
        match self.problem_with(&program) {
            Some(problem) => Err(Error::input(self.refusal(given, problem))),
            None => Ok(program),
        }
    }

    fn find_in_skill(self, skill: &Skill, folder: &Path) -> Result<OrWhyNot<Program>> {
        let flag = self.flag();
        let Some(path) = skills::program(&skill.files, self.packaging()) else {
            return Ok(Err(format!("the skill has no single {}; name one with {flag}", self.description())));
        };
        let full_path = folder.join(path);
        let program = Program { path: path.to_owned(), file: File::read(&full_path)? };
        if let Some(problem) = self.problem_with(&program) {
            return Ok(Err(self.refusal(&full_path, problem)));
        }

        // These two are guesses, which the user overrules by naming the file.
        if self == Self::Script && !may_read_standard_input(skill) {
            return Ok(Err(format!(
                "{path} does not seem to read standard input, and packagings run it as `< INPUT > OUTPUT`; make it \
                 do so, or if it does, name it with {flag}"
            )));
        }
        if self == Self::Binary && program.file.bytes.starts_with(b"#!") {
            return Ok(Err(self.refusal(&full_path, NOT_COMPILED)));
        }
        Ok(Ok(program))
    }

    /// Why the file cannot be a program of this kind, if it cannot.
    fn problem_with(self, program: &Program) -> Option<&'static str> {
        let bytes = &program.file.bytes;
        if bytes.is_empty() {
            return Some("is empty");
        }
        let is_module = bytes.starts_with(b"\0asm");
        match self {
            Self::Script if !program.path.ends_with(".py") || str::from_utf8(bytes).is_err() => {
                Some("is not a .py file in UTF-8")
            }
            Self::Binary if is_module => Some(NOT_COMPILED),
            Self::Module if !is_module => Some("is not a WASM module"),
            Self::Script | Self::Binary | Self::Module => None,
        }
    }

    fn refusal(self, path: &Path, problem: &str) -> String {
        format!("{} {problem}; name another file with {}", path.display(), self.flag())
    }

    /// Gives the program the path that it is to have in its packaging.
    fn place(self, program: Program, name: &str, skill: &Skill) -> Program {
        // A script stays where it is, so that it finds what it imports.
        let stays = self == Self::Script
            && skill.files.get(&program.path) == Some(&program.file)
            && program.path.split('/').all(needs_no_quotes);
        if stays {
            return program;
        }
        Program { path: self.packaging().program_path(name).unwrap_or_default(), file: program.file }
    }
}

/// The only `python` block in the section, under the file name that the section gives it, if it gives one.
fn inline_script(how_to_run: &str) -> Option<Program> {
    let [block] = &code_blocks(how_to_run, "python")[..] else { return None };
    let name = how_to_run.split('`').find(|word| word.ends_with(".py") && needs_no_quotes(word));
    Some(Program { path: name.unwrap_or_default().to_owned(), file: File::plain(block.as_str()) })
}

/// The programs share one name, since even a name is a difference between arms.
fn common_name(skill: &Skill, programs: [&OrWhyNot<Program>; 3]) -> String {
    let stems = programs.into_iter().flatten().filter_map(|program| Path::new(&program.path).file_stem()?.to_str());
    let mut candidates = stems.chain([skill.name.as_str()]);
    candidates.find(|name| needs_no_quotes(name)).unwrap_or("run").to_owned()
}

/// The path of `file` from `folder`, if it lies there once links are followed.
fn path_within(folder: &Path, file: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let file = file.canonicalize().ok()?;
    Some(file.strip_prefix(folder).ok()?.to_str()?.to_owned())
}

/// Whether a name can stand unquoted in a command.
fn needs_no_quotes(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || "._-".contains(character))
}

/// Whether any of the skill's Python could read it. A script that takes only file names would make broken packagings.
fn may_read_standard_input(skill: &Skill) -> bool {
    const SIGNS: [&str; 7] = ["stdin", "input(", "fileinput", "open(0", "read(0", "FileType", "click.File"];
    let mut python_files = skill.files.iter().filter(|(path, _)| path.ends_with(".py"));
    python_files.any(|(_, file)| {
        let text = String::from_utf8_lossy(&file.bytes);
        SIGNS.iter().any(|sign| text.contains(sign))
    })
}
