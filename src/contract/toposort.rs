//! The contract's "toposort".

use std::collections::{BTreeSet, HashMap, HashSet};

use super::id::{IdOrder, as_id};
use super::json::{Json, Object, quote};
use super::{ContractError, ErrorCode};

pub struct Task {
    pub id: String,
    pub deps: BTreeSet<String>,
}

pub fn toposort(records: Vec<Json>) -> Result<Json, ContractError> {
    let tasks = read_tasks(records)?;
    let order = IdOrder::of(tasks.iter().map(|task| &task.id));
    let placed = place(&tasks, |id| order.key(id));
    if placed.len() < tasks.len() {
        let ids: Vec<_> = find_cycle(&tasks, &placed).into_iter().map(quote).collect();
        return Err(ContractError::new(ErrorCode::Cycle, ids.join(" -> ")));
    }
    Ok(Json::Array(placed.into_iter().map(|id| Json::String(id.to_owned())).collect()))
}

pub fn read_tasks(records: Vec<Json>) -> Result<Vec<Task>, ContractError> {
    let mut tasks = Vec::new();
    let mut ids = HashSet::new();
    for (index, record) in records.into_iter().enumerate() {
        let refuse = |code, problem: &str| ContractError::in_record(code, index, problem);
        let fields = record.into_record(index)?;
        let Some(id) = fields.get("id").and_then(as_id) else {
            return Err(refuse(ErrorCode::BadId, "needs an id that is a string or number"));
        };
        let Some(deps) = read_deps(&fields) else {
            return Err(refuse(ErrorCode::BadDeps, "has deps that are not an array of ids"));
        };
        if !ids.insert(id.clone()) {
            return Err(refuse(ErrorCode::DuplicateId, &format!("repeats the id {}", quote(&id))));
        }
        tasks.push(Task { id, deps });
    }
    for (index, task) in tasks.iter().enumerate() {
        if let Some(unknown) = task.deps.iter().find(|dep| !ids.contains(*dep)) {
            let problem = format!("depends on {}, which no record has as its id", quote(unknown));
            return Err(ContractError::in_record(ErrorCode::UnknownDependency, index, &problem));
        }
    }
    Ok(tasks)
}

/// The result is `None` if the record's `deps` is not an array of ids.
fn read_deps(fields: &Object) -> Option<BTreeSet<String>> {
    match fields.get("deps") {
        None | Some(Json::Null) => Some(BTreeSet::new()),
        Some(Json::Array(deps)) => deps.iter().map(as_id).collect(),
        Some(_) => None,
    }
}

/// Places the ready task with the least key, then the least id, until none is ready.
///
/// `key` is called once for each task, when it becomes ready.
pub fn place<K: Ord>(tasks: &[Task], mut key: impl FnMut(&str) -> K) -> Vec<&str> {
    let mut unplaced_deps: Vec<usize> = tasks.iter().map(|task| task.deps.len()).collect();
    let mut dependants: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut ready = BTreeSet::new();
    for (index, task) in tasks.iter().enumerate() {
        for dep in &task.deps {
            dependants.entry(dep).or_default().push(index);
        }
        if task.deps.is_empty() {
            ready.insert((key(&task.id), task.id.as_str()));
        }
    }
    let mut placed = Vec::new();
    while let Some((_, id)) = ready.pop_first() {
        placed.push(id);
        for index in dependants.remove(id).unwrap_or_default() {
            unplaced_deps[index] -= 1;
            if unplaced_deps[index] == 0 {
                let dependant = &tasks[index];
                ready.insert((key(&dependant.id), dependant.id.as_str()));
            }
        }
    }
    placed
}

/// Ids of which each depends on the next, ending with the first again.
fn find_cycle<'a>(tasks: &'a [Task], placed: &[&str]) -> Vec<&'a str> {
    let placed: HashSet<&str> = placed.iter().copied().collect();
    let is_stuck = |id: &&str| !placed.contains(id);
    let by_id: HashMap<&str, &Task> = tasks.iter().map(|task| (task.id.as_str(), task)).collect();

    // Following stuck dependencies from any stuck task must come back to one that was seen.
    let mut id = tasks.iter().map(|task| task.id.as_str()).find(is_stuck).expect("a task is left");
    let mut path = Vec::new();
    let mut seen = HashSet::new();
    while seen.insert(id) {
        path.push(id);
        id = by_id[id].deps.iter().map(String::as_str).find(is_stuck).expect("a stuck task has a stuck dependency");
    }

    let mut cycle: Vec<&str> = path.into_iter().skip_while(|earlier| *earlier != id).collect();
    cycle.push(id);
    cycle
}
