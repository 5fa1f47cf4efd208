//! Steps that a suite declares for a skill, as patterns over tool calls.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::experiment::arm::Arm;
use crate::experiment::operation::OperationName;
use crate::experiment::variant::Variant;
use crate::record::finding::{StepFinding, StepStatus};
use crate::record::trajectory::Trajectory;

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

impl Pattern {
    /// The first match, as the call's position among all calls and its step. A call's text is its
    /// tool's name and then its arguments' values, one a line.
    fn first(&self, trajectory: &Trajectory) -> Option<(usize, usize)> {
        let value = |value: &Value| format!("\n{}", value.as_str().map_or_else(|| value.to_string(), Into::into));
        let calls = trajectory.steps.iter().flat_map(|step| step.calls().iter().map(move |call| (step.step_id, call)));
        let mut texts = calls
            .map(|(step, call)| {
                (step, call.function_name.clone() + &call.arguments.values().map(value).collect::<String>())
            })
            .enumerate();
        texts.find(|(_, (_, text))| self.0.is_match(text)).map(|(position, (step, _))| (position, step))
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

    pub fn find(&self, trajectory: &Trajectory, all: &[Self]) -> StepFinding {
        let first = |pattern: &Option<Pattern>| pattern.as_ref()?.first(trajectory);
        let earlier =
            all.iter().find(|step| Some(&step.name) == self.after.as_ref()).and_then(|step| first(&step.call));
        let (status, at) = match (first(&self.never), first(&self.call)) {
            (Some(against), _) => (StepStatus::Contradicted, Some(against)),
            (_, Some(done)) if earlier > Some(done) => (StepStatus::Contradicted, Some(done)),
            (_, None) if self.call.is_some() => (StepStatus::Skipped, None),
            (_, done) => (StepStatus::Followed, done),
        };
        StepFinding { name: self.name.clone(), status, step: at.map(|(_, step)| step) }
    }
}
