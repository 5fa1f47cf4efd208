//! The endings of judges and drafters, and those that an orchestrator reports.

use serde_json::json;

use super::Expected::{Fault, ModelError, Refused};
use super::assert_ending;
use crate::harness::{ANSWER, Harness, answer, bash};
use crate::judge::{JUDGE, SUITE, poet};
use crate::server::{Reply, Request, Server};
use crate::support::{Ran, Scratch};

fn poems() -> Scratch {
    let harness = Harness::in_scratch(poet(SUITE), |_| Reply::Say("Red roses.".into()));
    harness.run_suite("poet", "--mode skill").exits(0);
    harness.scratch
}

fn assert_only_refusals(scratch: &Scratch, run: &str) {
    let rows = scratch.rows(&format!("{run}/trials.jsonl"));
    assert!(!rows.is_empty());
    for row in rows {
        assert_ending(&row, Fault("refused"), run);
    }
}

#[test]
fn a_judges_or_drafters_refusal_is_a_fault_even_after_it_has_written_an_answer() {
    let scratch = poems();
    let refuse = |request: &Request| if request.results.is_empty() { bash(JUDGE) } else { Reply::Ended("", "refusal") };
    let server = Server::start(refuse);
    scratch.run(&format!("judge run --agent anthropic:scripted --base-url {}", server.url)).exits(3);
    assert_only_refusals(&scratch, "run/judging");

    scratch.write("other/SKILL.md", "---\nname: other\ndescription: Writes verse.\n---\nAlways rhyme.\n");
    scratch.run(&format!("draft other --agent anthropic:scripted --base-url {}", server.url)).exits(3);
    let drafting = scratch.runs().into_iter().find(|run| run.ends_with("drafting")).unwrap();
    assert_only_refusals(&scratch, &drafting);
}

#[test]
fn a_dispatched_judges_refusal_is_a_fault_too() {
    let scratch = poems();
    scratch.run("judge run --dispatch").exits(0);
    let handout = &scratch.rows("run/judging/dispatch.jsonl")[0];
    scratch.act(handout, JUDGE);
    scratch.write("endings", json!({"trial": handout["trial"], "refused": "I will not."}).to_string());
    scratch.run("collect run/judging --endings endings").exits(3);
    assert_only_refusals(&scratch, "run/judging");
}

/// Collects a dispatched trial that has its answer, with these fields in its row of an endings file.
fn collected(fields: &str) -> (Scratch, Ran) {
    let scratch = Harness::new(answer).scratch;
    scratch.run("dispatch --operation toposort --mode doc-only --dataset cases.jsonl --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    scratch.act(handout, &format!("printf %s '{ANSWER}' > answer.json"));
    scratch.write("endings", format!("{{\"trial\": {}, {fields}}}", handout["trial"]));
    let ran = scratch.run("collect run --endings endings");
    (scratch, ran)
}

#[test]
fn an_orchestrator_can_report_a_refusal_or_the_models_own_error() {
    for (fields, expected) in [
        (r#""refused": "I will not.""#, Refused("I will not.")),
        (r#""model_error": "bad call""#, ModelError("bad call")),
    ] {
        let (scratch, ran) = collected(fields);
        ran.exits(0);
        assert_ending(&scratch.rows("run/trials.jsonl")[0], expected, fields);
    }
    collected(r#""refused": "No.", "limit": "time""#).1.exits(2).says("only one of");
}

#[test]
fn an_orchestrators_counts_may_be_written_with_a_decimal_point() {
    let (scratch, ran) = collected(r#""tokens": 5200.0, "tool_calls": 3e0"#);
    ran.exits(0);
    let usage = &scratch.rows("run/trials.jsonl")[0]["usage"];
    assert_eq!([&usage["total_tokens"], &usage["tool_calls"]], [5200, 3]);
    for bad in ["5200.5", "-1", "1e30", "\"5200\""] {
        collected(&format!("\"tokens\": {bad}")).1.exits(2).says("endings:1").says("`tokens` must be a whole number");
    }
}
