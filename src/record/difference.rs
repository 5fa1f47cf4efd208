//! Where the conditions of some runs differ. One that a run did not record is unknown, and differs from nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Change, Condition, ConditionKind};
use crate::sandbox::environment::FOR_A_CASE;

/// A condition that has had more than one value.
#[derive(Clone, Debug)]
pub struct ConditionDifference {
    pub kind: ConditionKind,
    pub name: String,
    /// Its values on each side, in the order of the sides. A side on which it is unknown has none.
    pub values: Vec<Vec<Value>>,
}

impl ConditionDifference {
    /// Holds the sides against each other. Each is the conditions of one run, or of several.
    pub fn all(sides: &[Vec<Condition>]) -> Vec<Self> {
        // Where each side has one agent, their efforts and models are compared whatever the agents are called.
        let has_one_agent_a_side = sides.iter().all(|side| agents(side).len() <= 1);
        let mut by_name = BTreeMap::new();
        for (index, side) in sides.iter().enumerate() {
            for Condition { kind, name, agent, value } in side {
                let is_of_any_agent = matches!(kind, ConditionKind::Effort | ConditionKind::Model);
                let name = match agent {
                    Some(agent) if !(is_of_any_agent && has_one_agent_a_side) => format!("{agent}'s {name}"),
                    _ => name.clone(),
                };
                let values = by_name.entry((*kind, name)).or_insert_with(|| vec![Vec::new(); sides.len()]);
                if !values[index].contains(value) {
                    values[index].push(value.clone());
                }
            }
        }
        // A run records all that it provided, so what it does not name is known not to have been there.
        for ((kind, _), values) in by_name.iter_mut().filter(|((_, name), _)| !name.contains(FOR_A_CASE)) {
            for (side, values) in sides.iter().zip(values) {
                let is_known = || side.iter().any(|condition| condition.kind == ConditionKind::Sandbox);
                if *kind == ConditionKind::Provision && values.is_empty() && is_known() {
                    values.push(Value::Null);
                }
            }
        }
        let every_condition = by_name.into_iter().map(|((kind, name), values)| Self { kind, name, values });
        every_condition.filter(|condition| condition.change().is_some()).collect()
    }

    /// Its first two values.
    pub fn change(&self) -> Option<Change> {
        let mut values = self.values.iter().flatten();
        let old = values.next()?;
        let new = values.find(|value| *value != old)?;
        Some(Change { key: self.name.clone(), old: old.clone(), new: new.clone() })
    }

    /// Whether it tells two sides apart. It does not if each has the same mix, as two merged runs may.
    pub fn is_between_sides(&self) -> bool {
        let known = self.values.iter().filter(|values| !values.is_empty());
        let mixes: BTreeSet<BTreeSet<_>> = known.map(|values| values.iter().map(Value::to_string).collect()).collect();
        mixes.len() > 1
    }
}

fn agents(side: &[Condition]) -> BTreeSet<&String> {
    side.iter().filter_map(|condition| condition.agent.as_ref()).collect()
}
