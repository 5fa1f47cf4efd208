//! What the wire types write must be what the released program wrote. Hashes and trial ids are made from those bytes.

use serde_json::{Value, json};
use skillgauge::internal::record::{Row, Run, wire};
use skillgauge::internal::util::hash::hash_text;

use crate::support::Scratch;

#[test]
fn every_stored_run_is_written_back_as_it_was_read() {
    for folder in ["tests/samples/v1", "tests/samples/v2", "outputs/study/first", "outputs/tutorial"] {
        let scratch = Scratch::copy_of(folder);
        assert!(scratch.runs().len() > 1 || folder == "outputs/tutorial", "{folder}");
        for name in scratch.runs() {
            let run = Run::open(&scratch.path(&name)).unwrap();
            let cases = run.cases().unwrap();
            assert_eq!(wire::cases::rows(&cases), scratch.read(&format!("{name}/cases.jsonl")), "{name}");
            assert_eq!(wire::operations::hash(&cases.store), run.manifest.hashes.operations, "{name}");

            let manifest = scratch.json(&format!("{name}/run.json"));
            assert_holds_all_of(&json!(run.manifest), &manifest, &name);
            for stored in scratch.rows(&format!("{name}/trials.jsonl")) {
                let row: Row = serde_json::from_value(stored.clone()).unwrap();
                assert_holds_all_of(&json!(row), &stored, &name);
            }
        }
    }
}

/// The oldest samples lack some fields that have defaults, so `written` may have more than `stored`.
fn assert_holds_all_of(written: &Value, stored: &Value, place: &str) {
    match stored {
        Value::Object(fields) => {
            for (key, value) in fields {
                let place = format!("{place}.{key}");
                assert_holds_all_of(written.get(key).expect(&place), value, &place);
            }
        }
        Value::Array(items) => {
            assert_eq!(written.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_holds_all_of(&written[index], item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(written, stored, "{place}"),
    }
}

#[test]
fn a_run_with_a_kind_of_grader_from_a_later_release_is_refused() {
    let scratch = Scratch::copy_of("tests/samples/v1");
    let cases = scratch.read("run-own/cases.jsonl").replacen("}\n", ",\"later_kind\":true}\n", 1);
    let mut manifest = scratch.json("run-own/run.json");
    manifest["hashes"]["cases"] = hash_text(&cases).into();
    scratch.write("run-own/cases.jsonl", cases);
    scratch.write("run-own/run.json", manifest.to_string());
    scratch
        .run("regrade run-own")
        .exits(2)
        .says("cases.jsonl:1: this skillgauge does not know the grader `later_kind`");
}
