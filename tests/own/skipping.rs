use serde_json::json;

use crate::author::{EVALS, SUITE, author};

#[test]
fn a_broken_case_is_refused_until_the_flag_says_to_go_on() {
    let scratch = author();
    scratch.write("adder/evals/secret.txt", "only for the broken case");
    let rows = json!([
        {"id": "good", "prompt": "Add."},
        {"id": "missing", "prompt": "Sum.", "files": ["absent.md"]},
        {"id": "late", "prompt": "Total.", "files": ["secret.txt"], "rubric": ["Clear?", "Clear?"]},
        {"id": "silent"},
        {"id": "yes", "prompt": "Count.", "should_trigger": true},
        {"id": "no", "prompt": "Count.", "should_trigger": false},
    ]);
    scratch.write(EVALS, rows.to_string());
    scratch.run("dispatch adder").exits(2).says("(--skip-bad-cases goes on without it)");

    let staged = scratch.stage("adder --skip-bad-cases");
    assert_eq!(staged.ids(), "good");
    let skipped = staged.plan["skipped_cases"].as_array().unwrap();
    let ids: Vec<_> =
        skipped.iter().map(|line| line.as_str().unwrap().split_once(": is broken: ").unwrap().0).collect();
    assert_eq!(ids, ["silent", "missing", "late", "yes", "no"]);
    assert_eq!(
        skipped[1],
        "missing: is broken: `files` names \"absent.md\", which is not in evals; add it, or mend the path"
    );
    assert!(!scratch.read("run/operations.json").contains("secret.txt"));
    staged
        .ran
        .says("Skipped the broken case missing: adder/evals/evals.json:1: ")
        .says("2 more broken cases: yes, no.");
}

#[test]
fn the_flag_also_skips_a_suites_table_and_a_whole_file() {
    let scratch = author();
    scratch.write(SUITE, "[[case]]\nprompt = 'Add.'\n[[case]]\nid = 'typo'\npromt = 'Sum.'");
    scratch.write("adder/evals/triggers.json", r#"[{"query": "Add.", "should_trigger": true},]"#);
    let staged = scratch.stage("adder --skip-bad-cases");
    assert_eq!(staged.ids(), "case-1");
    staged.ran.says("the broken case typo: ").says("the broken case triggers.json: ");
    scratch.run("dispatch quick --skip-bad-cases").exits(2).says("is for your own skill");
}

#[test]
fn a_case_that_cannot_be_given_what_it_needs_is_skipped_without_a_flag() {
    let scratch = author();
    let mut rows = vec![
        json!({"id": "commands", "prompt": "a", "setup": {"commands": ["make"]}}),
        json!({"id": "script", "prompt": "b", "setup": [{"command": "git init"}]}),
        json!({"id": "described", "prompt": "c", "fixture": "A staged diff with two lines."}),
        json!({"id": "attached", "prompt": "f", "attachments": ["screenshot"]}),
        json!({"id": "template", "prompt": "Add.", "vars": {"unused": 2}}),
        json!({"id": "chat", "messages": [{"role": "user", "content": "d"}]}),
        json!({"id": "blank", "input": ""}),
    ];
    scratch.write(EVALS, json!(rows).to_string());
    scratch.run("dispatch adder").exits(3).says("error: every case is skipped");
    let ran = scratch.run("dispatch adder --dry-run").exits(0).says("0 trials: every case is skipped");
    ran.says("add `prepare`, or give --prepare): described, attached.");

    rows.push(json!({"id": "runs", "prompt": "e", "setup": {}, "env": [], "turns": 3}));
    scratch.write(EVALS, json!(rows).to_string());
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "runs");
    assert_eq!(staged.plan["skipped_cases"].as_array().unwrap().len(), 7);
    let ran = staged.ran.says("nor used in its request): template.").says("(needs earlier turns): chat.");
    ran.says("(has an empty request): blank.").says("which --agent relay can run: commands, script.");
}
