//! The factors of an experiment. An arm is one level of each.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wire::StoredArm;
use crate::experiment::host::Host;
use crate::experiment::operation::OperationName;
use crate::experiment::request::{PLAIN_REQUEST, Request, Role};
use crate::experiment::variant::Variant;
use crate::util::named::{named_enum, unknown};

/// Trials are shuffled from the order of their arms, so the order of the fields is part of the stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "StoredArm", from = "StoredArm")]
pub struct Arm {
    /// The agent as `--agent` named it. Dispatched trials have none, though their rows may name a model.
    pub agent: Option<String>,
    pub operation: OperationName,
    pub prompting: Prompting,
    pub library: Library,
    pub request: Request,
    pub delivery: Delivery,
    /// How many cases share a trial.
    pub batch: usize,
    pub shell: Shell,
    pub host: Host,
    /// The size of its generated cases. The cases of datasets have none.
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
            host: Host::Standard,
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
    let (kind_or_path, model) = name.split_at(name.find(':').unwrap_or(name.len()));
    let kind = kind_or_path.rsplit('/').next().unwrap_or(kind_or_path);
    format!("{kind}{model}")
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
    /// Which arms have a shell.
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
    /// How many other skills there are.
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
        if let Some(count) = text.strip_prefix("among-")
            && let Ok(count) = count.parse()
            && count > 0
        {
            return Ok(Self::Among(count));
        }
        match text {
            "alone" => Ok(Self::Alone),
            "near-duplicates" => Ok(Self::NearDuplicates),
            "merged" => Ok(Self::Merged),
            _ => Err(unknown("library", text, &["alone", "among-N", "near-duplicates", "merged"])),
        }
    }
}

impl TryFrom<String> for Library {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
