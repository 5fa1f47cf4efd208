//! The operations of a suite: its only one, or the steps of its flow.

use std::collections::BTreeMap;

use super::node::{Fields, Node};
use super::scope::Scope;
use super::skills::Skills;
use crate::contract::Operation;
use crate::experiment::names::RESERVED_IN_WORKSPACE;
use crate::experiment::operation::{ANSWER_FILE, Definition, FlowStep, INPUT_FILE, OperationName, Tool};
use crate::experiment::request::{PLAIN_REQUEST, Request};
use crate::experiment::variant::Variant;
use crate::util::encoding::read_text;
use crate::util::error::Result;
use crate::util::tree::is_plain_path;

pub const KEYS: [&str; 13] = [
    "name",
    "operation",
    "prompt",
    "system",
    "tools",
    "skills",
    "contract",
    "inputs",
    "outputs",
    "required",
    "reference",
    "check",
    "check_files",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: OperationName,
    /// Without its skills, which are stored once the modes are known.
    pub definition: Definition,
    pub skills: Skills,
    /// Its table, or the suite's if there is no flow.
    pub fields: Fields,
}

impl Step {
    /// The operation of a suite that has no flow.
    pub fn only(name: &str, top: &Fields, skills: Skills, scope: &Scope) -> Result<Self> {
        let (input_file, answer) =
            (file_setting(top, "input_file", INPUT_FILE)?, file_setting(top, "answer_file", ANSWER_FILE)?);
        if let Some(node) = top.first_of(&["answer_file", "input_file"]).filter(|_| input_file == answer) {
            return Err(node.error("would make the input its own answer; use two names"));
        }
        let definition =
            Definition { inputs: vec![input_file.clone()], input_file, outputs: vec![answer], ..Definition::default() };
        Self { name: OperationName::new(name), definition, skills, fields: top.clone() }.with_texts(top, scope)
    }

    pub fn flow(name: &str, top: &Fields, skills: &Skills, scope: &Scope) -> Result<Vec<Self>> {
        if let Some(node) = top.first_of(&["prompt", "reference", "check", "check_files"]) {
            return Err(node.error("belongs to one step of a flow; move it into a [[flow]] table"));
        }
        let tables = top.items("flow");
        if tables.is_empty() {
            return Err(top.need("flow", "the suite")?.error("has no steps; add [[flow]] tables, or remove it"));
        }
        let input_file = file_setting(top, "input_file", INPUT_FILE)?;
        let mut steps: Vec<Self> = Vec::new();
        for table in &tables {
            let fields = super::table(table, &KEYS)?;
            let built_in: Option<Operation> = fields.get("operation").map(Node::named).transpose()?;
            let named = fields.first_of(&["name", "operation"]).map_or_else(|| fields.need("name", "the step"), Ok)?;
            let short = super::name_in(named)?;
            let name = OperationName::new(&format!("{name}/{short}"));
            if steps.iter().any(|step| step.name == name) {
                return Err(named.place.error(format!("two steps are named {short:?}; give one another `name`")));
            }
            if let Some(node) = fields.first_of(&["skills", "reference", "check"]).filter(|_| built_in.is_some()) {
                return Err(node.error("cannot go with `operation`, which has its own; remove one"));
            } else if let Some(node) = fields.get("check").filter(|_| fields.get("reference").is_some()) {
                return Err(node.error(super::ONE_GRADER));
            } else if built_in.is_none() {
                fields.need("prompt", "the step")?;
            }

            let earlier = steps.iter().flat_map(|step| &step.definition.outputs);
            let known: Vec<_> = earlier.chain([&input_file]).map(String::as_str).collect();
            let inputs = match fields.get("inputs") {
                Some(node) => file_names(node, |name| {
                    (!known.contains(&name))
                        .then(|| format!("has an {}", crate::util::named::unknown("file", name, &known)))
                })?,
                None => steps.last().map_or(vec![input_file.clone()], |before| before.definition.outputs.clone()),
            };
            let outputs = match fields.get("outputs") {
                Some(node) => file_names(node, |_| None)?,
                None if steps.len() + 1 == tables.len() => vec![file_setting(top, "answer_file", ANSWER_FILE)?],
                None => vec![format!("{short}.json")],
            };
            if let Some(name) = outputs.iter().find(|name| inputs.contains(name) || **name == input_file) {
                let place = fields.get("outputs").map_or(&fields.place, |node| &node.place);
                return Err(place.error(format!("{name} is both an input and an output; give `outputs` another name")));
            }
            let step = FlowStep {
                after: steps.last().map(|step| step.name),
                required: fields.flag("required")?.unwrap_or(true),
            };
            let base = built_in.map(|operation| Definition::of(operation).clone()).unwrap_or_default();
            let definition = Definition {
                input_file: input_file.clone(),
                inputs,
                outputs,
                step: Some(step),
                negatives: BTreeMap::new(),
                ..base
            };
            let skills = match fields.get("skills") {
                Some(node) => Skills::named(node, scope, Some(&short))?,
                None if built_in.is_some() => Skills::default(),
                None => skills.clone(),
            };
            steps.push(Self { name, definition, skills, fields }.with_texts(top, scope)?);
        }
        Ok(steps)
    }

    fn with_texts(mut self, top: &Fields, scope: &Scope) -> Result<Self> {
        let (fields, definition) = (&self.fields, &mut self.definition);
        let setting = |key| fields.get(key).or(top.get(key));
        if let Some(name) = self.skills.name() {
            definition.skill_name = name.into();
        }
        if let Some(prompt) = fields.get("prompt") {
            definition.requests = phrasings(prompt)?;
        }
        definition.system = setting("system").map(Node::text).transpose()?;
        definition.tools = setting("tools").map(|node| node.items().iter().map(Node::named).collect()).transpose()?;
        if let Some(node) = if definition.built_in.is_some() { fields.get("contract") } else { setting("contract") } {
            let text = read_text(&scope.find(node)?).map_err(|error| error.placed(node.place.clone()))?;
            definition.contract = Some(text.replace("\r\n", "\n"));
        }
        let can_load = [Tool::Bash, Tool::ReadFile, Tool::LoadSkill].into_iter().any(|tool| definition.allows(tool));
        match setting("tools").filter(|_| !can_load && !definition.skill_name.is_empty()) {
            Some(node) => Err(node.error("leaves no way to load the skill; add `load_skill`")),
            None => Ok(self),
        }
    }

    /// Whether it has a skill in any mode. One that has none is the same in all.
    pub fn uses_skill(&self) -> bool {
        !self.definition.skill_name.is_empty()
    }

    pub fn has_skill_in(&self, mode: Variant) -> bool {
        if self.definition.built_in.is_some() { mode.is_packaging() } else { self.skills.0.contains_key(&mode) }
    }

    /// Whether its requests go by name. A single one serves under any.
    pub fn has_phrasings(&self) -> bool {
        self.fields.get("prompt").map_or(self.definition.built_in.is_some(), Node::is_table)
    }
}

fn phrasings(prompt: &Node) -> Result<BTreeMap<String, String>> {
    if !prompt.is_table() {
        return Ok([(PLAIN_REQUEST.into(), prompt.text()?)].into());
    }
    let phrasing =
        |member: &Node| match super::KEYS.contains(&&*member.key) || member.key == Request::TriggerCases.name() {
            true => Err(member.error("cannot name a phrasing; rename it, or move it above the first table")),
            false => Ok((member.key.clone(), member.text()?)),
        };
    let all: BTreeMap<_, _> = prompt.members()?.iter().map(phrasing).collect::<Result<_>>()?;
    if all.is_empty() { Err(prompt.error("is empty; fill it in, or leave it out")) } else { Ok(all) }
}

fn file_setting(top: &Fields, key: &str, default: &str) -> Result<String> {
    top.get(key).map_or(Ok(default.into()), file_name)
}

fn file_name(node: &Node) -> Result<String> {
    match node.text()? {
        name if !is_plain_path(&name) || name.contains('/') || name.len() > 200 => {
            Err(node.error(format!("has {name:?}; give a short file name, without folders")))
        }
        name if RESERVED_IN_WORKSPACE.contains(&&*name) => {
            Err(node.error(format!("has {name:?}, which skillgauge uses; choose another name")))
        }
        name => Ok(name),
    }
}

fn file_names(node: &Node, problem: impl Fn(&str) -> Option<String>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in node.items() {
        let name = file_name(&item)?;
        if let Some(problem) =
            problem(&name).or(names.contains(&name).then(|| format!("lists {name} twice; remove one")))
        {
            return Err(item.error(problem));
        }
        names.push(name);
    }
    Ok(names)
}
