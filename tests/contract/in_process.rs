//! The kernel beside the reference, in this process: many cases, large ones, and the places of errors.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::agreement::{check_kernel, run_kernel};
use crate::documents::{all_of_unicode_13, input};
use crate::toposort::{graph, spell};
use crate::{ErrorCode, Operation, config, kernel, reference};

#[test]
fn agrees_on_generated_input_which_reaches_every_outcome() {
    let outcomes = std::cell::RefCell::new(BTreeSet::new());
    for &operation in Operation::ALL {
        let check = |input: Vec<u8>| {
            check_kernel(operation, &input);
            outcomes.borrow_mut().insert(reference(operation, &input).err().map(|error| error.code()));
            Ok(())
        };
        TestRunner::new(config(2000)).run(&input(operation == Operation::Toposort), check).unwrap();
    }
    let codes = ErrorCode::ALL.iter().filter(|code| **code != ErrorCode::TooLarge);
    assert_eq!(outcomes.into_inner(), codes.copied().map(Some).chain([None]).collect());
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn agrees_on_larger_graphs(graph in graph(60).prop_shuffle()) {
        check_kernel(Operation::Toposort, &spell(&graph));
    }
}

#[test]
fn agrees_on_every_vector() {
    for line in
        [include_str!("../../datasets/vectors.jsonl"), include_str!("../../datasets/edges.jsonl")].concat().lines()
    {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let hex =
            |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        let input: Vec<u8> = row["stdin"].as_str().map_or_else(|| hex(row["stdin_hex"].as_str().unwrap()), Into::into);
        let operation = row["operation"].as_str().unwrap().parse().unwrap();
        let outcome = reference(operation, &input).unwrap_or_else(|error| error.code().to_string());
        assert_eq!(outcome, row["stdout"].as_str().or(row["error"].as_str()).unwrap(), "{line}");
        check_kernel(operation, &input);
    }
}

#[test]
fn agrees_on_all_of_unicode_13() {
    check_kernel(Operation::Normalize, all_of_unicode_13().as_bytes());
}

#[test]
fn errors_say_where() {
    for (input, place) in [
        (&b"[\n {\"\xc3\xa9\": ?}]"[..], "line 2 column 8"),
        (b"[\n\n\"\xc3\xa9\xff\"]", "line 3 column 3"),
        (b"\xff\xfe[\0\n\0 \0\0\xd8]\0", "line 2 column 2"),
        (b"[{\"id\":1},\n{\"id\":2,\n\"a\":[\"\\udc00\"]}]", "line 3 column 1"),
        (&[b'['; 101], "line 1 column 101"),
        (br#"[{"id":1},{"id":2},3]"#, "record 3 "),
        (br#"[{"id":1},{"id":[]}]"#, "record 2 "),
        (br#"[{"id":1},{"id":2},{"id":2},{"id":1}]"#, "record 3 repeats the id \"2\""),
        (br#"[{"id":1,"deps":[2]},{"id":2},{"id":3,"deps":[7,1]}]"#, "record 3 depends on \"7\""),
        (br#"[{"id":5,"deps":[]},{"id":"a","deps":["b"]}]"#, "record 2 depends on \"b\""),
        (br#"[{"id":5,"deps":[3]},{"id":1,"deps":[]},{"id":2}]"#, "record 1 depends on \"3\""),
    ] {
        let messages =
            [reference(Operation::Toposort, input).unwrap_err().to_string(), run_kernel(Operation::Toposort, input).2];
        assert!(messages.iter().all(|message| message.contains(place)), "{messages:?} lack {place}");
    }
}

/// Ids are held as numbers only when they are small beside the input.
#[test]
fn an_unknown_dependency_keeps_its_spelling_in_a_long_input() {
    for id in ["0", "7", "42", "907", "007", "4294967297"] {
        let input = format!(r#"[{{"id":1,"deps":["{id}"]}}]{}"#, " ".repeat(100_000));
        let message = run_kernel(Operation::Toposort, input.as_bytes()).2;
        assert!(message.contains(&format!("record 1 depends on \"{id}\",")), "{message}");
    }
}

/// Among this many ids, about 18 pairs share a 32-bit hash.
#[test]
fn ids_with_one_hash_stay_apart() {
    let id = |task: u32| format!("\"t{task}\"");
    let tasks = 0..400_000;
    let record =
        |task: u32| format!(r#"{{"id":{},"deps":[{}]}}"#, id(task), task.checked_sub(1).map(id).unwrap_or_default());
    let input = format!("[{}]", tasks.clone().map(record).collect::<Vec<_>>().join(","));
    let (_, stdout, stderr) = run_kernel(Operation::Toposort, input.as_bytes());
    assert!(stdout == format!("[{}]\n", tasks.map(id).collect::<Vec<_>>().join(",")).as_bytes(), "{stderr}");
}

#[test]
fn raw_members_keep_their_spelling_and_the_last_counts() {
    use skillgauge::internal::util::raw_json::member;
    let object = r#"{"a": 1, "b": [1.50], "\u0061" : 2E0 }"#;
    assert_eq!(["a", "b", "c"].map(|key| member(object, key)), [Some("2E0"), Some("[1.50]"), None]);
}

#[test]
fn the_size_limit_is_exact() {
    let mut input = vec![b'x'; 256 << 20];
    for code in ["invalid-json", "too-large"] {
        input[0] = 0xFF;
        assert!(run_kernel(Operation::Normalize, &input).2.contains(code));
        assert_eq!(reference(Operation::Normalize, &input).unwrap_err().code().name(), code);
        input.push(b'x');
    }
}

#[test]
fn the_early_check_of_a_huge_input_changes_no_outcome() {
    let start = format!("[{{\"id\":1,\"a\":[{}", "0,".repeat(5 << 20));
    assert_eq!(run_kernel(Operation::Toposort, format!("{start}0]}}]").as_bytes()).1, b"[\"1\"]\n");
    assert!(run_kernel(Operation::Toposort, format!("{start}{}", "[".repeat(98)).as_bytes()).2.contains("too-deep"));
}

#[test]
fn a_failing_stream_is_not_a_contract_error() {
    let mut stderr = Vec::new();
    assert_eq!(kernel::command::run(kernel::normalize, 1, &b"[]"[..], &mut [0; 1][..], &mut stderr), 2);
    assert!(stderr.starts_with(b"error: "));

    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let mut stderr = Vec::new();
    assert_eq!(kernel::command::run(kernel::normalize, 1, &b"[]"[..], closed, &mut stderr), 2);
    assert!(stderr.is_empty());
    assert_eq!(kernel::command::run(kernel::normalize, 2, &b"[]"[..], Vec::new(), Vec::new()), 2);
}
