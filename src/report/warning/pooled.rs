//! Warnings that the runs of one report differ in something that its figures do not keep apart.

use std::collections::{BTreeMap, BTreeSet};

use crate::experiment::operation::Definition;
use crate::report::data::Data;

pub fn changed_skills(data: &Data) -> Option<String> {
    let mut versions: BTreeMap<&str, BTreeSet<_>> = BTreeMap::new();
    for (name, hash) in data.runs.iter().flat_map(|run| &run.manifest.hashes.skills) {
        versions.entry(name).or_default().insert(hash);
    }
    versions.retain(|_, hashes| hashes.len() > 1);
    let names = listed(versions.into_keys())?;
    Some(format!("The runs used different versions of {names}, which are pooled. Use `compare` to tell them apart."))
}

pub fn changed_operations(data: &Data) -> Option<String> {
    let mut changed = Vec::new();
    for (operation, definitions) in &data.definitions {
        if definitions.iter().any(|definition| differ(definition, &definitions[0])) {
            changed.push(operation.name());
        }
    }
    let names = listed(changed)?;
    Some(format!(
        "The runs gave {names} different prompts, tools or files, which are pooled. Use `compare` to tell them apart."
    ))
}

/// Skills have a warning of their own, and each phrasing an arm of its own. So of those, only a phrasing that both
/// have in different words counts.
fn differ(first: &Definition, second: &Definition) -> bool {
    let stripped = |definition: &Definition| Definition {
        skills: BTreeMap::new(),
        model_written: BTreeSet::new(),
        requests: BTreeMap::new(),
        ..definition.clone()
    };
    let is_reworded =
        first.requests.iter().any(|(name, text)| second.requests.get(name).is_some_and(|other| other != text));
    is_reworded || stripped(first) != stripped(second)
}

/// `what` says which part of the cases differs.
pub fn changed_cases(data: &Data, cases: &BTreeSet<usize>, what: &str) -> Option<String> {
    let cases = data.name_cases(cases)?;
    Some(format!("The runs gave {cases} different {what}, which are pooled. Report each run alone."))
}

/// Each agent has arms of its own, so only the runs that share one are pooled.
pub fn changed_settings(data: &Data) -> Option<String> {
    let mut runs_by_agent: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for entry in data.all() {
        runs_by_agent.entry(&entry.trial.arm.agent).or_default().insert(entry.run_index);
    }
    let differences = runs_by_agent.values().flat_map(|runs| data.conditions.among(runs));
    let pooled: BTreeSet<_> =
        differences.filter(|difference| difference.kind.is_pooled()).map(|difference| difference.name).collect();
    let names = listed(pooled.iter().map(String::as_str))?;
    Some(format!("The figures take in trials that differ in {names}, and hold for none of those conditions alone."))
}

/// The names with commas between them, unless there are none.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names = Vec::from_iter(names);
    if names.is_empty() { None } else { Some(names.join(", ")) }
}
