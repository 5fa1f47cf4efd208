//! `operations.json` and `materials/`: an author's operations, with every file that they use.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::names::OPERATIONS_FILE;
use crate::experiment::operation::{Definition, FileStore, FlowStep, HarnessJob, OperationName, Tool};
use crate::experiment::variant::Variant;
use crate::util::durable::write_durably;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, damaged_json};
use crate::util::hash::{digest, hash_text, hex};
use crate::util::tree::{File, Tree, TreeId, is_plain_path};

/// Each file is named by its hash, so that no agent finds a skill here and version control keeps it as it is.
const FILES_FOLDER: &str = "materials";

#[derive(Serialize, Deserialize)]
struct Index {
    operations: BTreeMap<OperationName, StoredDefinition>,
    trees: BTreeMap<TreeId, BTreeMap<String, StoredFile>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    hash: String,
    executable: bool,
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
    /// What the answer to a job of the harness must be. It follows from the job, so it is never read.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    form: Option<&'static str>,
}

impl StoredDefinition {
    fn new(name: OperationName, definition: Definition) -> Self {
        let form = name.harness_job().map(|job| match job {
            HarnessJob::JudgeCriteria | HarnessJob::JudgeAdherence => "verdict",
            HarnessJob::DeriveSteps => "steps",
            HarnessJob::WriteDraft => "draft",
            HarnessJob::ReviewDraft => "review",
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
        }
    }
}

impl Index {
    /// Whether every name that becomes a path in a workspace stays within it.
    fn has_only_plain_paths(&self) -> bool {
        let mut paths: Vec<&String> = self.trees.values().flat_map(BTreeMap::keys).collect();
        for operation in self.operations.values() {
            let names = operation.inputs.iter().chain(&operation.outputs).chain([&operation.skill_name]);
            paths.extend(names.filter(|name| !name.is_empty()));
        }
        paths.iter().all(|path| is_plain_path(path))
    }
}

fn content_hash(bytes: &[u8]) -> String {
    hex(&digest([bytes])[..16])
}

/// The text of `operations.json`. The built-in operations need none.
fn index_text(store: &FileStore) -> Option<String> {
    if store.definitions.is_empty() {
        return None;
    }
    let mut index = Index { operations: BTreeMap::new(), trees: BTreeMap::new() };
    for (&name, definition) in &store.definitions {
        index.operations.insert(name, StoredDefinition::new(name, definition.clone()));
    }
    for (id, tree) in &store.trees {
        let files = index.trees.entry(id.clone()).or_default();
        for (path, file) in tree.iter() {
            files.insert(path.clone(), StoredFile { hash: content_hash(&file.bytes), executable: file.executable });
        }
    }
    Some(serde_json::to_string_pretty(&index).expect("the index is JSON") + "\n")
}

/// The hash that a run's manifest records, unless it has only built-in operations.
pub fn hash(store: &FileStore) -> Option<String> {
    index_text(store).map(|text| hash_text(&text))
}

pub fn save(store: &FileStore, run: &Path) -> Result<()> {
    let files = store.trees.values().flat_map(|tree| tree.values());
    let distinct: BTreeMap<_, _> = files.map(|file| (content_hash(&file.bytes), &file.bytes)).collect();
    for (hash, bytes) in distinct {
        write_durably(&run.join(FILES_FOLDER).join(hash), bytes)?;
    }
    if let Some(text) = index_text(store) {
        write_durably(&run.join(OPERATIONS_FILE), text.as_bytes())?;
    }
    Ok(())
}

/// Reads what was saved in `run`, and refuses it unless it still has this hash.
pub fn load(run: &Path, hash: &str) -> Result<FileStore> {
    let path = run.join(OPERATIONS_FILE);
    let text = read_text(&path)?.replace("\r\n", "\n");
    let index: Index = serde_json::from_str(&text).map_err(|error| damaged_json(&path, &error))?;
    if hash_text(&text) != hash || !index.has_only_plain_paths() {
        return Err(changed_since_planned(&path));
    }

    let mut store = FileStore::default();
    for (name, definition) in index.operations {
        store.definitions.insert(name, definition.into_definition());
    }
    for (id, files) in index.trees {
        let mut tree = Tree::default();
        for (name, stored) in files {
            let path = run.join(FILES_FOLDER).join(&stored.hash);
            let file = File { executable: stored.executable, ..File::read(&path)? };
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
