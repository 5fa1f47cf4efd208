//! An author's expected answer can be wrong, and then counts against every arm.

use std::collections::{BTreeMap, BTreeSet};

use super::data::Data;
use crate::util::text::{clip, count};

/// Warns of cases at which several modes with a skill all failed, with the same first difference.
pub fn same_wrong_answer(data: &Data) -> Option<String> {
    let mut answers: BTreeMap<_, (BTreeSet<_>, BTreeSet<_>)> = BTreeMap::new();
    let own = data.all().filter(|entry| entry.trial.arm.operation.built_in().is_none());
    for entry in own.filter(|entry| entry.trial.arm.mode.has_skill()) {
        for (case, result) in entry.cases.iter().zip(entry.attempt().iter().flat_map(|row| &row.cases)) {
            let (modes, differences) = answers.entry((entry.trial.arm.operation, *case)).or_default();
            modes.insert(entry.trial.arm.mode);
            differences.insert(result.difference().map(|difference| (&result.id, difference)));
        }
    }
    let agreed = answers.values().filter(|(modes, differences)| modes.len() > 1 && differences.len() == 1);
    let agreed: Vec<_> = agreed.filter_map(|(_, differences)| *differences.first()?).collect();
    let (id, difference) = agreed.first()?;
    Some(format!(
        "On {}, every mode with a skill went wrong in the same way; check the expected answer. In {}: {difference}",
        count(agreed.len(), "case"),
        clip(id, 60)
    ))
}
