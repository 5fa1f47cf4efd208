//! What can be wrong with an answer to normalize.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Cause, Causes};
use crate::contract::decode::decode;
use crate::contract::grade::same_value;
use crate::contract::id::as_id;
use crate::contract::json::{Json, Object, has_keys_in_order};
use crate::util::raw_json;

/// `got` is the array in `answer`. The bytes are needed too, because reading them loses the order of keys.
pub fn causes(expected: &[Json], got: &[Json], answer: &[u8]) -> Causes {
    if !got.iter().all(|record| matches!(record, Json::Object(_))) {
        return Causes::from([Cause::WrongShape]);
    }
    let pairs = pair_records(expected, got);
    let mut causes = Causes::new();
    if pairs.len() < expected.len() {
        causes.insert(Cause::RecordDropped);
    }
    if pairs.len() < got.len() {
        causes.insert(Cause::RecordAdded);
    }
    if !pairs.is_sorted_by_key(|pair| pair.expected_index) {
        let is_text_order = got.is_sorted_by_key(id_of) && !are_ids_in_expected_order(&pairs, expected);
        causes.insert(if is_text_order { Cause::TextOrder } else { Cause::RecordOrder });
    }
    for pair in pairs {
        if let Some(expected) = expected[pair.expected_index].as_object()
            && let Some(got) = pair.got.as_object()
        {
            compare_objects(expected, got, Level::Record, &mut causes);
        }
    }
    if !are_all_keys_in_order(decode(answer).unwrap_or_default().trim()) {
        causes.insert(Cause::KeyOrder);
    }
    causes
}

/// A record of the answer, and the index of the expected record that it stands for.
struct Pair<'a> {
    expected_index: usize,
    got: &'a Json,
}

/// The answer's records that stand for an expected one, in the answer's order.
fn pair_records<'a>(expected: &[Json], got: &'a [Json]) -> Vec<Pair<'a>> {
    // Equal records are paired first, so that swapped duplicates show as order and not as values.
    let mut partners = vec![None; got.len()];
    pair_by(Json::to_string, expected, got, &mut partners);
    pair_by(id_of, expected, got, &mut partners);

    let mut pairs = Vec::new();
    for (partner, record) in partners.into_iter().zip(got) {
        if let Some(expected_index) = partner {
            pairs.push(Pair { expected_index, got: record });
        }
    }
    pairs
}

/// Gives each record of `got` that has no partner yet the first free expected record with the same `key`.
fn pair_by(key: fn(&Json) -> String, expected: &[Json], got: &[Json], partners: &mut [Option<usize>]) {
    let taken: HashSet<usize> = partners.iter().flatten().copied().collect();
    let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (index, record) in expected.iter().enumerate() {
        if !taken.contains(&index) {
            free.entry(key(record)).or_default().push_back(index);
        }
    }
    for (partner, record) in partners.iter_mut().zip(got) {
        if partner.is_none() {
            *partner = free.get_mut(&key(record)).and_then(VecDeque::pop_front);
        }
    }
}

/// The id is empty if the record has none.
fn id_of(record: &Json) -> String {
    let id = record.as_object().and_then(|fields| fields.get("id"));
    id.and_then(as_id).unwrap_or_default()
}

/// Whether the pairs are in the right order, but for swaps among records that have the same id.
fn are_ids_in_expected_order(pairs: &[Pair], expected: &[Json]) -> bool {
    let first_with_same_id = |pair: &Pair| {
        let id = id_of(&expected[pair.expected_index]);
        expected.iter().position(|record| id_of(record) == id).unwrap_or(pair.expected_index)
    };
    pairs.iter().map(first_with_same_id).is_sorted()
}

/// Whether every object in the text of a well-formed value has its keys in the contract's order.
fn are_all_keys_in_order(json: &str) -> bool {
    if json.starts_with('{') && !has_keys_in_order(json) {
        return false;
    }
    let is_container = json.starts_with(['{', '[']);
    !is_container || raw_json::parts(json).into_iter().all(are_all_keys_in_order)
}

/// Where an object is. `id` and `status` have rules of their own only at the top of a record.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Record,
    Nested,
}

fn compare_objects(expected: &Object, got: &Object, level: Level, causes: &mut Causes) {
    if got.keys().any(|key| !expected.contains_key(key)) {
        causes.insert(Cause::FieldAdded);
    }
    for (key, expected) in expected {
        let Some(got) = got.get(key) else {
            causes.insert(Cause::FieldDropped);
            continue;
        };
        let record_key = if level == Level::Record { Some(key.as_str()) } else { None };
        compare_values(expected, got, record_key, causes);
    }
}

/// `record_key` is the value's key, if it is at the top of a record.
fn compare_values(expected: &Json, got: &Json, record_key: Option<&str>, causes: &mut Causes) {
    if expected == got {
        return;
    }
    match (expected, got) {
        (Json::Object(expected), Json::Object(got)) => compare_objects(expected, got, Level::Nested, causes),
        (Json::Array(expected), Json::Array(got)) if expected.len() == got.len() => {
            for (expected, got) in expected.iter().zip(got) {
                compare_values(expected, got, None, causes);
            }
        }
        _ => {
            causes.insert(cause_of_difference(expected, got, record_key));
        }
    }
}

fn cause_of_difference(expected: &Json, got: &Json, record_key: Option<&str>) -> Cause {
    match (expected, got) {
        (Json::String(expected), Json::String(got)) if expected == got.trim() => Cause::NotTrimmed,
        (Json::String(expected), Json::String(got)) if has_lost_space(expected, got) => Cause::InnerSpaceCollapsed,
        (Json::String(_), Json::String(_)) if record_key == Some("status") => Cause::LabelMismapped,
        (Json::String(_), Json::Number(_)) if record_key == Some("id") => Cause::IdNotString,
        _ if same_value(expected, got) => Cause::NumberRespelt,
        _ => Cause::ValueChanged,
    }
}

/// Whether `got` has the same words as `expected`, and no more space between them.
fn has_lost_space(expected: &str, got: &str) -> bool {
    expected.split_whitespace().eq(got.split_whitespace()) && got.len() <= expected.len()
}
