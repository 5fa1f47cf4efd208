use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use skillgauge::internal::util::raw_json;

use crate::documents::{Tree, array_of, records};
use crate::{Operation, config, reference};

fn normalize(input: &str) -> String {
    reference(Operation::Normalize, input.as_bytes()).unwrap()
}

fn fields(output: &str) -> Vec<BTreeMap<String, &str>> {
    raw_json::parts(output).into_iter().map(|record| raw_json::members(record).into_iter().collect()).collect()
}

/// Gives each record its input position, under a key that is never generated.
fn numbered(mut records: Vec<Vec<(String, Tree)>>) -> Vec<Vec<(String, Tree)>> {
    (0..)
        .zip(&mut records)
        .for_each(|(position, record)| record.push(("input position".into(), Tree::Literal(format!("{position}")))));
    records
}

fn position(record: &BTreeMap<String, &str>) -> usize {
    record["input position"].parse().unwrap()
}

/// Sorts in id order, by other means than the reference's: integers are padded to one width.
pub fn sort_keys(ids: &[String]) -> Vec<(bool, Vec<u8>)> {
    fn digits(id: &str) -> &str {
        id.strip_prefix(['+', '-']).unwrap_or(id)
    }
    if !ids.iter().all(|id| !digits(id).is_empty() && digits(id).chars().all(|digit| digit.is_ascii_digit())) {
        return ids
            .iter()
            .map(|id| (true, id.chars().flat_map(|character| u32::from(character).to_be_bytes()).collect()))
            .collect();
    }
    let key = |id: &String| {
        let padded = format!("{:0>5000}", digits(id)).into_bytes();
        let negative = id.starts_with('-') && padded.iter().any(|&digit| digit != b'0');
        (!negative, padded.into_iter().map(|digit| if negative { !digit } else { digit }).collect())
    };
    ids.iter().map(key).collect()
}

fn reversed_keys(tree: &Tree) -> Tree {
    match tree {
        Tree::Array(items) => Tree::Array(items.iter().map(reversed_keys).collect()),
        Tree::Object(members) => {
            let last: BTreeMap<_, _> = members.iter().map(|(key, value)| (key.clone(), reversed_keys(value))).collect();
            Tree::Object(last.into_iter().rev().collect())
        }
        leaf => leaf.clone(),
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn is_idempotent(records in records()) {
        let once = normalize(&array_of(&records).plain());
        prop_assert_eq!(normalize(&once), once);
    }

    #[test]
    fn keeps_every_record_and_field(records in records().prop_map(numbered)) {
        let output = normalize(&array_of(&records).plain());
        let mut kept = fields(&output);
        kept.sort_by_key(position);
        prop_assert_eq!(kept.len(), records.len());
        for (kept, record) in kept.iter().zip(&records) {
            let last: BTreeMap<_, _> = record.iter().map(|(key, value)| (key, value)).collect();
            prop_assert_eq!(kept.keys().collect::<BTreeSet<_>>(), last.keys().copied().collect());
            for (key, value) in last.into_iter().filter(|(key, _)| *key != "id") {
                match value {
                    Tree::Literal(spelling) => prop_assert_eq!(kept[key], spelling),
                    Tree::Text(text) if key != "status" => prop_assert_eq!(kept[key], Tree::Text(text.trim().into()).plain()),
                    _ => {}
                }
            }
        }
    }

    #[test]
    fn is_ordered_and_stable(records in records().prop_map(numbered)) {
        let output = normalize(&array_of(&records).plain());
        let kept = fields(&output);
        let id = |record: &BTreeMap<_, &str>| record.get("id").map_or(String::new(), |id| serde_json::from_str(id).unwrap());
        let keys = sort_keys(&kept.iter().map(id).collect::<Vec<_>>());
        prop_assert!(keys.into_iter().zip(kept.iter().map(position)).is_sorted());
    }

    #[test]
    fn is_blind_to_key_order_spacing_and_escapes(records in records(), seed: [u8; 32]) {
        let tree = array_of(&records);
        prop_assert_eq!(normalize(&reversed_keys(&tree).varied(seed)), normalize(&tree.plain()));
    }
}
