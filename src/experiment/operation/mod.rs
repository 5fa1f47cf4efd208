//! What is asked of an agent, and with which skills. The built-in operations and an author's have one form.

mod file_store;
mod name;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::skills::built_in::source;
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
    /// The same in every mode. It is empty if there is no skill.
    pub skill_name: String,
    pub skills: BTreeMap<Variant, TreeId>,
    /// The phrasings by name. `{input}` stands for the input, and `{NAME}` for a case's parameter.
    pub requests: BTreeMap<String, String>,
    /// Requests for which no skill should load, by name.
    pub negatives: BTreeMap<String, String>,
    /// What the `in-prompt` baseline is told.
    pub contract: Option<String>,
    pub system: Option<String>,
    /// `None` means all of them.
    pub tools: Option<Vec<Tool>>,
    /// The name under which a case's input is staged.
    pub input_file: String,
    /// The files that it is given: `input_file`, or outputs of earlier steps. `{input}` names the first.
    pub inputs: Vec<String>,
    /// The first is the answer.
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
    }
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            built_in: None,
            skill_name: String::new(),
            skills: BTreeMap::new(),
            requests: BTreeMap::new(),
            negatives: BTreeMap::new(),
            contract: None,
            system: None,
            tools: None,
            input_file: INPUT_FILE.into(),
            inputs: vec![INPUT_FILE.into()],
            outputs: vec![ANSWER_FILE.into()],
            step: None,
        }
    }
}

impl Definition {
    pub fn of(operation: Operation) -> &'static Self {
        #[derive(Deserialize)]
        struct Texts {
            requests: BTreeMap<String, String>,
            negatives: BTreeMap<String, String>,
        }

        static ALL: LazyLock<BTreeMap<Operation, Definition>> = LazyLock::new(|| {
            let texts: BTreeMap<Operation, Texts> =
                toml::from_str(include_str!("../../../templates/prompt/requests.toml")).expect("the file is valid");
            let mut all = BTreeMap::new();
            for (operation, Texts { requests, negatives }) in texts {
                let definition = Definition {
                    built_in: Some(operation),
                    skill_name: source(operation).name.into(),
                    contract: Some(source(operation).contract_text()),
                    requests,
                    negatives,
                    ..Definition::default()
                };
                all.insert(operation, definition);
            }
            all
        });
        &ALL[&operation]
    }

    /// The names of the input and answer of case `index`, in a trial of `count` cases.
    pub fn file_names(&self, index: usize, count: usize) -> (String, String) {
        let numbered = |names: &[String]| {
            let name = names.first().map_or("", String::as_str);
            let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
            if count == 1 { name.to_owned() } else { format!("{stem}-{}{extension}", index + 1) }
        };
        (numbered(&self.inputs), numbered(&self.outputs))
    }

    pub fn allows(&self, tool: Tool) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(&tool))
    }
}

/// Replaces each `{NAME}` for which `value` has one. What it puts in is not looked at again.
pub fn fill<'a>(text: &str, mut value: impl FnMut(&str) -> Option<&'a str>) -> String {
    let mut parts = text.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| match part.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
        Some((value, rest)) => filled + value + rest,
        None => filled + "{" + part,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_filled_and_only_once() {
        let value =
            |name: &str| [("a", "{b}"), ("b", "x")].into_iter().find(|(key, _)| *key == name).map(|pair| pair.1);
        assert_eq!(super::fill("{a} {{b}} {c} {", value), "{b} {x} {c} {");
    }
}
