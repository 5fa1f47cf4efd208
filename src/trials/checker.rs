//! Grades a workspace with an author's command, in the sandbox, after the agent has ended.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::experiment::names::HARNESS_FOLDER;
use crate::experiment::operation::FileStore;
use crate::experiment::plan::{CheckProof, Planned};
use crate::experiment::suite::Limits;
use crate::grading::kinds::check::{Check, CheckResult};
use crate::process::End;
use crate::process::programs::Python;
use crate::sandbox::{Grant, Sandbox};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files::{check_room, new_root};
use crate::util::text::clip;
use crate::util::tree::{Tree, is_plain_path};
use crate::workspace::{Task, make_bin};

/// The end of the output is kept, where test runners put their summary.
const KEPT_OUTPUT: usize = 2000;
const SCRIPT: &str = r#"exec 2>&1; BASH_SCRIPT=$1; shift; eval "$BASH_SCRIPT""#;

pub struct Checker<'a> {
    pub sandbox: &'a Sandbox,
    pub python: Option<&'a Python>,
    pub limits: &'a Limits,
    /// Where to make the copy in which a check runs.
    pub scratch: &'a Path,
    pub cancel: Cancel,
}

impl Checker<'_> {
    /// Checks a copy of what an agent left, if its case has a check. The error is a fault of the harness.
    ///
    /// `ours` are the paths in the workspace that the harness asked for or put there.
    pub fn check(&self, task: &Task, workspace: &Path, ours: &[&str]) -> Result<Option<CheckResult>> {
        let Some(check) = task.check() else { return Ok(None) };
        let tests = task.store.tree(&check.files);
        let fill = |copy: &Path| {
            let links = copy_left(workspace, copy, tests, ours)?;
            tests.write(copy)?;
            links
                .iter()
                .filter(|link| may_reach(link, copy, tests))
                .try_for_each(|link| fs::remove_file(link).cannot("remove", link))
        };
        self.run(check, task.cases[0].input_bytes(), fill).map(Some)
    }

    pub fn prove_all(&self, planned: &Planned) -> Result<()> {
        planned.proofs.iter().try_for_each(|proof| self.prove(proof, &planned.cases.store))
    }

    /// Refuses a check that would pass with no work done, or fail with the work done right.
    fn prove(&self, proof: &CheckProof, store: &FileStore) -> Result<()> {
        let run = |start: &[&Tree]| {
            let trees = [start, &[store.tree(&proof.check.files)]].concat();
            self.run(&proof.check, &proof.input, |copy| trees.iter().try_for_each(|tree| tree.write(copy)))
        };
        let refuse = |problem: &str, result: &CheckResult| {
            Err(Error::input(format!("{}: {problem}\n{}", proof.place, clip(result.output.trim(), KEPT_OUTPUT))))
        };
        let before = run(&[&proof.untouched])?;
        match before.end {
            End::Exit(0) => return refuse("the check passes before any work is done; make it test the task", &before),
            // A shell gives these for a command that it cannot start. A solution may supply that command.
            End::Exit(126 | 127) if proof.solution.is_none() => {
                let remedy = "use a program from the system's folders, or give a `solution` that has it";
                return refuse(&format!("the check cannot start in the sandbox; {remedy}"), &before);
            }
            End::OutOfTime | End::OutOfMemory | End::TooManyProcesses | End::TooMuchOutput
                if proof.solution.is_none() =>
            {
                let remedy =
                    "raise `check_seconds` or `memory_mib` under [limits], or give a `solution` with which it ends";
                return refuse(&format!("the check was {}, and might never pass; {remedy}", before.end), &before);
            }
            _ => {}
        }
        match proof.solution.as_ref().map(|solution| run(&[&proof.untouched, solution])).transpose()? {
            Some(after) if !after.passed() => {
                refuse(&format!("the check fails on the solution ({}); mend one of them", after.end), &after)
            }
            _ => Ok(()),
        }
    }

    fn run(&self, check: &Check, input: &[u8], fill: impl Fn(&Path) -> Result<()>) -> Result<CheckResult> {
        let root = new_root(self.scratch)?;
        let copy = root.path().join("check");
        make_bin(&copy, self.python)?;
        fill(&copy)?;
        let grant = Grant { memory_mib: Some(self.limits.memory_mib), cancel: self.cancel.clone(), ..Grant::default() };
        let cell = self.sandbox.cell(root.path(), "check", grant)?;
        let finished = cell.run(SCRIPT, &[&check.command], input, self.limits.check_seconds)?;
        if finished.end == End::Cancelled {
            return Err(Error::new(ErrorKind::Cancelled, "the run was stopped"));
        }
        let output = String::from_utf8_lossy(&finished.stdout).replace(&*cell.workspace().to_string_lossy(), ".");
        let start = output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT));
        check_room(self.scratch).map(|()| CheckResult { end: finished.end, output: output[start..].into() })
    }
}

/// Copies a workspace without following a link. Whatever stands where a test file or its folder will go
/// is left behind, so that the tests cannot be led elsewhere, and so is the agent's own `python3`.
/// Returns the links that it copied.
fn copy_left(workspace: &Path, copy: &Path, tests: &Tree, ours: &[&str]) -> Result<Vec<PathBuf>> {
    let mut links = Vec::new();
    let folders: BTreeSet<&Path> = tests.keys().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
    let mut entries = walkdir::WalkDir::new(workspace).follow_root_links(false).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        // What the agent made unreadable is absent for the check, which is the agent's own doing.
        let Ok(entry) = entry else { continue };
        let (kind, relative) = (entry.file_type(), entry.path().strip_prefix(workspace).unwrap_or(entry.path()));
        let replaced = relative
            .to_str()
            .is_some_and(|path| path == HARNESS_FOLDER || ours.contains(&path) || tests.contains_key(path));
        let target = copy.join(relative);
        let copied = if replaced || (folders.contains(relative) && !kind.is_dir()) {
            if kind.is_dir() {
                entries.skip_current_dir();
            }
            continue;
        } else if kind.is_dir() {
            fs::create_dir(&target)
        } else if kind.is_symlink() {
            fs::read_link(entry.path())
                .and_then(|to| std::os::unix::fs::symlink(to, &target))
                .map(|()| links.push(target))
        } else if kind.is_file() {
            fs::copy(entry.path(), &target).map(drop)
        } else {
            continue;
        };
        use std::io::ErrorKind::{InvalidFilename, PermissionDenied};
        if !copied.as_ref().is_err_and(|error| matches!(error.kind(), PermissionDenied | InvalidFilename)) {
            copied.cannot("copy", entry.path())?;
        }
    }
    Ok(links)
}

/// Whether an agent's link could pass off a test file, such as an expected output, as its own work.
fn may_reach(link: &Path, copy: &Path, tests: &Tree) -> bool {
    let Ok(target) = link.canonicalize() else { return true };
    match target.strip_prefix(copy) {
        Ok(within) => tests.keys().any(|path| Path::new(path).starts_with(within)),
        // Such a path means another thing in the sandbox, unless it is a program or a library named outright.
        Err(_) => !fs::read_link(link).is_ok_and(|to| {
            let is_plain = to.to_str().and_then(|to| to.strip_prefix('/')).is_some_and(is_plain_path);
            is_plain && target.is_file() && !to.starts_with("/proc") && !to.starts_with("/dev")
        }),
    }
}
