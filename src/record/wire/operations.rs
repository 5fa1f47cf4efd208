//! `operations.json` and `materials/`: an author's operations, with every file that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::environment::{Environment, Toolboxes};
use crate::experiment::names::OPERATIONS_FILE;
use crate::experiment::operation::{Definition, FileStore, FlowStep, HarnessJob, OperationName, Tool};
use crate::experiment::variant::Variant;
use crate::util::durable::{write_durably, write_many};
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result, damaged_json};
use crate::util::hash::{digest, hash_text, hex};
use crate::util::progress::Progress;
use crate::util::tree::{File, Mode, Tree, TreeId, is_plain_path, link};

/// Each file is named by its hash, so that no agent finds a skill here and version control keeps it as it is.
const FILES_FOLDER: &str = "materials";

const SAVING: &str = "Saving the suite's files in the run";

#[derive(Default, Serialize, Deserialize)]
struct Index {
    operations: BTreeMap<OperationName, StoredDefinition>,
    trees: BTreeMap<TreeId, BTreeMap<String, StoredFile>>,
    /// The targets of the links in each tree that has any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    links: BTreeMap<TreeId, BTreeMap<String, String>>,
    /// The folders that are empty or have an unusual mode, in each tree that has any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    folders: BTreeMap<TreeId, BTreeMap<String, Mode>>,
    #[serde(default, skip_serializing_if = "Environment::is_plain")]
    environment: Environment,
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    hash: String,
    executable: bool,
    /// Only if it is not the usual one for `executable`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
}

impl StoredFile {
    fn of(file: &File) -> Self {
        let executable = file.mode.is_executable();
        let mode = (file.mode != Mode::usual(executable)).then_some(file.mode);
        Self { hash: content_hash(&file.bytes), executable, mode }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredDefinition {
    built_in: Option<Operation>,
    skill_name: String,
    skills: BTreeMap<Variant, TreeId>,
    requests: BTreeMap<String, String>,
    negatives: BTreeMap<String, String>,
    contract: Option<String>,
    system: Option<String>,
    tools: Option<Vec<Tool>>,
    input_file: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    step: Option<FlowStep>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_skills_by_case: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    toolboxes: Option<Toolboxes>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    model_written: BTreeSet<Variant>,
    /// What the answer to a job of the harness must be. It follows from the job, so it is never read.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    form: Option<&'static str>,
}

impl StoredDefinition {
    fn new(name: OperationName, definition: Definition) -> Self {
        let form = name.harness_job().map(|job| match job {
            HarnessJob::JudgeCriteria | HarnessJob::JudgeAdherence | HarnessJob::JudgePair => "verdict",
            HarnessJob::DeriveSteps => "steps",
            HarnessJob::WriteDraft => "draft",
            HarnessJob::ReviewDraft => "review",
            HarnessJob::WriteProse => "page",
            HarnessJob::ProposeDescriptions => "descriptions",
        });
        Self {
            built_in: definition.built_in,
            skill_name: definition.skill_name,
            skills: definition.skills,
            requests: definition.requests,
            negatives: definition.negatives,
            contract: definition.contract,
            system: definition.system,
            tools: definition.tools,
            input_file: definition.input_file,
            inputs: definition.inputs,
            outputs: definition.outputs,
            step: definition.step,
            has_skills_by_case: definition.has_skills_by_case,
            toolboxes: definition.toolboxes,
            model_written: definition.model_written,
            form,
        }
    }

    fn into_definition(self) -> Definition {
        Definition {
            built_in: self.built_in,
            skill_name: self.skill_name,
            skills: self.skills,
            requests: self.requests,
            negatives: self.negatives,
            contract: self.contract,
            system: self.system,
            tools: self.tools,
            input_file: self.input_file,
            inputs: self.inputs,
            outputs: self.outputs,
            step: self.step,
            has_skills_by_case: self.has_skills_by_case,
            toolboxes: self.toolboxes,
            model_written: self.model_written,
        }
    }
}

impl Index {
    fn of(store: &FileStore) -> Self {
        let mut index = Self { environment: store.environment.clone(), ..Self::default() };
        for (&name, definition) in &store.definitions {
            index.operations.insert(name, StoredDefinition::new(name, definition.clone()));
        }
        for (id, tree) in &store.trees {
            let files = tree.iter().map(|(path, file)| (path.clone(), StoredFile::of(file)));
            index.trees.insert(id.clone(), files.collect());
            if !tree.links.is_empty() {
                index.links.insert(id.clone(), tree.links.clone());
            }
            if !tree.folders.is_empty() {
                index.folders.insert(id.clone(), tree.folders.clone());
            }
        }
        index
    }

    /// The text of `operations.json`. The built-in operations need none.
    fn text(&self) -> Option<String> {
        if self.operations.is_empty() && self.trees.is_empty() {
            return None;
        }
        Some(serde_json::to_string_pretty(self).expect("the index is JSON") + "\n")
    }

    /// Whether every name that becomes a path in a workspace stays within it.
    fn has_only_plain_paths(&self) -> bool {
        let mut paths: Vec<&String> = self.trees.values().flat_map(BTreeMap::keys).collect();
        paths.extend(self.links.values().flat_map(BTreeMap::keys));
        paths.extend(self.folders.values().flat_map(BTreeMap::keys));
        for operation in self.operations.values() {
            let names = operation.inputs.iter().chain(&operation.outputs).chain([&operation.skill_name]);
            paths.extend(names.filter(|name| !name.is_empty()));
        }
        paths.extend(self.environment.companions.keys());
        let links_stay_within = self.links.values().flatten().all(|(path, target)| link::stays_within(path, target));
        links_stay_within && paths.iter().all(|path| is_plain_path(path))
    }
}

fn content_hash(bytes: &[u8]) -> String {
    hex(&digest([bytes])[..16])
}

/// The hash that a run's manifest records, unless it has only built-in operations.
pub fn hash(store: &FileStore) -> Option<String> {
    Index::of(store).text().map(|text| hash_text(&text))
}

pub fn save(store: &FileStore, run: &Path, progress: &Progress) -> Result<()> {
    let index = Index::of(store);
    let mut by_hash: BTreeMap<&str, &[u8]> = BTreeMap::new();
    for (id, tree) in &store.trees {
        for (stored, file) in index.trees[id].values().zip(tree.values()) {
            by_hash.insert(&stored.hash, &file.bytes);
        }
    }
    if !by_hash.is_empty() {
        progress.report(SAVING, 0, by_hash.len())?;
        write_many(&run.join(FILES_FOLDER), &by_hash, |done| progress.report(SAVING, done, by_hash.len()))?;
    }
    if let Some(text) = index.text() {
        write_durably(&run.join(OPERATIONS_FILE), text.as_bytes())?;
    }
    Ok(())
}

/// Reads what was saved in `run`, and refuses it unless it still has this hash.
pub fn load(run: &Path, hash: &str) -> Result<FileStore> {
    let path = run.join(OPERATIONS_FILE);
    let text = read_text(&path)?.replace("\r\n", "\n");
    let mut index: Index = serde_json::from_str(&text).map_err(|error| damaged_json(&path, &error))?;
    if hash_text(&text) != hash || !index.has_only_plain_paths() {
        return Err(changed_since_planned(&path));
    }

    let mut store = FileStore { environment: index.environment, ..FileStore::default() };
    for (name, definition) in index.operations {
        store.definitions.insert(name, definition.into_definition());
    }
    for (id, files) in index.trees {
        let mut tree = Tree::default();
        tree.links = index.links.remove(&id).unwrap_or_default();
        tree.folders = index.folders.remove(&id).unwrap_or_default();
        for (name, stored) in files {
            let path = run.join(FILES_FOLDER).join(&stored.hash);
            let mode = stored.mode.unwrap_or(Mode::usual(stored.executable));
            let file = File { bytes: std::fs::read(&path).cannot("read", &path)?.into(), mode };
            if content_hash(&file.bytes) != stored.hash {
                return Err(changed_since_planned(&path));
            }
            tree.insert(name, file);
        }
        store.trees.insert(id, tree);
    }
    Ok(store)
}

pub(super) fn changed_since_planned(path: &Path) -> Error {
    Error::damaged_run(format!("{} has changed since the run was planned; restore it", path.display()))
}
