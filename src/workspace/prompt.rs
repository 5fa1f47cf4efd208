//! What an agent is told. Nothing here names an arm or speaks of measuring.

use std::path::Path;

use minijinja::context;

use super::{BIN_FOLDER, SKILLS_FOLDER, file_names};
use crate::mode::Mode;
use crate::plan::Trial;
use crate::reference::Operation;
use crate::skills::{SKILL_FILE, built_in};
use crate::template::render;
use crate::text::shell_word;

/// A dispatched sub-agent creates this file first, which dates its start.
pub const START_MARKER: &str = "started";

pub fn task(trial: &Trial) -> String {
    let (input, answer) = file_names(0, 1);
    let request = match trial.arm.operation {
        Operation::Normalize => format!("Normalize the task records in {input}, and write the result to {answer}."),
        Operation::Toposort => {
            format!("Put the tasks in {input} in dependency order, and write the result to {answer}.")
        }
    };
    let rules = (trial.arm.mode == Mode::InPrompt).then(|| built_in::source(trial.arm.operation).contract_text());
    render(include_str!("../../templates/prompt/task.md"), context! { request, rules })
}

/// The list of the trial's skills, if it has any.
pub fn catalog(trial: &Trial, how_to_load: &str) -> Option<String> {
    let source = built_in::source(trial.arm.operation);
    let location = format!("{SKILLS_FOLDER}/{}/{SKILL_FILE}", source.name);
    let skills = vec![context! { name => source.name, description => source.description, location }];
    let catalog = render(include_str!("../../templates/prompt/catalog.md"), context! { skills, how_to_load });
    trial.arm.mode.is_packaging().then_some(catalog)
}

/// The whole prompt for a sub-agent, which would not discover the workspace's skills by itself.
pub fn dispatched(trial: &Trial, workspace: &Path) -> String {
    let values = context! {
        workspace => workspace.to_string_lossy(),
        quoted_workspace => shell_word(workspace),
        marker => START_MARKER,
        bin => BIN_FOLDER,
        catalog => catalog(trial, "read the file at its location"),
        task => task(trial),
    };
    render(include_str!("../../templates/prompt/dispatch.md"), values)
}
