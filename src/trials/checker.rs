//! Grades a workspace with an author's command, in the sandbox, after the agent has ended.

use std::borrow::Cow;
use std::path::Path;

use super::check_copy::CheckCopy;
use super::end::StoppedTrial;
use super::prepare::prepare;
use crate::experiment::cases::Case;
use crate::experiment::names::REPLY_FILE;
use crate::experiment::operation::FileStore;
use crate::experiment::plan::{CheckProof, Planned};
use crate::experiment::suite::Limits;
use crate::grading::kinds::check::{Check, CheckResult};
use crate::load::files::{Origin, read_folder};
use crate::process::End;
use crate::process::programs::Python;
use crate::sandbox::environment::Provisions;
use crate::sandbox::{Cell, Grant, Sandbox};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::{check_room, new_root};
use crate::util::text::clip;
use crate::util::tree::Tree;
use crate::workspace::make_bin;

/// The end of the output is kept, where test runners put their summary.
const KEPT_OUTPUT: usize = 2000;
/// Holds the path of a file with the agent's last message.
const REPLY_VARIABLE: &str = "SKILLGAUGE_REPLY";
/// Holds the path of the folder in which the services and the toolboxes ran.
const SERVERS_VARIABLE: &str = "SKILLGAUGE_SERVERS";
const SCRIPT: &str = r#"exec 2>&1; BASH_SCRIPT=$1; shift; eval "$BASH_SCRIPT""#;

pub struct Checker<'a> {
    pub sandbox: &'a Sandbox,
    pub provisions: &'a Provisions,
    pub python: Option<&'a Python>,
    pub limits: &'a Limits,
    /// Where to make the copy in which a check runs.
    pub scratch: &'a Path,
    pub cancel: Cancel,
}

impl Checker<'_> {
    /// Checks a copy of what an agent left, if its case has a check. The error is a fault of the harness.
    pub fn check(&self, trial: &StoppedTrial, reply: &[u8]) -> Result<Option<CheckResult>> {
        let StoppedTrial { task, workspace, harness_paths, cell, .. } = *trial;
        let Some(check) = task.check() else { return Ok(None) };
        let tests = task.store.tree(&check.files);
        let fill = |copy: &Path| CheckCopy { workspace, fixture: task.fixture(), tests, harness_paths }.fill(copy);
        let case = task.cases[0];
        let work = Checked { case, store: task.store, input: case.input_bytes(), reply, cell };
        self.run(check, &work, fill).map(Some)
    }

    /// Refuses a plan with a check that would pass with no work done, or fail with the work done right. Verifiers are
    /// proved as their images are made.
    pub fn prove_all(&self, planned: &Planned) -> Result<()> {
        for proof in planned.proofs.iter().filter(|proof| !proof.check.is_verifier) {
            let case = planned.cases.all().find(|case| case.id == proof.case_id).expect("a proof is of a case");
            self.prove(proof, case, &planned.cases.store)?;
        }
        Ok(())
    }

    fn prove(&self, proof: &CheckProof, case: &Case, store: &FileStore) -> Result<()> {
        let untouched = self.prepared(&proof.untouched, case, store)?;
        let run_on = |solution: &Tree| {
            // A solution gives its reply as a dispatched agent does.
            let mut solution = solution.clone();
            let reply = solution.remove(REPLY_FILE).map(|file| file.bytes).unwrap_or_default();
            let work = Checked { case, store, input: &proof.input, reply: &reply, cell: None };
            self.run(&proof.check, &work, |copy| {
                untouched.write(copy)?;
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

    /// What the case's `prepare` makes of its `files`.
    fn prepared<'t>(&self, files: &'t Tree, case: &Case, store: &FileStore) -> Result<Cow<'t, Tree>> {
        if case.setting.prepare.is_none() {
            return Ok(Cow::Borrowed(files));
        }
        let root = new_root(self.scratch)?;
        let mut cell = self.cell_for(case, root.path())?;
        files.write(cell.workspace_on_disk())?;
        prepare(&mut cell, case, store, self.python, self.limits.command_seconds)?;
        read_folder(cell.workspace_on_disk(), Origin::Fixture).map(Cow::Owned)
    }

    fn cell_for(&self, case: &Case, root: &Path) -> Result<Cell<'_>> {
        let grant = self.provisions.grant(&case.setting);
        let grant = Grant { memory_mib: Some(self.limits.memory_mib), cancel: self.cancel.clone(), ..grant };
        self.sandbox.cell(root, "check", grant)
    }

    /// Runs the check in a fresh folder, which `fill` has filled.
    fn run(&self, check: &Check, work: &Checked, fill: impl Fn(&Path) -> Result<()>) -> Result<CheckResult> {
        let root = new_root(self.scratch)?;
        let mut cell = self.cell_for(work.case, root.path())?;
        make_bin(cell.workspace_on_disk(), self.python.filter(|_| !cell.has_own_python()))?;
        fill(cell.workspace_on_disk())?;
        // It is beside the copy, where nothing that the agent left can stand in for it.
        let reply_file = cell.temporary().join(REPLY_FILE);
        std::fs::write(&reply_file.outside, work.reply).cannot("write", &reply_file.outside)?;
        for (name, path) in [(REPLY_VARIABLE, reply_file.inside), (SERVERS_VARIABLE, cell.servers_folder())] {
            cell.job.request.environment.insert(name.into(), path.display().to_string());
        }

        // The services start again, on the files that they had when the agent ended.
        let services = &self.provisions.environment.services;
        match work.cell {
            Some(agents_cell) => cell.take_servers_from(agents_cell)?,
            None => cell.give_servers(services.iter().map(|service| &service.script), work.store)?,
        }
        cell.start_services(services, self.limits.command_seconds)?;
        let result = run_check_command(&cell, check, work.input, self.limits.check_seconds)?;
        check_room(self.scratch)?;
        Ok(result)
    }
}

/// What a check looks at, besides a workspace.
struct Checked<'a> {
    case: &'a Case,
    store: &'a FileStore,
    input: &'a [u8],
    reply: &'a [u8],
    /// The sandbox in which the agent ran, if one did.
    cell: Option<&'a Cell<'a>>,
}

pub(super) fn run_check_command(cell: &Cell, check: &Check, input: &[u8], seconds: f64) -> Result<CheckResult> {
    let finished = cell.run(SCRIPT, &[&check.command], input, seconds)?;
    if finished.end == End::Cancelled {
        return Err(Error::stopped());
    }
    let mut output = String::from_utf8_lossy(&finished.stdout).into_owned();
    if !check.is_verifier {
        output = output.replace(&*cell.workspace().to_string_lossy(), ".");
    }
    let start = output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT));
    Ok(CheckResult { end: finished.end, output: output[start..].into(), reward: None })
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
