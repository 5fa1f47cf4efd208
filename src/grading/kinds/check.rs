//! An author's command that tests the workspace. `trials/checker.rs` runs it, in the sandbox.

use serde::{Deserialize, Serialize};

use crate::grading::{Evidence, GraderKind, Measure, Score, Work};
use crate::process::End;
use crate::util::tree::TreeId;

/// A command that grades the workspace after the agent has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// Laid over the workspace first. The agent never sees them.
    pub files: Option<TreeId>,
}

impl GraderKind for Check {
    const IS_CASE_KEY: bool = false;
    const READS_REPLY: bool = false;

    fn grade(&self, work: &Work) -> Vec<Score> {
        vec![check_score(work.check.cloned())]
    }
}

/// A check that was not run has not passed.
pub fn check_score(result: Option<CheckResult>) -> Score {
    let passed = result.as_ref().is_some_and(CheckResult::passed);
    Score::by_program(Measure::Pass, Some(passed), Evidence::Check(result))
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
