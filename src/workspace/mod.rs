//! A trial's folder: what is put in it, and what may be taken out.

mod links;
mod outputs;
mod prompt;
mod stager;
mod task;

use std::fs;
use std::path::Path;

use crate::experiment::names::RUNTIME_FOLDER;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;
pub use links::target_in_copy;
pub use outputs::{Surveyor, TrialOutputs};
pub use stager::{Stager, make_bin};
pub use task::{Task, plugin_root};

/// Fails if the workspaces would be inside the run's folder.
pub fn check_apart(workspaces: &Path, run: &Path) -> Result<()> {
    let workspaces = std::path::absolute(workspaces).cannot("find", workspaces)?;
    let run = std::path::absolute(run).cannot("find", run)?;
    if workspaces.starts_with(run) {
        return Err(Error::input("workspaces inside the run would show agents the plan; choose another --workspaces"));
    }
    Ok(())
}

/// Removes a root whose workspaces are gone. One that holds anything else is left.
pub fn remove_root(root: &Path) -> Result<()> {
    remove_folder(&root.join(RUNTIME_FOLDER))?;
    let _ = fs::remove_dir(root);
    Ok(())
}
