//! What an agent is given and told. Nothing here names an arm or speaks of measuring.

use std::path::Path;

use minijinja::context;

use crate::experiment::arm::{Delivery, Prompting};
use crate::experiment::cases::Case;
use crate::experiment::names::{ACCOUNT_FILE, BIN_FOLDER, REPLY_FILE, SKILL_FILE, SKILLS_FOLDER, START_MARKER};
use crate::experiment::operation::{Definition, FileStore, Tool, fill};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::request::{PLAIN_REQUEST, Role};
use crate::experiment::skills::Skill;
use crate::experiment::variant::Variant;
use crate::grading::kinds::check::Check;
use crate::util::error::Result;
use crate::util::template::render;
use crate::util::text::shell_word;
use crate::util::tree::{File, Tree};

pub struct Task<'a> {
    pub trial: &'a Trial,
    pub definition: &'a Definition,
    pub cases: Vec<&'a Case>,
    pub store: &'a FileStore,
    /// In the order of the catalog.
    pub skills: Vec<&'a Skill>,
    /// What a flow's earlier steps wrote for it.
    pub received: Tree,
}

impl<'a> Task<'a> {
    /// Enough to grade a trial. `Stager::task` adds the skills.
    pub fn bare(trial: &'a Trial, cases: &'a Cases) -> Result<Self> {
        let (store, definition) = (&cases.store, cases.store.definition(trial.arm.operation)?);
        let received = store.tree(&trial.given).clone();
        Ok(Self { trial, definition, cases: cases.of(trial)?, store, skills: Vec::new(), received })
    }

    /// Only plain cases share a trial, so the first speaks for all.
    pub fn case(&self) -> Option<&'a Case> {
        self.cases.first().copied()
    }

    /// Whether its case is anything but an input for a built-in operation. Then any file may be the work, and so may the reply.
    pub fn is_open_ended(&self) -> bool {
        self.case().is_some_and(|case| !case.is_built_in())
    }

    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        self.case()?.parameters.get(name).map(String::as_str)
    }

    /// The files that the case starts from.
    pub fn fixture(&self) -> &'a Tree {
        self.store.tree(self.case().and_then(|case| case.files.as_ref()))
    }

    pub fn file_names(&self, index: usize) -> (String, String) {
        self.definition.file_names(index, self.cases.len())
    }

    /// The cases' inputs that are staged as files, with their names.
    pub fn input_files(&self) -> Vec<(String, &'a Case)> {
        let Definition { inputs, input_file, .. } = self.definition;
        let name = |index| if self.cases.len() == 1 { input_file.clone() } else { self.file_names(index).0 };
        let staged = self.trial.arm.delivery == Delivery::Files && inputs.contains(input_file);
        let cases = self.cases.iter().enumerate().filter(|(_, case)| staged && case.has_input());
        cases.map(|(index, case)| (name(index), *case)).collect()
    }

    /// What is laid over the fixture: the inputs, and what earlier steps wrote, which takes an input's place.
    pub fn given_files(&self) -> Tree {
        let inputs = self.input_files().into_iter().map(|(name, case)| (name, File::plain(case.staged_input())));
        inputs.chain(self.received.iter().map(|(name, file)| (name.clone(), file.clone()))).collect()
    }

    pub fn check(&self) -> Option<&'a Check> {
        self.case()?.check()
    }

    pub fn allows(&self, tool: Tool) -> bool {
        self.definition.allows(tool) && (tool != Tool::Bash || self.trial.arm.has_shell())
    }

    fn fill(&self, text: &str, input: Option<&str>) -> String {
        fill(text, |name| if name == "input" { input } else { self.parameter(name) })
    }

    /// The author's system prompt, if there is one.
    pub fn system(&self) -> Option<String> {
        self.definition.system.as_ref().map(|text| self.fill(text, None))
    }

    /// What the user asks for, which is the same in every mode.
    pub fn request(&self) -> String {
        let (arm, definition) = (&self.trial.arm, self.definition);
        let names: Vec<_> = (0..self.cases.len()).map(|index| self.file_names(index).0).collect();
        let has_input = |case: &&Case| case.has_input() || definition.inputs.first() != Some(&definition.input_file);
        let inline = arm.delivery == Delivery::Conversation;
        let place = match &names[..] {
            _ if definition.inputs.is_empty() || !self.cases.first().is_some_and(has_input) => None,
            [_] if inline => Some("the input below".into()),
            _ if inline => Some("each input below".into()),
            [only] => Some(only.clone()),
            _ => Some(format!("each of {}", names.join(", "))),
        };
        let phrasings = if arm.role() == Role::Negative { &definition.negatives } else { &definition.requests };
        let text = self.case().and_then(|case| case.prompt.as_ref()).or(phrasings.get(arm.request.name()));
        // The arms of trigger cases name no phrasing.
        let text = text.or(definition.requests.get(PLAIN_REQUEST)).or(definition.requests.values().next());
        let text = text.map_or("", |text| text.trim());
        let request = self.fill(text, place.as_deref());
        match place.filter(|place| !text.contains("{input}") && !text.contains(place)) {
            Some(place) => format!("{request}\n\nWork on {place}."),
            None => request,
        }
    }

    pub fn prompt(&self) -> String {
        let arm = &self.trial.arm;
        let inline = arm.delivery == Delivery::Conversation;
        let inputs: Vec<_> = self.cases.iter().filter(|_| inline).map(|case| case.staged_input()).collect();
        let answered = self.cases.iter().enumerate().filter(|(_, case)| case.has_answer());
        let files: Vec<_> = answered.map(|(index, _)| self.file_names(index)).collect();
        // An output that a later step needs is asked for, unless the author's prompt already does that.
        let request = self.request();
        let outputs = self.definition.outputs.iter().skip(files.len());
        let outputs: Vec<_> = outputs
            .filter(|name| self.definition.step.is_some() && !self.cases.is_empty() && !request.contains(*name))
            .collect();
        // A line of the input must not close its block.
        let ticks = |line: &str| line.trim_start().chars().take_while(|&mark| mark == '`').count();
        let longest = inputs.iter().flat_map(|input| input.lines()).map(ticks).max().unwrap_or(0);
        let values = context! {
            request,
            fence => "`".repeat(longest.max(2) + 1),
            skill => (arm.prompting == Prompting::Forced).then_some(&self.definition.skill_name),
            // Only `dispatch` has to ask. `run` takes the shell away.
            no_code => arm.agent.is_none() && !self.allows(Tool::Bash),
            rules => self.definition.contract.as_ref().filter(|_| arm.mode == Variant::IN_PROMPT),
            language => if self.definition.input_file.ends_with(".json") { "json" } else { "text" },
            inputs => inputs.iter().map(|input| input.strip_suffix('\n').unwrap_or(input)).collect::<Vec<_>>(),
            files,
            outputs,
        };
        render(include_str!("../../templates/prompt/task.md"), values)
    }

    /// For an agent whose system prompt is its own: the author's goes before the task.
    pub fn prompt_with_system(&self) -> String {
        self.after_system(&self.prompt())
    }

    /// `text`, led by the system prompt if there is one.
    pub fn after_system(&self, text: &str) -> String {
        self.system().map_or(String::new(), |system| format!("{}\n\n", system.trim())) + text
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
            reply => self.case().is_some_and(Case::needs_reply).then_some(REPLY_FILE),
            bin => BIN_FOLDER,
            catalog => self.catalog("read the file at its location"),
            task => self.prompt_with_system(),
        };
        render(include_str!("../../templates/prompt/dispatch.md"), values)
    }
}
