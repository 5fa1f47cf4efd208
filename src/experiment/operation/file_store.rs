//! An author's operations with every file that they use. A run keeps a copy, and so needs no suite to be
//! collected, judged or graded again.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Definition, OperationName};
use crate::experiment::skills::Skill;
use crate::experiment::variant::Mode;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, damaged_json};
use crate::util::hash::{digest, hex};
use crate::util::tree::{File, Tree, is_plain_path};

const INDEX_FILE: &str = "operations.json";
/// Each file is named by its hash, so that no agent finds a skill here and version control keeps it as it is.
const FILES_FOLDER: &str = "materials";

/// A tree in a kit, by the start of its hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TreeId(String);

#[derive(Clone, Debug, Default)]
pub struct FileStore {
    pub definitions: BTreeMap<OperationName, Definition>,
    trees: BTreeMap<TreeId, Tree>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    operations: BTreeMap<OperationName, Definition>,
    trees: BTreeMap<TreeId, BTreeMap<String, Listed>>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    hash: String,
    executable: bool,
}

fn content_hash(bytes: &[u8]) -> String {
    hex(&digest([bytes])[..16])
}

impl FileStore {
    pub fn add(&mut self, tree: Tree) -> TreeId {
        let stored = TreeId(tree.hash()[..32].into());
        self.trees.insert(stored.clone(), tree);
        stored
    }

    /// No tree, and so no file, for `None`.
    pub fn tree<'a>(&self, stored: impl Into<Option<&'a TreeId>>) -> &Tree {
        static EMPTY: std::sync::LazyLock<Tree> = std::sync::LazyLock::new(Tree::default);
        stored.into().and_then(|stored| self.trees.get(stored)).unwrap_or(&EMPTY)
    }

    pub fn definition(&self, name: OperationName) -> Result<&Definition> {
        let built_in = || name.built_in().map(Definition::of);
        let lost =
            || Error::damaged_run(format!("the run does not define the operation {name}; restore its {INDEX_FILE}"));
        self.definitions.get(&name).or_else(built_in).ok_or_else(lost)
    }

    /// How many steps of a flow come before this one.
    pub fn steps_before(&self, name: OperationName) -> usize {
        let before = |name: &OperationName| self.definitions.get(name)?.step.as_ref()?.after;
        std::iter::successors(before(&name), before).take(self.definitions.len()).count()
    }

    /// An author's skill. A built-in one is made by `skills::built_in`.
    pub fn skill(&self, definition: &Definition, mode: Mode) -> Option<Skill> {
        Some(Skill::new(&definition.skill_name, self.tree(definition.skills.get(&mode)?).clone()))
    }

    /// `None` if there are only built-in operations, which need no files.
    fn index(&self) -> Option<String> {
        let list = |tree: &Tree| {
            let listed = |file: &File| Listed { hash: content_hash(&file.bytes), executable: file.executable };
            tree.iter().map(|(path, file)| (path.clone(), listed(file))).collect()
        };
        let trees = self.trees.iter().map(|(stored, tree)| (stored.clone(), list(tree))).collect();
        let index = Index { operations: self.definitions.clone(), trees };
        (!self.definitions.is_empty()).then(|| serde_json::to_string_pretty(&index).expect("it is JSON") + "\n")
    }

    pub fn hash(&self) -> Option<String> {
        self.index().map(|index| hex(&digest([index])))
    }

    /// Hands `write` each file that a run keeps, by its path in the run.
    pub fn save(&self, mut write: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let files = self.trees.values().flat_map(|tree| tree.values());
        let distinct: BTreeMap<_, _> = files.map(|file| (content_hash(&file.bytes), &file.bytes)).collect();
        distinct.iter().try_for_each(|(hash, bytes)| write(&format!("{FILES_FOLDER}/{hash}"), bytes))?;
        self.index().map_or(Ok(()), |index| write(INDEX_FILE, index.as_bytes()))
    }

    /// The kit that was saved in `run` with this hash.
    pub fn load(run: &Path, hash: &str) -> Result<Self> {
        let changed = |path: &Path| {
            Error::damaged_run(format!("{} has changed since the run was planned; restore it", path.display()))
        };
        let path = run.join(INDEX_FILE);
        let text = read_text(&path)?.replace("\r\n", "\n");
        let index: Index = serde_json::from_str(&text).map_err(|error| damaged_json(&path, &error))?;
        // These become paths in workspaces.
        let named =
            index.operations.values().flat_map(|one| one.inputs.iter().chain(&one.outputs).chain([&one.skill_name]));
        let paths = index.trees.values().flat_map(BTreeMap::keys).chain(named.filter(|name| !name.is_empty()));
        let are_plain = paths.map(String::as_str).all(is_plain_path);
        if hex(&digest([&text])) != hash || !are_plain {
            return Err(changed(&path));
        }
        let read = |(name, listed): (String, Listed)| {
            let path = run.join(FILES_FOLDER).join(&listed.hash);
            let file = File { executable: listed.executable, ..File::read(&path)? };
            if content_hash(&file.bytes) == listed.hash { Ok((name, file)) } else { Err(changed(&path)) }
        };
        let trees = index
            .trees
            .into_iter()
            .map(|(stored, list)| Ok((stored, list.into_iter().map(read).collect::<Result<_>>()?)));
        Ok(Self { definitions: index.operations, trees: trees.collect::<Result<_>>()? })
    }
}
