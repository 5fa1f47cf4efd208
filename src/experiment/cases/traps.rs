//! Names the traps that an input holds, by looking at it. `docs/reference.md` explains each.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::contract::id::{IdOrder, as_id, is_integer};
use crate::contract::json::{Json, LEADING_KEYS, Object, has_keys_in_order};
use crate::contract::normalize::{lowercase, mapped_label};
use crate::contract::toposort::{Task, place, read_tasks};
use crate::contract::{Operation, read};
use crate::util::raw_json;

/// The traps of a valid UTF-8 input, in the order of their names.
pub fn traps(operation: Operation, input: &str) -> Vec<String> {
    let Ok(Json::Array(items)) = read(input.as_bytes()) else { return Vec::new() };
    let records: Vec<&Object> = items.iter().filter_map(Json::as_object).collect();
    let ids: Vec<String> = records.iter().map(|record| record.get("id").and_then(as_id).unwrap_or_default()).collect();
    let integer_ids = ids.iter().filter(|id| is_integer(id)).count();

    let mut found = Found::default();
    found.add_if("outer-space", items.iter().any(|item| any_string(item, |text| text.trim() != text)));
    found.add_if("non-ascii", items.iter().any(|item| any_string(item, |text| !text.is_ascii())));
    found.add_if("number-id", records.iter().any(|record| matches!(record.get("id"), Some(Json::Number(_)))));
    found.add_if("text-order", integer_ids > 1 && integer_ids < ids.len());
    match operation {
        Operation::Normalize => find_normalize_traps(input, &records, &ids, &mut found),
        Operation::Toposort => {
            if let Ok(tasks) = read_tasks(items.clone()) {
                find_toposort_traps(&tasks, &records, &mut found);
            }
        }
    }
    found.names.sort();
    found.names
}

#[derive(Default)]
struct Found {
    names: Vec<String>,
}

impl Found {
    fn add_if(&mut self, name: &str, is_present: bool) {
        if is_present {
            self.names.push(name.to_owned());
        }
    }
}

/// Whether a string at any depth in `value` passes `test`. Keys are not looked at.
fn any_string(value: &Json, test: fn(&str) -> bool) -> bool {
    match value {
        Json::String(text) => test(text),
        Json::Array(items) => items.iter().any(|item| any_string(item, test)),
        Json::Object(fields) => fields.values().any(|field| any_string(field, test)),
        _ => false,
    }
}

fn find_normalize_traps(input: &str, records: &[&Object], ids: &[String], found: &mut Found) {
    let order = IdOrder::of(ids.iter());
    let mut ids_in_text_order = ids.to_vec();
    ids_in_text_order.sort();
    let distinct_ids: BTreeSet<_> = ids.iter().map(|id| order.key(id)).collect();
    found.add_if("numeric-order", !ids_in_text_order.is_sorted_by_key(|id| order.key(id)));
    found.add_if("duplicate-id", distinct_ids.len() < ids.len());

    let labels = trimmed_strings(records, "status");
    found.add_if("label-variant", labels.iter().any(|label| is_variant_label(label)));
    found.add_if("unmapped-label", labels.iter().any(|label| mapped_label(&lowercase(label)).is_none()));
    found.add_if("empty-title", trimmed_strings(records, "title").contains(&""));

    found.add_if("optional-field", records.iter().any(|record| has_optional_field(record)));
    found.add_if("missing-field", records.iter().any(|record| lacks_leading_field(record)));
    found.add_if("key-order", !raw_json::parts(input).into_iter().all(has_keys_in_order));

    let values: Vec<&Json> = records.iter().flat_map(|record| record.values()).collect();
    found.add_if("inner-space", values.iter().any(|value| any_string(value, |text| text.trim().contains("  "))));
    found.add_if("nested", values.iter().any(|value| matches!(value, Json::Array(_) | Json::Object(_))));
    found.add_if("number-spelling", values.iter().any(|value| is_respelt_by_floats(value)));
}

/// The values of `key` that are strings.
fn trimmed_strings<'a>(records: &[&'a Object], key: &str) -> Vec<&'a str> {
    let mut strings = Vec::new();
    for record in records {
        if let Some(Json::String(text)) = record.get(key) {
            strings.push(text.trim());
        }
    }
    strings
}

fn is_variant_label(label: &str) -> bool {
    mapped_label(&lowercase(label)).is_some_and(|mapped| mapped != label)
}

fn has_optional_field(record: &Object) -> bool {
    record.keys().any(|key| !LEADING_KEYS.contains(&key.as_str()))
}

fn lacks_leading_field(record: &Object) -> bool {
    LEADING_KEYS.iter().any(|key| !record.contains_key(*key))
}

/// Whether it is a number that would be written in another way after being read as a float.
fn is_respelt_by_floats(value: &Json) -> bool {
    let Json::Number(spelling) = value else { return false };
    spelling.parse::<f64>().is_ok_and(|float| float.to_string() != *spelling)
}

fn find_toposort_traps(tasks: &[Task], records: &[&Object], found: &mut Found) {
    let order = IdOrder::of(tasks.iter().map(|task| &task.id));
    let answer = place(tasks, |id| order.key(id));
    found.add_if("far-from-id-order", is_far_from_id_order(&answer, order));
    found.add_if("numeric-order", place(tasks, |id| IdOrder::ByCodePoint.key(id)) != answer);
    found.add_if("newly-ready", place_level_by_level(tasks, order) != answer);
    found.add_if("missing-deps", records.iter().any(|record| listed_deps(record).is_none()));
    found.add_if("repeated-dependency", records.iter().any(|record| repeats_a_dependency(record)));
}

/// Whether the ids are, on average, a quarter of the length or more from their places in id order. In a random
/// order they are a third of it away.
fn is_far_from_id_order(ids: &[&str], order: IdOrder) -> bool {
    let mut positions: Vec<usize> = (0..ids.len()).collect();
    positions.sort_by_cached_key(|&position| (order.key(ids[position]), ids[position]));
    let distance: usize = positions.iter().enumerate().map(|(rank, position)| position.abs_diff(rank)).sum();
    distance > 0 && distance * 4 >= ids.len().pow(2)
}

/// Places a whole level of ready tasks before looking again, which is the usual mistake.
fn place_level_by_level(tasks: &[Task], order: IdOrder) -> Vec<&str> {
    let by_id: HashMap<&str, &Task> = tasks.iter().map(|task| (task.id.as_str(), task)).collect();
    let mut levels: HashMap<String, usize> = HashMap::new();
    place(tasks, |id| {
        let level = by_id[id].deps.iter().map(|dep| levels[dep] + 1).max().unwrap_or(0);
        levels.insert(id.to_owned(), level);
        (level, order.key(id))
    })
}

fn listed_deps(record: &Object) -> Option<&[Json]> {
    match record.get("deps") {
        Some(Json::Array(deps)) => Some(deps),
        _ => None,
    }
}

fn repeats_a_dependency(record: &Object) -> bool {
    let deps = listed_deps(record).unwrap_or_default();
    let distinct: HashSet<_> = deps.iter().map(as_id).collect();
    distinct.len() < deps.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_input_holds_none() {
        assert!(traps(Operation::Normalize, r#"[{"id":"1","title":"a b","status":"done"}]"#).is_empty());
        assert!(traps(Operation::Toposort, r#"[{"id":"1","deps":[]},{"id":"2","deps":["1"]}]"#).is_empty());
    }
}
