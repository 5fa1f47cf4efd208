//! The factors of an experiment. An arm is one level of each.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wire::StoredArm;
use crate::experiment::operation::OperationName;
use crate::experiment::request::{PLAIN_REQUEST, Request, Role};
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "StoredArm", from = "StoredArm")]
pub struct Arm {
    /// As `--agent` named it. Null for dispatched trials, whose rows may name a model.
    pub agent: Option<String>,
    pub operation: OperationName,
    pub prompting: Prompting,
    pub library: Library,
    pub request: Request,
    pub delivery: Delivery,
    /// Cases in a trial.
    pub batch: usize,
    pub shell: Shell,
    /// Null for the cases of datasets.
    pub size: Option<usize>,
    pub mode: Variant,
}

impl Arm {
    /// The arm with every other factor at its default.
    pub fn new(operation: impl Into<OperationName>, mode: Variant) -> Self {
        Self {
            agent: None,
            operation: operation.into(),
            prompting: Prompting::Default,
            library: Library::Alone,
            request: Request::Task(PLAIN_REQUEST.into()),
            delivery: Delivery::Files,
            batch: 1,
            shell: Shell::Everywhere,
            size: None,
            mode,
        }
    }

    pub fn role(&self) -> Role {
        self.request.role()
    }

    /// Whether its trials ask for work, and not only whether a skill loads.
    pub fn is_task(&self) -> bool {
        self.role() == Role::Task
    }

    pub fn has_shell(&self) -> bool {
        self.shell == Shell::Everywhere || self.mode != Variant::DOC_ONLY
    }
}

/// The name under which an agent is recorded: without the folders of a profile's path.
pub fn agent_label(name: &str) -> String {
    let (kind, model) = name.split_at(name.find(':').unwrap_or(name.len()));
    [kind.rsplit('/').next().unwrap_or(kind), model].concat()
}

named_enum! {
    pub enum Prompting {
        /// The task alone.
        Default,
        /// The task, and an order to use the skill.
        Forced,
    }
}

named_enum! {
    /// Where the input and the answer are.
    pub enum Delivery {
        Files,
        Conversation,
    }
}

named_enum! {
    pub enum Shell {
        Everywhere,
        NotInDocOnly,
    }
}

/// Which other skills stand beside the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Library {
    Alone,
    /// This many unrelated skills.
    Among(usize),
    NearDuplicates,
    /// The near-duplicates, merged into a few.
    Merged,
}

impl Library {
    pub fn others(self) -> usize {
        match self {
            Self::Alone => 0,
            Self::Among(count) => count,
            Self::NearDuplicates => 9,
            Self::Merged => 3,
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Alone => write!(out, "alone"),
            Self::Among(count) => write!(out, "among-{count}"),
            Self::NearDuplicates => write!(out, "near-duplicates"),
            Self::Merged => write!(out, "merged"),
        }
    }
}

impl From<Library> for String {
    fn from(library: Library) -> Self {
        library.to_string()
    }
}

impl std::str::FromStr for Library {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let among = text.strip_prefix("among-").and_then(|count| count.parse().ok()).filter(|count| *count > 0);
        let named =
            [Self::Alone, Self::NearDuplicates, Self::Merged].into_iter().find(|level| level.to_string() == text);
        let unknown =
            || crate::util::named::unknown("library", text, &["alone", "among-N", "near-duplicates", "merged"]);
        among.map(Self::Among).or(named).ok_or_else(unknown)
    }
}

impl TryFrom<String> for Library {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
