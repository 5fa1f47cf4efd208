//! What an arm's trials ask of an agent.

use std::cmp::Ordering;
use std::fmt;

/// The phrasing that is used unless a suite asks for others.
pub const PLAIN_REQUEST: &str = "plain";

/// What a case is there to show. Each role has arms of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// That the agent does the work.
    Task,
    /// Only that the skill loads.
    Trigger,
    /// That no skill loads.
    Negative,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// The work, in the phrasing of this name.
    Task(String),
    /// The prompts of an author's cases that are only to load the skill.
    TriggerCases,
    /// The prompts of an author's cases that are to load no skill.
    NegativeCases,
    /// The built-in operation's request of this name, which is to load no skill. Its trials have no cases.
    BuiltInNegative(String),
}

impl Request {
    /// What records and reports call it.
    pub fn name(&self) -> &str {
        match self {
            Self::Task(name) | Self::BuiltInNegative(name) => name,
            Self::TriggerCases => "trigger",
            Self::NegativeCases => "negative",
        }
    }

    pub fn role(&self) -> Role {
        match self {
            Self::Task(_) => Role::Task,
            Self::TriggerCases => Role::Trigger,
            Self::NegativeCases | Self::BuiltInNegative(_) => Role::Negative,
        }
    }
}

/// Trials are shuffled from this order, so a plan can be resumed only while it stays the same.
impl Ord for Request {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.name(), self.role()).cmp(&(other.name(), other.role()))
    }
}

impl PartialOrd for Request {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}
