//! Works out how each packaging is run, or why it cannot be.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use crate::contract::{Operation, reference};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::packaging::Wording;
use crate::experiment::skills::{self, Skill};
use crate::experiment::variant::Packaging;
use crate::load::skill_folder::read_skill_files;
use crate::process::Job;
use crate::process::programs::{Programs, Python};
use crate::util::diff::diff;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::new_root;

/// An operation's skill in one packaging, ready to be run if it can be.
pub struct PreparedSkill {
    pub operation: OperationName,
    pub packaging: Packaging,
    pub name: String,
    /// The size and the hash are unknown if the skill could not be read.
    pub size: Option<u64>,
    pub hash: Option<String>,
    /// The error says why it cannot run, and the remedy.
    pub mechanism: Result<Mechanism>,
}

/// How a packaging gets from an input to its answer.
pub enum Mechanism {
    Program(Box<Job>),
    /// The skill is prose. A built-in one's worked example is right, and that is all that a machine can tell.
    NeedsAgent,
}

/// Stages packagings in a temporary folder, which is removed when this is dropped.
pub struct Packager<'a> {
    /// A folder laid out as `MODE/NAME/`, whose skills take the place of the suite's.
    skills_folder: Option<&'a Path>,
    programs: &'a Programs,
    scratch: tempfile::TempDir,
    python: OnceCell<Result<Python>>,
}

impl<'a> Packager<'a> {
    pub fn new(skills_folder: Option<&'a Path>, programs: &'a Programs) -> Result<Self> {
        let scratch = new_root(&std::env::temp_dir())?;
        Ok(Self { skills_folder, programs, scratch, python: OnceCell::new() })
    }

    pub fn python(&self) -> Result<&Python> {
        self.python.get_or_init(|| self.programs.python()).as_ref().map_err(Error::clone)
    }

    pub fn prepare(&self, store: &FileStore, operation: OperationName, packaging: Packaging) -> PreparedSkill {
        let name = store.definition(operation).map(|definition| definition.skill_name.clone()).unwrap_or_default();
        let skill = self.read_skill(store, operation, packaging, &name);
        let size = skill.as_ref().ok().map(|skill| skill.files.size());
        let hash = skill.as_ref().ok().map(|skill| skill.files.hash());
        let mechanism = skill.and_then(|skill| self.mechanism(operation, packaging, &skill));
        PreparedSkill { operation, packaging, name, size, hash, mechanism }
    }

    fn read_skill(
        &self,
        store: &FileStore,
        operation: OperationName,
        packaging: Packaging,
        name: &str,
    ) -> Result<Skill> {
        let remedy = if operation.built_in().is_some() {
            "`skillgauge export DIR` writes the expected folders"
        } else {
            "`skillgauge pack` makes packagings"
        };
        if let Some(skills_folder) = self.skills_folder {
            let folder = skills_folder.join(packaging.name()).join(name);
            return read_skill_files(&folder).map_err(|error| error.followed_by(format!("; {remedy}")));
        }
        let skill = skills::of(store, operation, packaging.into(), Wording::LATEST, self.programs)?;
        skill.ok_or_else(|| Error::input(format!("the suite has no such skill; {remedy}")))
    }

    fn mechanism(&self, operation: OperationName, packaging: Packaging, skill: &Skill) -> Result<Mechanism> {
        let logic_path = logic_path(operation, packaging, skill)?;
        for path in [SKILL_FILE, &logic_path] {
            if skill.files.open(path).is_none() {
                let remedy = "`make build` or `skillgauge export DIR` writes it";
                return Err(Error::input(format!("{path} is missing; {remedy}")));
            }
        }
        let folder = self.scratch.path().join(packaging.name());
        skill.write(&folder)?;
        let program = folder.join(&skill.name).join(&logic_path);

        let job = match packaging {
            Packaging::DocOnly => {
                if let Some(operation) = operation.built_in() {
                    check_example(operation, skill)?;
                }
                return Ok(Mechanism::NeedsAgent);
            }
            Packaging::InlineCode => {
                let script = save_inline_script(skill, &folder)?;
                self.python()?.job(&script)
            }
            Packaging::Script => self.python()?.job(&program),
            Packaging::CompiledBinary
                if skill.files.open(&logic_path).is_some_and(|file| !file.mode.is_executable()) =>
            {
                return Err(Error::input(format!("{logic_path} is not executable; use `chmod +x` on it")));
            }
            Packaging::CompiledBinary => Job::new(program),
            Packaging::Wasm => {
                let cache = self.scratch.path().join("cache");
                self.programs.warm(&program, &cache)?;
                Job::new(self.programs.companion("wasi-run")?).arg("--cache").arg(cache).arg(program)
            }
        };
        // One untimed start fills the page cache, and finds a program that cannot start at all.
        self.programs.run(&job, b"[]")?;
        Ok(Mechanism::Program(job.into()))
    }
}

/// The file that holds the skill's logic: its program, or SKILL.md if the packaging ships none.
fn logic_path(operation: OperationName, packaging: Packaging, skill: &Skill) -> Result<String> {
    let Some(usual_path) = packaging.program_path(operation) else { return Ok(SKILL_FILE.into()) };
    if operation.built_in().is_some() {
        return Ok(usual_path);
    }
    match skills::program(&skill.files, packaging) {
        Some(path) => Ok(path.into()),
        None => {
            let remedy = "ship one (a .py file, a file in bin/, or a .wasm file), name only one in SKILL.md, or give the cases a `bench` command";
            Err(Error::input(format!("it is not clear which file is the program; {remedy}")))
        }
    }
}

/// Cuts the program out of SKILL.md, as an agent would, and returns where in `folder` it is saved.
fn save_inline_script(skill: &Skill, folder: &Path) -> Result<PathBuf> {
    let [block] = &code_blocks(&skill.text(), "python")[..] else {
        return Err(Error::input(
            "SKILL.md must have exactly one `python` block, holding the whole program; or give the cases a `bench` command",
        ));
    };
    let script = folder.join(format!("{}.py", skill.name));
    std::fs::write(&script, block).cannot("write", &script)?;
    Ok(script)
}

fn check_example(operation: Operation, skill: &Skill) -> Result<()> {
    let [input, shown] = &code_blocks(&skill.text(), "json")[..] else {
        return Err(Error::input("SKILL.md must have two `json` blocks: the worked example's input and its result"));
    };
    let answer = reference(operation, input.as_bytes())
        .map_err(|error| Error::input(format!("the worked example's input is refused: {error}")))?;
    if answer != *shown {
        let difference = diff(answer.as_bytes(), shown.as_bytes());
        return Err(Error::input(format!("the worked example is wrong: {difference}")));
    }
    Ok(())
}
