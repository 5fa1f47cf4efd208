//! What an agent is told. Nothing here names an arm or speaks of measuring.

use std::path::Path;

use minijinja::context;

use super::Task;
use crate::experiment::arm::{Delivery, Prompting};
use crate::experiment::cases::Case;
use crate::experiment::names::{ACCOUNT_FILE, BIN_FOLDER, REPLY_FILE, SKILL_FILE, SKILLS_FOLDER, START_MARKER};
use crate::experiment::operation::{Tool, fill};
use crate::experiment::request::{PLAIN_REQUEST, Role};
use crate::experiment::skills::markdown::fence_longer_than;
use crate::experiment::skills::{Skill, front_matter};
use crate::experiment::variant::Variant;
use crate::util::template::render;
use crate::util::text::shell_word;

impl Task<'_> {
    /// The author's system prompt, if there is one.
    pub fn system(&self) -> Option<String> {
        let text = self.definition.system.as_ref()?;
        Some(self.fill(text, None))
    }

    /// What the user asks for, which is the same in every mode.
    pub fn request(&self) -> String {
        let phrasing = self.phrasing().unwrap_or_default().trim();
        let input = self.words_for_input();
        let request = self.fill(phrasing, input.as_deref());
        if let Some(input) = input
            && !phrasing.contains("{input}")
            && !phrasing.contains(&input)
        {
            return format!("{request}\n\nWork on {input}.");
        }
        request
    }

    /// The request before its `{NAME}`s are filled in.
    fn phrasing(&self) -> Option<&str> {
        if let Some(case) = self.case()
            && let Some(prompt) = &case.prompt
        {
            return Some(prompt);
        }
        let arm = &self.trial.arm;
        let requests = &self.definition.requests;
        let phrasings = if arm.role() == Role::Negative { &self.definition.negatives } else { requests };
        if let Some(named) = phrasings.get(arm.request.name()) {
            return Some(named);
        }
        // The arms of trigger cases name no phrasing.
        requests.get(PLAIN_REQUEST).or(requests.values().next()).map(String::as_str)
    }

    /// How the request refers to the input, if there is one.
    fn words_for_input(&self) -> Option<String> {
        let case = self.case()?;
        let first_input = self.definition.inputs.first()?;
        let comes_from_earlier_step = *first_input != self.definition.input_file;
        if !case.has_input() && !comes_from_earlier_step {
            return None;
        }
        let words = match (self.trial.arm.delivery, self.cases.len()) {
            (Delivery::Conversation, 1) => "the input below".to_owned(),
            (Delivery::Conversation, _) => "each input below".to_owned(),
            (Delivery::Files, 1) => self.input_name(0),
            (Delivery::Files, count) => {
                let names: Vec<_> = (0..count).map(|index| self.input_name(index)).collect();
                format!("each of {}", names.join(", "))
            }
        };
        Some(words)
    }

    fn fill(&self, text: &str, input: Option<&str>) -> String {
        fill(text, |name| if name == "input" { input } else { self.parameter(name) })
    }

    /// The request, with what the arm adds to it and where the answers are to go.
    pub fn prompt(&self) -> String {
        let arm = &self.trial.arm;
        let request = self.request();
        let inputs = self.inputs_in_prompt();
        let files = self.input_and_answer_names();
        let outputs = self.outputs_to_ask_for(&request, files.len());
        let skill =
            if arm.prompting == Prompting::Forced { self.measured_skills().join(" and the ") } else { String::new() };
        let rules = if arm.mode == Variant::IN_PROMPT { self.definition.contract.as_ref() } else { None };
        // Only `dispatch` has to ask. `run` takes the shell away.
        let no_code = arm.agent.is_none() && !self.allows(Tool::Bash);
        let language = if self.definition.input_file.ends_with(".json") { "json" } else { "text" };
        let fence = fence_for(&inputs);
        let values = context! { request, skill, no_code, inputs, fence, language, files, outputs, rules };
        render(include_str!("../../templates/prompt/task.md"), values)
    }

    /// The inputs that are delivered in the conversation, each without its final line end.
    fn inputs_in_prompt(&self) -> Vec<String> {
        if self.trial.arm.delivery != Delivery::Conversation {
            return Vec::new();
        }
        let mut inputs = Vec::new();
        for case in &self.cases {
            let mut input = case.staged_input();
            if input.ends_with('\n') {
                input.pop();
            }
            inputs.push(input);
        }
        inputs
    }

    /// The two file names of each case that has an answer, in the order in which the template indexes them.
    fn input_and_answer_names(&self) -> Vec<[String; 2]> {
        let mut names = Vec::new();
        for (index, case) in self.cases.iter().enumerate() {
            if case.has_answer() {
                names.push([self.input_name(index), self.answer_name(index)]);
            }
        }
        names
    }

    /// An output that a later step needs is asked for, unless it is an answer or the request already names it.
    fn outputs_to_ask_for(&self, request: &str, answer_count: usize) -> Vec<&String> {
        if self.definition.step.is_none() || self.cases.is_empty() {
            return Vec::new();
        }
        self.definition.outputs.iter().skip(answer_count).filter(|name| !request.contains(*name)).collect()
    }

    /// The prompt for an agent whose system prompt cannot be set. The author's goes before the task.
    pub fn prompt_with_system(&self) -> String {
        self.after_system(&self.prompt())
    }

    /// `text`, led by the system prompt if there is one.
    pub fn after_system(&self, text: &str) -> String {
        match self.system() {
            Some(system) => format!("{}\n\n{text}", system.trim()),
            None => text.to_owned(),
        }
    }

    /// The skills that the model is told of and can load.
    pub fn offered_skills(&self) -> Vec<&Skill> {
        let is_offered = |skill: &&Skill| !front_matter::is_for_users_only(&skill.text()) || self.user_asks_for(skill);
        self.skills.iter().map(AsRef::as_ref).filter(is_offered).collect()
    }

    /// Whether the prompt tells the agent to use the skill, or the request calls it as `/NAME`.
    fn user_asks_for(&self, skill: &Skill) -> bool {
        let is_forced =
            self.trial.arm.prompting == Prompting::Forced && self.measured_skills().contains(&skill.name.as_str());
        let command = format!("/{}", skill.name);
        is_forced || self.request().split_whitespace().any(|word| word.trim_end_matches(['.', ',', ':']) == command)
    }

    /// The list of the skills that the model is offered, if there are any. `with_tool` is how to tell an agent that
    /// has `load_skill` to use it.
    pub fn catalog(&self, with_tool: Option<&str>) -> Option<String> {
        let offered = self.offered_skills();
        if offered.is_empty() {
            return None;
        }
        let how_to_load = match with_tool {
            Some(words) if self.allows(Tool::LoadSkill) => words,
            _ => "read the file at its location",
        };
        let mut skills = Vec::new();
        for skill in offered {
            let location = format!("{SKILLS_FOLDER}/{}/{SKILL_FILE}", skill.name);
            skills.push(context! { name => skill.name, description => skill.catalog_entry(), location });
        }
        Some(render(include_str!("../../templates/prompt/catalog.md"), context! { skills, how_to_load }))
    }

    /// The whole prompt for a sub-agent, which would not discover the workspace's skills by itself.
    pub fn dispatched_prompt(&self, workspace: &Path) -> String {
        let needs_reply = self.case().is_some_and(Case::needs_reply);
        let values = context! {
            workspace => workspace.to_string_lossy(),
            quoted_workspace => shell_word(workspace),
            marker => START_MARKER,
            account => ACCOUNT_FILE,
            reply => needs_reply.then_some(REPLY_FILE),
            bin => BIN_FOLDER,
            catalog => self.catalog(None),
            task => self.prompt_with_system(),
        };
        render(include_str!("../../templates/prompt/dispatch.md"), values)
    }
}

/// A fence that no line of the inputs can close.
fn fence_for(inputs: &[String]) -> String {
    let mut longest = 0;
    for line in inputs.iter().flat_map(|input| input.lines()) {
        let backticks = line.trim_start().chars().take_while(|&character| character == '`').count();
        longest = longest.max(backticks);
    }
    fence_longer_than(longest)
}
