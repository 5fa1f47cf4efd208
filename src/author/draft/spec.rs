//! What the user asked to have drafted, and the plan of the run that drafts it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::context;

use super::answers::{DRAFT_FILE, REVIEW_FILE};
use super::leaks::holds_artifact;
use super::scratch_suite::ScratchSuite;
use super::{ARTIFACT_FOLDER, ARTIFACT_PARAMETER, TASKS_PARAMETER, skill_above};
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::names::{DRAFT_FOLDER, EVALS_FOLDER, MANIFEST_FILE};
use crate::experiment::operation::{Definition, FileStore, FlowStep, HarnessJob, OperationName};
use crate::experiment::plan::{Cases, Plan, Planned, Trial, link_steps, name_trials};
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::skills::Skill;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::judge::workspace::inert;
use crate::load::files::{Origin, left_out_note, read_folder};
use crate::load::skill_folder::{folder_of, packagings_folder, read_skill};
use crate::record::{Manifest, Run, RunKind};
use crate::util::error::{Error, IoContext, Result};
use crate::util::template::render;
use crate::util::tree::{File, Tree};
use crate::workspace::Stager;

pub const RUN_FOLDER: &str = "drafting";

/// What to draft, and where.
pub struct DraftSpec {
    skill: Skill,
    pub skill_folder: PathBuf,
    artifacts: Vec<Artifact>,
    /// How many tasks to ask for if there is no artifact.
    tasks: usize,
    pub suite_folder: PathBuf,
}

/// A finished piece of work, from which an agent works back to the request behind it.
struct Artifact {
    name: String,
    files: Tree,
}

/// What the writer and the reviewer of one draft are both given.
struct Assignment {
    files: Tree,
    parameters: BTreeMap<String, String>,
}

impl DraftSpec {
    /// Refuses, before anything is spent, what could not end in a suite.
    pub fn new(skill_path: &Path, artifacts: &[PathBuf], tasks: usize, out: Option<&Path>) -> Result<Self> {
        let folder = folder_of(skill_path);
        let skill = read_skill(folder)?;
        let evals = folder.join(EVALS_FOLDER);
        let suite_folder = out.map_or_else(|| evals.join(DRAFT_FOLDER), Path::to_owned);
        let skill_folder = folder.canonicalize().cannot("read", folder)?;
        let real_suite_folder = without_links(&suite_folder)?;

        let is_in_evals = skill_above(&real_suite_folder) == Some(&skill_folder);
        let is_in_packagings = real_suite_folder.starts_with(packagings_folder(&skill_folder));
        if !is_in_evals || is_in_packagings {
            return Err(Error::input(format!(
                "a suite in {} would not find the skill; give --out a new folder in its evals/, such as {}",
                suite_folder.display(),
                evals.join("draft-2").display()
            )));
        }
        if is_taken(&suite_folder) && !has_run(&suite_folder) {
            return Err(Error::input(format!("{} is already in use; choose another --out", suite_folder.display())));
        }

        let mut spec = Self { skill, skill_folder, artifacts: Vec::new(), tasks, suite_folder };
        for path in artifacts {
            spec.add_artifact(path, &real_suite_folder)?;
        }
        // This fails if no suite at all would load in the skill's `evals/`.
        ScratchSuite::new(&spec.skill_folder)?;
        Ok(spec)
    }

    fn add_artifact(&mut self, path: &Path, real_suite_folder: &Path) -> Result<()> {
        let refuse = |problem: &str| Err(Error::input(format!("the artifact {} {problem}", path.display())));
        let real_path = path.canonicalize().cannot("read", path)?;
        if real_suite_folder.starts_with(&real_path) {
            return refuse("holds the draft's folder; name only the finished work");
        }

        let name = path.file_name().or(real_path.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        let files = if real_path.is_dir() {
            read_folder(path, Origin::Answers)?
        } else if real_path.is_file() {
            Tree::from_iter([(name.clone(), File::read(path)?)])
        } else {
            return refuse("is neither a file nor a folder; name one");
        };

        if files.values().all(|file| file.bytes.trim_ascii().is_empty()) {
            return refuse("is empty; name a finished piece of work");
        }
        if holds_artifact(&self.skill.files, &files) {
            return refuse("is in the skill, so agents would be given the answer; choose work that it does not hold");
        }
        if self.artifacts.iter().any(|earlier| earlier.files.values().eq(files.values())) {
            return refuse("is the same as an earlier one; name it once");
        }
        self.artifacts.push(Artifact { name, files });
        Ok(())
    }

    /// What was left out of the skill and of the artifacts.
    pub fn left_out_notes(&self) -> impl Iterator<Item = String> {
        let of_artifacts = self.artifacts.iter().filter_map(|artifact| left_out_note(&artifact.name, &artifact.files));
        left_out_note("the skill", &self.skill.files).into_iter().chain(of_artifacts)
    }

    pub fn run_folder(&self) -> PathBuf {
        self.suite_folder.join(RUN_FOLDER)
    }

    /// Plans two trials for the skill, or for each artifact. `settings` gives the agent and the limits.
    pub fn plan(&self, settings: &Suite) -> Planned {
        let operations = HarnessJob::DRAFTING.map(OperationName::from);
        let suite = Suite {
            name: self.skill.name.clone(),
            operations: operations.into(),
            modes: vec![Variant::NONE],
            ..settings.portable()
        };
        let mut store = FileStore::default();
        store.definitions.insert(HarnessJob::WriteDraft.into(), self.writing_step());
        store.definitions.insert(HarnessJob::ReviewDraft.into(), self.reviewing_step());

        let mut cases = Vec::new();
        let mut trials = Vec::new();
        for (number, assignment) in (1..).zip(self.assignments()) {
            let id = format!("draft-{number}");
            let files = store.add(assignment.files);
            for operation in operations {
                let arm = Arm { agent: suite.agents.first().cloned(), ..Arm::new(operation, Variant::NONE) };
                trials.push(Trial::new(arm, 1, vec![id.clone()]));
                cases.push(Case {
                    parameters: assignment.parameters.clone(),
                    files: Some(files.clone()),
                    ..Case::new(id.clone(), operation)
                });
            }
        }
        name_trials(&mut trials, suite.seed);
        let cases = Cases::new(cases, store);
        link_steps(&mut trials, &cases);
        Planned::new(Plan::new(suite, trials), cases)
    }

    fn assignments(&self) -> Vec<Assignment> {
        let skill_files = inert("skill", &self.skill.files);
        if self.artifacts.is_empty() {
            let parameters = [(TASKS_PARAMETER.into(), self.tasks.to_string())].into();
            return vec![Assignment { files: skill_files, parameters }];
        }
        let mut assignments = Vec::new();
        for artifact in &self.artifacts {
            let mut files = inert(ARTIFACT_FOLDER, &artifact.files);
            files.lay_over(skill_files.clone());
            let parameters =
                [(TASKS_PARAMETER.into(), "1".into()), (ARTIFACT_PARAMETER.into(), artifact.name.clone())].into();
            assignments.push(Assignment { files, parameters });
        }
        assignments
    }

    fn writing_step(&self) -> Definition {
        Definition {
            inputs: Vec::new(),
            outputs: vec![DRAFT_FILE.into()],
            step: Some(FlowStep { after: None, required: true }),
            ..self.definition_asking(include_str!("../../../templates/draft/write.md"))
        }
    }

    fn reviewing_step(&self) -> Definition {
        Definition {
            inputs: vec![DRAFT_FILE.into()],
            outputs: vec![REVIEW_FILE.into()],
            step: Some(FlowStep { after: Some(HarnessJob::WriteDraft.into()), required: true }),
            ..self.definition_asking(include_str!("../../../templates/draft/review.md"))
        }
    }

    fn definition_asking(&self, template: &'static str) -> Definition {
        let request = render(template, context! { artifact => !self.artifacts.is_empty() });
        Definition { requests: [(PLAIN_REQUEST.into(), request)].into(), ..Definition::default() }
    }

    /// The run that the same command has already started, if it has. It is an error if another draft's run is there.
    pub fn started_run(&self, kind: RunKind, planned: &Planned, stager: &Stager) -> Result<Option<Run>> {
        if !has_run(&self.suite_folder) {
            return Ok(None);
        }
        let run = Run::open(&self.run_folder())?;
        let refuse = |how: &str| {
            let folder = self.suite_folder.display();
            Err(Error::input(format!("{folder} holds a draft that was made {how}; choose another --out")))
        };
        if run.manifest.kind != kind {
            return refuse(if kind == RunKind::Dispatch { "by an --agent" } else { "with --dispatch" });
        }
        let saved = &run.manifest.hashes;
        let wanted = Manifest::new(kind, planned, stager).hashes;
        if saved.cases != wanted.cases || saved.operations != wanted.operations {
            return refuse("from another version of the skill, or with another --artifact or --cases");
        }
        Ok(Some(run))
    }
}

/// Whether it is a file, or a folder that holds more than the run's folder.
fn is_taken(suite_folder: &Path) -> bool {
    match std::fs::read_dir(suite_folder) {
        Ok(entries) => entries.flatten().any(|entry| entry.file_name() != RUN_FOLDER),
        Err(_) => suite_folder.is_file(),
    }
}

fn has_run(suite_folder: &Path) -> bool {
    suite_folder.join(RUN_FOLDER).join(MANIFEST_FILE).exists()
}

/// `path` without links, though its end may not exist yet. A broken link is an error.
fn without_links(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).cannot("find", path)?;
    let real_path = path.canonicalize();
    if real_path.is_err()
        && !path.is_symlink()
        && let Some(parent) = path.parent()
        && let Some(name) = path.file_name()
    {
        return Ok(without_links(parent)?.join(name));
    }
    real_path.cannot("find", &path)
}
