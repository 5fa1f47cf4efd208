//! Has one agent draft cases for a skill and another review them, as an ordinary run of two steps.
//! The run is kept inside the folder of the suite that it leads to.

pub mod answers;
mod finish;
mod leaks;
mod passages;
mod suite_text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::context;

use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::names::{DRAFT_FOLDER, EVALS_FOLDER, MANIFEST_FILE, PACKAGINGS_FOLDER};
use crate::experiment::operation::{Definition, FileStore, FlowStep, HarnessJob, OperationName};
use crate::experiment::plan::{Cases, Plan, Planned, Trial, link_steps, name_trials};
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::skills::Skill;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::judge::workspace::inert;
use crate::load::skill_folder::{folder_of, read_skill, skill_around};
use crate::record::{Manifest, Run, RunKind};
use crate::util::error::{Error, IoContext, Result};
use crate::util::template::render;
use crate::util::tree::{File, Tree};
use crate::workspace::Stager;
use answers::{DRAFT_FILE, REVIEW_FILE};
pub use finish::{Finished, Rejected, finish};

const RUN_FOLDER: &str = "drafting";
/// A folder in both workspaces, and the parameter that holds the name of what is in it.
const ARTIFACT: &str = "artifact";
/// The parameter for how many tasks are wanted. So many near misses are too, unless there is an artifact.
const TASKS: &str = "tasks";

/// What to draft, and where.
pub struct Order {
    skill: Skill,
    pub skill_folder: PathBuf,
    /// Each by its name.
    artifacts: Vec<(String, Tree)>,
    tasks: usize,
    /// The suite's folder.
    pub out: PathBuf,
}

impl Order {
    /// Refuses, before anything is spent, what could not end in a suite.
    pub fn new(skill: &Path, artifacts: &[PathBuf], tasks: usize, out: Option<PathBuf>) -> Result<Self> {
        let folder = folder_of(skill);
        let (skill, evals) = (read_skill(folder)?, folder.join(EVALS_FOLDER));
        let out = out.unwrap_or_else(|| evals.join(DRAFT_FOLDER));
        let (skill_folder, target) = (folder.canonicalize().cannot("read", folder)?, resolved(&out)?);
        if skill_above(&target) != Some(&skill_folder)
            || target.starts_with(skill_folder.join(EVALS_FOLDER).join(PACKAGINGS_FOLDER))
        {
            let (out, example) = (out.display(), evals.join("draft-2"));
            return Err(Error::input(format!(
                "a suite in {out} would not find the skill; give --out a new folder in its evals/, such as {}",
                example.display()
            )));
        }
        let mut entries = std::fs::read_dir(&out).into_iter().flatten().flatten();
        let is_taken = out.is_file() || entries.any(|entry| entry.file_name() != RUN_FOLDER);
        if is_taken && !out.join(RUN_FOLDER).join(MANIFEST_FILE).exists() {
            return Err(Error::input(format!("{} is already in use; choose another --out", out.display())));
        }
        let mut order = Self { skill, skill_folder, artifacts: Vec::new(), tasks, out };
        artifacts.iter().try_for_each(|path| order.add_artifact(path, &target))?;
        finish::Proving::new(&order.skill_folder).map(|_| order)
    }

    fn add_artifact(&mut self, path: &Path, out: &Path) -> Result<()> {
        let refuse = |problem: &str| Err(Error::input(format!("the artifact {} {problem}", path.display())));
        let found = path.canonicalize().cannot("read", path)?;
        let name = path.file_name().or(found.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        let files = match () {
            _ if out.starts_with(&found) => return refuse("holds the draft's folder; name only the finished work"),
            _ if found.is_dir() => Tree::read(path, &[])?,
            _ if found.is_file() => Tree::from_iter([(name.clone(), File::read(path)?)]),
            _ => return refuse("is neither a file nor a folder; name one"),
        };
        if files.values().all(|file| file.bytes.trim_ascii().is_empty()) {
            return refuse("is empty; name a finished piece of work");
        } else if leaks::holds_artifact(&self.skill.files, &files) {
            return refuse("is in the skill, so agents would be given the answer; choose work that it does not hold");
        } else if self.artifacts.iter().any(|(_, other)| other.values().eq(files.values())) {
            return refuse("is the same as an earlier one; name it once");
        }
        self.artifacts.push((name, files));
        Ok(())
    }

    pub fn run_folder(&self) -> PathBuf {
        self.out.join(RUN_FOLDER)
    }

    /// Two trials for the skill, or for each artifact. `suite` gives the agent and the limits.
    pub fn plan(&self, suite: &Suite) -> Planned {
        let operations = HarnessJob::DRAFTING.map(OperationName::from);
        let (name, modes) = (self.skill.name.clone(), vec![Variant::NONE]);
        let suite = Suite { name, operations: operations.into(), modes, ..suite.portable() };
        let mut store = FileStore::default();
        store.definitions.extend(operations.into_iter().zip(definitions(!self.artifacts.is_empty())));

        let skill = inert("skill", &self.skill.files);
        let mut sources = Vec::new();
        for (name, artifact) in &self.artifacts {
            let mut files = inert(ARTIFACT, artifact);
            files.append(&mut skill.clone());
            sources.push((files, vec![(TASKS.into(), "1".into()), (ARTIFACT.into(), name.clone())]));
        }
        sources.extend(sources.is_empty().then(|| (skill, vec![(TASKS.into(), self.tasks.to_string())])));
        let (mut cases, mut trials) = (Vec::new(), Vec::new());
        for (number, (files, parameters)) in (1..).zip(sources) {
            let id = format!("draft-{number}");
            let parameters: BTreeMap<_, _> = parameters.into_iter().collect();
            let files = Some(store.add(files));
            for operation in operations {
                let arm = Arm { agent: suite.agents.first().cloned(), ..Arm::new(operation, Variant::NONE) };
                trials.push(Trial::new(arm, 1, vec![id.clone()]));
                cases.push(Case {
                    parameters: parameters.clone(),
                    files: files.clone(),
                    ..Case::new(id.clone(), operation)
                });
            }
        }
        name_trials(&mut trials, suite.seed);
        let cases = Cases::new(cases, store);
        link_steps(&mut trials, &cases);
        Planned { plan: Plan::new(suite, trials), cases, left_out: 0, proofs: Vec::new() }
    }

    /// The run that this same order has started, if it has.
    pub fn started(&self, kind: RunKind, planned: &Planned, stager: &Stager) -> Result<Option<Run>> {
        if !self.run_folder().join(MANIFEST_FILE).exists() {
            return Ok(None);
        }
        let (run, wanted) = (Run::open(&self.run_folder())?, Manifest::new(kind, planned, stager).hashes);
        let saved = &run.manifest;
        let other = match () {
            _ if saved.kind != kind && kind == RunKind::Dispatch => "by an --agent",
            _ if saved.kind != kind => "with --dispatch",
            _ if (&saved.hashes.cases, &saved.hashes.operations) != (&wanted.cases, &wanted.operations) => {
                "from another version of the skill, or with another --artifact or --cases"
            }
            _ => return Ok(Some(run)),
        };
        Err(Error::input(format!("{} holds a draft that was made {other}; choose another --out", self.out.display())))
    }
}

pub fn is_review(arm: &Arm) -> bool {
    arm.operation == HarnessJob::ReviewDraft.into()
}

fn definitions(artifact: bool) -> [Definition; 2] {
    let step = |template, output: &str, after: Option<HarnessJob>| Definition {
        requests: [(PLAIN_REQUEST.into(), render(template, context! { artifact }))].into(),
        inputs: after.iter().map(|_| DRAFT_FILE.into()).collect(),
        outputs: vec![output.into()],
        step: Some(FlowStep { after: after.map(OperationName::from), required: true }),

        ..Definition::default()
    };
    [
        step(include_str!("../../../templates/draft/write.md"), DRAFT_FILE, None),
        step(include_str!("../../../templates/draft/review.md"), REVIEW_FILE, Some(HarnessJob::WriteDraft)),
    ]
}

/// The skill in whose `evals/` this folder lies, not being `evals/` itself. The path has no links.
fn skill_above(folder: &Path) -> Option<&Path> {
    skill_around(folder.parent()?)
}

/// `path` without links, though its end may not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).cannot("find", path)?;
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(_), Some((parent, name))) if !path.is_symlink() => Ok(resolved(parent)?.join(name)),
        (found, _) => found.cannot("find", &path),
    }
}
