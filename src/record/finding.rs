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
        ShippedProgram = "shipped-program",
        BlockVerbatim = "block-verbatim",
        BlockAltered = "block-altered",
        OwnCode = "own-code",
        ByHand = "by-hand",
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
        Followed = "followed",
        Skipped = "skipped",
        Contradicted = "contradicted",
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
        NoAnswer = "no-answer",
        NotJson = "not-json",
        WrongShape = "wrong-shape",
        Miscopied = "program-output-miscopied",
        RecordDropped = "record-dropped",
        RecordAdded = "record-added",
        FieldDropped = "field-dropped",
        FieldAdded = "field-added",
        LabelMismapped = "label-mismapped",
        NotTrimmed = "not-trimmed",
        InnerSpaceCollapsed = "inner-space-collapsed",
        IdNotString = "id-not-string",
        NumberRespelt = "number-respelt",
        ValueChanged = "value-changed",
        KeyOrder = "key-order",
        TextOrder = "text-order-for-numbers",
        RecordOrder = "record-order",
        DependencyBroken = "dependency-broken",
        WrongTieBreak = "wrong-tie-break",
        Formatting = "formatting",
    }
}
