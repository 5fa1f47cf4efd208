//! Other tools' cases that come with set-up, variables or mocks.

use serde_json::json;

use super::{SUITE, greeter};
use crate::harness::{commands, in_turn};

#[test]
fn set_up_and_variables_are_run_in_each_spelling() {
    for needs in [
        json!({"setup": {"commands": ["echo made > file"]}, "env": {"CITY": "Oslo"}}),
        json!({"setup": [{"command": "echo made > file"}], "env_vars": ["CITY=Oslo"]}),
        json!({"setup_script": "make.sh", "environment_variables": {"CITY": "Oslo"}}),
    ] {
        let harness = greeter("", commands(&["echo $(cat file) $CITY"]));
        std::fs::remove_file(harness.scratch.path(SUITE)).unwrap();
        let mut case = json!({"id": "a", "prompt": "Greet {{name}}.", "vars": {"name": "Ann"}});
        case.as_object_mut().unwrap().extend(needs.as_object().unwrap().clone());
        harness.scratch.write("greeter/evals/evals.json", json!({"evals": [case]}).to_string());
        harness.scratch.write("greeter/evals/make.sh", "echo made > file");
        harness.greet("").exits(0);
        assert_eq!(harness.results(), ["made Oslo\n"], "{needs}");
        assert!(harness.server.requests()[0].text.contains("Greet Ann."));
    }
}

#[test]
fn a_case_folder_has_its_scaffold_and_its_mocks_over_those_of_all_cases() {
    let calls = vec![
        ("mcp__weather__forecast", json!({})),
        ("mcp__weather__alerts", json!({})),
        ("bash", json!({"command": "cat made"})),
    ];
    let harness = greeter("", in_turn(calls));
    std::fs::remove_file(harness.scratch.path(SUITE)).unwrap();
    for (path, text) in [
        ("mocks/weather/forecast.md", "Sun."),
        ("mocks/weather/alerts.md", "None."),
        ("storm/mocks/weather/forecast.md", "Gales."),
        ("storm/case.yaml", "context: {scaffold_script: scaffold.sh}"),
        ("storm/scaffold.sh", "cat \"$(dirname \"$0\")/data\" > made"),
        ("storm/data", "Wet."),
        ("storm/prompt.md", "What is the weather?"),
        ("storm/graders/asks.md", "---\ntype: tool_used\ntool: mcp__weather__forecast\n---\n"),
    ] {
        harness.scratch.write(&format!("greeter/evals/{path}"), text);
    }
    harness.greet("").exits(0).says("1/1");
    assert_eq!(harness.results(), ["Gales.", "None.", "Wet."]);
}

#[test]
fn set_up_that_works_only_in_its_own_tool_skips_its_case_and_one_in_prose_waits_for_a_command() {
    let harness = greeter("", commands(&["cat made"]));
    std::fs::remove_file(harness.scratch.path(SUITE)).unwrap();
    let cases = json!([
        {"id": "foreign", "prompt": "a", "setup": {"commands": ["cp -r $THEIR_FOLDER/ ."]}},
        {"id": "described", "prompt": "b", "fixture": "A repository with one staged file."},
        {"id": "plain", "prompt": "c"},
    ]);
    harness.scratch.write("greeter/evals/evals.json", cases.to_string());
    harness.greet("").exits(0).says("Skipped the case foreign").says("THEIR_FOLDER: unbound variable");
    assert_eq!(harness.only_row()["cases"][0]["id"], "plain");

    harness.greet("--out prepared --prepare 'echo $CASE_ID > made' --skip-bad-cases").exits(0);
    assert!(harness.results_by_trial().contains(&vec!["described\n".into()]));
}
