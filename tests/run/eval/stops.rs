//! Faults, budgets and bad usage.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Author, is_for_the_judge, offers, poet};
use crate::server::{Reply, Request};

/// An author whose server fails the requests that `fails` picks, until the returned switch is turned off.
fn with_outage(fails: fn(&Request) -> bool) -> (Author, Arc<AtomicBool>) {
    let outage = Arc::new(AtomicBool::new(true));
    let is_on = Arc::clone(&outage);
    let script = move |request: &Request| {
        if is_on.load(Relaxed) && fails(request) { Reply::Http(503, "", "{}".into()) } else { poet(request) }
    };
    (Author::new(script), outage)
}

#[test]
fn faults_of_the_baseline_or_the_judge_leave_a_gate_unable_to_tell() {
    let of_baseline: fn(&Request) -> bool = |request| !offers(request, "poet") && request.text.contains("verse 2");
    for fails in [of_baseline, is_for_the_judge] {
        let (author, outage) = with_outage(fails);
        for gate in ["", "--require helps", "--require no-regression", "--min-score 0.5"] {
            author.eval(&format!("--retries 0 {gate}")).exits(3).says("The same command resumes it");
        }
        outage.store(false, Relaxed);
        author.eval("--require helps").exits(0);
        assert!(!author.scratch.path("out/version-2").exists());
    }
}

#[test]
fn a_case_that_always_faults_is_named_and_the_others_still_give_an_answer() {
    let (author, _outage) = with_outage(|request| !offers(request, "poet") && request.text.contains("verse 2"));
    author
        .eval("--retries 0 -j 8")
        .exits(3)
        .says("The skill helps")
        .says("100% with it and from 0% to 33% without")
        .says("(the case: 2)");
}

#[test]
fn trials_of_two_models_are_no_pair() {
    let author = Author::new(|request| match poet(request) {
        Reply::Say(_) if !is_for_the_judge(request) && !offers(request, "poet") => Reply::SayAs("Mud.", "smaller"),
        reply => reply,
    });
    author.eval("--require helps").exits(1).says("In 3 pairs of trials another model answered each side");
}

#[test]
fn a_budget_is_for_the_trials_and_the_judge_and_not_for_what_is_reused() {
    let author = Author::new(poet);
    author.eval("--max-tokens 1 -j 1 --require no-regression").exits(3).says("raise --max-tokens");
    assert_eq!(author.begun().iter().sum::<usize>(), 1);
    author.eval("").exits(0);

    let tokens = |run: &String| -> u64 {
        let rows = author.scratch.rows(&format!("{run}/trials.jsonl"));
        rows.iter().map(|row| row["usage"]["total_tokens"].as_u64().unwrap()).sum()
    };
    let all: u64 = author.scratch.runs().iter().map(tokens).sum();
    author.write_skill(super::BROKEN);
    author.eval(&format!("--trials 2 --max-tokens {all}")).exits(0);
    let of_trials = tokens(&"out/version-1".into());
    author.eval(&format!("--fresh --mode skill -j 1 --max-tokens {of_trials}")).exits(3).says("raise --max-tokens");
}

#[test]
fn a_score_under_the_minimum_fails_the_gate() {
    let author =
        Author::new(|request| if request.text.contains("verse 3") { Reply::Say("Mud.".into()) } else { poet(request) });
    author.eval("--min-score 0.7").exits(1).says("--min-score 70% is not met: poet scored 66.6%");
    author.eval("--min-score 66").exits(0);
}

#[test]
fn what_cannot_work_is_refused_before_any_request() {
    let author = Author::new(poet);
    author.scratch.write("taken/notes.txt", "mine");
    author.scratch.run("eval poet").exits(2).says("no agent is named");
    author.command("eval quick").exits(2).says("`eval` is for your own skill");
    author.command("eval taken").exits(2).says("has no SKILL.md at any depth");
    author.command("eval poet --out taken").exits(2).says("taken is not empty");
    author.eval("--judge nonesuch").exits(2).says("unknown agent");
    author.eval("--shard 1/2").exits(2).says("for --shard, use `run`");
    author.eval("--mode none").exits(2).says("add --mode skill");
    author.eval("--lift-margin 1").exits(2).says("such as 15");
    assert!(author.server.requests().is_empty() && !author.scratch.path("out").exists());
}
