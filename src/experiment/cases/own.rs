//! What a case of an author's operation holds beyond its input, as a run keeps it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::experiment::request::Role;
use crate::util::tree::TreeId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Own {
    /// Takes the place of the operation's request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Whether it has an input, which may be empty.
    pub has_input: bool,
    /// What the workspace starts with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<TreeId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(skip_serializing_if = "Criteria::is_empty")]
    pub criteria: Criteria,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub should_trigger: Option<bool>,
}

/// A command that grades the workspace after the agent has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// Laid over the workspace first. The agent never sees them.
    pub files: Option<TreeId>,
}

/// What only a judge can score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// A good result, in prose.
    pub expected_output: Option<String>,
    pub assertions: Vec<String>,
    pub rubric: Vec<Rubric>,
}

/// A question that is answered from 1, the worst, to 5.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub name: String,
    pub question: String,
    /// What some of the scores mean, by `"1"` to `"5"`.
    #[serde(default)]
    pub levels: BTreeMap<String, String>,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Own {
    pub fn role(&self) -> Role {
        let is_bare = self.expected.is_none() && self.check.is_none() && self.criteria.is_empty();
        match self.should_trigger {
            Some(false) => Role::Negative,
            Some(true) if is_bare => Role::Trigger,
            _ => Role::Task,
        }
    }

    /// Whether it is an input and an answer and no more, so that it can share a trial or go in a prompt.
    pub fn is_plain(&self) -> bool {
        self.expected.is_some() && *self == Self { has_input: true, expected: self.expected.clone(), ..Self::default() }
    }
}
