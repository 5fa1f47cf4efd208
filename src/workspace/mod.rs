//! A trial's folder: what is put in it, and what may be taken out.

mod leftovers;
pub mod prompt;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::cases::Case;
use crate::error::{IoContext, Result};
use crate::mode::Mode;
use crate::plan::{Plan, Trial};
use crate::reference::Operation;
use crate::skills::{Skill, built_in};
use crate::tools::{Python, Tools};
pub use leftovers::{Leftovers, read_file};

pub const SKILLS_FOLDER: &str = ".agents/skills";
/// First on every trial's path. It holds `python3`, and `wasi-run` in the wasm arm.
pub const BIN_FOLDER: &str = ".agents/bin";
const RUNTIME_FOLDER: &str = ".runtime";

/// The names of the input and answer of case `index`, in a trial of `count` cases.
pub fn file_names(index: usize, count: usize) -> (String, String) {
    let number = if count == 1 { String::new() } else { format!("-{}", index + 1) };
    (format!("input{number}.json"), format!("answer{number}.json"))
}

/// What the workspaces of a plan are made from.
pub struct Materials {
    skills: BTreeMap<(Mode, Operation), Skill>,
    pub python: Option<Python>,
    pub tools: Tools,
}

impl Materials {
    /// Fails, before any trial, if an arm could not run for want of a program.
    pub fn gather(plan: &Plan, tools: &Tools) -> Result<Self> {
        let mut skills = BTreeMap::new();
        for arm in plan.trials.iter().map(|trial| &trial.arm).filter(|arm| arm.mode.is_packaging()) {
            if let std::collections::btree_map::Entry::Vacant(entry) = skills.entry((arm.mode, arm.operation)) {
                entry.insert(built_in::skill(arm.operation, arm.mode, tools)?);
            }
        }
        let needs_python = skills.keys().any(|(mode, _)| matches!(mode, Mode::InlineCode | Mode::Script));
        let python = if needs_python { Some(tools.python()?) } else { tools.python().ok() };
        Ok(Self { skills, python, tools: tools.clone() })
    }

    pub fn skill(&self, trial: &Trial) -> Option<&Skill> {
        self.skills.get(&(trial.arm.mode, trial.arm.operation))
    }

    pub fn hashes(&self) -> BTreeMap<String, String> {
        self.skills.iter().map(|((mode, _), skill)| (format!("{mode}/{}", skill.name), skill.hash())).collect()
    }

    pub fn sizes(&self) -> BTreeMap<String, u64> {
        self.skills.iter().map(|((mode, _), skill)| (format!("{mode}/{}", skill.name), skill.size())).collect()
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

    /// Makes `trial`'s workspace afresh under `root`, and returns its path.
    pub fn stage(&self, root: &Path, trial: &Trial, cases: &[&Case]) -> Result<PathBuf> {
        let workspace = root.join(&trial.id);
        remove(&workspace)?;
        let bin = workspace.join(BIN_FOLDER);
        fs::create_dir_all(&bin).cannot("create", &bin)?;
        for (index, case) in cases.iter().enumerate() {
            let path = workspace.join(file_names(index, cases.len()).0);
            fs::write(&path, case.staged_input()).cannot("write", &path)?;
        }
        if let Some(skill) = self.skill(trial) {
            skill.write(&workspace.join(SKILLS_FOLDER))?;
        }
        if let Some(python) = &self.python {
            symlink(&python.program, bin.join("python3")).cannot("write to", &bin)?;
        }
        if trial.arm.mode == Mode::Wasm {
            symlink(root.join(RUNTIME_FOLDER).join("wasi-run"), bin.join("wasi-run")).cannot("write to", &bin)?;
        }
        Ok(workspace)
    }
}

/// A private folder for one run's workspaces. Its name says nothing about them.
pub fn new_root(parent: &Path) -> Result<tempfile::TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    let make = |parent: PathBuf| tempfile::Builder::new().prefix("work-").permissions(private).tempdir_in(parent);
    fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).and_then(make).cannot("make workspaces in", parent)
}

/// Removes a folder if it is there, whatever an agent did to its permissions.
pub fn remove(folder: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
            fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| unlock(&entry.path()));
        }
    }
    if folder.symlink_metadata().is_err() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    unlock(folder);
    fs::remove_dir_all(folder).cannot("remove", folder)
}

/// Removes a root whose workspaces are gone. One that holds anything else is left.
pub fn remove_root(root: &Path) -> Result<()> {
    remove(&root.join(RUNTIME_FOLDER))?;
    let _ = fs::remove_dir(root);
    Ok(())
}
