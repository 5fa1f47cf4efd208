//! Reads a Harbor task, or a folder of them, as one suite. Each task is a case with an image and skills of its own.

mod settings;
mod task;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::commands::Commands;
use super::environment::{EnvironmentReader, WrittenEnvironment};
use super::folders::Folders;
use super::locate::is_skill_or_suite;
use super::scope::Scope;
use super::skill_folder::{last_name, visible_entries};
use super::skipped::{BadCases, Skipped};
use super::suite::LoadedCases;
use crate::experiment::operation::{Definition, OperationName};
use crate::experiment::suite::{Limits, Suite};
use crate::experiment::variant::Variant;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::text::some_of;
use crate::util::tree::Tree;
use settings::TaskSettings;
use task::{Outcome, TaskReader};

const SETTINGS_FILE: &str = "task.toml";
const INSTRUCTION_FILE: &str = "instruction.md";
/// Harbor limits only an agent's time. These are meant never to be what ends a trial.
const MOST_TURNS: u64 = 200;
const COMMAND_SECONDS: f64 = 600.0;

#[derive(Clone, Debug)]
pub struct HarborSuite {
    /// Its path has no links.
    folder: PathBuf,
    tasks: Vec<PathBuf>,
    pub bad_cases: BadCases,
}

fn is_task(folder: &Path) -> bool {
    folder.join(SETTINGS_FILE).is_file() && folder.join(INSTRUCTION_FILE).is_file()
}

/// The tasks that `path` stands for: itself, or those in it or in its `tasks/`. A library of skills stands for none.
pub fn tasks_at(path: &Path) -> Vec<PathBuf> {
    if is_task(path) {
        return vec![path.into()];
    }
    let mut entries = visible_entries(path).unwrap_or_default();
    if is_skill_or_suite(path) || entries.iter().any(|entry| is_skill_or_suite(entry)) {
        return Vec::new();
    }
    entries.extend(visible_entries(&path.join("tasks")).unwrap_or_default());
    entries.retain(|entry| is_task(entry));
    entries
}

impl HarborSuite {
    /// The suite at `path`, with its settings. `None` if there is no task there.
    pub fn read(path: &Path) -> Result<Option<(Self, Suite)>> {
        let tasks = tasks_at(path);
        if tasks.is_empty() {
            return Ok(None);
        }
        let folder = path.canonicalize().cannot("read", path)?;
        // One limit holds for all of a run's trials, so it is the most that any task asks for. A task whose settings
        // cannot be read is refused or skipped later.
        let mut limits =
            Limits { turns: MOST_TURNS, command_seconds: COMMAND_SECONDS, seconds: 1.0, ..Limits::default() };
        for settings in tasks.iter().flat_map(|task| TaskSettings::read(&task.join(SETTINGS_FILE))) {
            limits.seconds = limits.seconds.max(settings.agent.seconds());
            limits.check_seconds = limits.check_seconds.max(settings.verifier.seconds());
            limits.memory_mib = limits.memory_mib.max(settings.environment.memory_mib().unwrap_or_default());
        }
        let suite = Self { folder, tasks, bad_cases: BadCases::default() };
        let settings = Suite {
            name: last_name(&suite.folder),
            operations: vec![suite.operation()],
            modes: vec![Variant::SKILL, Variant::NONE],
            limits,
            ..Suite::default()
        };
        Ok(Some((suite, settings)))
    }

    fn operation(&self) -> OperationName {
        super::author_suite::operation_name(&last_name(&self.folder))
    }

    pub(super) fn secret_folder(&self) -> &Path {
        &self.folder
    }

    /// The key of the first of the `settings` that does not suit Harbor tasks, and why.
    pub(super) fn problem(&self, settings: &Suite) -> Option<(&'static str, String)> {
        let defaults = Suite::default();
        if let Some(mode) = settings.modes.iter().find(|mode| ![Variant::SKILL, Variant::NONE].contains(mode)) {
            return Some(("modes", format!("has {mode}, but a Harbor task has only skill and none")));
        }
        let is_changed = [
            ("operations", settings.operations != [self.operation()]),
            ("dataset", !settings.datasets.is_empty()),
            ("sizes", !settings.sizes.is_empty()),
            ("requests", settings.requests != defaults.requests),
            ("deliveries", settings.deliveries != defaults.deliveries),
            ("batches", settings.batches != defaults.batches),
            ("hosts", settings.hosts != defaults.hosts),
            ("negatives", settings.negatives),
        ];
        let (key, _) = is_changed.into_iter().find(|(_, is_changed)| *is_changed)?;
        Some((key, "cannot be used with Harbor tasks; leave it out".into()))
    }

    pub(super) fn cases(&self, settings: &Suite, environment: &WrittenEnvironment) -> Result<LoadedCases> {
        if let Some(key) = ["dockerfile", "image", "prepare"].into_iter().find(|key| environment.has(key)) {
            return Err(Error::input(format!(
                "--{key} cannot be used with Harbor tasks, which have images of their own"
            )));
        }
        let scope = Scope::of(&self.folder)?;
        let mut loaded = LoadedCases::default();
        let mut folders = Folders::default();
        let mut commands = Commands { programs: None, folder: &self.folder, max_seconds: 0.0, listed: Vec::new() };
        let (folders, store) = (&mut folders, &mut loaded.store);
        loaded.store.environment =
            EnvironmentReader { written: environment, scope: &scope, folders, commands: &mut commands, store }
                .read()?;

        let mut skills = Tree::default();
        let mut skipped = Skipped::default();
        let mut with_packages = Vec::new();
        for folder in &self.tasks {
            let id = last_name(&folder.canonicalize().cannot("read", folder)?);
            let reader = TaskReader { id: &id, folder, operation: self.operation(), commands: &mut commands };
            match reader.read(&mut loaded) {
                Ok(Outcome::Read { skills: its_own, installs_packages }) => {
                    skills.lay_over(its_own.moved_into(&id));
                    with_packages.extend(installs_packages.then_some(id));
                }
                Ok(Outcome::Skipped(obstacle)) => skipped.add(id, obstacle),
                Err(error) => {
                    self.bad_cases.allow_skipping(&error, self.tasks.len() > 1)?;
                    skipped.add_broken(id, error);
                }
            }
        }
        if loaded.cases.is_empty() {
            let message = format!("every task is skipped, so there is nothing to run. {}", skipped.notes().join(" "));
            return Err(Error::new(
                if skipped.has_broken() { ErrorKind::Input } else { ErrorKind::AllSkipped },
                message,
            ));
        }

        let mut definition =
            Definition { skill_name: settings.name.clone(), has_skills_by_case: true, ..Definition::default() };
        if settings.modes.contains(&Variant::SKILL) {
            definition.skills = BTreeMap::from([(Variant::SKILL, loaded.store.add(skills))]);
        }
        loaded.store.definitions.insert(self.operation(), definition);
        loaded.notes.extend(skipped.notes());
        if !with_packages.is_empty() {
            loaded.notes.push(format!(
                "A verifier has no network here, so the packages that it installs are put into the image, where the \
                 agent has them too: {}.",
                some_of(&with_packages)
            ));
        }
        Ok(LoadedCases { skipped: skipped.lines(), commands: commands.listed, ..loaded })
    }
}
