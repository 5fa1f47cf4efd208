//! What a suite's workspaces are made from, and how each is laid out.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{BIN_FOLDER, RUNTIME_FOLDER, SKILLS_FOLDER, Task, check_room, file_names, remove};
use crate::arm::Delivery;
use crate::error::{IoContext, Result};
use crate::mode::Mode;
use crate::plan::{Cases, Trial};
use crate::random::Random;
use crate::reference::Operation;
use crate::skills::library::Shelf;
use crate::skills::{Skill, built_in};
use crate::suite::Suite;
use crate::tools::{Python, Tools};

pub struct Materials {
    skills: BTreeMap<(Mode, Operation), Skill>,
    shelf: Shelf,
    pub library_folder: Option<PathBuf>,
    seed: u64,
    pub python: Option<Python>,
    pub tools: Tools,
}

impl Materials {
    /// Fails, before any trial, if an arm could not run for want of a program or a skill.
    pub fn gather(suite: &Suite, tools: &Tools) -> Result<Self> {
        let mut skills = BTreeMap::new();
        for &mode in suite.modes.iter().filter(|mode| mode.is_packaging()) {
            for &operation in &suite.operations {
                skills.insert((mode, operation), built_in::skill(operation, mode, tools)?);
            }
        }
        let needs_python = suite.modes.iter().any(|mode| matches!(mode, Mode::InlineCode | Mode::Script));
        let python = if needs_python { Some(tools.python()?) } else { tools.python().ok() };
        let library_folder =
            suite.library_folder.as_ref().and_then(|folder| suite.folder.join(folder).canonicalize().ok());
        Ok(Self {
            library_folder,
            skills,
            shelf: Shelf::for_suite(suite)?,
            seed: suite.seed,
            python,
            tools: tools.clone(),
        })
    }

    pub fn task<'a>(&'a self, trial: &'a Trial, cases: &'a Cases) -> Result<Task<'a>> {
        let arm = &trial.arm;
        // Paired trials get the same other skills, in the same order.
        let mut random = Random::new(self.seed, &format!("library {:?} {} {}", trial.cases, arm.request, trial.repeat));
        let mut skills = self.shelf.others(arm.operation, arm.library, &mut random);
        skills.extend(self.skills.get(&(arm.mode, arm.operation)));
        random.shuffle(&mut skills);
        Ok(Task { trial, cases: cases.of(trial)?, skills })
    }

    fn by_name<T>(&self, figure: impl Fn(&Skill) -> T) -> impl Iterator<Item = (String, T)> {
        self.skills.iter().map(move |((mode, _), skill)| (format!("{mode}/{}", skill.name), figure(skill)))
    }

    pub fn hashes(&self) -> BTreeMap<String, String> {
        self.by_name(Skill::hash)
            .chain(self.shelf.all().map(|skill| (format!("library/{}", skill.name), skill.hash())))
            .collect()
    }

    pub fn sizes(&self) -> BTreeMap<String, u64> {
        self.by_name(Skill::size).collect()
    }

    /// Puts a copy of `wasi-run` under `root`, away from `skillgauge`, with the modules compiled.
    pub fn install_runtime(&self, root: &Path) -> Result<()> {
        let runtime = root.join(RUNTIME_FOLDER);
        let modules: Vec<_> = self.skills.iter().filter(|((mode, _), _)| *mode == Mode::Wasm).collect();
        if modules.is_empty() || runtime.exists() {
            return Ok(());
        }
        let scratch = tempfile::tempdir_in(root).cannot("write to", root)?;
        let unfinished = scratch.path().join(RUNTIME_FOLDER);
        for ((mode, operation), skill) in modules {
            skill.write(scratch.path())?;
            let module = scratch.path().join(&skill.name).join(mode.program_path(operation).unwrap_or_default());
            self.tools.warm(&module, &unfinished.join("wasi-run.cache"))?;
        }
        fs::copy(self.tools.companion("wasi-run")?, unfinished.join("wasi-run"))
            .and_then(|_| fs::rename(&unfinished, &runtime))
            .cannot("write", &runtime)
    }

    /// Makes the task's workspace afresh under `root`, and returns its path.
    pub fn stage(&self, root: &Path, task: &Task) -> Result<PathBuf> {
        self.stage_with_skills_in(SKILLS_FOLDER, root, task)
    }

    pub fn stage_with_skills_in(&self, skills_folder: &str, root: &Path, task: &Task) -> Result<PathBuf> {
        let (workspace, arm) = (root.join(&task.trial.id), &task.trial.arm);
        remove(&workspace)?;
        let bin = workspace.join(BIN_FOLDER);
        fs::create_dir_all(&bin).cannot("create", &bin)?;
        for (index, case) in task.cases.iter().enumerate().filter(|_| arm.delivery == Delivery::Files) {
            let path = workspace.join(file_names(index, task.cases.len()).0);
            fs::write(&path, case.staged_input()).cannot("write", &path)?;
        }
        task.skills.iter().try_for_each(|skill| skill.write(&workspace.join(skills_folder)))?;
        if let Some(python) = &self.python {
            symlink(&python.program, bin.join("python3")).cannot("write to", &bin)?;
        }
        if arm.mode == Mode::Wasm {
            // It is relative because a sandbox may show the root at another path.
            symlink(format!("../../../{RUNTIME_FOLDER}/wasi-run"), bin.join("wasi-run")).cannot("write to", &bin)?;
        }
        check_room(&workspace).map(|()| workspace)
    }
}
