//! What a run records of its conditions, and how reports name a difference.

use serde_json::{Value, json};

use crate::harness::{Harness, answer};
use crate::server::{Reply, Server};
use crate::support::{Ran, Scratch};

const CASES: &str = "--operation toposort --mode doc-only --dataset cases.jsonl --trials 4";

fn edit(scratch: &Scratch, run: &str, change: impl FnOnce(&mut Value)) {
    let path = format!("{run}/run.json");
    let mut manifest = scratch.json(&path);
    change(&mut manifest);
    scratch.write(&path, manifest.to_string());
}

fn run(harness: &Harness, flags: &str) -> Ran {
    harness.scratch.run(&format!("run --agent openai:scripted --base-url {} {flags}", harness.server.url))
}

/// Eight cases that a model gets right in two turns, and `broken` gets wrong.
fn counting_skill() -> Harness {
    let scratch = Scratch::new();
    scratch.write("count/SKILL.md", "---\nname: count\ndescription: Counts.\n---\nCount.\n");
    let cases: String = (0..8).map(|case| format!("[[case]]\nprompt = 'Count {case}.'\nexpected = '3'\n")).collect();
    scratch.write("count/evals/suite.toml", format!("modes = ['skill']\n{cases}"));
    Harness::in_scratch(scratch, crate::harness::commands(&["true", "echo 3 > answer.json"]))
}

#[test]
fn the_same_skill_under_another_turn_limit_has_not_regressed() {
    let harness = counting_skill();
    run(&harness, "count --out old").exits(0).says("8/8");
    run(&harness, "count --out new --trial-turns 1").exits(0).says("0/8").says("turns limit: 8");
    let scratch = &harness.scratch;
    scratch.run("compare old new").exits(3).says("limits.turns: 30 in the old run; 1 in the new run");
    scratch.run("report old new").exits(0).says("limits.turns: 30 in run 1; 1 in run 2");
}

#[test]
fn the_same_skill_in_another_sandbox_is_not_pooled_in_silence() {
    let harness = counting_skill();
    run(&harness, "count --out old").exits(0);
    run(&harness, "count --out new --sandbox none").exits(0);
    harness.scratch.run("report old new").exits(0).says("The conditions differ in sandbox:").says("none in run 2");
}

#[test]
fn two_agents_at_two_efforts_are_named_and_not_said_to_be_pooled() {
    let harness = Harness::new(answer);
    harness.run("anthropic", "").exits(0);
    run(&harness, &format!("{CASES} --out other --effort low")).exits(0);
    let report = harness.scratch.run("report run other --format json").says("effort: not set in run 1; low in run 2");
    assert!(!report.stdout.contains("settings-differ"), "{}", report.stdout);
}

#[test]
fn folders_jobs_retries_addresses_and_prices_do_not_excuse_a_regression() {
    let harness = counting_skill();
    run(&harness, "count --out old").exits(0);
    let scratch = &harness.scratch;
    Ran::of(scratch.program("cp").args(["-R", "count", "moved"])).exits(0);
    std::fs::create_dir(scratch.path("elsewhere")).unwrap();
    let broken = Server::start(crate::harness::commands(&["echo 4 > answer.json"]));
    let flags = "--jobs 1 --retries 1 --request-seconds 9 --workspaces elsewhere --price input=1,output=1";
    scratch.run(&format!("run moved --agent openai:scripted --base-url {} --out new {flags}", broken.url)).exits(0);
    scratch.run("compare old new").exits(1).says("REGRESSION");
    let report = scratch.run("report old new --format json").json();
    assert_eq!(Vec::from_iter(report["conditions"].as_array().unwrap().iter().map(|one| &one["kind"])), ["prices"]);
}

#[test]
fn a_run_records_its_environment_and_what_its_sandbox_cannot_do() {
    let harness = Harness::new(answer);
    harness.run("openai", "").exits(0);
    let manifest = harness.scratch.json("run/run.json");
    let environment = &manifest["environment"];
    assert!(environment["python packages"].is_string(), "{environment}");
    assert_eq!(environment["sandbox lacks"] == "nothing", manifest["shortcomings"].is_null(), "{manifest}");
}

#[test]
fn a_later_skillgauge_goes_on_with_a_run_and_its_report_says_so() {
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    run(&harness, &format!("{CASES} --out run --jobs 1 --max-tokens 1")).exits(3);
    edit(scratch, "run", |manifest| {
        manifest["versions"]["skillgauge"] = json!("0.0.1");
        manifest["agents"]["openai:scripted"]["version"] = json!("0.0.1");
        manifest.as_object_mut().unwrap().remove("environment");
    });
    let started = scratch.read("run/run.json");
    run(&harness, &format!("{CASES} --out run --jobs 1 --max-tokens 400")).exits(3);
    run(&harness, &format!("{CASES} --out run")).exits(0).says("4/4");
    assert_eq!((scratch.read("run/run.json"), scratch.rows("run/resumed.jsonl").len()), (started, 1));
    let report = scratch.run("report run --format json").exits(0).json();
    assert_eq!(report["conditions"].as_array().unwrap().len(), 1);
    assert_eq!(report["conditions"][0]["values"], json!([["0.0.1", env!("CARGO_PKG_VERSION")]]));
}

#[test]
fn another_build_of_a_built_in_binary_can_go_on_with_a_run_but_not_join_its_shards() {
    const SKILL: &str = "compiled-binary/toposort-tasks";
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    let cases = CASES.replace("doc-only", "compiled-binary");
    run(&harness, &format!("{cases} --shard 1/2 --out s1")).exits(0);
    run(&harness, &format!("{cases} --shard 2/2 --out s2 --jobs 1 --max-tokens 1")).exits(3);
    edit(scratch, "s2", |manifest| manifest["hashes"]["skills"][SKILL] = json!("earlier"));
    run(&harness, &format!("{cases} --shard 2/2 --out s2")).exits(0);
    scratch.run("report s2").says(&format!("The conditions differ in the build of {SKILL}: earlier in part of run 1"));
    scratch.run("merge --out merged s1 s2").exits(2).says(SKILL);
}

#[test]
fn conditions_under_which_nothing_was_scored_are_no_difference() {
    let bad_key = || Reply::Http(401, "", "{}".into());
    let harness = Harness::new(move |request| if request.number == 0 { bad_key() } else { answer(request) });
    run(&harness, &format!("{CASES} --out run --jobs 1")).exits(3);
    edit(&harness.scratch, "run", |manifest| manifest["environment"]["python packages"] = json!("too few"));
    run(&harness, &format!("{CASES} --out run")).exits(0);
    assert_eq!(harness.scratch.run("report run --format json").json()["conditions"], json!([]));
}

#[test]
fn a_run_that_goes_on_as_it_began_records_nothing_more() {
    let harness = Harness::new(answer);
    run(&harness, &format!("{CASES} --out run --jobs 1 --max-tokens 1")).exits(3);
    run(&harness, &format!("{CASES} --out run --jobs 2 --retries 0")).exits(0);
    assert!(!harness.scratch.path("run/resumed.jsonl").exists());
}

#[test]
fn shards_from_other_machines_merge_and_each_difference_is_kept() {
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    run(&harness, &format!("{CASES} --shard 1/2 --out s1")).exits(0);
    run(&harness, &format!("{CASES} --shard 2/2 --out s2 --jobs 1 --max-tokens 1")).exits(3);
    edit(scratch, "s2", |manifest| {
        manifest["environment"]["python packages"] = json!("others");
        manifest["shortcomings"] = json!(["No command can start a server."]);
    });
    scratch.run("merge --out merged s1 s2").exits(3).says("The shards differ in their python packages");

    // The second shard ends on a machine like the first one's.
    run(&harness, &format!("{CASES} --shard 2/2 --out s2")).exits(0);
    scratch.run("merge --out merged s2").exits(0);
    assert_eq!(scratch.json("merged/run.json")["merged"]["shards"]["2"]["resumed"].as_array().unwrap().len(), 1);
    scratch.run("report merged").exits(0).says("others in part of run 1").says("No command can start a server.");
    let ran = scratch.run("compare merged merged").says("others in part of both");
    assert!(!ran.stdout.contains("can cause a fall"), "{}", ran.stdout);
}
