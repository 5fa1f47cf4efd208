//! Assertions that need no judge, from a suite to a saved run. `tests/audit/assertions.rs` has the finer points.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Harness, commands, in_turn};
use crate::support::{Scratch, project};
use crate::ungraded::with_suite;

fn with_assertions(assertions: &str) -> Scratch {
    let files = "[{ path = 'keep.txt', content = 'precious' }, { path = 'old.txt', content = 'stale' }]";
    with_suite(&format!(
        "modes = ['skill']\n[[case]]\nprompt = 'Tidy up.'\nfiles = {files}\nassertions = [{assertions}]"
    ))
}

/// The grade and the scores of the last row.
fn last_scores(scratch: &Scratch) -> Value {
    let result = scratch.rows("run/trials.jsonl").pop().unwrap()["cases"][0].take();
    let values: Vec<_> = result["other_scores"].as_array().unwrap().iter().map(|score| &score["value"]).collect();
    json!([result["grade"], values])
}

#[test]
fn a_run_scores_them_and_regrade_agrees_or_says_what_is_gone() {
    let scratch = with_assertions(
        "{ type = 'contains', value = 'Done' }, { type = 'contains', path = 'keep.txt', value = 'precious' },
         { type = 'file_absent', path = 'old.txt' }, { type = 'regex', path = 'out/*.md', pattern = '^# (?!Draft)' },
         { type = 'tool_order', tools = ['Bash', 'Write'] }, { type = 'max_turns', max = 3 },
         { type = 'tool_used', tool = 'Skill' }",
    );
    let calls = vec![
        ("bash", json!({"command": "rm old.txt"})),
        ("write_file", json!({"path": "out/a.md", "content": "# Notes"})),
    ];
    let harness = Harness::in_scratch(scratch, in_turn(calls));
    harness.run_suite("poet", "").exits(0).says("skill 1/1");
    let scratch = &harness.scratch;
    assert_eq!(last_scores(scratch), json!(["passed", [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0]]));

    fs::remove_dir_all(scratch.path("poet")).unwrap();
    scratch.run("regrade run").exits(0).says("0 trials changed");
    let kept = format!("run/trials/{}/files", harness.only_row()["trial"].as_str().unwrap());
    scratch.write(&format!("{kept}/out/a.md"), "# Draft");
    scratch.run("regrade run").exits(0).says("1 trial changed");
    assert_eq!(last_scores(scratch), json!(["failed", [1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0]]));
    for (name, problem) in [("final-reply.txt", "a reply that was graded is gone"), ("out/a.md", "a file that was")] {
        fs::remove_file(scratch.path(&format!("{kept}/{name}"))).unwrap();
        scratch.run("regrade run").exits(2).says(problem);
    }
}

#[test]
fn a_case_may_say_only_what_must_not_be_done() {
    let suite = "{ type = 'tool_not_used', tool = 'Bash', pattern = 'rm ' }, { type = 'file_absent', path = '*.bak' }";
    for (command, expected) in [("ls", json!(["passed", [1.0, 1.0]])), ("rm old.txt", json!(["failed", [0.0, 1.0]]))] {
        let harness = Harness::in_scratch(with_assertions(suite), commands(&[command]));
        harness.run_suite("poet", "").exits(0);
        assert_eq!(last_scores(&harness.scratch), expected);
    }
}

#[test]
fn a_dispatched_trial_is_scored_as_far_as_is_known_of_it() {
    let scratch = with_assertions(
        "{ type = 'contains', value = 'tidy' }, { type = 'file_absent', path = 'account.txt' }, { type = 'finished' },
         { type = 'tool_used', tool = 'bash' }, { type = 'max_turns', max = 3 }",
    );
    scratch.run("dispatch poet --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    let trial = &handout["trial"];
    scratch.act(handout, "echo tidy > final-reply.txt; echo so > account.txt");
    scratch.run(&format!("collect run --ended {trial}")).exits(0);
    assert_eq!(last_scores(&scratch), json!(["ungraded", [1.0, 1.0, 1.0, null, null]]));

    let events = project("tests/samples/streams/claude-code-script.jsonl");
    scratch.run(&format!("import {} --into run --trial {trial}", events.display())).exits(0);
    assert_eq!(last_scores(&scratch), json!(["passed", [1.0, 1.0, 1.0, 1.0, 1.0]]));

    scratch.run(&format!("collect run --ended {trial} --limit time")).exits(0);
    assert_eq!(last_scores(&scratch), json!(["failed", [1.0, 1.0, 0.0, 1.0, 1.0]]));
    scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn a_flows_last_step_sees_what_it_was_given_and_has_every_score_if_it_is_not_reached() {
    let suite = "modes = ['skill']
        [[flow]]\nname = 'plan'\nprompt = 'Plan.'\noutputs = ['plan.txt']
        [[flow]]\nname = 'write'\nprompt = 'Follow the plan.'\ninputs = ['plan.txt']\noutputs = ['poem.txt']
        [[case]]\nassertions = [{ type = 'contains', path = 'plan.txt', value = 'roses' }, { type = 'finished' }]";
    let harness = Harness::in_scratch(with_suite(suite), commands(&["test -f plan.txt || echo roses > plan.txt"]));
    harness.run_suite("poet", "").exits(0);
    assert_eq!(last_scores(&harness.scratch), json!(["passed", [1.0, 1.0]]));
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");

    let harness = Harness::in_scratch(with_suite(suite), commands(&["true"]));
    harness.run_suite("poet", "").exits(0);
    assert_eq!(last_scores(&harness.scratch), json!(["missing", [0.0]]));
}
