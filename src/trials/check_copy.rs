//! Makes the copy of an agent's workspace in which a check runs, so that the agent cannot have rigged the check.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::load::files::policy::is_harness_own;
use crate::util::error::{IoContext, Result};
use crate::util::tree::{Mode, Tree, is_plain_path};
use crate::workspace::target_in_copy;

pub struct CheckCopy<'a> {
    pub workspace: &'a Path,
    /// What the workspace started with.
    pub fixture: &'a Tree,
    pub tests: &'a Tree,
    /// The paths in the workspace that the harness asked for or put there.
    pub harness_paths: &'a [&'a str],
}

impl CheckCopy<'_> {
    /// Fills `copy` with what the agent left, and lays the hidden tests over it.
    pub fn fill(&self, copy: &Path) -> Result<()> {
        let agents_links = self.copy_workspace(copy)?;
        self.tests.write(copy)?;
        for link in agents_links {
            if may_reach_tests(&link, copy, self.tests) {
                fs::remove_file(&link).cannot("remove", &link)?;
            }
        }
        Ok(())
    }

    /// Copies the workspace without following a link. Whatever stands where a test file or its folder will go is left
    /// behind, so that the tests cannot be led elsewhere, and so is the agent's own `python3`.
    /// Returns the copies of the links that the agent made or changed.
    fn copy_workspace(&self, copy: &Path) -> Result<Vec<PathBuf>> {
        let test_folders = self.tests.all_folders();
        let mut agents_links = Vec::new();
        let mut entries = WalkDir::new(self.workspace).follow_root_links(false).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            // What the agent made unreadable is absent for the check, which is the agent's own doing.
            let Ok(entry) = entry else { continue };
            let relative = entry.path().strip_prefix(self.workspace).unwrap_or(entry.path());
            let name = relative.to_string_lossy();
            let kind = entry.file_type();
            let is_test = self.tests.contains_key(&*name) || self.tests.links.contains_key(&*name);
            let is_in_tests_way = test_folders.contains(&*name) && !kind.is_dir();
            if is_test || is_in_tests_way || is_harness_own(&name, kind) || self.harness_paths.contains(&&*name) {
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
                continue;
            }

            let target = copy.join(relative);
            match self.copy_entry(&entry, &name, &target) {
                Ok(()) if kind.is_symlink() && !self.is_authors_link(&name, &target) => agents_links.push(target),
                Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidFilename) => {}
                copied => copied.cannot("copy", entry.path())?,
            }
        }
        Ok(agents_links)
    }

    /// Pipes, sockets and devices are passed over.
    fn copy_entry(&self, entry: &DirEntry, name: &str, target: &Path) -> io::Result<()> {
        let kind = entry.file_type();
        if kind.is_dir() {
            fs::create_dir_all(target)?;
            fs::set_permissions(target, Mode::of(&entry.metadata()?).permissions())?;
        } else if kind.is_symlink() {
            let written = fs::read_link(entry.path())?;
            let within = written.to_str().and_then(|written| target_in_copy(self.workspace, name, written));
            std::os::unix::fs::symlink(within.map_or(written, PathBuf::from), target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
        Ok(())
    }

    /// Whether the link at `name` is as the fixture has it.
    fn is_authors_link(&self, name: &str, copied: &Path) -> bool {
        self.fixture.links.get(name).is_some_and(|target| copied.read_link().is_ok_and(|now| now == Path::new(target)))
    }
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
