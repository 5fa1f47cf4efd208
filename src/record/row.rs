//! A row of `trials.jsonl`. A figure that nobody reported is null, never zero.

use serde::{Deserialize, Serialize};

use crate::cases::Case;
use crate::grade::{Grade, grade};
use crate::named::named_enum;
use crate::plan::{Arm, Trial};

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
    }
}

named_enum! {
    pub enum TimingSource {
        /// Reported by the orchestrator.
        Orchestrator = "orchestrator",
        /// From the sub-agent's start marker to the last write of its answer.
        FirstAct = "first-act",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub trial: String,
    #[serde(flatten)]
    pub arm: Arm,
    pub outcome: Outcome,
    /// Which limit or fault it was.
    pub reason: Option<String>,
    pub ended_by: EndedBy,
    pub followed_mode: Option<bool>,
    /// Empty for a fault.
    pub cases: Vec<CaseResult>,
    pub model: Option<String>,
    pub usage: Usage,
    pub timing: Option<Timing>,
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub total_tokens: Option<u64>,
    pub tool_calls: Option<u64>,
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
            cases: Vec::new(),
            model: None,
            usage: Usage::default(),
            timing: None,
            self_reported: None,
            notes: Vec::new(),
        }
    }

    /// Grades each case against the reference's output for its planned input.
    pub fn grade<'a>(&mut self, cases: &[&Case], answer: impl Fn(usize) -> Option<&'a [u8]>) {
        let result = |(index, case): (usize, &&Case)| {
            let expected = case.expected().expect("planned cases are valid");
            CaseResult { id: case.id.clone(), grade: grade(&expected, answer(index)) }
        };
        self.cases = cases.iter().enumerate().map(result).collect();
    }

    pub(super) fn fits(&self, trial: &Trial) -> bool {
        let graded = self.cases.iter().map(|case| &case.id).eq(&trial.cases);
        self.arm == trial.arm && (graded || self.outcome == Outcome::Fault)
    }
}
