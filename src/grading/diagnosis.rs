//! Why an answer is not the reference's, in the contract's terms.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use crate::contract::grade::same_value;
use crate::contract::id::{IdOrder, as_id};
use crate::contract::json::{Json, Object, key_order};
use crate::contract::toposort::{place, read_tasks};
use crate::contract::{Operation, read};
use crate::util::named::named_enum;
use crate::util::raw_json;

named_enum! {
    /// Why an answer is not exact, in the contract's terms.
    pub enum Cause {
        NoAnswer,
        NotJson,
        WrongShape,
        #[strum(serialize = "program-output-miscopied")]
        Miscopied,
        RecordDropped,
        RecordAdded,
        FieldDropped,
        FieldAdded,
        LabelMismapped,
        NotTrimmed,
        InnerSpaceCollapsed,
        IdNotString,
        NumberRespelt,
        ValueChanged,
        KeyOrder,
        #[strum(serialize = "text-order-for-numbers")]
        TextOrder,
        RecordOrder,
        DependencyBroken,
        WrongTieBreak,
        Formatting,
    }
}

type Causes = BTreeSet<Cause>;

/// An author's contract is not known here, so only the form of the answer can be faulted.
pub fn diagnose_form(expected: &str, answer: &[u8]) -> Vec<Cause> {
    let differs_only_in_spacing = || expected.split_whitespace().eq(String::from_utf8_lossy(answer).split_whitespace());
    match (read(expected.as_bytes()), read(answer)) {
        (Ok(expected), Ok(got)) if same_value(&expected, &got) => vec![Cause::Formatting],
        (Ok(Json::Array(_) | Json::Object(_)), Err(_)) => vec![Cause::NotJson],
        _ if differs_only_in_spacing() => vec![Cause::Formatting],
        _ => Vec::new(),
    }
}

/// Every cause that applies to a built-in operation's answer which is not exact.
pub fn diagnose(operation: Operation, input: &[u8], expected: &str, answer: &[u8]) -> Vec<Cause> {
    let (Ok(Json::Array(input)), Ok(Json::Array(expected))) = (read(input), read(expected.as_bytes())) else {
        return Vec::new();
    };
    let mut causes = match read(answer) {
        Err(_) => [Cause::NotJson].into(),
        Ok(Json::Array(got)) if operation == Operation::Toposort => order(input, &expected, &got),
        Ok(Json::Array(got)) if got.iter().all(|record| matches!(record, Json::Object(_))) => {
            let mut causes = records(&expected, &got);
            causes.extend(
                (!keys_in_order(crate::contract::decode::decode(answer).unwrap_or_default().trim()))
                    .then_some(Cause::KeyOrder),
            );
            causes
        }
        Ok(_) => [Cause::WrongShape].into(),
    };
    if causes.is_empty() {
        causes.insert(Cause::Formatting);
    }
    causes.into_iter().collect()
}

fn keys_in_order(json: &str) -> bool {
    let own = !json.starts_with('{') || raw_json::members(json).iter().map(|(key, _)| key_order(key)).is_sorted();
    own && (!json.starts_with(['{', '[']) || raw_json::parts(json).into_iter().all(keys_in_order))
}

fn id_of(record: &Json) -> String {
    if let Json::Object(fields) = record { fields.get("id").and_then(as_id).unwrap_or_default() } else { String::new() }
}

fn records(expected: &[Json], got: &[Json]) -> Causes {
    // Equal records are paired first, so that swapped duplicates show as order and not as values.
    let mut partner: Vec<Option<usize>> = vec![None; got.len()];
    for key in [Json::to_string, id_of] {
        let taken: HashSet<_> = partner.iter().flatten().copied().collect();
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        (0..expected.len())
            .filter(|index| !taken.contains(index))
            .for_each(|index| free.entry(key(&expected[index])).or_default().push_back(index));
        for (slot, record) in partner.iter_mut().zip(got).filter(|(slot, _)| slot.is_none()) {
            *slot = free.get_mut(&key(record)).and_then(VecDeque::pop_front);
        }
    }
    let pairs: Vec<(usize, &Json)> =
        partner.iter().zip(got).filter_map(|(index, record)| Some(((*index)?, record))).collect();
    let mut causes = Causes::new();
    causes.extend((pairs.len() < expected.len()).then_some(Cause::RecordDropped));
    causes.extend((pairs.len() < got.len()).then_some(Cause::RecordAdded));
    if !pairs.is_sorted_by_key(|(index, _)| *index) {
        let by_text = got.is_sorted_by_key(id_of)
            && !pairs.iter().is_sorted_by_key(|(index, _)| {
                expected.iter().position(|record| id_of(record) == id_of(&expected[*index]))
            });
        causes.insert(if by_text { Cause::TextOrder } else { Cause::RecordOrder });
    }
    for (index, record) in pairs {
        if let (Json::Object(expected), Json::Object(got)) = (&expected[index], record) {
            fields(expected, got, true, &mut causes);
        }
    }
    causes
}

fn fields(expected: &Object, got: &Object, is_record: bool, causes: &mut Causes) {
    causes.extend(got.keys().any(|key| !expected.contains_key(key)).then_some(Cause::FieldAdded));
    for (key, expected) in expected {
        match got.get(key) {
            Some(got) => value(expected, got, if is_record { key } else { "" }, causes),
            None => _ = causes.insert(Cause::FieldDropped),
        }
    }
}

fn value(expected: &Json, got: &Json, record_key: &str, causes: &mut Causes) {
    let cause = match (expected, got) {
        _ if expected == got => return,
        (Json::Object(expected), Json::Object(got)) => return fields(expected, got, false, causes),
        (Json::Array(expected), Json::Array(got)) if expected.len() == got.len() => {
            return expected.iter().zip(got).for_each(|(expected, got)| value(expected, got, "", causes));
        }
        (Json::String(expected), Json::String(got)) if expected == got.trim() => Cause::NotTrimmed,
        (Json::String(expected), Json::String(got))
            if expected.split_whitespace().eq(got.split_whitespace()) && got.len() <= expected.len() =>
        {
            Cause::InnerSpaceCollapsed
        }
        (Json::String(_), Json::String(_)) if record_key == "status" => Cause::LabelMismapped,
        (Json::String(_), Json::Number(_)) if record_key == "id" => Cause::IdNotString,
        _ if same_value(expected, got) => Cause::NumberRespelt,
        _ => Cause::ValueChanged,
    };
    causes.insert(cause);
}

fn order(input: Vec<Json>, expected: &[Json], got: &[Json]) -> Causes {
    let (Some(ids), Ok(tasks)) = (got.iter().map(as_id).collect::<Option<Vec<_>>>(), read_tasks(input)) else {
        return [Cause::WrongShape].into();
    };
    let position: HashMap<&String, usize> = ids.iter().enumerate().map(|(position, id)| (id, position)).rev().collect();
    let placed = tasks.iter().filter(|task| position.contains_key(&task.id)).count();
    let too_early = |task: &crate::contract::toposort::Task| {
        task.deps.iter().any(|dep| position.get(&task.id).is_some_and(|own| position.get(dep) > Some(own)))
    };
    let broken = tasks.iter().any(too_early);
    let other_order = !broken
        && placed == tasks.len()
        && placed == ids.len()
        && !expected.iter().filter_map(as_id).eq(ids.iter().cloned());
    let by_text = matches!(IdOrder::of(ids.iter()), IdOrder::ByValue) && place(&tasks, |_| ()) == ids;
    let checks = [
        (Cause::IdNotString, got.iter().any(|id| matches!(id, Json::Number(_)))),
        (Cause::NotTrimmed, got.iter().any(|id| matches!(id, Json::String(text) if text.trim() != text))),
        (Cause::RecordDropped, placed < tasks.len()),
        (Cause::RecordAdded, placed < ids.len()),
        (Cause::DependencyBroken, broken),
        (if by_text { Cause::TextOrder } else { Cause::WrongTieBreak }, other_order),
    ];
    checks.into_iter().filter(|(_, holds)| *holds).map(|(cause, _)| cause).collect()
}
