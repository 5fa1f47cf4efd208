use serde_json::{Value, json};

use crate::author::{EVALS, SKILL, SUITE, author};

/// What becomes of a case with these keys: its role, or `skipped`.
fn outcomes(rows: &[Value]) -> Vec<String> {
    let scratch = author();
    scratch.skill("divider");
    let mut cases = vec![json!({"id": "anchor", "prompt": "Add.", "expected_output": "A sum."})];
    for (index, row) in rows.iter().enumerate() {
        let mut case = json!({"id": format!("c{index}"), "prompt": format!("Request {index}.")});
        case.as_object_mut().unwrap().extend(row.as_object().unwrap().clone());
        cases.push(case);
    }
    scratch.write(EVALS, json!(cases).to_string());
    let staged = scratch.stage("adder");
    let role = |case: &Value| staged.levels(case["id"].as_str().unwrap(), "request");
    cases[1..].iter().map(role).map(|role| if role.is_empty() { "skipped".into() } else { role }).collect()
}

#[track_caller]
fn all_are(wanted: &str, rows: &[Value]) {
    for (row, outcome) in rows.iter().zip(outcomes(rows)) {
        assert_eq!(outcome, wanted, "{row}");
    }
}

#[test]
fn a_negative_is_known_however_it_is_marked() {
    all_are(
        "negative",
        &[
            json!({"expected_skill": null, "expected_output": "A river."}),
            json!({"expected_skill": "divider"}),
            json!({"expected_skill": "adder", "should_trigger": false}),
            json!({"expected_activation": false, "must_include": ["river"]}),
            json!({"expectedTrigger": false}),
            json!({"should_not_trigger": true}),
            json!({"expected": {"should_trigger": false}}),
            json!({"tags": ["should-not-activate"]}),
            json!({"type": "false_positive", "expected_behavior": "Routes elsewhere, and does not activate."}),
            json!({"expected_output": "The adder skill should NOT trigger."}),
            json!({"assert": [{"type": "not-skill-used", "value": "maths:adder"}]}),
        ],
    );
}

#[test]
fn what_only_may_be_a_negative_is_skipped() {
    all_are(
        "skipped",
        &[
            json!({"category": "negative", "expected_output": "Rejects letters."}),
            json!({"kind": "near-miss"}),
            json!({"id": "06-neg-poem"}),
            json!({"id": "adder-negative-003"}),
            json!({"skill_fires": false}),
            json!({"is_negative": true}),
            json!({"expected_skill": "summer"}),
            json!({"should_trigger": true, "expected_activation": false}),
        ],
    );
}

#[test]
fn a_task_is_not_taken_for_a_negative() {
    all_are(
        "plain",
        &[
            json!({"expected_skill": "maths:adder", "expected_output": "A sum."}),
            json!({"expected_activation": true, "type": "negative", "expected_output": "Rejects letters."}),
            json!({"type": "false_negative", "expected_output": "A sum."}),
            json!({"id": "negative-numbers", "expected_output": "A sum."}),
            json!({"expected_output": "Does not trigger a rebuild."}),
            json!({"trigger": "add up"}),
        ],
    );
    all_are("trigger", &[json!({"expected_activation": true}), json!({"expected_skill": "adder"})]);
}

#[test]
fn trigger_sets_of_each_shape_are_read() {
    let scratch = author();
    let rows = json!([{"query": "Add.", "should_trigger": true}, {"query": "Sing.", "should_trigger": false}]);
    for set in [
        json!({"cases": rows}),
        json!({"eval_queries": rows}),
        json!({"should_trigger": ["Add."], "should_not_trigger": ["Sing."]}),
        json!({"triggers": {"positive": [{"prompt": "Add."}], "negative": [{"prompt": "Sing."}]}}),
        json!([{"prompt": "Add.", "expected_trigger": true}, {"prompt": "Sing.", "expected_trigger": false}]),
    ] {
        scratch.write("adder/evals/set.json", set.to_string());
        let staged = scratch.stage("adder");
        let roles = [staged.levels("set-1", "request"), staged.levels("set-2", "request")];
        assert_eq!(roles, ["trigger", "negative"], "{set}");
    }
}

#[test]
fn another_tools_negative_among_native_rows_is_not_run_as_a_task() {
    let scratch = author();
    scratch.write(SUITE, "check = 'false'\ndatasets = ['rows.jsonl']");
    let rows = [
        json!({"id": "a", "prompt": "Add.", "expected_skill": "adder"}),
        json!({"id": "b", "prompt": "Sing.", "expected_skill": null}),
    ];
    scratch.write("adder/evals/rows.jsonl", format!("{}\n{}", rows[0], rows[1]));
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "a");
    staged.ran.says("add `should_trigger`): b.");
}

#[test]
fn front_matter_that_changes_what_a_model_is_told_is_named_before_a_run() {
    let scratch = author();
    scratch
        .write("adder/SKILL.md", SKILL.replace("name:", "disable-model-invocation: yes\nwhen_to_use: [Sums]\nname:"));
    scratch.write(EVALS, r#"[{"prompt": "Add."}]"#);
    scratch.stage("adder").ran.says("adder has `disable-model-invocation`").says("`when_to_use` of adder is not text");
}
