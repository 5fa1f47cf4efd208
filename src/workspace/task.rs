//! What an agent is given and told. Nothing here names an arm or speaks of measuring.

use std::path::Path;

use minijinja::context;

use super::{BIN_FOLDER, SKILLS_FOLDER, file_names, requests};
use crate::arm::{Delivery, Prompting};
use crate::cases::Case;
use crate::mode::Mode;
use crate::plan::Trial;
use crate::skills::{SKILL_FILE, Skill, built_in};
use crate::template::render;
use crate::text::shell_word;

/// A dispatched sub-agent creates this file first, which dates its start.
pub const START_MARKER: &str = "started";

/// Where it describes its own method, which spares the orchestrator copying that.
pub const ACCOUNT_FILE: &str = "account.txt";

pub struct Task<'a> {
    pub trial: &'a Trial,
    pub cases: Vec<&'a Case>,
    /// In the order of the catalog.
    pub skills: Vec<&'a Skill>,
}

impl Task<'_> {
    pub fn prompt(&self) -> String {
        let arm = &self.trial.arm;
        let count = self.cases.len();
        let files: Vec<_> = (0..count).map(|index| file_names(index, count)).collect();
        let inline = arm.delivery == Delivery::Conversation;
        let inputs: Vec<_> = self.cases.iter().filter(|_| inline).map(|case| case.staged_input()).collect();
        let place = match &files[..] {
            [_] if inline => "the input below".into(),
            _ if inline => "each input below".into(),
            [(only, _)] => only.clone(),
            _ => format!("each of {}", files.iter().map(|(input, _)| input.as_str()).collect::<Vec<_>>().join(", ")),
        };
        let source = built_in::source(arm.operation);
        let values = context! {
            request => requests::of(arm.operation, arm.negative)[&arm.request].replace("{}", &place),
            skill => (arm.prompting == Prompting::Forced).then_some(source.name),
            // Only `dispatch` has to ask. `run` takes the shell away.
            no_code => arm.agent.is_none() && !arm.has_shell(),
            rules => (arm.mode == Mode::InPrompt).then(|| source.contract_text()),
            inputs,
            files,
        };
        render(include_str!("../../templates/prompt/task.md"), values)
    }

    /// The list of the trial's skills, if it has any.
    pub fn catalog(&self, how_to_load: &str) -> Option<String> {
        let entry = |skill: &&Skill| {
            context! { name => skill.name, description => skill.description, location => format!("{SKILLS_FOLDER}/{}/{SKILL_FILE}", skill.name) }
        };
        let skills: Vec<_> = self.skills.iter().map(entry).collect();
        (!skills.is_empty())
            .then(|| render(include_str!("../../templates/prompt/catalog.md"), context! { skills, how_to_load }))
    }

    /// The whole prompt for a sub-agent, which would not discover the workspace's skills by itself.
    pub fn dispatched_prompt(&self, workspace: &Path) -> String {
        let values = context! {
            workspace => workspace.to_string_lossy(),
            quoted_workspace => shell_word(workspace),
            marker => START_MARKER,
            account => ACCOUNT_FILE,
            bin => BIN_FOLDER,
            catalog => self.catalog("read the file at its location"),
            task => self.prompt(),
        };
        render(include_str!("../../templates/prompt/dispatch.md"), values)
    }
}
