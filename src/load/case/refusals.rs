//! Refuses a case that would not measure what its author meant.

use super::PendingCase;
use super::graders::grading_keys;
use super::workspace::top_name;
use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::operation::Tool;
use crate::experiment::request::Role;
use crate::load::fields::Fields;
use crate::load::gather::Gatherer;
use crate::load::placeholders::INPUT;
use crate::load::step::Step;
use crate::util::error::Result;

impl Gatherer<'_> {
    /// Refuses a key that a case of this role and in this suite cannot use, or the lack of a prompt that it needs.
    pub(super) fn check_keys_suit_role(
        &self,
        case: &Fields,
        should_trigger: Option<bool>,
        is_task: bool,
    ) -> Result<()> {
        if self.author.is_flow()
            && let Some(node) = case.first_of(&["prompt", "should_trigger"])
        {
            let problem = "cannot be used in a flow, whose steps have the prompts; vary them with `parameters`";
            return Err(node.error(problem));
        }
        if should_trigger == Some(false)
            && let Some(node) = case.first_of(&grading_keys())
        {
            return Err(node.error("is never used where `should_trigger` is false; remove one"));
        }

        if let Some(prompt) = case.get("prompt") {
            if is_task && self.settings.requests.len() > 1 {
                let problem = "would be the same under each of the suite's phrasings; remove it, or keep one phrasing";
                return Err(prompt.error(problem));
            }
            return Ok(());
        }
        if !self.author.top.has_any(&["prompt", "flow"]) {
            return Err(case.place.error("the case has no `prompt`, and the suite has none; add one"));
        }
        if !is_task {
            return Err(case.place.error("a case that only tests the trigger needs its own `prompt`; add one"));
        }
        Ok(())
    }

    /// Refuses a prompt or a system prompt with a `{NAME}` for which the case has no value.
    pub(super) fn check_placeholders(&self, pending: &PendingCase, step: &Step, case: &Case) -> Result<()> {
        let row = pending.row;
        let is_parameter = |name: &str| case.parameters.contains_key(name);
        if row.dialect.rules().checks_placeholders
            && let Some(prompt) = row.fields.get("prompt").or(step.fields.get("prompt"))
        {
            // `{input}` names the step's first input, which is either the case's or an earlier step's output.
            let first_input = step.definition.inputs.first();
            let has_input = first_input.is_some_and(|name| case.has_input() || *name != step.definition.input_file);
            let has_value = |name: &str| is_parameter(name) || (name == INPUT && has_input);
            self.placeholders.check_prompt(prompt, &pending.subject, has_value)?;
        }
        if let Some(system) = step.setting("system", &self.author.top) {
            if system.json().contains("{input}") {
                return Err(system.error("cannot use {input}; name the input in `prompt`"));
            }
            self.placeholders.check_prompt(system, &pending.subject, is_parameter)?;
        }
        Ok(())
    }

    /// Refuses a case in which no agent could pass, or in which one that does nothing might.
    pub(super) fn check_can_be_run(&self, pending: &PendingCase, step: &Step, case: &Case) -> Result<()> {
        let definition = &step.definition;
        let place = &pending.row.fields.place;
        let is_taken = |name: &str| pending.files.paths().any(|path| top_name(path) == name);
        if case.has_input() && is_taken(&definition.input_file) {
            let name = &definition.input_file;
            let problem = format!("the case's files have {name}, where its `input` goes; set another `input_file`");
            return Err(place.error(problem));
        }

        let asks_for_outputs = case.has_answer() || definition.step.is_some();
        if asks_for_outputs && let Some(name) = definition.outputs.iter().find(|name| is_taken(name)) {
            return Err(place.error(format!("the case's files have {name}, which the agent is to write; rename one")));
        }

        let answers_in_file = case.has_answer() && self.settings.deliveries.contains(&Delivery::Files);
        let must_write = case.check().is_some() || answers_in_file;
        let can_write = definition.allows(Tool::Bash) || definition.allows(Tool::WriteFile);
        if must_write
            && !can_write
            && let Some(tools) = step.setting("tools", &self.author.top)
        {
            return Err(tools.error(format!("leaves no way to write what {} needs; add `write_file`", pending.subject)));
        }

        let needs_plain_cases = self.settings.batches != [1] || self.settings.deliveries != [Delivery::Files];
        if needs_plain_cases && case.role() == Role::Task && !case.is_plain() {
            let problem = "the case is more than an input and its answer; use batches of 1, and delivery by files";
            return Err(place.error(problem));
        }
        Ok(())
    }
}
