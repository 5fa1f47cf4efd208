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
    /// The modes in which it applies. If there are none, it applies in every mode that has a skill.
    #[serde(default)]
    pub modes: Vec<Variant>,
    /// The operations in which it applies. If there are none, it applies in all.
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
    /// Why it cannot be used, if it cannot. `steps` are all that the suite declares.
    pub fn problem(&self, steps: &[Self]) -> Option<String> {
        if self.call.is_none() && self.never.is_none() {
            return Some(format!("{:?} needs `call` or `never`", self.name));
        }
        if let Some(earlier) = &self.after
            && !steps.iter().any(|step| step.name == *earlier && step.call.is_some())
        {
            return Some(format!("{:?} comes after {earlier:?}, which is not a step with a `call`", self.name));
        }
        None
    }

    pub fn applies_to(&self, arm: &Arm) -> bool {
        let in_mode =
            if self.modes.is_empty() { arm.mode.has_skill() } else { self.modes.contains(&arm.mode.source()) };
        let in_operation = self.operations.is_empty() || self.operations.contains(&arm.operation);
        arm.is_task() && in_mode && in_operation
    }
}
