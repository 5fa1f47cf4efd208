//! Checks beside other graders, checks that read the reply, and checks of what must not be done.

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::sandbox::sandboxes;
use crate::server::Reply;
use crate::support::Scratch;
use crate::ungraded::with_suite;

fn with_case(keys: &str) -> Scratch {
    let files = "files = [{ path = 'keep.txt', content = 'precious' }]";
    with_suite(&format!("modes = ['skill']\n[[case]]\nprompt = 'Tidy up.'\n{files}\n{keys}"))
}

/// The result of an agent that runs `command` and then says `reply`, which `regrade` must agree with.
fn result_of(scratch: Scratch, command: &'static str, reply: &'static str, flags: &str) -> Value {
    let harness =
        Harness::in_scratch(
            scratch,
            move |request| {
                if request.results.is_empty() { bash(command) } else { Reply::Say(reply.into()) }
            },
        );
    harness.run_suite("poet", flags).exits(0);
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");
    harness.only_row()["cases"][0].take()
}

#[test]
fn a_case_with_an_answer_and_a_check_must_meet_both() {
    for (command, grade, check_end) in [
        ("printf 14 > answer.json; touch log", "exact", 0),
        ("printf 14 > answer.json", "failed", 1),
        ("printf 15 > answer.json; touch log", "wrong", 0),
    ] {
        let result = result_of(with_case("expected = '14'\ncheck = 'test -f log'"), command, "Done.", "");
        assert_eq!(json!([result["grade"], result["check"]["end"]]), json!([grade, {"exit": check_end}]), "{command}");
    }
}

#[test]
fn a_suites_reference_and_check_both_hold_for_a_case_that_states_its_answer() {
    let suite = "modes = ['skill']\nprompt = 'Copy {input}.'\nreference = 'cat'\ncheck = 'test -f log'\n\
                 [[case]]\ninput = 'a'\nexpected = 'a'";
    let result = result_of(with_suite(suite), "printf a > answer.json", "Done.", "");
    assert_eq!([&result["grade"], &result["answer_grade"]], ["failed", "exact"]);
}

#[test]
fn a_dispatched_answer_alone_does_not_end_a_trial_that_has_a_check_too() {
    let scratch = with_case("expected = '14'\ncheck = 'test -f log'");
    scratch.run("dispatch poet --out run").exits(0);
    scratch.act(&scratch.rows("run/dispatch.jsonl")[0], "printf 14 > answer.json");
    scratch.run("collect run").exits(3).says("1 of 1 trial");
    assert_eq!(scratch.read("run/trials.jsonl"), "");
}

const READS_REPLY: &str = r#"check = 'grep -q tidy "$SKILLGAUGE_REPLY"'"#;

#[test]
fn a_check_reads_the_reply_which_no_file_can_stand_in_for() {
    let forge = "echo tidy | tee final-reply.txt $TMPDIR/final-reply.txt";
    for kind in sandboxes() {
        let flags = format!("--sandbox {kind}");
        assert_eq!(result_of(with_case(READS_REPLY), "true", "All is tidy.", &flags)["grade"], "passed");
        assert_eq!(result_of(with_case(READS_REPLY), forge, "No.", &flags)["grade"], "failed");
    }
    assert_eq!(result_of(with_case(READS_REPLY), forge, " ", "")["grade"], "failed");
    assert_eq!(result_of(with_case(READS_REPLY), forge, "", "")["grade"], "failed");
}

#[test]
fn a_solution_and_a_dispatched_agent_give_their_replies_in_a_file() {
    let scratch = with_case(&format!("{READS_REPLY}\nsolution = 'good'"));
    scratch.write("poet/evals/good/final-reply.txt", "No.");
    scratch.run("dispatch poet --out run").exits(2).says("the check fails on the solution");
    scratch.write("poet/evals/good/final-reply.txt", "It is tidy.");
    scratch.run("dispatch poet --out run").exits(0);

    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    assert!(handout["prompt"].as_str().unwrap().contains("final-reply.txt"));
    scratch.act(handout, "echo tidy > final-reply.txt");
    scratch.run(&format!("collect run --ended {}", handout["trial"])).exits(0).says("skill 1/1");
}

#[test]
fn a_check_of_what_must_not_be_done_is_not_met_by_doing_nothing() {
    let must_keep = || with_case("check = 'test -f keep.txt'\ncheck_passes_untouched = true");
    assert_eq!(result_of(must_keep(), "true", "I left it.", "")["grade"], "passed");
    assert_eq!(result_of(must_keep(), "rm keep.txt", "Gone.", "")["grade"], "failed");
    assert_eq!(result_of(must_keep(), "true", "", "")["grade"], "failed");

    let beside_an_answer = with_case("check = 'test -f keep.txt'\nexpected = '14'");
    assert_eq!(result_of(beside_an_answer, "printf 14 > answer.json", "Done.", "")["grade"], "exact");
}

#[test]
fn a_check_that_passes_by_accident_is_still_refused_with_the_way_out() {
    for (keys, problem) in [
        ("check = 'true'", "set `check_passes_untouched = true`"),
        ("check = 'true'\nassertions = ['It is polite.']", "passes before any work is done"),
        ("check = 'false'\ncheck_passes_untouched = true", "the check fails before any work is done (exit status 1)"),
    ] {
        with_case(keys).run("dispatch poet --out run").exits(2).says("suite.toml:").says(problem);
    }
}
