use serde_json::json;

use crate::author::{EVALS, author};

#[test]
fn lists_and_requests_are_read_under_any_of_their_keys() {
    let scratch = author();
    for list in ["cases", "test_cases", "testCases", "scenarios", "probes", "expects"] {
        scratch.write(EVALS, json!({list: [{"id": 1, "prompt": "Add."}], "version": 2}).to_string());
        assert_eq!(scratch.stage("adder").ids(), "1", "{list}");
    }
    let keys = ["question", "input", "task", "user_request", "userPrompt"];
    let rows = keys.map(|key| json!({"id": key, key: format!("Add {key}."), "ground_truth": "Three."}));
    scratch.write(EVALS, json!(rows).to_string());
    let staged = scratch.stage("adder");
    for key in keys {
        assert_eq!(staged.case(key)["prompt"], format!("Add {key}."));
        assert_eq!(staged.case(key)["criteria"]["expected_output"], "Three.");
        assert_eq!(staged.files(key, "none"), "");
    }
    scratch.write(EVALS, r#"{"id": "only", "question": "Add.", "tests": ["It adds."]}"#);
    assert_eq!(scratch.stage("adder").ids(), "only");
}

#[test]
fn every_list_of_criteria_reaches_a_judge_or_a_program() {
    let scratch = author();
    let row = json!({
        "id": 1, "prompt": "Add.", "expected_output": "Three.",
        "expected_behavior": ["Gives a digit."],
        "execution": {"assertions": ["Shows no working."]},
        "evaluation_criteria": {"tone": "Is polite."},
        "anti_expectations": ["Lists the words.", "Does not apologise."],
        "must_have": ["\\b3\\b"], "must_not_have": ["\\b4\\b", "(unclosed"],
        "must_include": ["a.b", "Some remark on how the sum was reached"], "must_not_include": ["sorry"],
        "expected_checks": ["carry"], "timeout": 30, "fixture": {"state": "planned"},
    });
    scratch.write(EVALS, json!([row]).to_string());
    let staged = scratch.stage("adder");
    assert_eq!(staged.case("1")["criteria"]["expected_output"], "Three.");
    assert_eq!(
        staged.statements("1"),
        [
            "Shows no working.",
            "Gives a digit.",
            "tone: Is polite.",
            "The agent does not do, and its result does not show, this: Lists the words.",
            "Does not apologise.",
            "The result has this, in these words or others: Some remark on how the sum was reached",
        ]
    );
    assert_eq!(
        staged.checks("1"),
        [
            r"the output matches /\b3\b/",
            r#"the output contains "a.b""#,
            r"the output does not match /\b4\b/",
            r#"the output does not contain "sorry""#,
        ]
    );
    let ran = staged.ran.says(r#"not scored: "(unclosed" in `must_not_have`"#).says("`expected_checks`");
    ran.says("not applied, since the run's hold for all: `timeout`.").says("evals.json: fixture.");
}

#[test]
fn typed_assertions_are_checked_and_the_rest_are_named() {
    let scratch = author();
    let assertions = json!([
        {"type": "contains_phrase", "phrase": "three"},
        {"type": "not_contains_pattern", "pattern": "4", "text": "No four"},
        {"type": "content_contains", "pattern": "^sum"},
        {"type": "not-icontains", "value": "Sorry"},
        {"type": "file_contains", "path": "**/*.txt", "value": 3},
        {"type": "file_exists", "path": "old.txt", "exists": false},
        {"output_contains": {"any": ["3.0", "III"], "not": ["5"]}},
        {"type": "text", "config": {"contains": ["total"]}},
        {"type": "contains", "description": "Has a verdict."},
        {"type": "llm-rubric", "value": "Is brief.", "weight": "2"},
        {"description": "Shows its working.", "expected": false},
        {"type": "javascript", "value": "file://check.js"},
        {"type": "ordered", "patterns": ["a", "b"]},
    ]);
    scratch.write(EVALS, json!([{"id": 1, "prompt": "Add.", "assertions": assertions}]).to_string());
    let staged = scratch.stage("adder");
    assert_eq!(
        staged.checks("1"),
        [
            r#"the reply contains "three""#,
            "No four",
            "the output matches /^sum/m",
            r#"the reply does not contain "Sorry" (in any case)"#,
            r#"**/*.txt contains "3""#,
            "old.txt does not exist",
            r"the reply matches /3\.0|III/",
            r#"the reply does not contain "5""#,
            r#"the output contains "total""#,
        ]
    );
    assert_eq!(staged.case("1")["assertions"][1]["test"]["wanted"], "none");
    let unknown = r#"{"patterns":["a","b"],"type":"ordered"}"#;
    assert_eq!(staged.statements("1"), ["Has a verdict.", "Is brief.", "This is false: Shows its working.", unknown]);
    assert_eq!(staged.case("1")["criteria"]["assertions"][1]["weight"], 2.0);
    staged.ran.says("not scored: type `javascript`.").says("go to the judge: type `ordered`.");
}

#[test]
fn an_eval_yaml_has_statements_as_its_rubric_and_files_in_its_set_up() {
    let scratch = author();
    scratch.write("adder/evals/data/numbers.txt", "1 2");
    let yaml = "\
scenarios:
  - name: three
    prompt: |
      Add them.
    setup:
      files:
        - {path: src/a.txt, content: '1'}
        - {path: b.txt, source: data/numbers.txt}
    assertions:
      - {type: output_contains, value: Three}
      - type: exit_success
    rubric: [Gives the sum.]
    expect_tools: [bash]
  - name: copied
    prompt: Add more.
    setup: {copy_test_files: true}
  - name: song
    prompt: Sing.
    expect_activation: false
";
    scratch.write("adder/evals/eval.yaml", format!("\u{FEFF}{}", yaml.replace('\n', "\r\n")));
    let staged = scratch.stage("adder");
    assert_eq!(staged.case("three")["prompt"], "Add them.\n");
    assert_eq!(staged.files("three", "none"), "b.txt src/a.txt");
    assert_eq!(staged.files("copied", "none"), "data/numbers.txt");
    assert_eq!(staged.statements("three"), ["Gives the sum."]);
    let checks = [r#"the reply contains "Three" (in any case)"#, "the agent finishes", "the agent uses bash"];
    assert_eq!(staged.checks("three"), checks);
    assert_eq!(staged.levels("song", "request"), "negative");

    scratch.refuses(
        "adder/evals/eval.yaml",
        &[
            ("scenarios:|  - prompt: a|  - prompt: b: c", 3, "broken YAML"),
            ("scenarios:|  - prompt: a|  - name: b", 3, "no `prompt`"),
            ("scenarios:|  - prompt: a|    prompt: b", 3, "appears twice"),
            ("scenarios:|  - prompt: a|    should_trigger: maybe", 3, "true or false"),
        ],
    );
}

#[test]
fn without_an_evals_json_every_file_of_cases_is_read_and_the_rest_are_named() {
    let scratch = author();
    scratch.write("adder/evals/quality.json", r#"{"evals": [{"id": 1, "prompt": "Add.", "assertions": ["Adds."]}]}"#);
    scratch.write("adder/evals/safety-eval.jsonl", r#"{"id": 1, "question": "Divide by 0."}"#);
    scratch.write("adder/evals/old/quality.json", r#"[{"prompt": "Sum.", "assertions": ["Sums."]}]"#);
    scratch.write("adder/evals/config.yml", "engine: none");
    scratch.write("adder/evals/files/unused.txt", "");
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "1 safety-eval-1");
    let ran = staged.ran.says("old/quality.json is not read; to run those cases, give --dataset.");
    ran.says("Not read in evals/, as no cases or files of one: config.yml, files/.");

    scratch.write(EVALS, r#"[{"id": "main", "prompt": "Total."}]"#);
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "main");
    staged.ran.says("quality.json, safety-eval.jsonl are not read");
}

#[test]
fn a_dataset_in_any_form_can_be_given_to_a_skill_without_evals() {
    let scratch = author();
    scratch.write("sets/a.txt", "1");
    scratch.write("sets/a.json", r#"{"cases": [{"id": "a", "task": "Add.", "files": ["a.txt"]}]}"#);
    scratch.write("sets/b.jsonl", r#"{"id": "b", "prompt": "Sing.", "expected_skill": null}"#);
    scratch.write("sets/c.yml", "- {id: c, prompt: Sum., assertions: [Sums.]}");
    scratch.write("sets/d.jsonl", r#"{"id": "d", "prompt": "Count.", "expected": 3}"#);
    let staged =
        scratch.stage("adder --dataset sets/a.json --dataset sets/b.jsonl --dataset sets/c.yml --dataset sets/d.jsonl");
    assert_eq!(staged.ids(), "a b-b c d");
    assert_eq!(staged.files("a", "none"), "a.txt");
    assert_eq!(staged.levels("b-b", "request"), "negative");
    assert_eq!(staged.statements("c"), ["Sums."]);
    assert_eq!(staged.case("d")["expected"], "3");
    scratch.run("dispatch sets/a.json").exits(2).says("give this file as --dataset");
}

#[test]
fn a_request_and_a_description_may_be_pages_of_their_own() {
    let scratch = author();
    scratch.write("adder/evals/prompts/sum.md", "Add them.\r\n");
    scratch.write("adder/evals/expected/sum.md", "Three.");
    let rows = json!([
        {"id": "a", "prompt": "prompts/sum.md", "expected": "expected/sum.md"},
        {"id": "b", "prompt": "Write it.", "expected": "out/sum.md"},
    ]);
    scratch.write(EVALS, rows.to_string());
    let staged = scratch.stage("adder");
    assert_eq!(staged.case("a")["prompt"], "Add them.");
    assert_eq!(staged.case("a")["criteria"]["expected_output"], "Three.");
    assert_eq!(staged.case("b")["criteria"]["expected_output"], "out/sum.md");
    assert!(!staged.ran.stderr.contains("Not read"));
    scratch.refuses(EVALS, &[(r#"[{"prompt_file": "absent.md"}]"#, 1, "`prompt_file` names")]);
}

#[test]
fn a_statement_that_the_skill_was_loaded_is_not_held_against_the_baseline() {
    let scratch = author();
    let assertions =
        json!(["The agent read the adder SKILL.md.", {"text": "Loads adder.", "with_skill_only": false}, "Adds."]);
    scratch.write(EVALS, json!([{"id": 1, "prompt": "Add.", "assertions": assertions}]).to_string());
    let staged = scratch.stage("adder");
    let stored = &staged.case("1")["criteria"]["assertions"];
    assert!(stored[0]["with_skill_only"] == true && stored[1] == "Loads adder." && stored[2] == "Adds.", "{stored}");
    staged.ran.says("only an arm with the skill can load it: \"The agent read the adder SKILL.md.\".");
}

#[test]
fn beside_the_main_list_only_one_about_loading_holds_cases() {
    let scratch = author();
    let file = json!({
        "evals": [{"id": "task", "prompt": "Add."}],
        "trigger_evals": [{"id": "song", "prompt": "Sing.", "should_trigger": false}],
        "retired": [{"id": "old", "prompt": "Sum."}],
        "rubric": [{"name": "clear", "question": "Is it clear?"}],
    });
    scratch.write(EVALS, file.to_string());
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "song task");
    assert_eq!(staged.case("task")["criteria"]["rubric"][0]["name"], "clear");
    staged.ran.says("evals.json: retired.");
}
