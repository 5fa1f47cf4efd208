//! A row of `trials.jsonl`. A figure that nobody reported is null, never zero.

use serde::{Deserialize, Serialize};

use super::Usage;
use super::finding::{Audit, Cause};
use crate::arm::Arm;
use crate::cases::Case;
use crate::grade::{Grade, grade};
use crate::named::named_enum;
use crate::plan::Trial;

/// The `reason` of a trial whose reply was cut off.
pub const OUTPUT_TOKENS: &str = "output-tokens";

named_enum! {
    pub enum Outcome {
        Finished = "finished",
        /// Turns, time, tokens or context ran out. It is scored and not retried.
        Limit = "limit",
        /// The harness failed, not the agent. It is never scored.
        Fault = "fault",
    }
}

named_enum! {
    /// How the trial is known to have ended.
    pub enum EndedBy {
        /// Only by its answer being there. A later `collect` takes a changed one.
        Answer = "answer",
        Orchestrator = "orchestrator",
        /// `skillgauge run` saw it end.
        Runner = "runner",
        /// It came, already ended, from another tool's files.
        Import = "import",
    }
}

named_enum! {
    pub enum TimingSource {
        /// Reported by the orchestrator.
        Orchestrator = "orchestrator",
        /// From the sub-agent's start marker to the last write of its answer.
        FirstAct = "first-act",
        /// Measured by `skillgauge run`, less any waiting to retry.
        Runner = "runner",
        /// Stated by an imported file. It may include time in a queue.
        Imported = "imported",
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
    /// Empty for a fault, and for a negative request.
    pub cases: Vec<CaseResult>,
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
            model: None,
            usage: Usage::default(),
            timing: None,
            retries: 0,
            self_reported: None,
            notes: Vec::new(),
        }
    }

    /// Grades each case against the reference's output for its planned input.
    pub fn grade<'a>(&mut self, cases: &[&Case], answer: impl Fn(usize) -> Option<&'a [u8]>) {
        let result = |(index, case): (usize, &&Case)| {
            let expected = case.expected().expect("planned cases are valid");
            CaseResult {
                id: case.id.clone(),
                grade: grade(&expected, answer(index)),
                causes: Vec::new(),
                difference: None,
            }
        };
        self.cases = cases.iter().enumerate().map(result).collect();
    }

    pub(super) fn fits(&self, trial: &Trial) -> bool {
        let graded = self.cases.iter().map(|case| &case.id).eq(&trial.cases);
        self.arm == trial.arm && (graded || self.outcome == Outcome::Fault)
    }
}
