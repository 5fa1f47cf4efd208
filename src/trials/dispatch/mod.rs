//! Hands trials to an orchestrator's sub-agents.

pub mod collect;
pub mod hand_out;
mod restage;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::experiment::names::{ACCOUNT_FILE, REPLY_FILE, START_MARKER};
use crate::experiment::operation::OperationName;
use crate::experiment::plan::Planned;
use crate::experiment::variant::Mode;
use crate::record::{Kind, Manifest, Writer, check_free};
use crate::sandbox::{self, Sandbox};
use crate::trials::checker::Checker;
use crate::util::cancel::Cancel;
use crate::util::error::{IoContext, Result};
use crate::util::files::new_root;
use crate::workspace::{Materials, Task, check_apart};

pub const DISPATCH_FILE: &str = "dispatch.jsonl";
/// What a sub-agent writes for the harness, and not for its task.
const HARNESS_FILES: [&str; 3] = [START_MARKER, ACCOUNT_FILE, REPLY_FILE];

/// A row of `dispatch.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handout {
    pub trial: String,
    pub operation: OperationName,
    pub mode: Mode,
    pub workspace: PathBuf,
    pub prompt: String,
    /// Needed to make the workspace again after a fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library_folder: Option<PathBuf>,
}

impl Handout {
    /// Makes the task's workspace under `root`.
    fn stage(task: &Task, materials: &Materials, root: &Path) -> Result<Self> {
        let (trial, workspace) = (task.trial, materials.stage(root, task)?);
        Ok(Self {
            trial: trial.id.clone(),
            operation: trial.arm.operation,
            mode: trial.arm.mode,
            prompt: task.dispatched_prompt(&workspace),
            workspace,
            library_folder: materials.library_folder.clone(),
        })
    }
}

/// Saves the plan as a run in `out`, and makes a workspace and a prompt for each trial that waits for no other.
///
/// `sandbox` is for checks.
pub fn dispatch(
    planned: &Planned,
    materials: &Materials,
    out: &Path,
    workspaces: &Path,
    sandbox: Option<sandbox::Kind>,
) -> Result<()> {
    check_free(out)?;
    check_apart(workspaces, out)?;
    if !planned.proofs.is_empty() {
        let (python, limits) = (materials.python.as_ref(), &planned.plan.suite.limits);
        let sandbox = &Sandbox::choose(sandbox, python, &[], &materials.tools)?;
        Checker { sandbox, python, limits, scratch: workspaces, cancel: Cancel::default() }.prove_all(planned)?;
    }
    let root = new_root(workspaces)?;
    materials.install_runtime(root.path())?;
    let mut handouts = String::new();
    for trial in planned.plan.trials.iter().filter(|trial| trial.after.is_none()) {
        let task = materials.task(trial, &planned.cases)?;
        let handout = Handout::stage(&task, materials, root.path())?;
        handouts += &(serde_json::to_string(&handout).cannot("record", &handout.workspace)? + "\n");
    }
    Writer::create(
        out,
        Manifest::new(Kind::Dispatch, planned, materials),
        &planned.cases,
        &[(DISPATCH_FILE, &handouts)],
    )?;
    // The workspaces outlive this process only now that a run knows of them.
    if !handouts.is_empty() {
        let _ = root.keep();
    }
    Ok(())
}
