//! What the runs of one report ran under, and where that differs.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::record::{Condition, ConditionDifference, Run};
use crate::util::error::Result;
use crate::util::text::{clip, visible};

/// The characters of one value.
const VALUE_LENGTH: usize = 100;
/// The characters of a value that is a hash.
const HASH_LENGTH: usize = 12;

#[derive(Default)]
pub struct RunConditions {
    by_run: Vec<Vec<Condition>>,
    /// Its sides are the runs, in the order in which they were given.
    pub differences: Vec<ConditionDifference>,
    /// Sentences on what ordinary programs could not do in some run's sandbox.
    pub shortcomings: BTreeSet<String>,
}

impl RunConditions {
    pub fn of(runs: &[Run]) -> Result<Self> {
        let by_run: Vec<_> = runs.iter().map(Run::conditions).collect::<Result<_>>()?;
        let mut shortcomings = BTreeSet::new();
        for run in runs {
            shortcomings.extend(run.ran_under()?.into_iter().flat_map(|conditions| conditions.machine.shortcomings));
        }
        Ok(Self { differences: ConditionDifference::all(&by_run), by_run, shortcomings })
    }

    /// The differences among some of the runs, given their places.
    pub fn among(&self, runs: &BTreeSet<usize>) -> Vec<ConditionDifference> {
        ConditionDifference::all(&Vec::from_iter(runs.iter().map(|&run| self.by_run[run].clone())))
    }

    /// The names of the conditions that could be the cause of a difference between two arms, given their runs.
    pub fn confounders(&self, runs: &BTreeSet<usize>, other_runs: &BTreeSet<usize>) -> Vec<String> {
        if runs == other_runs || !self.differences.iter().any(|difference| difference.kind.confounds_arms()) {
            return Vec::new();
        }
        let side = |runs: &BTreeSet<usize>| runs.iter().flat_map(|&run| self.by_run[run].clone()).collect();
        let mut differences = ConditionDifference::all(&[side(runs), side(other_runs)]);
        differences.retain(|difference| difference.kind.confounds_arms() && difference.is_between_sides());
        differences.into_iter().map(|difference| difference.name).collect()
    }

    /// A sentence for each difference. Runs are known by their places, as a report holds no path.
    pub fn sentences(&self) -> Vec<String> {
        self.differences.iter().map(|difference| sentence(difference, numbered_runs)).collect()
    }
}

/// `name_runs` is given the places of some runs, from 0.
pub fn sentence(difference: &ConditionDifference, name_runs: fn(&[usize]) -> String) -> String {
    let mut groups: Vec<(&Value, Vec<usize>)> = Vec::new();
    for (run, values) in difference.values.iter().enumerate() {
        for value in values {
            match groups.iter_mut().find(|(known, _)| *known == value) {
                Some((_, runs)) => runs.push(run),
                None => groups.push((value, vec![run])),
            }
        }
    }
    let mut parts = Vec::new();
    for (value, runs) in groups {
        let has_other_values = runs.iter().all(|&run| difference.values[run].len() > 1);
        parts.push(format!(
            "{} in {}{}",
            shown(value),
            if has_other_values { "part of " } else { "" },
            name_runs(&runs)
        ));
    }
    visible(&format!("The conditions differ in {}: {}.", difference.name, parts.join("; ")))
}

fn numbered_runs(places: &[usize]) -> String {
    let numbers: Vec<_> = places.iter().map(|place| (place + 1).to_string()).collect();
    format!("{} {}", if places.len() == 1 { "run" } else { "runs" }, numbers.join(", "))
}

fn shown(value: &Value) -> String {
    match value {
        Value::Null => "not set".into(),
        Value::String(text) if text.bytes().all(|byte| byte.is_ascii_hexdigit()) => clip(text, HASH_LENGTH),
        Value::String(text) => clip(text, VALUE_LENGTH),
        other => other.to_string(),
    }
}
