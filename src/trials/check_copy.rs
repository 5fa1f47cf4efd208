//! Makes the copy of an agent's workspace in which a check runs, so that the agent cannot have rigged the check.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::experiment::names::HARNESS_FOLDER;
use crate::util::error::{IoContext, Result};
use crate::util::tree::{Tree, is_plain_path};

/// Fills `copy` with what the agent left in `workspace`, and lays the hidden `tests` over it.
///
/// `harness_paths` are the paths in the workspace that the harness asked for or put there.
pub fn fill(copy: &Path, workspace: &Path, tests: &Tree, harness_paths: &[&str]) -> Result<()> {
    let links = copy_workspace(workspace, copy, tests, harness_paths)?;
    tests.write(copy)?;
    for link in links {
        if may_reach_tests(&link, copy, tests) {
            fs::remove_file(&link).cannot("remove", &link)?;
        }
    }
    Ok(())
}

/// Copies a workspace without following a link. Whatever stands where a test file or its folder will go is left
/// behind, so that the tests cannot be led elsewhere, and so is the agent's own `python3`.
/// Returns the links that it copied.
fn copy_workspace(workspace: &Path, copy: &Path, tests: &Tree, harness_paths: &[&str]) -> Result<Vec<PathBuf>> {
    let test_folders: BTreeSet<&Path> = tests.keys().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
    let is_replaced = |path: &str| path == HARNESS_FOLDER || harness_paths.contains(&path) || tests.contains_key(path);
    let mut links = Vec::new();
    let mut entries = WalkDir::new(workspace).follow_root_links(false).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        // What the agent made unreadable is absent for the check, which is the agent's own doing.
        let Ok(entry) = entry else { continue };
        let relative = entry.path().strip_prefix(workspace).unwrap_or(entry.path());
        let is_folder = entry.file_type().is_dir();
        if relative.to_str().is_some_and(is_replaced) {
            if is_folder {
                entries.skip_current_dir();
            }
            continue;
        }
        if test_folders.contains(relative) && !is_folder {
            continue;
        }

        let target = copy.join(relative);
        match copy_entry(&entry, &target) {
            Ok(()) if entry.file_type().is_symlink() => links.push(target),
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidFilename) => {}
            copied => copied.cannot("copy", entry.path())?,
        }
    }
    Ok(links)
}

/// Pipes, sockets and devices are passed over.
fn copy_entry(entry: &DirEntry, target: &Path) -> io::Result<()> {
    let kind = entry.file_type();
    if kind.is_dir() {
        fs::create_dir(target)?;
    } else if kind.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
    } else if kind.is_file() {
        fs::copy(entry.path(), target)?;
    }
    Ok(())
}

/// Whether an agent's link could pass off a test file, such as an expected output, as its own work.
fn may_reach_tests(link: &Path, copy: &Path, tests: &Tree) -> bool {
    let Ok(target) = link.canonicalize() else { return true };
    if let Ok(within) = target.strip_prefix(copy) {
        return tests.keys().any(|path| Path::new(path).starts_with(within));
    }
    // A path outside the copy means another thing in the sandbox, unless it is a program or a library named outright.
    let Ok(written) = fs::read_link(link) else { return true };
    let is_plain = written.to_str().and_then(|path| path.strip_prefix('/')).is_some_and(is_plain_path);
    let is_special = written.starts_with("/proc") || written.starts_with("/dev");
    !is_plain || is_special || !target.is_file()
}
