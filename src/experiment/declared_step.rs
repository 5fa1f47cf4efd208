//! Steps that a suite declares for a skill, as patterns over tool calls.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::experiment::arm::Arm;
use crate::experiment::operation::OperationName;
use crate::experiment::variant::Variant;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredStep {
    pub name: String,
    /// A call that does the step.
    pub call: Option<Pattern>,
    /// A call that goes against it.
    pub never: Option<Pattern>,
    /// The name of a step that must come first.
    pub after: Option<String>,
    /// Where it applies. Empty means everywhere.
    #[serde(default, deserialize_with = "crate::experiment::variant::known_variants")]
    pub modes: Vec<Variant>,
    #[serde(default)]
    pub operations: Vec<OperationName>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern(Regex);

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().into()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Regex::new(&text).map(Self).map_err(|error| format!("this is not a regular expression: {error}"))
    }
}

impl DeclaredStep {
    pub fn problem(&self, all: &[Self]) -> Option<String> {
        if self.call.is_none() && self.never.is_none() {
            return Some(format!("{:?} needs `call` or `never`", self.name));
        }
        let unknown =
            self.after.as_ref().filter(|name| !all.iter().any(|step| step.name == **name && step.call.is_some()));
        unknown.map(|name| format!("{:?} comes after {name:?}, which is not a step with a `call`", self.name))
    }

    pub fn applies_to(&self, arm: &Arm) -> bool {
        let in_mode = if self.modes.is_empty() { arm.mode.has_skill() } else { self.modes.contains(&arm.mode) };
        in_mode && arm.is_task() && (self.operations.is_empty() || self.operations.contains(&arm.operation))
    }
}
