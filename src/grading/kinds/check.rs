//! An author's command that tests the workspace. `trials/checker.rs` runs it, in the sandbox.

use serde::{Deserialize, Serialize};

use crate::grading::{Criterion, Evidence, GraderKind, Measure, Score, Work};
use crate::process::End;
use crate::util::tree::TreeId;

/// A command that grades the workspace after the agent has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// Laid over the workspace first. The agent never sees them.
    pub files: Option<TreeId>,
    /// Whether it tests that something was not done, so that it is meant to pass before any work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passes_untouched: bool,
    /// Whether it is a Harbor task's verifier. That runs in the agent's own sandbox, with its files at `/tests`, and
    /// gives its score in a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_verifier: bool,
}

impl GraderKind for Check {
    const IS_CASE_KEY: bool = false;

    fn criteria(&self) -> Vec<Criterion> {
        vec![Criterion::plain(if self.is_verifier { "the verifier gives its reward" } else { "the check passes" })]
    }

    fn grade(&self, work: &Work) -> Vec<Score> {
        // Otherwise an agent that did nothing would be the best at every "must not".
        if self.passes_untouched && work.produced_nothing() {
            return vec![check_score(None)];
        }
        vec![check_score(work.check.cloned())]
    }
}

/// A check that was not run has not passed.
pub fn check_score(result: Option<CheckResult>) -> Score {
    let passed = result.as_ref().is_some_and(CheckResult::passed);
    let reward = result.as_ref().and_then(|result| result.reward);
    let score = Score::by_program(Measure::Pass, Some(passed), Evidence::Check(result));
    Score { value: reward.or(score.value), ..score }
}

/// How a case's check command ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub end: End,
    /// The end of what it printed.
    pub output: String,
    /// What a verifier gave, from 0 to 1. Then how the command ended does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reward: Option<f64>,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.reward.map_or(self.end == End::Exit(0), |reward| reward >= 1.0)
    }
}
