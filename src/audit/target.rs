//! What the audit must know of an arm's skill.

use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::{Definition, FileStore};
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::{self, built_in};
use crate::experiment::variant::Variant;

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
}

impl Target {
    pub fn new(definition: &Definition, mode: Variant, store: &FileStore) -> Self {
        let own = definition.skills.get(&mode).map(|stored| store.tree(stored));
        let built_in = definition.built_in.filter(|_| own.is_none() && mode.has_skill());
        let is_inline = mode == Variant::INLINE_CODE;
        let (program, block) = match (own, built_in) {
            (Some(files), _) => {
                let text = files.get(SKILL_FILE).filter(|_| is_inline).map(|file| String::from_utf8_lossy(&file.bytes));
                let blocks = text.map(|text| code_blocks(&text, "python")).unwrap_or_default();
                (
                    mode.packaging().and_then(|packaging| skills::program(files, packaging)).map(Into::into),
                    blocks.into_iter().max_by_key(String::len),
                )
            }
            (_, Some(operation)) => (
                mode.packaging().and_then(|packaging| packaging.program_path(operation)),
                is_inline.then(|| built_in::source(operation).program()),
            ),
            _ => (None, None),
        };
        let answer = definition.outputs.first().and_then(|path| std::path::Path::new(path).file_stem());
        Self {
            skill_name: (own.is_some() || built_in.is_some()).then(|| definition.skill_name.clone()),
            program,
            block,
            is_built_in: built_in.is_some(),
            answer_stem: answer.map(|stem| stem.to_string_lossy().into_owned()),
        }
    }

    /// Whether `mode` prescribes a way of working that can be told from others.
    pub fn has_method(&self, mode: Variant) -> bool {
        self.skill_name.is_some() && (mode == Variant::DOC_ONLY || self.program.is_some() || self.block.is_some())
    }
}
