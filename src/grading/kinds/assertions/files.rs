//! Whether a file is there once the agent has ended.

use super::{Outcome, PathPattern};
use crate::grading::Work;

pub(super) fn existence(pattern: &PathPattern, should_exist: bool, work: &Work) -> Outcome {
    let Some(workspace) = work.workspace else { return Outcome::without_workspace() };
    if let Some(path) = workspace.matching(pattern).first() {
        return Outcome::known(should_exist, format!("{path} exists"));
    }
    match workspace.unread_folder(pattern) {
        Some(folder) => Outcome::unknown(format!("{folder}/ could not be read")),
        None => Outcome::known(!should_exist, format!("{pattern} does not exist")),
    }
}
