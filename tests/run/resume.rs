use std::collections::BTreeSet;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use skillgauge::internal::util::random::Random;

use crate::harness::{ANSWER, Harness, PROTOCOLS, answer, bash};
use crate::server::{Reply, done};
use crate::support::wait_until;

#[test]
fn a_run_that_is_killed_at_random_moments_loses_and_repeats_nothing() {
    const FLAGS: &str = "--trials 60 --jobs 4";
    for protocol in PROTOCOLS {
        // The workspace's name tells the server which trial it is talking to.
        let harness = Harness::new(|request| {
            if request.results.is_empty() {
                bash(&format!("printf %s '{ANSWER}' > answer.json; echo ${{PWD##*/}}"))
            } else {
                done()
            }
        });
        let mut random = Random::new(1, protocol);
        let journal = || std::fs::read_to_string(harness.scratch.path("run/trials.jsonl")).unwrap_or_default();
        let mut ended_before = Vec::new();
        for round in 0..12 {
            let (before, sent) = (journal(), harness.server.requests().len());
            let mut child = harness.spawn(protocol, FLAGS);
            if round % 3 != 0 {
                wait_until(|| harness.server.requests().len() > sent || child.try_wait().unwrap().is_some());
            }
            std::thread::sleep(Duration::from_micros(random.below(40_000) as u64));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!(journal().starts_with(&before));
            ended_before.push((sent, before));
        }
        ended_before.push((harness.server.requests().len(), journal()));
        assert!(harness.spawn(protocol, FLAGS).wait().unwrap().success());

        let rows = harness.rows();
        assert_eq!((rows.len(), rows.iter().map(|row| row["trial"].as_str()).collect::<BTreeSet<_>>().len()), (60, 60));
        assert!(rows.iter().all(|row| row["cases"][0]["grade"] == "exact"));
        let requests = harness.server.requests();
        for (sent, ended) in ended_before {
            assert!(
                requests[sent..].iter().flat_map(|request| &request.results).all(|trial| !ended.contains(trial.trim()))
            );
        }
        harness.scratch.run("regrade run").exits(0).says("0 trials changed");
    }
}

#[test]
fn a_torn_line_is_mended_and_a_finished_run_costs_nothing() {
    let harness = Harness::new(answer);
    harness.run("openai", "--trials 3").exits(0);
    let journal = harness.scratch.read("run/trials.jsonl");
    harness.scratch.write("run/trials.jsonl", &journal[..journal.len() - 1]);
    harness.run("openai", "--trials 3").exits(0).says("Running 0 of 3");
    harness.scratch.write("run/trials.jsonl", &journal[..journal.len() - 30]);
    harness.run("openai", "--trials 3").exits(0).says("Running 1 of 3");
    assert_eq!((harness.rows().len(), harness.server.requests().len()), (3, 8));
}

#[test]
fn the_same_command_resumes_without_out() {
    let harness = Harness::new(answer);
    let line = harness.line("openai", "").replace("--out run", "");
    harness.scratch.run(&line).exits(0).says("Running 1 of 1");
    harness.scratch.run(&line).exits(0).says("Running 0 of 1");
}

#[test]
fn a_changed_plan_is_refused_with_the_change() {
    let harness = Harness::new(answer);
    harness.run("openai", "").exits(0);
    harness.run("openai", "--trials 2").exits(2).says("trials was 1 and is now 2");
    harness.run("anthropic", "").exits(2).says("agents was");
    harness.run("openai", "--effort high").exits(2).says("effort was null");
    harness.run("openai", "--sandbox none").exits(2).says("sandbox was");
    harness.scratch.write("cases.jsonl", r#"{"id":"pair","input":[]}"#);
    harness.run("openai", "").exits(2).says("hashes.cases was");
    assert_eq!(harness.rows().len(), 1);
}

#[test]
fn a_second_process_is_refused_and_ctrl_c_stops_cleanly() {
    let harness = Harness::new(|request| match request.number {
        0 => bash("sleep 1000"),
        1 => Reply::Hang,
        _ => answer(request),
    });
    let mut first = harness.spawn("openai", "--trials 2 --jobs 2");
    wait_until(|| harness.server.requests().len() == 2);
    harness.run("openai", "--trials 2").exits(2).says("another process is working on run");
    kill_process(Pid::from_child(&first), Signal::INT).unwrap();
    assert_eq!(first.wait().unwrap().code(), Some(3));
    assert!(harness.rows().iter().all(|row| row["outcome"] == "fault"));
    assert_eq!(std::fs::read_dir(harness.scratch.path("tmp")).unwrap().count(), 0);
    harness.run("openai", "--trials 2").exits(0).says("2/2");
}

#[test]
fn budgets_stop_a_run_resumably_and_count_earlier_spending() {
    let harness = Harness::new(answer);
    let run = |budget: &str| {
        harness.run("openai", &format!("--trials 6 --jobs 1 --price input=1000,output=1000,cached=1000 {budget}"))
    };
    run("--max-tokens 400").exits(3).says("480 tokens are spent");
    run("--max-tokens 400").exits(3);
    assert_eq!(harness.rows().len(), 2);
    run("--max-cost 0.9").exits(3).says("$0.9600 is spent");
    run("").exits(0).says("6/6");
    assert_eq!(harness.server.requests().len(), 12);
}
