//! A row of `trials.jsonl`. A figure that nobody reported is null, never zero.

use serde::{Deserialize, Serialize};

use super::Usage;
use super::finding::{Audit, Cause};
use crate::contract::grade::Grade;
use crate::experiment::arm::Arm;
use crate::experiment::plan::Trial;
use crate::process::End;
use crate::util::named::named_enum;

/// The `reason` of a trial whose reply was cut off.
pub const OUTPUT_TOKENS: &str = "output-tokens";

named_enum! {
    pub enum Outcome {
        Finished,
        /// Turns, time, tokens or context ran out. It is scored and not retried.
        Limit,
        /// The harness failed, not the agent. It is never scored.
        Fault,
    }
}

named_enum! {
    /// How the trial is known to have ended.
    pub enum EndedBy {
        /// Only by its answer being there. A later `collect` takes a changed one.
        Answer,
        Orchestrator,
        /// `skillgauge run` saw it end.
        Runner,
        /// It came, already ended, from another tool's files.
        Import,
        /// It never started, because a required step before it failed.
        Flow,
    }
}

named_enum! {
    pub enum TimingSource {
        /// Reported by the orchestrator.
        Orchestrator,
        /// From the sub-agent's start marker to the last write of its answer.
        FirstAct,
        /// Measured by `skillgauge run`, less any waiting to retry.
        Runner,
        /// Stated by an imported file. It may include time in a queue.
        Imported,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub trial: String,
    #[serde(flatten)]
    pub arm: Arm,
    pub outcome: Outcome,
    /// Which limit or fault it was. `OUTPUT_TOKENS` is the limit on the length of one reply.
    pub reason: Option<String>,
    pub ended_by: EndedBy,
    pub followed_mode: Option<bool>,
    /// Null without a transcript.
    pub audit: Option<Audit>,
    /// Empty for a fault, and for a request that has no case.
    pub cases: Vec<CaseResult>,
    /// Whether the answers were imported as values. Their bytes are unknown, so none can be exact.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bytes_lost: bool,
    pub model: Option<String>,
    pub usage: Usage,
    pub timing: Option<Timing>,
    /// Requests that were sent again after a passing error.
    #[serde(default)]
    pub retries: u32,
    /// The agent's own word on how it worked. Nothing checks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub self_reported: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    pub id: String,
    pub grade: Grade,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// Where the answer first parts from the reference's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckResult>,
}

impl CaseResult {
    pub fn new(id: &str, grade: Grade) -> Self {
        Self { id: id.into(), grade, causes: Vec::new(), difference: None, check: None }
    }

    /// Whether its grade was given to a file, which the run therefore keeps.
    pub fn had_answer(&self) -> bool {
        matches!(self.grade, Grade::Exact | Grade::Equivalent | Grade::Wrong)
    }
}

/// How a case's check command ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub end: End,
    /// The end of what it printed.
    pub output: String,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.end == End::Exit(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub seconds: f64,
    pub source: TimingSource,
}

impl Row {
    /// A row that knows nothing yet but how the trial ended.
    pub fn new(trial: &Trial, outcome: Outcome, ended_by: EndedBy) -> Self {
        Self {
            trial: trial.id.clone(),
            arm: trial.arm.clone(),
            outcome,
            reason: None,
            ended_by,
            followed_mode: None,
            audit: None,
            cases: Vec::new(),
            bytes_lost: false,
            model: None,
            usage: Usage::default(),
            timing: None,
            retries: 0,
            self_reported: None,
            notes: Vec::new(),
        }
    }

    /// Whether an agent worked on it, so that it has a cost and a method.
    pub fn was_attempted(&self) -> bool {
        self.ended_by != EndedBy::Flow
    }

    pub(super) fn fits(&self, trial: &Trial) -> bool {
        let graded = self.cases.iter().map(|case| &case.id).eq(&trial.cases);
        self.arm == trial.arm && (graded || self.outcome == Outcome::Fault)
    }
}
