//! Cases with nothing for a machine to grade are neither passes nor failures.

use serde_json::{Value, json};

use crate::harness::Harness;
use crate::server::{Reply, call};
use crate::support::Scratch;

pub const PROSE: &str = r#"
[[case]]
id = "poem"
prompt = "Write a poem."
assertions = ["It rhymes."]

[[case]]
prompt = "A poem, please."
should_trigger = true

[[case]]
prompt = "Some verse, please."
should_trigger = true

[[case]]
prompt = "Who wrote this poem?"
should_trigger = false

[[case]]
prompt = "What time is it?"
should_trigger = false
"#;
pub const GRADED: &str = "[[case]]\nid = 'count'\nprompt = 'Count the lines of a sonnet.'\nexpected = '14'\n";

pub fn with_suite(suite: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("poet/SKILL.md", "---\nname: poet\ndescription: Writes verse.\n---\nRhyme.\n");
    scratch.write("poet/evals/suite.toml", suite);
    scratch
}

/// Loads the skill at the word "poem".
fn ran(suite: &str) -> Scratch {
    let harness = Harness::in_scratch(with_suite(suite), |request| match &request.results[..] {
        [] if request.text.contains("sonnet") => call("write_file", json!({"path": "answer.json", "content": "14"})),
        [] if request.text.contains("poem") && request.text.contains("load_skill") => {
            call("load_skill", json!({"name": "poet"}))
        }
        _ => Reply::Say("Roses are red.".into()),
    });
    harness.run_suite("poet", "").exits(0).says("poem ungraded ungraded");
    harness.scratch
}

fn report(scratch: &Scratch, format: &str) -> String {
    scratch.run(&format!("report run --format {format}")).exits(0).stdout
}

fn find<'a>(report: &'a Value, list: &str, request: &str) -> &'a Value {
    report[list].as_array().unwrap().iter().find(|row| row["mode"] == "skill" && row["request"] == request).unwrap()
}

#[test]
fn no_format_shows_a_rate_but_each_shows_triggers_and_costs() {
    let scratch = ran(PROSE);
    assert_eq!(scratch.rows("run/trials.jsonl").len(), 6);
    let json: Value = serde_json::from_str(&report(&scratch, "json")).unwrap();
    let cell = find(&json, "cells", "plain");
    assert_eq!(
        [&cell["total"], &cell["ungraded"], &cell["tokens"]["reported"], &cell["seconds"]["reported"]],
        [0, 1, 1, 1]
    );
    assert!(cell["tokens"]["per_correct"].is_null() && json["comparisons"] == json!([]));
    assert_eq!(Vec::from_iter(json["verdicts"].as_array().unwrap().iter().map(|one| &one["finding"])), ["no-data"]);
    let triggers = find(&json, "discovery", "trigger");
    for rate in [&triggers["recall"], &triggers["false_activation"]] {
        assert_eq!([&rate["passed"], &rate["total"]], [1, 2]);
        // Two requests are two observations, and not one that was repeated.
        assert!(rate["interval"][0].as_f64().unwrap() > 0.09, "{rate}");
    }

    for format in ["text", "markdown", "html"] {
        let text = report(&scratch, format).replace("&#x2f;", "/");
        assert!(["need a judge", "ungraded", "1/2 (9-91%)", "tokens"].iter().all(|part| text.contains(part)), "{text}");
        assert!(!text.contains("0/0") && !text.contains("0/1 (") && !text.contains("Ship "), "{format}");
    }
    let junit = report(&scratch, "junit");
    assert!(junit.contains(r#"tests="6" failures="2" errors="0" skipped="2""#), "{junit}");
    let csv = report(&scratch, "csv");
    let column = |name: &str| {
        let index = csv.lines().next().unwrap().split(',').position(|heading| heading == name).unwrap();
        Vec::from_iter(csv.lines().skip(1).map(|line| line.split(',').nth(index).unwrap()))
    };
    assert_eq!([column("total"), column("ungraded")], [["0", "0", "0"], ["1", "1", "2"]]);
    scratch.run("compare run run").exits(3).says("no scored case in common").says("had no grade");
    scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn beside_graded_cases_they_change_no_rate_and_no_cost_of_a_pass() {
    let scratch = ran(&format!("{GRADED}{PROSE}"));
    let json: Value = serde_json::from_str(&report(&scratch, "json")).unwrap();
    let cell = find(&json, "cells", "plain");
    assert_eq!([&cell["passed"], &cell["total"], &cell["ungraded"], &cell["tokens"]["reported"]], [1, 1, 1, 2]);
    let rows = scratch.rows("run/trials.jsonl");
    let pass = rows.iter().find(|row| row["mode"] == "skill" && row["cases"][0]["grade"] == "exact").unwrap();
    assert_eq!(cell["tokens"]["per_correct"].as_f64(), pass["usage"]["total_tokens"].as_f64());
    assert!(report(&scratch, "text").contains("Against none, skill is not shown to differ: +0 points"));
}

#[test]
fn a_plan_promises_no_bound_for_them() {
    with_suite(PROSE).run("dispatch poet --dry-run").exits(0).says("plain fixed skill 1 1 -");
}

#[test]
fn a_dispatched_one_waits_for_its_ending_and_keeps_its_reply() {
    let scratch = with_suite(PROSE.split("\n\n").next().unwrap());
    scratch.run("dispatch poet --mode skill --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    let prompt = handout["prompt"].as_str().unwrap();
    assert!(prompt.contains("final-reply.txt") && !prompt.contains("answer.json") && !prompt.contains("rhymes"));
    scratch.act(handout, "echo 'Violets are blue.' | tee final-reply.txt > answer.json");
    scratch.run("collect run").exits(3);
    scratch.run(&format!("collect run --ended {} --tokens 50", handout["trial"])).exits(0).says("skill ungraded");
    assert!(report(&scratch, "html").contains("Violets are blue."));
}
