//! A trial that only tests loading ends once it has shown whether the skill loads.

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::server::{Reply, Request, call};
use crate::support::Scratch;
use crate::ungraded::with_suite;

const TRIGGER: &str = "modes = ['skill']\n[[case]]\nprompt = 'A poem, please.'\nshould_trigger = true\n";
const AT_THE_LOAD: &str = "ended by skillgauge once the skill was loaded";

fn load(name: &str) -> Reply {
    call("load_skill", json!({"name": name}))
}

/// The row of a trial whose model gives these replies, and then would list files until its fifth and last turn.
fn row_of(suite: &str, replies: impl Fn(usize) -> Option<Reply> + Send + Sync + 'static) -> Value {
    let script = move |request: &Request| replies(request.number).unwrap_or_else(|| bash("ls"));
    let harness = Harness::in_scratch(with_suite(suite), script);
    harness.scratch.write("others/clock/SKILL.md", "---\nname: clock\ndescription: Tells the time.\n---\nLook.\n");
    harness.run_suite("poet", "--trial-turns 5 --library among-1 --library-folder others").exits(0);
    let row = harness.only_row();
    assert_eq!(row["usage"]["turns"], harness.server.requests().len());
    row
}

fn summary(row: &Value) -> Value {
    json!([row["outcome"], row["usage"]["turns"], row["audit"]["skill_loaded"]])
}

#[test]
fn it_ends_at_the_load_however_that_is_done() {
    let ways: [fn() -> Reply; 3] = [
        || load("poet"),
        || bash("cat .agents/skills/poet/SKILL.md"),
        || call("read_file", json!({"path": ".agents/skills/poet/SKILL.md"})),
    ];
    for way in ways {
        for suite in [TRIGGER, &TRIGGER.replace("true", "false")] {
            let row = row_of(suite, move |turn| (turn == 1).then(way));
            assert_eq!(summary(&row), json!(["finished", 2, true]));
            assert_eq!(row["raw_reason"], AT_THE_LOAD);
            assert!(row["usage"]["total_tokens"].is_u64());
        }
    }
}

#[test]
fn after_another_skill_there_is_one_more_turn() {
    let only_the_rival = row_of(TRIGGER, |turn| (turn == 0).then(|| load("clock")));
    assert_eq!(summary(&only_the_rival), json!(["finished", 2, false]));
    assert_eq!(only_the_rival["raw_reason"], "ended by skillgauge one turn after another skill was loaded");
    let both = row_of(TRIGGER, |turn| ["clock", "poet"].get(turn).copied().map(load));
    assert_eq!(summary(&both), json!(["finished", 2, true]));
}

#[test]
fn a_load_that_fails_ends_nothing_and_neither_does_one_in_a_task() {
    assert_eq!(summary(&row_of(TRIGGER, |turn| (turn == 0).then(|| load("poets")))), json!(["limit", 5, false]));
    let task = format!("{TRIGGER}assertions = ['It rhymes.']\n");
    assert_eq!(summary(&row_of(&task, |turn| (turn == 0).then(|| load("poet")))), json!(["limit", 5, true]));
}

/// A program that prints Claude Code's events for one call of `Skill`, and goes on with `then`.
fn program_that_loads(has_failed: bool, then: &str) -> Scratch {
    let call = json!({"type": "tool_use", "id": "1", "name": "Skill", "input": {"skill": "poet"}});
    let result = json!({"type": "tool_result", "tool_use_id": "1", "content": "Launching", "is_error": has_failed});
    let asked = json!({"type": "assistant", "message": {"id": "a", "content": [call], "usage": {"input_tokens": 9}}});
    let answered = json!({"type": "user", "message": {"content": [result]}});
    let script = json!(format!("echo '{asked}'; sleep 0.3; echo '{answered}'; {then}"));
    let scratch = with_suite(TRIGGER);
    let settings = "version_arguments = ['-c', 'echo 1']\nevents = 'claude-code'";
    scratch.write("agent.toml", format!("program = 'sh'\narguments = ['-c', {script}]\n{settings}"));
    scratch
}

#[test]
fn a_program_is_stopped_at_the_load_and_its_tokens_are_unknown() {
    let scratch = program_that_loads(false, r#"printf '{"type": "assis'; sleep 600"#);
    scratch.run("run poet --agent ./agent.toml --out run --trial-seconds 60").exits(0);
    let row = &scratch.rows("run/trials.jsonl")[0];
    assert_eq!(summary(row), json!(["finished", 1, true]));
    assert_eq!(json!([row["raw_reason"], row["usage"]["total_tokens"]]), json!([AT_THE_LOAD, null]));

    let scratch = program_that_loads(true, "sleep 600");
    scratch.run("run poet --agent ./agent.toml --out run --trial-seconds 2").exits(0);
    assert_eq!(summary(&scratch.rows("run/trials.jsonl")[0]), json!(["limit", 1, false]));
}
