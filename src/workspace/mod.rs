//! A trial's folder: what is put in it, and what may be taken out.

mod outputs;
mod stager;
mod task;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::util::error::{Error, IoContext, Result};
pub use outputs::{Leftovers, read_file, read_within};
pub use stager::{Materials, make_bin};
pub use task::{ACCOUNT_FILE, REPLY_FILE, START_MARKER, Task};

/// Holds what a workspace has beyond its case.
pub const OWN_FOLDER: &str = ".agents";
pub const SKILLS_FOLDER: &str = ".agents/skills";
/// First on every trial's path. It holds `python3`, and `wasi-run` in the wasm arm.
pub const BIN_FOLDER: &str = ".agents/bin";
/// Beside the workspaces, for the one copy of `wasi-run`.
pub const RUNTIME_FOLDER: &str = ".runtime";

pub const DISK_FULL: &str = "the workspaces' disk is full; free some room, or choose another --workspaces";

/// Fails if the disk is so full that an agent's write could have failed through no fault of its own.
pub fn check_room(workspace: &Path) -> Result<()> {
    const LEAST: u64 = 256 << 10;
    match rustix::fs::statvfs(workspace) {
        Ok(disk) if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST => {
            Err(Error::new(DISK_FULL))
        }
        _ => Ok(()),
    }
}

pub fn check_apart(workspaces: &Path, run: &Path) -> Result<()> {
    let absolute = |path| std::path::absolute(path).cannot("find", path);
    if absolute(workspaces)?.starts_with(absolute(run)?) {
        return Err(Error::new("workspaces inside the run would show agents the plan; choose another --workspaces"));
    }
    Ok(())
}

/// A private folder for one run's workspaces. Its name says nothing about them.
pub fn new_root(parent: &Path) -> Result<tempfile::TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    let make = |parent: PathBuf| tempfile::Builder::new().prefix("work-").permissions(private).tempdir_in(parent);
    fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).and_then(make).cannot("make workspaces in", parent)
}

/// Removes a folder if it is there, whatever an agent did to its permissions.
pub fn remove(folder: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
            fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| unlock(&entry.path()));
        }
    }
    if folder.symlink_metadata().is_err() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    unlock(folder);
    fs::remove_dir_all(folder).cannot("remove", folder)
}

/// Removes a root whose workspaces are gone. One that holds anything else is left.
pub fn remove_root(root: &Path) -> Result<()> {
    remove(&root.join(RUNTIME_FOLDER))?;
    let _ = fs::remove_dir(root);
    Ok(())
}
