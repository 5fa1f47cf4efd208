//! An author's expected answer can be wrong, and then counts against every arm.

use std::collections::{BTreeMap, BTreeSet};

use crate::experiment::variant::Variant;
use crate::report::data::Data;
use crate::util::text::{clip, count};

/// Where an answer to a case first parts from the expected one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mistake<'a> {
    case_id: &'a str,
    difference: &'a str,
}

/// The answers that the modes with a skill gave to one case.
#[derive(Default)]
struct Answers<'a> {
    modes: BTreeSet<Variant>,
    /// `None` stands for the answers that have no first difference, such as the right ones.
    mistakes: BTreeSet<Option<Mistake<'a>>>,
}

impl<'a> Answers<'a> {
    fn shared_mistake(&self) -> Option<Mistake<'a>> {
        if self.modes.len() > 1 && self.mistakes.len() == 1 { *self.mistakes.first()? } else { None }
    }
}

/// Warns of cases at which several modes with a skill all failed, with the same first difference.
pub fn same_wrong_answer(data: &Data) -> Option<String> {
    let mut by_case: BTreeMap<_, Answers> = BTreeMap::new();
    for entry in data.all() {
        let arm = &entry.trial.arm;
        if arm.operation.built_in().is_some() || !arm.mode.has_skill() {
            continue;
        }
        let Some(row) = entry.attempt() else { continue };
        for (case, result) in entry.cases.iter().zip(&row.cases) {
            let answers = by_case.entry((arm.operation, *case)).or_default();
            answers.modes.insert(arm.mode);
            answers.mistakes.insert(result.difference().map(|difference| Mistake { case_id: &result.id, difference }));
        }
    }
    let shared: Vec<_> = by_case.values().filter_map(Answers::shared_mistake).collect();
    let first = shared.first()?;
    Some(format!(
        "On {}, every mode with a skill went wrong in the same way; check the expected answer. In {}: {}",
        count(shared.len(), "case"),
        clip(first.case_id, 60),
        first.difference
    ))
}
