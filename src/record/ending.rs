//! Why a trial ended.

use std::fmt;

use strum::EnumString;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Finished,
    /// The model wrote something that its provider could not use, such as a broken tool call. The trial is scored.
    ModelError,
    /// The model, or its provider's filter, declined the work. The trial is scored.
    Refused,
    /// Something ran out. The trial is scored and not retried.
    Limit(Limit),
    /// The harness failed, not the agent, for this reason. The trial is never scored.
    Fault(String),
    /// A fault that no retry would mend until a person acts, so that it stopped the run.
    Fatal(String),
    /// The trial never started, because a required step before it failed. This says which.
    NotReached(String),
}

/// What can run out in a trial.
#[derive(Clone, Debug, PartialEq, EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Limit {
    Turns,
    Time,
    Tokens,
    /// The length of one reply.
    OutputTokens,
    Context,
    Memory,
    /// Anything else, in an orchestrator's words.
    #[strum(default)]
    Other(String),
}

impl Limit {
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self::Other(name.to_owned()))
    }
}

impl Ending {
    pub const MODEL_ERROR: &str = "model-error";
    pub const REFUSED: &str = "refused";

    pub fn is_fault(&self) -> bool {
        self.fault_reason().is_some()
    }

    pub fn fault_reason(&self) -> Option<&String> {
        match self {
            Self::Fault(reason) | Self::Fatal(reason) => Some(reason),
            _ => None,
        }
    }

    /// Whether the model had no room left for its answer, which is not the same as getting it wrong.
    pub fn is_out_of_room(&self) -> bool {
        matches!(self, Self::Limit(Limit::Tokens | Limit::OutputTokens | Limit::Context))
    }

    /// Which limit, fault or step it was.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Finished => None,
            Self::ModelError => Some(Self::MODEL_ERROR.into()),
            Self::Refused => Some(Self::REFUSED.into()),
            Self::Limit(limit) => Some(limit.to_string()),
            Self::Fault(reason) | Self::Fatal(reason) | Self::NotReached(reason) => Some(reason.clone()),
        }
    }
}

/// One word for it, without the reason.
impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Finished | Self::ModelError | Self::Refused | Self::NotReached(_) => "finished",
            Self::Limit(_) => "limit",
            Self::Fault(_) | Self::Fatal(_) => "fault",
        })
    }
}
