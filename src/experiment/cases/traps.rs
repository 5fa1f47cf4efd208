//! Names the traps that an input holds, by looking at it. `docs/datasets.md` explains each.

use std::collections::{HashMap, HashSet};

use crate::contract::id::{IdOrder, as_id, is_integer};
use crate::contract::json::{Json, Object, key_order};
use crate::contract::normalize::{lowercase, mapped_label};
use crate::contract::toposort::{place, read_tasks};
use crate::contract::{Operation, read};
use crate::util::raw_json;

/// The traps of a valid UTF-8 input.
pub fn traps(operation: Operation, input: &str) -> Vec<String> {
    let Ok(Json::Array(records)) = read(input.as_bytes()) else { return Vec::new() };
    let objects =
        records.iter().filter_map(|record| if let Json::Object(fields) = record { Some(fields) } else { None });
    let objects: Vec<&Object> = objects.collect();
    let ids: Vec<String> = objects.iter().map(|record| record.get("id").and_then(as_id).unwrap_or_default()).collect();
    let integers = ids.iter().filter(|id| is_integer(id)).count();

    let mut found = vec![
        ("outer-space", records.iter().any(|record| any_string(record, &|text| text.trim() != text))),
        ("non-ascii", records.iter().any(|record| any_string(record, &|text| !text.is_ascii()))),
        ("number-id", objects.iter().any(|record| matches!(record.get("id"), Some(Json::Number(_))))),
        ("text-order", integers > 1 && integers < ids.len()),
    ];
    found.extend(match operation {
        Operation::Normalize => normalize_traps(input, &objects, &ids),
        Operation::Toposort => toposort_traps(records.clone(), &objects),
    });
    let mut names: Vec<_> = found.into_iter().filter(|(_, held)| *held).map(|(name, _)| name.to_owned()).collect();
    names.sort();
    names
}

fn any_string(value: &Json, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Json::String(text) => test(text),
        Json::Array(items) => items.iter().any(|item| any_string(item, test)),
        Json::Object(fields) => fields.values().any(|item| any_string(item, test)),
        _ => false,
    }
}

fn normalize_traps(input: &str, records: &[&Object], ids: &[String]) -> Vec<(&'static str, bool)> {
    let values = || records.iter().flat_map(|record| record.values());
    let texts = |key: &'static str| {
        records
            .iter()
            .filter_map(move |record| if let Json::String(text) = record.get(key)? { Some(text.trim()) } else { None })
    };
    let order = IdOrder::of(ids.iter());
    let mut by_text = ids.to_vec();
    by_text.sort();
    let keys_in_order = |record| raw_json::members(record).iter().map(|(key, _)| key_order(key)).is_sorted();
    let fragile = |value: &Json| matches!(value, Json::Number(text) if text.parse::<f64>().is_ok_and(|float| float.to_string() != *text));
    vec![
        ("numeric-order", !by_text.is_sorted_by_key(|id| order.key(id))),
        (
            "duplicate-id",
            ids.iter().map(|id| order.key(id)).collect::<std::collections::BTreeSet<_>>().len() < ids.len(),
        ),
        ("label-variant", texts("status").any(|label| mapped_label(&lowercase(label)).is_some_and(|to| to != label))),
        ("unmapped-label", texts("status").any(|label| mapped_label(&lowercase(label)).is_none())),
        ("inner-space", values().any(|value| any_string(value, &|text| text.trim().contains("  ")))),
        ("empty-title", texts("title").any(str::is_empty)),
        ("optional-field", records.iter().flat_map(|record| record.keys()).any(|key| key_order(key).0 == 3)),
        ("missing-field", records.iter().any(|record| record.keys().filter(|key| key_order(key).0 < 3).count() < 3)),
        ("key-order", !raw_json::parts(input).into_iter().all(keys_in_order)),
        ("nested", values().any(|value| matches!(value, Json::Array(_) | Json::Object(_)))),
        ("number-spelling", values().any(fragile)),
    ]
}

fn toposort_traps(records: Vec<Json>, objects: &[&Object]) -> Vec<(&'static str, bool)> {
    let Ok(tasks) = read_tasks(records) else { return Vec::new() };
    let order = IdOrder::of(tasks.iter().map(|task| &task.id));
    let right = place(&tasks, |id| order.key(id));

    // Placing a whole level of ready tasks before looking again is the usual mistake.
    let deps: HashMap<&str, _> = tasks.iter().map(|task| (task.id.as_str(), &task.deps)).collect();
    let mut levels: HashMap<String, usize> = HashMap::new();
    let by_level = place(&tasks, |id| {
        let level = deps[id].iter().map(|dep| levels[dep] + 1).max().unwrap_or(0);
        levels.insert(id.to_owned(), level);
        (level, order.key(id))
    });

    // A random order is a third of the length from id order, on average.
    let mut positions: Vec<usize> = (0..right.len()).collect();
    positions.sort_by_cached_key(|&position| (order.key(right[position]), right[position]));
    let distance: usize = positions.iter().enumerate().map(|(rank, position)| position.abs_diff(rank)).sum();

    let listed = || {
        objects.iter().map(|record| if let Some(Json::Array(deps)) = record.get("deps") { Some(deps) } else { None })
    };
    vec![
        ("far-from-id-order", distance > 0 && distance * 4 >= right.len().pow(2)),
        ("numeric-order", place(&tasks, |_| ()) != right),
        ("newly-ready", by_level != right),
        ("missing-deps", listed().any(|deps| deps.is_none())),
        (
            "repeated-dependency",
            listed().flatten().any(|deps| deps.iter().map(as_id).collect::<HashSet<_>>().len() < deps.len()),
        ),
    ]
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
