//! Works out how each packaging is run, or why it cannot be.

use std::cell::OnceCell;
use std::path::Path;

use crate::contract::{Operation, reference};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::{self, Skill};
use crate::experiment::variant::Packaging;
use crate::load::skill_folder::read_skill_files;
use crate::process::Job;
use crate::process::programs::{Programs, Python};
use crate::util::diff::diff;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::new_root;

pub struct PreparedSkill {
    pub operation: OperationName,
    pub mode: Packaging,
    pub name: String,
    pub size: Option<u64>,
    pub hash: Option<String>,
    /// The error says why it cannot run, and the remedy.
    pub mechanism: Result<Mechanism>,
}

pub enum Mechanism {
    Program(Box<Job>),
    /// Prose. A built-in one's worked example is right, and that is all that a machine can tell.
    NeedsAgent,
}

/// Stages packagings in a folder that lasts as long as it does.
pub struct Packager<'a> {
    skills: Option<&'a Path>,
    programs: &'a Programs,
    scratch: tempfile::TempDir,
    python: OnceCell<Result<Python>>,
}

impl<'a> Packager<'a> {
    pub fn new(skills: Option<&'a Path>, programs: &'a Programs) -> Result<Self> {
        let scratch = new_root(&std::env::temp_dir())?;
        Ok(Self { skills, programs, scratch, python: OnceCell::new() })
    }

    pub fn python(&self) -> Result<&Python> {
        self.python.get_or_init(|| self.programs.python()).as_ref().map_err(Error::clone)
    }

    pub fn prepare(&self, store: &FileStore, operation: OperationName, mode: Packaging) -> PreparedSkill {
        let name = store.definition(operation).map(|definition| definition.skill_name.clone()).unwrap_or_default();
        let remedy = if operation.built_in().is_some() {
            "`skillgauge export DIR` writes the expected folders"
        } else {
            "`skillgauge pack` makes packagings"
        };
        let skill = match self.skills {
            Some(skills) => read_skill_files(&skills.join(mode.name()).join(&name))
                .map_err(|error| error.followed_by(format!("; {remedy}"))),
            None => skills::of(store, operation, mode.into(), self.programs)
                .and_then(|skill| skill.ok_or_else(|| Error::input(format!("the suite has no such skill; {remedy}")))),
        };
        let (size, hash) = skill.as_ref().ok().map(|skill| (skill.files.size(), skill.files.hash())).unzip();
        let mechanism = skill.and_then(|skill| self.mechanism(operation, mode, &skill));
        PreparedSkill { operation, mode, name, size, hash, mechanism }
    }

    fn mechanism(&self, operation: OperationName, mode: Packaging, skill: &Skill) -> Result<Mechanism> {
        let relative = match mode.program_path(operation) {
            Some(_) if operation.built_in().is_none() => {
                let remedy = "ship one (a .py file, a file in bin/, or a .wasm file), or name only one in SKILL.md";
                let unclear = || Error::input(format!("it is not clear which file is the program; {remedy}"));
                skills::program(&skill.files, mode).ok_or_else(unclear)?.into()
            }
            path => path.unwrap_or(SKILL_FILE.into()),
        };
        if let Some(absent) = [SKILL_FILE, &relative].iter().find(|path| !skill.files.contains_key(**path)) {
            return Err(Error::input(format!(
                "{absent} is missing; `make build` or `skillgauge export DIR` writes it"
            )));
        }
        let folder = self.scratch.path().join(mode.name());
        skill.write(&folder)?;
        let program = folder.join(&skill.name).join(&relative);
        let job = match mode {
            Packaging::InlineCode => {
                let [block] = &code_blocks(&skill.text(), "python")[..] else {
                    return Err(Error::input(
                        "SKILL.md must have exactly one `python` block, holding the whole program",
                    ));
                };
                let script = folder.join(format!("{}.py", skill.name));
                std::fs::write(&script, block).cannot("write", &script)?;
                self.python()?.job(&script)
            }
            Packaging::Script => self.python()?.job(&program),
            Packaging::CompiledBinary if !skill.files[&relative].executable => {
                return Err(Error::input(format!("{relative} is not executable; use `chmod +x` on it")));
            }
            Packaging::CompiledBinary => Job::new(program),
            Packaging::Wasm => {
                let cache = self.scratch.path().join("cache");
                self.programs.warm(&program, &cache)?;
                Job::new(self.programs.companion("wasi-run")?).arg("--cache").arg(cache).arg(program)
            }
            _ => {
                return operation
                    .built_in()
                    .map_or(Ok(()), |operation| check_example(operation, skill))
                    .map(|()| Mechanism::NeedsAgent);
            }
        };
        // One untimed start fills the page cache, and finds a program that cannot start at all.
        self.programs.run(&job, b"[]")?;
        Ok(Mechanism::Program(job.into()))
    }
}

fn check_example(operation: Operation, skill: &Skill) -> Result<()> {
    let [input, shown] = &code_blocks(&skill.text(), "json")[..] else {
        return Err(Error::input("SKILL.md must have two `json` blocks: the worked example's input and its result"));
    };
    match reference(operation, input.as_bytes()) {
        Ok(answer) if answer == *shown => Ok(()),
        Ok(answer) => {
            Err(Error::input(format!("the worked example is wrong: {}", diff(answer.as_bytes(), shown.as_bytes()))))
        }
        Err(error) => Err(Error::input(format!("the worked example's input is refused: {error}"))),
    }
}
