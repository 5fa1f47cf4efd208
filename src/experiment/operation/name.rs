//! The name under which an operation is planned, recorded and reported.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::contract::Operation;

/// A built-in operation, an author's own, or a flow's step as `FLOW/STEP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct OperationName(&'static str);

impl OperationName {
    /// There are few names and many arms, so each name is kept once, for good.
    pub fn new(name: &str) -> Self {
        static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
        names.insert(kept);
        Self(kept)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn built_in(self) -> Option<Operation> {
        Operation::ALL.iter().copied().find(|operation| operation.name() == self.0)
    }
}

impl From<Operation> for OperationName {
    fn from(operation: Operation) -> Self {
        Self(operation.name())
    }
}

impl fmt::Display for OperationName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.0)
    }
}

impl<'de> Deserialize<'de> for OperationName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::new(&name))
    }
}
