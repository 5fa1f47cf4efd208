//! What the audit must know of an arm's skill.

use std::collections::BTreeSet;
use std::path::Path;

use super::lookalikes::Lookalikes;
use crate::experiment::names::{SHARED_FOLDER, SKILL_FILE};
use crate::experiment::operation::{Definition, FileStore};
use crate::experiment::skills::imports::imported_names;
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::{self, built_in, inlined};
use crate::experiment::variant::Variant;
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

#[derive(Default)]
pub struct Target {
    /// The arm's own skill, if it has one. A Harbor task can have several.
    pub skill_names: Vec<String>,
    /// The skills that it needs, to load which is neither right nor wrong.
    pub companions: Vec<String>,
    /// The programs of an author's skill and of its companions, each by its path within its skill or plugin.
    pub own_programs: BTreeSet<String>,
    /// The names by which those could import each other.
    pub own_modules: BTreeSet<String>,
    /// The modules and packages that they import.
    pub imported: BTreeSet<String>,
    /// The shipped program's path within the skill.
    pub program: Option<String>,
    /// The program that an inline-code skill holds.
    pub block: Option<String>,
    pub is_built_in: bool,
    /// Such prose ships no code, but does not forbid an agent to write its own.
    is_model_written: bool,
    /// How the name of an answer file starts.
    pub answer_stem: Option<String>,
    /// The case's own files that could be taken for a skill.
    pub(super) lookalikes: Lookalikes,
}

impl Target {
    pub fn of_task(task: &Task) -> Self {
        let mut target = Self::new(task.definition, task.trial.arm.mode, task.store);
        if task.definition.has_skills_by_case {
            target.skill_names = task.measured_skills().into_iter().map(String::from).collect();
        }
        if let Some(files) = task.definition.files_of(task.trial.arm.mode).map(|id| task.store.tree(id)) {
            let case = task.case().map_or("", |case| &case.id);
            let folders: Vec<_> = target.skill_names.iter().map(|name| format!("{case}/{name}/")).collect();
            target.add_programs(files, if task.definition.has_skills_by_case { &folders } else { &[] });
            for companion in task.store.environment.companions.values() {
                target.add_programs(task.store.tree(companion), &[]);
            }
        }
        for (path, file) in task.fixture().iter().chain(task.received.iter()) {
            target.lookalikes.add_file(path, &file.bytes);
        }
        for (path, case) in task.input_files() {
            target.lookalikes.add_file(&path, case.input_bytes());
        }
        target
    }

    /// Adds the programs among a skill's `files`. If there are `folders`, each is a skill, and other files do not count.
    fn add_programs(&mut self, files: &Tree, folders: &[String]) {
        for (path, file) in files.iter() {
            let within = folders.iter().find_map(|folder| path.strip_prefix(folder));
            let Some(path) = within.or(folders.is_empty().then_some(path)) else { continue };
            let path = path.strip_prefix(SHARED_FOLDER).map_or(path, |shared| shared.trim_start_matches('/'));
            if skills::is_program(path, file) {
                self.own_programs.insert(path.to_owned());
                self.own_modules.extend(skills::module_names(path).map(String::from));
                self.imported.extend(imported_names(path, &String::from_utf8_lossy(&file.bytes)));
            }
        }
    }

    /// Of several scripts, none is the one that an agent has to run.
    fn add_inline_code(&mut self, page: &str) {
        let scripts = inlined::scripts_in(page);
        if scripts.is_empty() {
            self.block = code_blocks(page, "python").into_iter().max_by_key(String::len);
        }
        self.add_programs(&scripts.into_iter().map(|(path, text)| (path, File::plain(text))).collect(), &[]);
    }

    /// For a trial whose case is not known.
    pub fn new(definition: &Definition, variant: Variant, store: &FileStore) -> Self {
        let mut target = Self {
            answer_stem: answer_stem(definition),
            companions: store.environment.companions.keys().cloned().collect(),
            ..Self::default()
        };
        if let Some(stored) = definition.files_of(variant) {
            let files = store.tree(stored);
            target.skill_names.push(definition.skill_name.clone());
            if let Some(packaging) = variant.packaging() {
                target.program = skills::program(files, packaging).map(Into::into);
            }
            target.is_model_written = definition.model_written.contains(&variant);
            if variant == Variant::INLINE_CODE {
                target.add_inline_code(&files.text_of(SKILL_FILE));
            }
        } else if let Some(operation) = definition.built_in
            && variant.has_skill()
        {
            target.is_built_in = true;
            target.skill_names.push(definition.skill_name.clone());
            if let Some(packaging) = variant.packaging() {
                target.program = packaging.program_path(operation);
            }
            if variant == Variant::INLINE_CODE {
                target.block = Some(built_in::source(operation).program());
            }
        }
        target
    }

    pub fn has_skill(&self) -> bool {
        !self.skill_names.is_empty()
    }

    /// Whether `variant` prescribes a way of working that can be told from others.
    pub fn prescribes_method(&self, variant: Variant) -> bool {
        let forbids_code = variant == Variant::DOC_ONLY && !self.is_model_written;
        self.has_skill() && (forbids_code || self.program.is_some() || self.block.is_some())
    }
}

fn answer_stem(definition: &Definition) -> Option<String> {
    let stem = Path::new(definition.outputs.first()?).file_stem()?;
    Some(stem.to_string_lossy().into_owned())
}
