//! Hands trials to an orchestrator's sub-agents.

pub mod collect;
pub mod hand_out;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::mode::Mode;
use crate::plan::Planned;
use crate::record::{Kind, Manifest, Writer, check_free};
use crate::reference::Operation;
use crate::workspace::{Materials, check_apart, new_root};

pub const DISPATCH_FILE: &str = "dispatch.jsonl";

/// A row of `dispatch.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handout {
    pub trial: String,
    pub operation: Operation,
    pub mode: Mode,
    pub workspace: PathBuf,
    pub prompt: String,
    /// Needed to make the workspace again after a fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library_folder: Option<PathBuf>,
}

/// Saves the plan as a run in `out`, and makes a workspace and a prompt for each trial.
pub fn dispatch(planned: &Planned, materials: &Materials, out: &Path, workspaces: &Path) -> Result<()> {
    check_free(out)?;
    check_apart(workspaces, out)?;
    let root = new_root(workspaces)?;
    materials.install_runtime(root.path())?;
    let mut handouts = String::new();
    for trial in &planned.plan.trials {
        let task = materials.task(trial, &planned.cases)?;
        let workspace = materials.stage(root.path(), &task)?;
        let prompt = task.dispatched_prompt(&workspace);
        let handout = Handout {
            trial: trial.id.clone(),
            operation: trial.arm.operation,
            mode: trial.arm.mode,
            workspace,
            prompt,
            library_folder: materials.library_folder.clone(),
        };
        handouts += &(serde_json::to_string(&handout).cannot("record", &handout.workspace)? + "\n");
    }
    Writer::create(
        out,
        Manifest::new(Kind::Dispatch, planned, materials),
        &planned.cases,
        &[(DISPATCH_FILE, &handouts)],
    )?;
    // The workspaces outlive this process only now that a run knows of them.
    let _ = root.keep();
    Ok(())
}
