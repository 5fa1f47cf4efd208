use skillgauge::Operation;
use skillgauge::internal::experiment::cases::Case;
use skillgauge::internal::grading::Work;
use skillgauge::internal::record::CaseResult;

fn causes(operation: Operation, input: &str, answer: Option<&str>) -> String {
    let case = Case::built_in("a".into(), operation, input.into());
    let work = Work {
        may_lack_reply: false,
        workspace: None,
        activity: None,
        turns: None,
        finished: None,
        input: case.input_bytes(),
        answer: answer.map(str::as_bytes),
        answer_bytes_lost: false,
        reply: None,
        read_file: &|_| None,
        check: None,
        tool_results: &[],
        ran_program: false,
    };
    let result = CaseResult { id: case.id.clone(), scores: case.graders[0].grade(&work) };
    result.causes().iter().map(|cause| cause.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_normalize_mistake_is_named() {
    let a = r#"{"id":"9","title":"a  b","status":"doing","n":1.0}"#;
    let b = r#"{"id":"10","title":"x"}"#;
    let c = r#"{"id":"10","title":"y"}"#;
    let right = format!("[{a},{b},{c}]");
    for (answer, expected) in [
        (format!("[{a},{b}]"), "record-dropped"),
        (format!("[{a},{b},{c},{c}]"), "record-added"),
        (format!("[{b},{c},{a}]"), "text-order-for-numbers"),
        (format!("[{a},{c},{b}]"), "record-order"),
        (format!("[{b},{a},{c}]"), "record-order"),
        (right.replace("doing", "wip"), "label-mismapped"),
        (right.replace("\"x\"", "\" x\""), "not-trimmed"),
        (right.replace("a  b", "a b"), "inner-space-collapsed"),
        (right.replace("\"9\"", "9"), "id-not-string"),
        (right.replace("1.0", "1"), "number-respelt"),
        (right.replace("\"y\"", "\"Y\""), "value-changed"),
        (right.replace(",\"n\":1.0", ",\"m\":1.0"), "field-dropped field-added"),
        (right.replace(b, r#"{"title":"x","id":"10"}"#), "key-order"),
        (right.replace(',', ", "), "formatting"),
        (format!("{{\"tasks\":{right}}}"), "wrong-shape"),
        (format!("```\n{right}\n```"), "not-json"),
    ] {
        assert_eq!(causes(Operation::Normalize, &right, Some(&answer)), expected, "{answer}");
    }
    assert_eq!(causes(Operation::Normalize, &right, None), "no-answer");
}

#[test]
fn each_toposort_mistake_is_named() {
    let input = r#"[{"id":9},{"id":10},{"id":2,"deps":[9]}]"#;
    for (answer, expected) in [
        (r#"["2","9","10"]"#, "dependency-broken"),
        (r#"["9","10","2"]"#, "wrong-tie-break"),
        (r#"["10","9","2"]"#, "text-order-for-numbers"),
        (r#"["9","2"]"#, "record-dropped"),
        (r#"["9","2","10","10"]"#, "record-added"),
        ("[9,2,10]", "id-not-string"),
        (r#"[{"id":"9"}]"#, "wrong-shape"),
        (r#"["9", "2", "10"]"#, "formatting"),
    ] {
        assert_eq!(causes(Operation::Toposort, input, Some(answer)), expected, "{answer}");
    }
}
