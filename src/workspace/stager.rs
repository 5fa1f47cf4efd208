//! What a suite's workspaces are made from, and how each is laid out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Task;
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER, SKILL_FILE, SKILLS_FOLDER};
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::skills::context::ContextCost;
use crate::experiment::skills::packaging::Wording;
use crate::experiment::skills::{self, Skill};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::files::git_exclusions;
use crate::load::other_skills::{OtherSkills, library_label};
use crate::load::plugin::mentions_plugin_root;
use crate::process::programs::{Programs, Python};
use crate::util::error::{IoContext, Result};
use crate::util::files::{check_room, remove_folder};
use crate::util::progress::Progress;
use crate::util::random::Random;
use crate::util::tree::{Mode, Tree};

pub struct Stager {
    /// The skills that are measured.
    skills: BTreeMap<(Variant, OperationName), Skill>,
    /// The same skills one by one, where each case has its own.
    skills_by_case: BTreeMap<(Variant, String), Vec<Skill>>,
    companions: Vec<Skill>,
    /// Whether any skill looks for its plugin's root. Then every arm is told where that is.
    pub has_plugin: bool,
    pub other_skills: OtherSkills,
    pub library_folder: Option<PathBuf>,
    seed: u64,
    /// That of the built-in skills.
    pub wording: Wording,
    pub python: Option<Python>,
    pub programs: Programs,
    /// It watches the copying of a suite's files, into workspaces and into the run.
    pub progress: Progress,
}

impl Stager {
    /// Fails, before any trial, if an arm could not run for want of a program or a skill.
    pub fn new(suite: &Suite, store: &FileStore, programs: &Programs) -> Result<Self> {
        Self::with_wording(suite, store, Wording::LATEST, programs)
    }

    /// As `new`, for a run that started with the built-in skills in this wording.
    pub fn with_wording(suite: &Suite, store: &FileStore, wording: Wording, programs: &Programs) -> Result<Self> {
        let skills = measured_skills(suite, store, wording, programs)?;
        let needs_python = suite.modes.iter().any(|mode| matches!(*mode, Variant::INLINE_CODE | Variant::SCRIPT));
        let python = if needs_python { Some(programs.python()?) } else { programs.python().ok() };
        let library_folder = suite.library_folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let other_skills = OtherSkills::for_suite(suite, store)?;
        let companions = store.companions();
        Ok(Self {
            library_folder,
            skills_by_case: skills_by_case(&skills, store),
            has_plugin: skills.values().chain(&companions).any(|skill| mentions_plugin_root(&skill.files)),
            companions,
            skills,
            other_skills,
            seed: suite.seed,
            wording,
            python,
            programs: programs.clone(),
            progress: Progress::default(),
        })
    }

    pub fn task<'a>(&'a self, trial: &'a Trial, cases: &'a Cases) -> Result<Task<'a>> {
        let arm = &trial.arm;
        // Paired trials get the same other skills, in the same order.
        let mut random = Random::new(self.seed, &format!("library {:?} {} {}", trial.cases, arm.request, trial.repeat));
        let others = self.other_skills.others(arm.operation, arm.library, &mut random);
        let mut skills: Vec<_> = others.into_iter().map(Cow::Borrowed).collect();
        if cases.store.definition(arm.operation)?.has_skills_by_case {
            let of_cases = trial.cases.iter().filter_map(|id| self.skills_by_case.get(&(arm.mode, id.clone())));
            skills.extend(of_cases.flatten().map(Cow::Borrowed));
        } else if let Some(skill) = self.skills.get(&(arm.mode.source(), arm.operation)) {
            skills.push(match skills::as_given(&skill.files, arm) {
                Cow::Borrowed(_) => Cow::Borrowed(skill),
                Cow::Owned(files) => Cow::Owned(Skill::new(&skill.name, files)),
            });
        }
        for companion in &self.companions {
            // A library may have it as a rival already.
            if skills.iter().all(|skill| skill.name != companion.name) {
                skills.push(Cow::Borrowed(companion));
            }
        }
        random.shuffle(&mut skills);
        Ok(Task { skills, ..Task::bare(trial, cases)? })
    }

    /// The measured skills, each with the name under which a run records it.
    fn labelled_skills(&self) -> impl Iterator<Item = (String, &Skill)> {
        self.skills.iter().map(|((variant, _), skill)| (format!("{variant}/{}", skill.name), skill))
    }

    /// The hash of every skill that a trial can be given.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let mut hashes = self.other_skills.hashes();
        for (label, skill) in self.labelled_skills() {
            hashes.insert(label, skill.files.hash());
        }
        hashes
    }

    /// The skills that may be a user's library, each with the name under which a run records it.
    pub fn library_mut(&mut self) -> impl Iterator<Item = (String, &mut Skill)> {
        self.other_skills.unrelated.iter_mut().map(|skill| (library_label(skill), skill))
    }

    /// The size in bytes of each measured skill.
    pub fn sizes(&self) -> BTreeMap<String, u64> {
        self.labelled_skills().map(|(label, skill)| (label, skill.files.size())).collect()
    }

    /// What each measured skill takes of a model's context. Where each case has skills of its own, there is no one figure.
    pub fn context_costs(&self) -> BTreeMap<String, ContextCost> {
        let single = self.labelled_skills().filter(|(_, skill)| skill.files.contains_key(SKILL_FILE));
        single.map(|(label, skill)| (label, ContextCost::of(skill))).collect()
    }

    /// Puts a copy of `wasi-run` under `root`, away from `skillgauge`, with the modules compiled.
    pub fn install_runtime(&self, root: &Path) -> Result<()> {
        let runtime = root.join(RUNTIME_FOLDER);
        let wasm_skills = self.skills_in(Variant::WASM);
        if wasm_skills.is_empty() || runtime.exists() {
            return Ok(());
        }
        // The folder gets its name last, so one that exists is complete.
        let scratch = tempfile::tempdir_in(root).cannot("write to", root)?;
        let unfinished = scratch.path().join(RUNTIME_FOLDER);
        fs::create_dir(&unfinished).cannot("create", &unfinished)?;
        let cache = unfinished.join("wasi-run.cache");
        for skill in wasm_skills {
            skill.write(scratch.path())?;
            let skill_folder = scratch.path().join(&skill.name);
            for module in skill.files.keys().filter(|path| path.ends_with(".wasm")) {
                self.programs.warm(&skill_folder.join(module), &cache)?;
            }
        }
        fs::copy(self.programs.companion("wasi-run")?, unfinished.join("wasi-run")).cannot("write", &runtime)?;
        fs::rename(&unfinished, &runtime).cannot("write", &runtime)
    }

    fn skills_in(&self, wanted: Variant) -> Vec<&Skill> {
        self.skills.iter().filter(|((variant, _), _)| *variant == wanted).map(|(_, skill)| skill).collect()
    }

    /// Makes the task's workspace afresh under `root`, and returns its path.
    pub fn stage(&self, root: &Path, task: &Task) -> Result<PathBuf> {
        let workspace = root.join(&task.trial.id);
        remove_folder(&workspace)?;
        self.stage_fixture(&workspace, task)?;
        self.stage_the_rest(&workspace, task, SKILLS_FOLDER, self.python.as_ref())?;
        Ok(workspace)
    }

    /// Writes what a case's `prepare` starts from, which is the same in every arm.
    pub fn stage_fixture(&self, workspace: &Path, task: &Task) -> Result<()> {
        task.unprepared_files().write_unless_stopped(workspace, &self.progress)
    }

    /// Adds the inputs and the skills, for an agent that looks for those in `skills_folder`.
    pub fn stage_the_rest(
        &self,
        workspace: &Path,
        task: &Task,
        skills_folder: &str,
        python: Option<&Python>,
    ) -> Result<()> {
        git_exclusions(task.fixture(), &task.skill_folders(skills_folder)).write(workspace)?;
        task.given_files().write(workspace)?;
        let bin = make_bin(workspace, python)?;
        for skill in &task.skills {
            // This replaces any link that has the skill's name, which would put the skill among the agent's own files.
            let folder = task.skill_folder(skills_folder, &skill.name);
            let mut place = Tree::default();
            place.folders.insert(folder.clone(), Mode::FOLDER);
            place.write(workspace)?;
            skill.own_files().write_unless_stopped(&workspace.join(folder), &self.progress)?;
        }
        task.shared_files(skills_folder).write(workspace)?;
        if task.has_wasm_runtime() {
            // It is relative because a sandbox may show the root at another path.
            symlink(format!("../../../{RUNTIME_FOLDER}/wasi-run"), bin.join("wasi-run")).cannot("write to", &bin)?;
        }
        check_room(workspace)
    }
}

fn measured_skills(
    suite: &Suite,
    store: &FileStore,
    wording: Wording,
    programs: &Programs,
) -> Result<BTreeMap<(Variant, OperationName), Skill>> {
    let mut measured = BTreeMap::new();
    for &variant in suite.modes.iter().filter(|variant| variant.has_skill()) {
        for &operation in &suite.operations {
            if let Some(skill) = skills::of(store, operation, variant, wording, programs)? {
                measured.insert((variant, operation), skill);
            }
        }
    }
    Ok(measured)
}

fn skills_by_case(
    measured: &BTreeMap<(Variant, OperationName), Skill>,
    store: &FileStore,
) -> BTreeMap<(Variant, String), Vec<Skill>> {
    let mut by_case: BTreeMap<_, Vec<Skill>> = BTreeMap::new();
    for (&(variant, operation), all) in measured {
        if !store.definitions.get(&operation).is_some_and(|definition| definition.has_skills_by_case) {
            continue;
        }
        for path in all.files.keys() {
            if let [case, name, SKILL_FILE] = path.split('/').collect::<Vec<_>>()[..] {
                let skill = Skill::new(name, all.files.within(&format!("{case}/{name}")));
                by_case.entry((variant, case.to_owned())).or_default().push(skill);
            }
        }
    }
    by_case
}

/// Makes the folder that is first on a workspace's path.
pub fn make_bin(workspace: &Path, python: Option<&Python>) -> Result<PathBuf> {
    let bin = workspace.join(BIN_FOLDER);
    // A case's `prepare` may have left a link in the way, which this replaces.
    let mut folders = Tree::default();
    folders.folders.insert(BIN_FOLDER.into(), Mode::FOLDER);
    folders.write(workspace)?;
    if let Some(python) = python {
        python.install(&bin).cannot("write to", &bin)?;
    }
    Ok(bin)
}
