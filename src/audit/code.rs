//! Whose code a piece of text is.

use std::collections::HashSet;

use super::Target;
use super::paths::ends_with;
use super::shell::UNKNOWN;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::markdown::code_blocks;
use crate::record::finding::Method;
use crate::record::trajectory::Trajectory;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// The program that the skill ships as a file.
    Shipped,
    /// The program that an inline-code skill holds in its text.
    Block {
        verbatim: bool,
    },
    /// Code that the agent wrote.
    Improvised,
    Unknown,
}

impl Code {
    pub fn method(self) -> Method {
        match self {
            Self::Shipped => Method::ShippedProgram,
            Self::Block { verbatim: true } => Method::BlockVerbatim,
            Self::Block { verbatim: false } => Method::BlockAltered,
            Self::Improvised | Self::Unknown => Method::OwnCode,
        }
    }

    /// What it becomes when it is edited.
    pub fn edited(self) -> Self {
        match self {
            Self::Block { .. } => Self::Block { verbatim: false },
            Self::Shipped => Self::Improvised,
            Self::Improvised | Self::Unknown => self,
        }
    }
}

/// Tells the program of the arm's skill from other code.
pub struct Recognizer {
    /// The inline block's lines. There are none in other variants.
    block_lines: Vec<String>,
    /// The end of the shipped program's path, from the skill's name on.
    shipped_path: Option<String>,
    /// The shipped program's path within the skill.
    path_in_skill: Option<String>,
}

impl Recognizer {
    pub fn new(trajectory: &Trajectory, target: &Target) -> Self {
        let mut block = target.block.clone();
        // The block that the agent was shown comes first, since the run may be from another release.
        if block.is_some()
            && target.is_built_in
            && let Some(shown) = built_in_block_shown(trajectory)
        {
            block = Some(shown);
        }
        let shipped_path = match (target.skill_names.first(), &target.program) {
            (Some(skill), Some(path)) => Some(format!("{skill}/{path}")),
            _ => None,
        };
        let block_lines = filled_lines(&block.unwrap_or_default());
        Self { block_lines, shipped_path, path_in_skill: target.program.clone() }
    }

    /// Text that has at least half of the block's lines is taken for the block.
    pub fn recognize(&self, text: &str) -> Code {
        let lines = filled_lines(text);
        let distinct: HashSet<_> = lines.iter().map(|line| line.trim()).collect();
        let shared = self.block_lines.iter().filter(|line| distinct.contains(line.trim())).count();
        if self.has_block() && shared * 2 >= self.block_lines.len() {
            Code::Block { verbatim: lines == self.block_lines }
        } else if text.contains(UNKNOWN) || self.names_shipped_program(text) || self.cuts_out_block(text) {
            Code::Unknown
        } else {
            Code::Improvised
        }
    }

    /// Code that names the skill's program may run it, or may only read it.
    fn names_shipped_program(&self, text: &str) -> bool {
        let Some(path) = &self.path_in_skill else { return false };
        let mut names = vec![path.clone()];
        if let Some(shipped_path) = &self.shipped_path
            && let Some((skill_folder, _)) = shipped_path.split_once('/')
        {
            names.push(skill_folder.to_owned());
        }
        if let Some(script) = path.strip_prefix("scripts/")
            && let Some(module) = script.strip_suffix(".py")
        {
            names.extend([script.to_owned(), format!("import {module}"), format!("from {module} ")]);
        }
        names.iter().any(|name| text.contains(name))
    }

    /// Code that names SKILL.md is taken to extract the block from it.
    pub fn cuts_out_block(&self, text: &str) -> bool {
        self.has_block() && text.contains(SKILL_FILE)
    }

    pub fn is_shipped_program(&self, path: &str) -> bool {
        self.shipped_path.as_ref().is_some_and(|shipped_path| ends_with(path, shipped_path))
    }

    pub fn has_program(&self) -> bool {
        self.has_block() || self.shipped_path.is_some()
    }

    pub fn has_block(&self) -> bool {
        !self.block_lines.is_empty()
    }
}

/// The lines that are not blank, without the spaces at their ends.
fn filled_lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(Into::into).collect()
}

/// The program in the first tool result that shows a built-in skill with one.
fn built_in_block_shown(trajectory: &Trajectory) -> Option<String> {
    for text in trajectory.tool_results() {
        let is_built_in_skill = text.contains("## How to run") && text.contains("## Input");
        if is_built_in_skill && let Some(block) = code_blocks(&text, "python").pop() {
            return Some(block);
        }
    }
    None
}
