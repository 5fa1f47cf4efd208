//! What a skill takes of a model's context. Every model has its own tokens, so these are estimates.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Skill, front_matter, is_program};
use crate::experiment::names::SKILL_FILE;
use crate::util::tree::File;

const ASCII_CHARACTERS_IN_A_TOKEN: u64 = 4;

/// In estimated tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextCost {
    /// Its entry in the list of skills, which is in every request.
    pub description: u64,
    /// What loading it adds.
    pub body: u64,
    /// What reading each of its other texts adds, by the file's path. Programs are run and not read, so none is here.
    pub references: BTreeMap<String, u64>,
}

impl ContextCost {
    pub fn of(skill: &Skill) -> Self {
        let mut references = BTreeMap::new();
        for (path, file) in skill.own_files().iter().filter(|(path, _)| *path != SKILL_FILE) {
            references.extend(tokens_to_read(path, file).map(|tokens| (path.clone(), tokens)));
        }
        let is_listed = !front_matter::is_for_users_only(&skill.text());
        let entry = format!("{}: {}", skill.name, skill.catalog_entry());
        Self {
            description: if is_listed { estimate_tokens(&entry) } else { 0 },
            body: estimate_tokens(&skill.body()),
            references,
        }
    }
}

/// `None` for a program, and for a file that is not text.
pub fn tokens_to_read(path: &str, file: &File) -> Option<u64> {
    let text = str::from_utf8(&file.bytes).ok().filter(|text| !text.contains('\0'))?;
    if is_program(path, file) { None } else { Some(estimate_tokens(text)) }
}

/// Each character beyond ASCII counts as one. A checkout's line ends make no difference.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(|byte| byte.is_ascii() && *byte != b'\r').count() as u64;
    let others = text.chars().filter(|character| !character.is_ascii()).count() as u64;
    ascii.div_ceil(ASCII_CHARACTERS_IN_A_TOKEN) + others
}
