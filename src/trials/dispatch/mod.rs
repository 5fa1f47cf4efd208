//! Hands trials to an orchestrator's sub-agents.

mod accept;
pub mod collect;
pub mod hand_out;
mod restage;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::refuse_unloading;
use crate::experiment::names::{ACCOUNT_FILE, REPLY_FILE, START_MARKER};
use crate::experiment::operation::OperationName;
use crate::experiment::plan::Planned;
use crate::experiment::variant::Variant;
use crate::record::{Manifest, Run, RunKind, Writer, check_free, journal};
use crate::sandbox::environment::Provisions;
use crate::sandbox::{Sandbox, SandboxKind};
use crate::trials::checker::Checker;
use crate::util::error::{Error, ErrorKind, IoContext, Place, Result};
use crate::util::files::new_root;
use crate::workspace::{Stager, Task, check_apart};

pub const DISPATCH_FILE: &str = "dispatch.jsonl";
/// What a sub-agent writes for the harness, and not for its task.
const HARNESS_FILES: [&str; 3] = [START_MARKER, ACCOUNT_FILE, REPLY_FILE];

const STAGING: &str = "Making the workspaces";

/// A row of `dispatch.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handout {
    pub trial: String,
    pub operation: OperationName,
    pub mode: Variant,
    pub workspace: PathBuf,
    pub prompt: String,
    /// Needed to make the workspace again after a fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library_folder: Option<PathBuf>,
}

impl Handout {
    /// Makes the task's workspace under `root`.
    fn stage(task: &Task, stager: &Stager, root: &Path) -> Result<Self> {
        let trial = task.trial;
        let workspace = stager.stage(root, task)?;
        Ok(Self {
            trial: trial.id.clone(),
            operation: trial.arm.operation,
            mode: trial.arm.mode,
            prompt: task.dispatched_prompt(&workspace),
            workspace,
            library_folder: stager.library_folder.clone(),
        })
    }
}

/// Refuses an environment that only a sandbox can give, and skips the cases that need one. Returns their ids.
pub fn skip_what_needs_a_sandbox(planned: &mut Planned) -> Result<Vec<String>> {
    const REASON: &str = "needs more than files, which `dispatch` cannot give; use --agent relay";
    let store = &planned.cases.store;
    if store.environment.needs_sandbox() || store.definitions.values().any(|step| step.toolboxes.is_some()) {
        return Err(Error::input(format!("the environment {REASON}")));
    }
    if planned.plan.trials.iter().any(|trial| !trial.arm.host.is_standard()) {
        return Err(Error::input(format!("a host other than the standard one {REASON}")));
    }
    let needy = planned.used_cases().into_iter().filter(|case| !case.setting.is_plain());
    let ids: BTreeSet<_> = needy.map(|case| case.id.clone()).collect();
    for id in &ids {
        planned.skip_case(id, REASON);
    }
    if planned.plan.trials.is_empty() && !ids.is_empty() {
        return Err(Error::new(ErrorKind::AllSkipped, format!("every case is skipped, since each {REASON}")));
    }
    Ok(Vec::from_iter(ids))
}

/// Saves the plan as a run in `out`, and makes a workspace and a prompt for each trial that waits for no other.
///
/// `sandbox` is for checks.
pub fn dispatch(
    planned: &Planned,
    stager: &Stager,
    out: &Path,
    workspaces: &Path,
    sandbox: Option<SandboxKind>,
) -> Result<()> {
    check_free(out)?;
    refuse_unloading(planned, "a dispatched sub-agent")?;
    check_apart(workspaces, out)?;
    if !planned.proofs.is_empty() {
        let python = stager.python.as_ref();
        let limits = &planned.plan.suite.limits;
        let sandbox = &Sandbox::choose(sandbox, python, &[], &stager.programs)?;
        let provisions = &Provisions::default();
        Checker { sandbox, provisions, python, limits, scratch: workspaces, cancel: stager.progress.cancel().clone() }
            .prove_all(planned)?;
    }
    let root = new_root(workspaces)?;
    stager.install_runtime(root.path())?;
    let mut handouts = String::new();
    let first_steps = || planned.plan.trials.iter().filter(|trial| trial.after.is_none());
    let mut all_files = 0;
    for trial in first_steps() {
        all_files += stager.task(trial, &planned.cases)?.file_count();
    }
    let mut files_staged = 0;
    for trial in first_steps() {
        stager.progress.report(STAGING, files_staged, all_files)?;
        let task = stager.task(trial, &planned.cases)?;
        files_staged += task.file_count();
        let handout = Handout::stage(&task, stager, root.path())?;
        handouts += &(serde_json::to_string(&handout).cannot("record", &handout.workspace)? + "\n");
    }
    stager.progress.report(STAGING, all_files, all_files)?;
    let manifest = Manifest::new(RunKind::Dispatch, planned, stager);
    Writer::create_with_progress(out, manifest, &planned.cases, &[(DISPATCH_FILE, &handouts)], &stager.progress)?;
    // The workspaces outlive this process only now that a run knows of them.
    if !handouts.is_empty() {
        let _ = root.keep();
    }
    Ok(())
}

/// The rows of a run's `dispatch.jsonl`, by trial.
pub fn handouts(run: &Run) -> Result<HashMap<String, Handout>> {
    let path = run.folder.join(DISPATCH_FILE);
    let mut handouts = HashMap::new();
    for (line, handout) in journal::read::<Handout>(&path)? {
        // Workspaces get removed, so each must be one that `dispatch` made.
        if !handout.workspace.ends_with(&handout.trial) || run.trial(&handout.trial).is_err() {
            let problem = "this is not a planned trial's workspace; restore the line";
            return Err(Error::damaged_run(problem).placed(Place::new(path.display(), line)));
        }
        handouts.insert(handout.trial.clone(), handout);
    }
    for trial in run.trials() {
        if trial.after.is_none() && !handouts.contains_key(&trial.id) {
            return Err(Error::damaged_run(format!("{} lacks trial {}; restore the file", path.display(), trial.id)));
        }
    }
    Ok(handouts)
}
