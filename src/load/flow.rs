//! Reads a suite's `[[flow]]` tables, and joins each step's inputs to the outputs of those before it.

use std::collections::BTreeMap;

use super::fields::Fields;
use super::node::Node;
use super::scope::Scope;
use super::skills::Skills;
use super::step::{Step, answer_file, file_name, input_file, short_name};
use super::suite_keys::inner_table;
use crate::contract::Operation;
use crate::experiment::operation::{Definition, FlowStep, OperationName};
use crate::util::error::Result;
use crate::util::named::unknown;

const STEP_KEYS: [&str; 15] = [
    "name",
    "operation",
    "prompt",
    "system",
    "tools",
    "toolboxes",
    "skills",
    "contract",
    "inputs",
    "outputs",
    "required",
    "reference",
    "check",
    "check_files",
    "check_passes_untouched",
];

/// The steps of the flow in `top`, of which there is at least one.
pub fn read_flow(suite_name: &str, top: &Fields, suite_skills: &Skills, scope: &Scope) -> Result<Vec<Step>> {
    if let Some(node) = top.first_of(&["prompt", "reference", "check", "check_files", "check_passes_untouched"]) {
        return Err(node.error("belongs to one step of a flow; move it into a [[flow]] table"));
    }
    let flow = top.require("flow", "the suite")?;
    let tables = flow.items();
    if tables.is_empty() {
        return Err(flow.error("has no steps; add [[flow]] tables, or remove it"));
    }
    let mut reader = FlowReader {
        suite_name,
        top,
        suite_skills,
        scope,
        input_file: input_file(top)?,
        step_count: tables.len(),
        earlier_steps: Vec::new(),
    };
    for table in &tables {
        let step = reader.read_step(table)?;
        reader.earlier_steps.push(step);
    }
    Ok(reader.earlier_steps)
}

struct FlowReader<'a> {
    suite_name: &'a str,
    top: &'a Fields,
    /// What a step gets if it names neither skills nor a built-in operation.
    suite_skills: &'a Skills,
    scope: &'a Scope,
    input_file: String,
    step_count: usize,
    earlier_steps: Vec<Step>,
}

impl FlowReader<'_> {
    fn read_step(&self, table: &Node) -> Result<Step> {
        let fields = inner_table(table, &STEP_KEYS)?;
        let built_in: Option<Operation> = fields.get("operation").map(Node::named).transpose()?;
        let name_node = match fields.first_of(&["name", "operation"]) {
            Some(node) => node,
            None => fields.require("name", "the step")?,
        };
        let step_name = short_name(name_node)?;
        let name = OperationName::new(&format!("{}/{step_name}", self.suite_name));
        if self.earlier_steps.iter().any(|step| step.name == name) {
            return Err(name_node.place.error(format!("two steps are named {step_name:?}; give one another `name`")));
        }
        if built_in.is_none() {
            fields.require("prompt", "the step")?;
        } else if let Some(node) = fields.first_of(&["skills", "reference", "check"]) {
            return Err(node.error("cannot go with `operation`, which has its own; remove one"));
        }

        let definition = self.definition(&fields, &step_name, built_in)?;
        let skills = match fields.get("skills") {
            Some(node) => Skills::named(node, self.scope, Some(&step_name))?,
            None if built_in.is_some() => Skills::default(),
            None => self.suite_skills.clone(),
        };
        let mut step = Step { name, definition, skills, fields };
        step.read_instructions(self.top, self.scope)?;
        Ok(step)
    }

    /// The step's files and its place in the flow, with all else from its built-in operation if it has one.
    fn definition(&self, fields: &Fields, step_name: &str, built_in: Option<Operation>) -> Result<Definition> {
        let inputs = self.inputs(fields)?;
        let outputs = self.outputs(fields, step_name)?;
        if let Some(name) = outputs.iter().find(|name| inputs.contains(name) || **name == self.input_file) {
            let problem = format!("{name} is both an input and an output; give `outputs` another name");
            return Err(fields.place_of("outputs").error(problem));
        }
        let flow_step = FlowStep {
            after: self.earlier_steps.last().map(|step| step.name),
            required: fields.flag("required")?.unwrap_or(true),
        };
        let base = built_in.map(|operation| Definition::of(operation).clone()).unwrap_or_default();
        Ok(Definition {
            input_file: self.input_file.clone(),
            inputs,
            outputs,
            step: Some(flow_step),
            negatives: BTreeMap::new(),
            ..base
        })
    }

    /// Unless a step says otherwise, it reads what the one before it wrote, and the first reads the case's input.
    fn inputs(&self, fields: &Fields) -> Result<Vec<String>> {
        let Some(list) = fields.get("inputs") else {
            return Ok(match self.earlier_steps.last() {
                Some(before) => before.definition.outputs.clone(),
                None => vec![self.input_file.clone()],
            });
        };
        let earlier_outputs = self.earlier_steps.iter().flat_map(|step| &step.definition.outputs);
        let available: Vec<_> = earlier_outputs.chain([&self.input_file]).map(String::as_str).collect();
        file_names(list, Some(&available))
    }

    /// Unless a step says otherwise, it writes a file named after it, and the last writes the suite's answer.
    fn outputs(&self, fields: &Fields, step_name: &str) -> Result<Vec<String>> {
        let is_last = self.earlier_steps.len() + 1 == self.step_count;
        match fields.get("outputs") {
            Some(list) => file_names(list, None),
            None if is_last => Ok(vec![answer_file(self.top)?]),
            None => Ok(vec![format!("{step_name}.json")]),
        }
    }
}

/// The distinct names in `list`. If `allowed` is given, each must be among them.
fn file_names(list: &Node, allowed: Option<&[&str]>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in list.items() {
        let name = file_name(&item)?;
        if let Some(allowed) = allowed
            && !allowed.contains(&name.as_str())
        {
            return Err(item.error(format!("has an {}", unknown("file", &name, allowed))));
        }
        if names.contains(&name) {
            return Err(item.error(format!("lists {name} twice; remove one")));
        }
        names.push(name);
    }
    Ok(names)
}
