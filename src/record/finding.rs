//! What the audit found in a trajectory, as a row keeps it. Steps are ATIF `step_id`s.

use serde::{Deserialize, Serialize};

use crate::util::named::named_enum;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// Whether the arm's own skill was loaded. Null if the arm has none, or it cannot be known.
    pub skill_loaded: Option<bool>,
    /// The first load of each skill, in order.
    pub loads: Vec<Load>,
    pub method: Option<Method>,
    /// The step that shows the method.
    pub method_step: Option<usize>,
    pub steps: Vec<StepFinding>,
    /// Attempts to read outside the workspace.
    pub outside_reads: Vec<OutsideRead>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub skill: String,
    pub step: usize,
    /// Whether it is the operation's own skill.
    pub right: bool,
}

named_enum! {
    /// How the agent got its answer.
    pub enum Method {
        ShippedProgram,
        BlockVerbatim,
        BlockAltered,
        OwnCode,
        ByHand,
    }
}

/// What became of a step that the suite declares for the skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepFinding {
    pub name: String,
    pub status: StepStatus,
    pub step: Option<usize>,
}

named_enum! {
    pub enum StepStatus {
        Followed,
        Skipped,
        Contradicted,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutsideRead {
    pub path: String,
    pub step: usize,
}

named_enum! {
    /// Why an answer is not exact, in the contract's terms.
    pub enum Cause {
        NoAnswer,
        NotJson,
        WrongShape,
        #[strum(serialize = "program-output-miscopied")]
        Miscopied,
        RecordDropped,
        RecordAdded,
        FieldDropped,
        FieldAdded,
        LabelMismapped,
        NotTrimmed,
        InnerSpaceCollapsed,
        IdNotString,
        NumberRespelt,
        ValueChanged,
        KeyOrder,
        #[strum(serialize = "text-order-for-numbers")]
        TextOrder,
        RecordOrder,
        DependencyBroken,
        WrongTieBreak,
        Formatting,
    }
}
