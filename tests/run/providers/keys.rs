//! A key is taken out of all that is saved or shown, and out of nothing else.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use super::{KEY, assert_nowhere, run_with, saved_file};
use crate::harness::{Harness, bash, grades};
use crate::profiles::{RUN, with_profile};
use crate::server::{Reply, Request, call, done};
use crate::support::Ran;

/// Two steps, each of whose right answers holds the word that is also the key.
const FLOW: &str = r#"
name = "words"
modes = ["none"]
input_file = "raw.txt"
flow = [
    { name = "lower", prompt = "Lower {input}.", outputs = ["lower.txt"], reference = "tr A-Z a-z" },
    { name = "upper", prompt = "Raise {input}.", inputs = ["lower.txt"], outputs = ["upper.txt"], reference = "tr a-z A-Z" },
]
case = [{ id = "word", input = "A PLACEHOLDER\n" }]
"#;

fn flow_worker(request: &Request) -> Reply {
    match request.results.len() {
        0 if request.text.contains("Lower ") => {
            call("write_file", json!({"path": "lower.txt", "content": "a placeholder\n"}))
        }
        0 => bash("tr a-z A-Z < lower.txt > upper.txt"),
        _ => done(),
    }
}

fn run_flow(harness: &Harness, flags: &str) -> Ran {
    harness.scratch.write("words/suite.toml", FLOW);
    let line = format!("run words --agent openai:scripted --base-url {} {flags}", harness.server.url);
    run_with(&harness.scratch, &line, &[("OPENAI_API_KEY", "placeholder")])
}

#[test]
fn work_that_holds_the_key_is_graded_and_passed_on_as_it_was_written() {
    let harness = Harness::new(flow_worker);
    let ran = run_flow(&harness, "--out run").exits(0);
    assert_eq!(grades(&harness.scratch), ["words/lower exact", "words/upper exact"]);
    ran.says("looks like ordinary text");
    assert!(harness.server.requests()[1].text.contains("a placeholder"), "the model's history is as it wrote it");

    assert_eq!(saved_file(&harness.scratch, "files/lower.txt"), b"a [key]\n");
    assert_eq!(harness.rows()[0]["redacted"], json!(["files/lower.txt", "trajectory.json"]));
    harness.scratch.run("regrade run").exits(0).says("0 trials changed").says("Not graded again: 1 trial");
    run_flow(&harness, "--step upper --from run --out step").exits(2).says("with a key taken out");
}

#[test]
fn a_step_whose_input_was_saved_without_the_key_is_not_scored_after_a_resume() {
    let is_first_time = AtomicBool::new(true);
    let harness = Harness::new(move |request| {
        if request.text.contains("Raise ") && is_first_time.swap(false, Relaxed) {
            return Reply::Http(402, "", "{}".into());
        }
        flow_worker(request)
    });
    run_flow(&harness, "--out run").exits(3);
    run_flow(&harness, "--out run").exits(3).says("its input lower.txt held the API key");
    assert_eq!(grades(&harness.scratch), ["words/lower exact"]);
}

#[test]
fn a_clis_key_is_taken_out_of_all_that_is_saved_and_no_other_byte_changes() {
    let script = r#"
        printf '\377\0%s\376' "$MINE" > binary
        echo "$MINE" | sed 's|/|\\/|' | tee escaped
        touch "${MINE%/*}" && mkdir -p "in-${MINE%/*}" && touch "in-$MINE"
        ln -s "$MINE" link
        echo "$MINE" > answer.json"#;
    let scratch = with_profile(script, "key_variables = ['MINE']");
    // The check passes only on the file as it was written, and prints it.
    let check = "cat answer.json; grep -q 0123 answer.json";
    scratch.write("task/suite.toml", format!("modes = ['none']\n[[case]]\nprompt = 'Work.'\ncheck = '{check}'\n"));
    let ran = run_with(&scratch, "run task --agent mine/agent.toml --out run", &[("MINE", KEY)]).exits(0).says("1/1");
    assert_eq!(saved_file(&scratch, "files/binary"), b"\xFF\0[key]\xFE");
    assert_eq!(saved_file(&scratch, "files/escaped"), b"[key]\n");
    assert_eq!(scratch.rows("run/trials.jsonl")[0]["cases"][0]["check"]["output"], "[key]\n");
    assert_nowhere("key-0123456789", &scratch, &ran);
    for entry in walkdir::WalkDir::new(scratch.path("run")).into_iter().map(Result::unwrap) {
        assert!(std::fs::read_link(entry.path()).ok().is_none_or(|target| target != Path::new(KEY)));
    }
}

#[test]
fn a_key_is_taken_out_of_a_message_that_is_cut_in_the_middle_of_it() {
    let message: Value = json!({"error": {"message": format!("{} {KEY}", "x".repeat(372))}});
    let harness = Harness::new(move |_| Reply::Http(401, "", message.to_string()));
    let ran = run_with(&harness.scratch, &harness.line("openai", ""), &[("OPENAI_API_KEY", KEY)]).exits(3);
    assert_nowhere("made-up/", &harness.scratch, &ran.says("x [key]…"));

    let scratch = with_profile("echo \"$MINE\" > answer.json", "key_variables = ['MINE']");
    let ran = run_with(&scratch, RUN, &[("MINE", &KEY.repeat(5))]).exits(0);
    assert_nowhere("made-up/", &scratch, &ran);
}
