//! The cases that a plan's trials name.

use std::collections::BTreeMap;

use super::Trial;
use crate::experiment::cases::Case;
use crate::experiment::operation::{FileStore, OperationName};
use crate::util::error::{Error, Result};

/// The cases of a plan, with the operations and files that they use.
#[derive(Clone, Default)]
pub struct Cases {
    by_operation_and_id: BTreeMap<(OperationName, String), Case>,
    pub store: FileStore,
}

impl Cases {
    pub fn new(cases: impl IntoIterator<Item = Case>, store: FileStore) -> Self {
        let mut by_operation_and_id = BTreeMap::new();
        for case in cases {
            by_operation_and_id.insert((case.operation, case.id.clone()), case);
        }
        Self { by_operation_and_id, store }
    }

    pub fn all(&self) -> impl Iterator<Item = &Case> {
        self.by_operation_and_id.values()
    }

    /// The cases of a trial, in its order.
    pub fn of<'a>(&'a self, trial: &Trial) -> Result<Vec<&'a Case>> {
        trial.cases.iter().map(|id| self.find(trial.arm.operation, id)).collect()
    }

    fn find(&self, operation: OperationName, id: &str) -> Result<&Case> {
        let case = self.by_operation_and_id.get(&(operation, id.to_owned()));
        case.ok_or_else(|| Error::damaged_run(format!("the run has no case {id:?}; restore its cases.jsonl")))
    }
}

impl FromIterator<Case> for Cases {
    fn from_iter<T: IntoIterator<Item = Case>>(cases: T) -> Self {
        Self::new(cases, FileStore::default())
    }
}
