//! Grades a workspace with an author's command, in the sandbox, after the agent has ended.

use std::path::Path;

use super::check_copy::CheckCopy;
use crate::experiment::names::REPLY_FILE;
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
use crate::util::tree::Tree;
use crate::workspace::{Task, make_bin};

/// The end of the output is kept, where test runners put their summary.
const KEPT_OUTPUT: usize = 2000;
/// Holds the path of a file with the agent's last message.
const REPLY_VARIABLE: &str = "SKILLGAUGE_REPLY";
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
    /// `harness_paths` are the paths in the workspace that the harness asked for or put there.
    pub fn check(
        &self,
        task: &Task,
        workspace: &Path,
        harness_paths: &[&str],
        reply: &[u8],
    ) -> Result<Option<CheckResult>> {
        let Some(check) = task.check() else { return Ok(None) };
        let tests = task.store.tree(&check.files);
        let fill = |copy: &Path| CheckCopy { workspace, fixture: task.fixture(), tests, harness_paths }.fill(copy);
        self.run(check, task.cases[0].input_bytes(), reply, fill).map(Some)
    }

    /// Refuses a plan with a check that would pass with no work done, or fail with the work done right.
    pub fn prove_all(&self, planned: &Planned) -> Result<()> {
        for proof in &planned.proofs {
            self.prove(proof, &planned.cases.store)?;
        }
        Ok(())
    }

    fn prove(&self, proof: &CheckProof, store: &FileStore) -> Result<()> {
        let run_on = |solution: &Tree| {
            // A solution gives its reply as a dispatched agent does.
            let mut solution = solution.clone();
            let reply = solution.remove(REPLY_FILE).map(|file| file.bytes).unwrap_or_default();
            self.run(&proof.check, &proof.input, &reply, |copy| {
                proof.untouched.write(copy)?;
                solution.write(copy)?;
                store.tree(&proof.check.files).write(copy)
            })
        };
        let refusal = |problem: &str, result: &CheckResult| {
            Error::input(format!("{}: {problem}\n{}", proof.place, clip(result.output.trim(), KEPT_OUTPUT)))
        };

        let before = run_on(&Tree::default())?;
        if before.passed() && !proof.check.passes_untouched && !proof.has_other_grader {
            let problem = "the check passes before any work is done; make it test the task, or set \
                           `check_passes_untouched = true` if it tests what the agent must not do";
            return Err(refusal(problem, &before));
        }
        if !before.passed() && proof.check.passes_untouched {
            let problem = format!(
                "the check fails before any work is done ({}); mend it, or remove `check_passes_untouched`",
                before.end
            );
            return Err(refusal(&problem, &before));
        }
        if let Some(solution) = &proof.solution {
            let after = run_on(solution)?;
            if !after.passed() {
                return Err(refusal(
                    &format!("the check fails on the solution ({}); mend one of them", after.end),
                    &after,
                ));
            }
        } else if let Some(problem) = why_it_may_never_pass(before.end) {
            return Err(refusal(&problem, &before));
        }
        Ok(())
    }

    /// Runs the check in a fresh folder, which `fill` has filled.
    fn run(
        &self,
        check: &Check,
        input: &[u8],
        reply: &[u8],
        fill: impl Fn(&Path) -> Result<()>,
    ) -> Result<CheckResult> {
        let root = new_root(self.scratch)?;
        let copy = root.path().join("check");
        make_bin(&copy, self.python)?;
        fill(&copy)?;
        let grant = Grant { memory_mib: Some(self.limits.memory_mib), cancel: self.cancel.clone(), ..Grant::default() };
        let mut cell = self.sandbox.cell(root.path(), "check", grant)?;
        // It is beside the copy, where nothing that the agent left can stand in for it.
        let (home, home_inside) = cell.home();
        let reply_file = home.with_file_name(REPLY_FILE);
        std::fs::write(&reply_file, reply).cannot("write", &reply_file)?;
        let reply_inside = home_inside.with_file_name(REPLY_FILE).display().to_string();
        cell.job.request.environment.insert(REPLY_VARIABLE.into(), reply_inside);
        let finished = cell.run(SCRIPT, &[&check.command], input, self.limits.check_seconds)?;
        if finished.end == End::Cancelled {
            return Err(Error::new(ErrorKind::Cancelled, "the run was stopped"));
        }
        check_room(self.scratch)?;

        let output = String::from_utf8_lossy(&finished.stdout).replace(&*cell.workspace().to_string_lossy(), ".");
        let start = output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT));
        Ok(CheckResult { end: finished.end, output: output[start..].into() })
    }
}

/// The doubt that is left by a check which failed in this way before any work, when no solution shows it passing.
fn why_it_may_never_pass(end: End) -> Option<String> {
    match end {
        // A shell gives these for a command that it cannot start.
        End::Exit(126 | 127) => {
            let remedy = "use a program from the system's folders, or give a `solution` that has it";
            Some(format!("the check cannot start in the sandbox; {remedy}"))
        }
        End::OutOfTime | End::OutOfMemory | End::TooManyProcesses | End::TooMuchOutput => {
            let remedy =
                "raise `check_seconds` or `memory_mib` under [limits], or give a `solution` with which it ends";
            Some(format!("the check was {end}, and might never pass; {remedy}"))
        }
        End::Exit(_) | End::Signal(_) | End::Cancelled => None,
    }
}
