//! Has one agent draft cases for a skill and another review them, as an ordinary run of two steps.
//! The run is kept inside the folder of the suite that it leads to.

pub mod answers;
mod case;
mod finish;
mod leaks;
mod passages;
mod rejection;
mod scratch_suite;
mod selection;
mod spec;
mod suite_text;

use std::path::Path;

use crate::experiment::arm::Arm;
use crate::experiment::operation::HarnessJob;
use crate::load::skill_folder::skill_around;
pub use case::DraftedCase;
pub use finish::{DraftOutcome, add_review, candidates, finish};
pub use rejection::{RejectedCase, Rejection, RejectionKind};
pub use selection::ACCEPT_QUESTION;
pub use spec::{DraftSpec, RUN_FOLDER};

/// The folder that holds the artifact in both agents' workspaces.
const ARTIFACT_FOLDER: &str = "artifact";
/// The parameter that holds the artifact's name.
const ARTIFACT_PARAMETER: &str = "artifact";
/// The parameter for how many tasks are wanted. So many near misses are too, unless there is an artifact.
const TASKS_PARAMETER: &str = "tasks";

pub fn is_review(arm: &Arm) -> bool {
    arm.operation == HarnessJob::ReviewDraft.into()
}

/// The skill in whose `evals/` this folder lies, unless it is `evals/` itself. The path must have no links.
fn skill_above(folder: &Path) -> Option<&Path> {
    skill_around(folder.parent()?)
}
