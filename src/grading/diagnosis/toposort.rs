//! What can be wrong with an answer to toposort.

use std::collections::HashMap;

use super::{Cause, Causes};
use crate::contract::id::{IdOrder, as_id};
use crate::contract::json::Json;
use crate::contract::toposort::{Task, place, read_tasks};

pub fn causes(input: Vec<Json>, expected: &[Json], got: &[Json]) -> Causes {
    let Some(ids) = got.iter().map(as_id).collect::<Option<Vec<String>>>() else {
        return Causes::from([Cause::WrongShape]);
    };
    let Ok(tasks) = read_tasks(input) else {
        return Causes::from([Cause::WrongShape]);
    };
    let positions = first_positions(&ids);
    let tasks_listed = tasks.iter().filter(|task| positions.contains_key(task.id.as_str())).count();
    let lists_each_task_once = tasks_listed == tasks.len() && tasks_listed == ids.len();
    let expected_ids: Vec<String> = expected.iter().filter_map(as_id).collect();

    let mut causes = Causes::new();
    if got.iter().any(|id| matches!(id, Json::Number(_))) {
        causes.insert(Cause::IdNotString);
    }
    if got.iter().any(|id| matches!(id, Json::String(text) if text.trim() != text)) {
        causes.insert(Cause::NotTrimmed);
    }
    if tasks_listed < tasks.len() {
        causes.insert(Cause::RecordDropped);
    }
    if tasks_listed < ids.len() {
        causes.insert(Cause::RecordAdded);
    }
    if tasks.iter().any(|task| comes_before_a_dependency(task, &positions)) {
        causes.insert(Cause::DependencyBroken);
    } else if lists_each_task_once && ids != expected_ids {
        causes.insert(if breaks_ties_by_text(&ids, &tasks) { Cause::TextOrder } else { Cause::WrongTieBreak });
    }
    causes
}

/// Where each id is first listed.
fn first_positions(ids: &[String]) -> HashMap<&str, usize> {
    let mut positions = HashMap::new();
    for (position, id) in ids.iter().enumerate() {
        positions.entry(id.as_str()).or_insert(position);
    }
    positions
}

/// A task or a dependency that is not listed at all breaks no order.
fn comes_before_a_dependency(task: &Task, positions: &HashMap<&str, usize>) -> bool {
    let Some(task_position) = positions.get(task.id.as_str()) else { return false };
    let mut dep_positions = task.deps.iter().filter_map(|dep| positions.get(dep.as_str()));
    dep_positions.any(|dep_position| dep_position > task_position)
}

/// Whether the ids are all integers, and are in the order that comparing them as text would give.
fn breaks_ties_by_text(ids: &[String], tasks: &[Task]) -> bool {
    IdOrder::of(ids.iter()) == IdOrder::ByValue && place(tasks, |id| IdOrder::ByCodePoint.key(id)) == ids
}
