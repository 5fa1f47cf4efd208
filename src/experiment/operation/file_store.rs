//! An author's operations with every file that they use. A run keeps a copy, and so needs no suite to be
//! collected, judged or graded again.

use std::collections::BTreeMap;

use super::{Definition, OperationName};
use crate::experiment::names::OPERATIONS_FILE;
use crate::experiment::skills::Skill;
use crate::experiment::variant::Variant;
use crate::util::error::{Error, Result};
use crate::util::tree::{Tree, TreeId};

#[derive(Clone, Debug, Default)]
pub struct FileStore {
    pub definitions: BTreeMap<OperationName, Definition>,
    pub trees: BTreeMap<TreeId, Tree>,
}

impl FileStore {
    pub fn add(&mut self, tree: Tree) -> TreeId {
        let stored = tree.id();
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
        let lost = || {
            Error::damaged_run(format!("the run does not define the operation {name}; restore its {OPERATIONS_FILE}"))
        };
        self.definitions.get(&name).or_else(built_in).ok_or_else(lost)
    }

    /// How many steps of a flow come before this one.
    pub fn steps_before(&self, name: OperationName) -> usize {
        let before = |name: &OperationName| self.definitions.get(name)?.step.as_ref()?.after;
        std::iter::successors(before(&name), before).take(self.definitions.len()).count()
    }

    /// An author's skill. A built-in one is made by `skills::built_in`.
    pub fn skill(&self, definition: &Definition, mode: Variant) -> Option<Skill> {
        Some(Skill::new(&definition.skill_name, self.tree(definition.skills.get(&mode)?).clone()))
    }
}
