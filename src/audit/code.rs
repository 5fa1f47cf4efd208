//! Whose code a piece of text is.

use std::collections::HashSet;

use super::Target;
use crate::experiment::skills::markdown::code_blocks;
use crate::record::finding::Method;
use crate::record::trajectory::{Trajectory, text_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    Shipped,
    Block { verbatim: bool },
    Own,
    Unknown,
}

impl Code {
    pub fn method(self) -> Method {
        match self {
            Self::Shipped => Method::ShippedProgram,
            Self::Block { verbatim: true } => Method::BlockVerbatim,
            Self::Block { verbatim: false } => Method::BlockAltered,
            Self::Own | Self::Unknown => Method::OwnCode,
        }
    }

    /// What it becomes when it is edited.
    pub fn edited(self) -> Self {
        match self {
            Self::Block { .. } => Self::Block { verbatim: false },
            Self::Shipped => Self::Own,
            other => other,
        }
    }
}

/// Knows the arm's own program.
pub struct Recognizer {
    /// The inline block's lines. There are none in other modes.
    block: Vec<String>,
    /// The end of the shipped program's path, from the skill's name on.
    pub shipped: Option<String>,
    within_skill: Option<String>,
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(Into::into).collect()
}

impl Recognizer {
    pub fn new(trajectory: &Trajectory, target: &Target) -> Self {
        // The block that the agent was shown comes first, since the run may be from another release.
        let results = trajectory.steps.iter().flat_map(|step| &step.observation).flat_map(|seen| &seen.results);
        let mut shown = results
            .map(|result| text_of(&result.content))
            .filter(|text| target.is_built_in && text.contains("## How to run") && text.contains("## Input"));
        let block = target
            .block
            .clone()
            .map(|block| shown.find_map(|text| code_blocks(&text, "python").pop()).unwrap_or(block));
        let within_skill = target.program.clone();
        Self {
            block: lines(&block.unwrap_or_default()),
            shipped: target.skill_name.as_ref().zip(within_skill.as_ref()).map(|(name, path)| format!("{name}/{path}")),
            within_skill,
        }
    }

    pub fn recognize(&self, text: &str) -> Code {
        let written = lines(text);
        let distinct: HashSet<_> = written.iter().map(|line| line.trim()).collect();
        let shared = self.block.iter().filter(|line| distinct.contains(line.trim())).count();
        if !self.block.is_empty() && shared * 2 >= self.block.len() {
            Code::Block { verbatim: written == self.block }
        } else if text.contains(super::shell::UNKNOWN) || self.may_wrap(text) {
            Code::Unknown
        } else {
            Code::Own
        }
    }

    /// Code that names the skill's program may run it, or may only read it.
    fn may_wrap(&self, text: &str) -> bool {
        let folder = self.shipped.as_ref().and_then(|path| path.split('/').next());
        let script = self.within_skill.as_ref().and_then(|path| path.strip_prefix("scripts/")?.strip_suffix(".py"));
        let as_module = script
            .into_iter()
            .flat_map(|name| [format!("{name}.py"), format!("import {name}"), format!("from {name} ")]);
        self.within_skill
            .iter()
            .cloned()
            .chain(folder.map(Into::into))
            .chain(as_module)
            .any(|name| text.contains(&name))
            || self.cuts_out_block(text)
    }

    pub fn cuts_out_block(&self, text: &str) -> bool {
        !self.block.is_empty() && text.contains("SKILL.md")
    }

    pub fn has_program(&self) -> bool {
        self.has_block() || self.shipped.is_some()
    }

    pub fn has_block(&self) -> bool {
        !self.block.is_empty()
    }
}
