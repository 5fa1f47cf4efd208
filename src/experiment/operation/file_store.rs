//! An author's operations with every file that they use. A run keeps a copy, and so needs no suite to be
//! collected, judged or graded again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Definition, OperationName};
use crate::experiment::environment::{Environment, Toolbox};
use crate::experiment::names::{OPERATIONS_FILE, SKILL_FILE};
use crate::experiment::skills::Skill;
use crate::experiment::variant::Variant;
use crate::util::error::{Error, Result};
use crate::util::tree::{Tree, TreeId};

#[derive(Clone, Debug, Default)]
pub struct FileStore {
    pub definitions: BTreeMap<OperationName, Definition>,
    pub trees: BTreeMap<TreeId, Tree>,
    pub environment: Environment,
}

impl FileStore {
    pub fn add(&mut self, tree: Tree) -> TreeId {
        let id = tree.id();
        self.trees.insert(id.clone(), tree);
        id
    }

    /// The tree with this id. It is empty if there is no id, or no such tree.
    pub fn tree<'a>(&self, id: impl Into<Option<&'a TreeId>>) -> &Tree {
        static EMPTY: LazyLock<Tree> = LazyLock::new(Tree::default);
        id.into().and_then(|id| self.trees.get(id)).unwrap_or(&EMPTY)
    }

    pub fn definition(&self, name: OperationName) -> Result<&Definition> {
        if let Some(definition) = self.definitions.get(&name) {
            return Ok(definition);
        }
        if let Some(operation) = name.built_in() {
            return Ok(Definition::of(operation));
        }
        Err(Error::damaged_run(format!("the run does not define the operation {name}; restore its {OPERATIONS_FILE}")))
    }

    /// The step of a flow that comes just before this one.
    pub fn step_before(&self, name: OperationName) -> Option<OperationName> {
        self.definitions.get(&name)?.step.as_ref()?.after
    }

    /// How many steps of a flow come before this one.
    pub fn steps_before(&self, name: OperationName) -> usize {
        let earlier_steps = std::iter::successors(self.step_before(name), |&step| self.step_before(step));
        // The bound ends the count even if the steps of a damaged run go round in a circle.
        earlier_steps.take(self.definitions.len()).count()
    }

    /// The names of the author's skills that a variant gives to the case `case_id`.
    pub fn skill_names<'a>(&'a self, definition: &'a Definition, variant: Variant, case_id: &str) -> Vec<&'a str> {
        let Some(id) = definition.files_of(variant) else { return Vec::new() };
        if !definition.has_skills_by_case {
            return vec![&definition.skill_name];
        }
        let mut names = Vec::new();
        for path in self.tree(id).keys() {
            if let [case, name, SKILL_FILE] = path.split('/').collect::<Vec<_>>()[..]
                && case == case_id
            {
                names.push(name);
            }
        }
        names
    }

    pub fn companions(&self) -> Vec<Skill> {
        self.environment.companions.iter().map(|(name, id)| Skill::new(name, self.tree(id).clone())).collect()
    }

    /// The toolboxes of the suite and of its steps, each with its name. A case may have others.
    pub fn toolboxes(&self) -> impl Iterator<Item = (&String, &Toolbox)> + Clone {
        let of_steps = self.definitions.values().flat_map(|step| step.toolboxes.iter().flatten());
        self.environment.toolboxes.iter().chain(of_steps)
    }

    /// An author's skill. A built-in one is made by `skills::built_in`.
    pub fn skill(&self, definition: &Definition, variant: Variant) -> Option<Skill> {
        let id = definition.files_of(variant)?;
        Some(Skill::new(&definition.skill_name, self.tree(id).clone()))
    }
}
