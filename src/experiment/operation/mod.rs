//! What is asked of an agent, and with which skills. One type defines built-in operations and authors' alike.

mod file_store;
mod name;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::environment::Toolboxes;
use crate::experiment::skills::built_in;
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;
use crate::util::tree::TreeId;
pub use file_store::FileStore;
pub use name::{HarnessJob, OperationName};

pub const INPUT_FILE: &str = "input.json";
pub const ANSWER_FILE: &str = "answer.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// The built-in operation whose skills and reference it uses.
    pub built_in: Option<Operation>,
    /// The skill's name is the same in every mode. It is empty if there is no skill.
    pub skill_name: String,
    pub skills: BTreeMap<Variant, TreeId>,
    /// The variants whose prose a model wrote.
    pub model_written: BTreeSet<Variant>,
    /// Whether each case has skills of its own, as Harbor tasks do. Then a variant's files are `CASE/SKILL/...`, and
    /// `skill_name` only names them all in reports.
    pub has_skills_by_case: bool,
    /// The phrasings by name. `{input}` stands for the input, and `{NAME}` for a case's parameter.
    pub requests: BTreeMap<String, String>,
    /// Requests for which no skill should load, by name.
    pub negatives: BTreeMap<String, String>,
    /// What the `in-prompt` baseline is told.
    pub contract: Option<String>,
    pub system: Option<String>,
    /// The tools that an agent may use. `None` means the usual ones.
    pub tools: Option<Vec<Tool>>,
    /// A step's own, which take the place of the suite's.
    pub toolboxes: Option<Toolboxes>,
    /// The name under which a case's input is staged.
    pub input_file: String,
    /// The files that it is given: `input_file`, or outputs of earlier steps. `{input}` names the first.
    pub inputs: Vec<String>,
    /// The files that it is to write. The first is the answer.
    pub outputs: Vec<String>,
    pub step: Option<FlowStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowStep {
    pub after: Option<OperationName>,
    /// Whether its failure ends the case.
    pub required: bool,
}

named_enum! {
    /// The built-in agent's tools.
    pub enum Tool {
        Bash,
        #[strum(serialize = "read_file")]
        ReadFile,
        #[strum(serialize = "write_file")]
        WriteFile,
        #[strum(serialize = "load_skill")]
        LoadSkill,
        #[strum(serialize = "unload_skill")]
        UnloadSkill,
    }
}

impl Tool {
    /// Those that an agent has unless its suite lists others.
    pub const USUAL: &[Self] = &[Self::Bash, Self::ReadFile, Self::WriteFile, Self::LoadSkill];
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            built_in: None,
            skill_name: String::new(),
            skills: BTreeMap::new(),
            model_written: BTreeSet::new(),
            has_skills_by_case: false,
            requests: BTreeMap::new(),
            negatives: BTreeMap::new(),
            contract: None,
            system: None,
            tools: None,
            toolboxes: None,
            input_file: INPUT_FILE.into(),
            inputs: vec![INPUT_FILE.into()],
            outputs: vec![ANSWER_FILE.into()],
            step: None,
        }
    }
}

impl Definition {
    pub fn of(operation: Operation) -> &'static Self {
        static BUILT_IN: LazyLock<BTreeMap<Operation, Definition>> = LazyLock::new(built_in_definitions);
        &BUILT_IN[&operation]
    }

    /// The name of the input file of case `index`, in a trial of `count` cases.
    pub fn input_name(&self, index: usize, count: usize) -> String {
        name_in_batch(&self.inputs, index, count)
    }

    /// The name of the answer file of case `index`, in a trial of `count` cases.
    pub fn answer_name(&self, index: usize, count: usize) -> String {
        name_in_batch(&self.outputs, index, count)
    }

    pub fn allows(&self, tool: Tool) -> bool {
        self.tools.as_deref().unwrap_or(Tool::USUAL).contains(&tool)
    }

    /// The stored files from which a variant's skill is made.
    pub fn files_of(&self, variant: Variant) -> Option<&TreeId> {
        self.skills.get(&variant.source())
    }
}

fn built_in_definitions() -> BTreeMap<Operation, Definition> {
    #[derive(Deserialize)]
    struct Phrasings {
        requests: BTreeMap<String, String>,
        negatives: BTreeMap<String, String>,
    }

    let phrasings: BTreeMap<Operation, Phrasings> =
        toml::from_str(include_str!("../../../templates/prompt/requests.toml")).expect("the file is valid");
    let mut definitions = BTreeMap::new();
    for (operation, Phrasings { requests, negatives }) in phrasings {
        let skill = built_in::source(operation);
        let definition = Definition {
            built_in: Some(operation),
            skill_name: skill.name.into(),
            contract: Some(skill.contract_text()),
            requests,
            negatives,
            ..Definition::default()
        };
        definitions.insert(operation, definition);
    }
    definitions
}

/// The first of `names`. Where cases share a trial it gets the case's number, as in `input-2.json`.
fn name_in_batch(names: &[String], index: usize, count: usize) -> String {
    let name = names.first().map_or("", String::as_str);
    if count == 1 {
        return name.to_owned();
    }
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    format!("{stem}-{}{extension}", index + 1)
}

/// Replaces each `{NAME}` for which `value_of` has a value. What it puts in is not looked at again.
pub fn fill<'a>(text: &str, mut value_of: impl FnMut(&str) -> Option<&'a str>) -> String {
    let mut parts = text.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if let Some((name, rest)) = part.split_once('}')
            && let Some(value) = value_of(name)
        {
            filled.push_str(value);
            filled.push_str(rest);
        } else {
            filled.push('{');
            filled.push_str(part);
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_filled_and_only_once() {
        let value = |name: &str| match name {
            "a" => Some("{b}"),
            "b" => Some("x"),
            _ => None,
        };
        assert_eq!(super::fill("{a} {{b}} {c} {", value), "{b} {x} {c} {");
    }
}
