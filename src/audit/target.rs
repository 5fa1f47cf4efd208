//! What the audit must know of an arm's skill.

use std::path::Path;

use super::lookalikes::Lookalikes;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::{Definition, FileStore};
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::{self, built_in};
use crate::experiment::variant::Variant;
use crate::util::tree::Tree;
use crate::workspace::Task;

#[derive(Default)]
pub struct Target {
    /// `None` if the arm has no skill.
    pub skill_name: Option<String>,
    /// The shipped program's path within the skill.
    pub program: Option<String>,
    /// The program that an inline-code skill holds.
    pub block: Option<String>,
    pub is_built_in: bool,
    /// How the name of an answer file starts.
    pub answer_stem: Option<String>,
    /// The case's own files that could be taken for a skill.
    pub(super) lookalikes: Lookalikes,
}

impl Target {
    pub fn of_task(task: &Task) -> Self {
        let mut target = Self::new(task.definition, task.trial.arm.mode, task.store);
        for (path, file) in task.fixture().iter().chain(task.received.iter()) {
            target.lookalikes.add_file(path, &file.bytes);
        }
        for (path, case) in task.input_files() {
            target.lookalikes.add_file(&path, case.input_bytes());
        }
        target
    }

    /// For a trial whose case is not known.
    pub fn new(definition: &Definition, variant: Variant, store: &FileStore) -> Self {
        let mut target = Self { answer_stem: answer_stem(definition), ..Self::default() };
        if let Some(stored) = definition.skills.get(&variant) {
            let files = store.tree(stored);
            target.skill_name = Some(definition.skill_name.clone());
            if let Some(packaging) = variant.packaging() {
                target.program = skills::program(files, packaging).map(Into::into);
            }
            if variant == Variant::INLINE_CODE {
                target.block = longest_python_block(files);
            }
        } else if let Some(operation) = definition.built_in
            && variant.has_skill()
        {
            target.is_built_in = true;
            target.skill_name = Some(definition.skill_name.clone());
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
        self.skill_name.is_some()
    }

    /// Whether `variant` prescribes a way of working that can be told from others.
    pub fn prescribes_method(&self, variant: Variant) -> bool {
        self.has_skill() && (variant == Variant::DOC_ONLY || self.program.is_some() || self.block.is_some())
    }
}

fn answer_stem(definition: &Definition) -> Option<String> {
    let stem = Path::new(definition.outputs.first()?).file_stem()?;
    Some(stem.to_string_lossy().into_owned())
}

fn longest_python_block(skill_files: &Tree) -> Option<String> {
    let text = String::from_utf8_lossy(&skill_files.get(SKILL_FILE)?.bytes);
    code_blocks(&text, "python").into_iter().max_by_key(String::len)
}
