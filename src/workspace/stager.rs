//! What a suite's workspaces are made from, and how each is laid out.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Task;
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER, SKILLS_FOLDER};
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::skills::{self, Skill};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::other_skills::OtherSkills;
use crate::process::programs::{Programs, Python};
use crate::util::error::{IoContext, Result};
use crate::util::files::{check_room, remove_folder};
use crate::util::random::Random;
use crate::util::tree::Tree;

pub struct Stager {
    skills: BTreeMap<(Variant, OperationName), Skill>,
    other_skills: OtherSkills,
    pub library_folder: Option<PathBuf>,
    seed: u64,
    pub python: Option<Python>,
    pub programs: Programs,
}

impl Stager {
    /// Fails, before any trial, if an arm could not run for want of a program or a skill.
    pub fn new(suite: &Suite, store: &FileStore, programs: &Programs) -> Result<Self> {
        let mut skills = BTreeMap::new();
        for &mode in suite.modes.iter().filter(|mode| mode.has_skill()) {
            for &operation in &suite.operations {
                skills.extend(skills::of(store, operation, mode, programs)?.map(|skill| ((mode, operation), skill)));
            }
        }
        let needs_python = suite.modes.iter().any(|mode| matches!(*mode, Variant::INLINE_CODE | Variant::SCRIPT));
        let python = if needs_python { Some(programs.python()?) } else { programs.python().ok() };
        let library_folder = suite.library_folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let measured: Vec<_> = skills.values().map(|skill| skill.name.as_str()).collect();
        let other_skills = OtherSkills::for_suite(suite, &measured)?;
        Ok(Self { library_folder, skills, other_skills, seed: suite.seed, python, programs: programs.clone() })
    }

    pub fn task<'a>(&'a self, trial: &'a Trial, cases: &'a Cases) -> Result<Task<'a>> {
        let arm = &trial.arm;
        // Paired trials get the same other skills, in the same order.
        let mut random = Random::new(self.seed, &format!("library {:?} {} {}", trial.cases, arm.request, trial.repeat));
        let mut skills = self.other_skills.others(arm.operation, arm.library, &mut random);
        skills.extend(self.skills.get(&(arm.mode, arm.operation)));
        random.shuffle(&mut skills);
        Ok(Task { skills, ..Task::bare(trial, cases)? })
    }

    fn by_name<T>(&self, figure: impl Fn(&Tree) -> T) -> impl Iterator<Item = (String, T)> {
        self.skills.iter().map(move |((mode, _), skill)| (format!("{mode}/{}", skill.name), figure(&skill.files)))
    }

    pub fn hashes(&self) -> BTreeMap<String, String> {
        self.by_name(Tree::hash)
            .chain(self.other_skills.all().map(|skill| (format!("library/{}", skill.name), skill.files.hash())))
            .collect()
    }

    pub fn sizes(&self) -> BTreeMap<String, u64> {
        self.by_name(Tree::size).collect()
    }

    /// Puts a copy of `wasi-run` under `root`, away from `skillgauge`, with the modules compiled.
    pub fn install_runtime(&self, root: &Path) -> Result<()> {
        let runtime = root.join(RUNTIME_FOLDER);
        let packaged: Vec<_> = self.skills.iter().filter(|((mode, _), _)| *mode == Variant::WASM).collect();
        if packaged.is_empty() || runtime.exists() {
            return Ok(());
        }
        let scratch = tempfile::tempdir_in(root).cannot("write to", root)?;
        let unfinished = scratch.path().join(RUNTIME_FOLDER);
        fs::create_dir(&unfinished).cannot("create", &unfinished)?;
        for (_, skill) in packaged {
            skill.write(scratch.path())?;
            for module in skill.files.keys().filter(|path| path.ends_with(".wasm")) {
                self.programs
                    .warm(&scratch.path().join(&skill.name).join(module), &unfinished.join("wasi-run.cache"))?;
            }
        }
        fs::copy(self.programs.companion("wasi-run")?, unfinished.join("wasi-run"))
            .and_then(|_| fs::rename(&unfinished, &runtime))
            .cannot("write", &runtime)
    }

    /// Makes the task's workspace afresh under `root`, and returns its path.
    pub fn stage(&self, root: &Path, task: &Task) -> Result<PathBuf> {
        self.stage_with_skills_in(SKILLS_FOLDER, root, task)
    }

    pub fn stage_with_skills_in(&self, skills_folder: &str, root: &Path, task: &Task) -> Result<PathBuf> {
        let workspace = root.join(&task.trial.id);
        remove_folder(&workspace)?;
        task.fixture().write(&workspace)?;
        task.given_files().write(&workspace)?;
        let bin = make_bin(&workspace, self.python.as_ref())?;
        task.skills.iter().try_for_each(|skill| skill.write(&workspace.join(skills_folder)))?;
        if task.trial.arm.mode == Variant::WASM {
            // It is relative because a sandbox may show the root at another path.
            symlink(format!("../../../{RUNTIME_FOLDER}/wasi-run"), bin.join("wasi-run")).cannot("write to", &bin)?;
        }
        check_room(&workspace).map(|()| workspace)
    }
}

/// Makes the folder that is first on a workspace's path.
pub fn make_bin(workspace: &Path, python: Option<&Python>) -> Result<PathBuf> {
    let bin = workspace.join(BIN_FOLDER);
    fs::create_dir_all(&bin).cannot("create", &bin)?;
    python.iter().try_for_each(|python| symlink(&python.program, bin.join("python3"))).cannot("write to", &bin)?;
    Ok(bin)
}
