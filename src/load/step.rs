//! One operation of an author's suite: its only one, or a step of its flow.

use std::collections::BTreeMap;

use super::fields::Fields;
use super::node::Node;
use super::scope::Scope;
use super::skills::Skills;
use super::suite_keys::AUTHOR_KEYS;
use crate::experiment::names::RESERVED_IN_WORKSPACE;
use crate::experiment::operation::{ANSWER_FILE, Definition, INPUT_FILE, OperationName, Tool};
use crate::experiment::request::{PLAIN_REQUEST, Request};
use crate::experiment::variant::Variant;
use crate::util::encoding::read_text;
use crate::util::error::Result;
use crate::util::tree::is_plain_path;

#[derive(Clone, Debug)]
pub struct Step {
    pub name: OperationName,
    /// It has no skills yet. They are stored once the variants are known.
    pub definition: Definition,
    pub skills: Skills,
    /// Its table, or the suite's if there is no flow.
    pub fields: Fields,
}

impl Step {
    /// The operation of a suite that has no flow.
    pub fn only(name: OperationName, top: &Fields, skills: Skills, scope: &Scope) -> Result<Self> {
        let input_file = input_file(top)?;
        let answer_file = answer_file(top)?;
        if input_file == answer_file
            && let Some(node) = top.first_of(&["answer_file", "input_file"])
        {
            return Err(node.error("would make the input its own answer; use two names"));
        }
        let definition = Definition {
            inputs: vec![input_file.clone()],
            input_file,
            outputs: vec![answer_file],
            ..Definition::default()
        };
        let mut step = Self { name, definition, skills, fields: top.clone() };
        step.read_instructions(top, scope)?;
        Ok(step)
    }

    /// Fills in what the agent is told, and which tools it has.
    pub fn read_instructions(&mut self, top: &Fields, scope: &Scope) -> Result<()> {
        if let Some(name) = self.skills.name() {
            self.definition.skill_name = name.into();
        }
        if let Some(prompt) = self.fields.get("prompt") {
            self.definition.requests = phrasings(prompt)?;
        }
        self.definition.system = self.setting("system", top).map(Node::text).transpose()?;
        self.definition.tools = self.setting("tools", top).map(tools).transpose()?;

        // A built-in operation has a contract already, which the suite's does not replace.
        let is_built_in = self.definition.built_in.is_some();
        let contract = if is_built_in { self.fields.get("contract") } else { self.setting("contract", top) };
        if let Some(node) = contract {
            let text = read_text(&scope.find(node)?).map_err(|error| error.placed(node.place.clone()))?;
            self.definition.contract = Some(text.replace("\r\n", "\n"));
        }

        let can_load = [Tool::Bash, Tool::ReadFile, Tool::LoadSkill].iter().any(|&tool| self.definition.allows(tool));
        if self.uses_skill()
            && !can_load
            && let Some(node) = self.setting("tools", top)
        {
            return Err(node.error("leaves no way to load the skill; add `load_skill`"));
        }
        Ok(())
    }

    /// The step's value for `key`, or else the one at the `top` of its suite.
    pub fn setting<'a>(&'a self, key: &str, top: &'a Fields) -> Option<&'a Node> {
        self.fields.get(key).or(top.get(key))
    }

    /// Whether it has a skill in any variant. One that has none is the same in all.
    pub fn uses_skill(&self) -> bool {
        !self.definition.skill_name.is_empty()
    }

    pub fn has_skill_in(&self, variant: Variant) -> bool {
        if self.definition.built_in.is_some() { variant.is_packaging() } else { self.skills.has(variant) }
    }

    /// Whether its requests go by name. A single one serves under any name.
    pub fn has_phrasings(&self) -> bool {
        match self.fields.get("prompt") {
            Some(prompt) => prompt.is_table(),
            None => self.definition.built_in.is_some(),
        }
    }
}

/// The name of a suite or of a step.
pub fn short_name(node: &Node) -> Result<String> {
    let name = node.text()?;
    if name.len() > 100 || name.contains('/') || name.contains(char::is_control) {
        return Err(node.error("must be one short line without a `/`"));
    }
    Ok(name)
}

/// The requests by name. A `prompt` is either one request or a table of them.
fn phrasings(prompt: &Node) -> Result<BTreeMap<String, String>> {
    if !prompt.is_table() {
        return Ok(BTreeMap::from([(PLAIN_REQUEST.into(), prompt.text()?)]));
    }
    let mut phrasings = BTreeMap::new();
    for member in prompt.members()? {
        if AUTHOR_KEYS.contains(&member.key.as_str()) || member.key == Request::TriggerCases.name() {
            return Err(member.error("cannot name a phrasing; rename it, or move it above the first table"));
        }
        phrasings.insert(member.key.clone(), member.text()?);
    }
    if phrasings.is_empty() {
        return Err(prompt.error("is empty; fill it in, or leave it out"));
    }
    Ok(phrasings)
}

fn tools(list: &Node) -> Result<Vec<Tool>> {
    list.items().iter().map(Node::named).collect()
}

/// The name under which a suite's inputs are staged.
pub fn input_file(top: &Fields) -> Result<String> {
    top.get("input_file").map_or(Ok(INPUT_FILE.into()), file_name)
}

/// The name under which a suite's answers are to be written.
pub fn answer_file(top: &Fields) -> Result<String> {
    top.get("answer_file").map_or(Ok(ANSWER_FILE.into()), file_name)
}

/// The name of a file at the top of a workspace.
pub fn file_name(node: &Node) -> Result<String> {
    let name = node.text()?;
    if !is_plain_path(&name) || name.contains('/') || name.len() > 200 {
        return Err(node.error(format!("has {name:?}; give a short file name, without folders")));
    }
    if RESERVED_IN_WORKSPACE.contains(&name.as_str()) {
        return Err(node.error(format!("has {name:?}, which skillgauge uses; choose another name")));
    }
    Ok(name)
}
