//! Runs on a small disk of their own, which fills and is then made larger.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::harness::{ANSWER, Harness, answer, bash};
use crate::server::done;
use crate::support::{Ran, SKILLGAUGE, skip};

/// The sandbox's copy of the machine's settings can take a mebibyte, and must not fill the disk by itself.
const WORKSPACES_KIB: usize = 6000;

/// Runs with `folder` on a disk of `kib`, and resumes on a larger one. Gives what both printed, and the rows.
fn fill_and_resume(harness: &Harness, folder: &str, kib: usize, flags: &str) -> Option<(Ran, Vec<Value>)> {
    let privately = |script: &str| Ran::of(harness.scratch.program("unshare").args(["-rm", "sh", "-c", script]));
    let small = format!("mkdir -p {folder} && mount -t tmpfs -o size={kib}k small {folder}");
    if privately(&small).status != 0 {
        skip("this user cannot mount a small disk");
        return None;
    }
    let run = format!("{SKILLGAUGE} {}", harness.line("openai", flags));
    let larger = format!("mount -o remount,size=64m {folder}");
    let script = format!("{small}; {run}; echo first $?; {larger}; {run}; echo second $?; cp run/trials.jsonl rows");
    Some((privately(&script).says("second 0"), harness.scratch.rows("rows")))
}

/// The grades of the rows that are not faults.
fn scored(rows: &[Value]) -> Vec<&Value> {
    rows.iter().filter(|row| row["outcome"] != "fault").map(|row| &row["cases"][0]["grade"]).collect()
}

#[test]
fn no_ended_trial_is_lost_or_paid_for_twice() {
    let harness = Harness::new(answer);
    let Some((ran, rows)) = fill_and_resume(&harness, "run", 1200, "--trials 40 --jobs 2") else { return };
    ran.says("No space left").says("first 3");
    assert_eq!(scored(&rows), ["exact"; 40]);
    assert_eq!(harness.server.requests().len(), 80);
}

#[test]
fn trials_that_end_together_are_all_saved() {
    const JOBS: usize = 16;
    for _ in 0..4 {
        let (ending, together) = (AtomicUsize::new(0), Barrier::new(JOBS));
        let harness = Harness::new(move |request| {
            if !request.results.is_empty() && ending.fetch_add(1, SeqCst) < JOBS {
                together.wait();
            }
            answer(request)
        });
        let flags = format!("--trials {JOBS} --jobs {JOBS}");
        let Some((_, rows)) = fill_and_resume(&harness, "run", JOBS * 512 + 40, &flags) else { return };
        assert_eq!(harness.server.requests().len(), 2 * JOBS);
        assert_eq!(scored(&rows), ["exact"; JOBS]);
    }
}

#[test]
fn a_trial_too_large_for_the_reserve_is_a_fault_whose_cost_counts() {
    let harness = Harness::new(|request| match request.results.len() {
        0 => bash(&format!("printf %s '{ANSWER}' > answer.json; for n in {{1..30}}; do seq 10000 > $n; done")),
        _ => done(),
    });
    let Some((ran, rows)) = fill_and_resume(&harness, "run", 600, "--jobs 1") else { return };
    ran.says("it ended, but could not be saved").says("first 3");
    assert_eq!(rows.iter().map(|row| &row["outcome"]).collect::<Vec<_>>(), ["fault", "finished"]);
    assert!(rows[0]["usage"]["total_tokens"] == 240 && rows[0]["cases"][0].is_null(), "{}", rows[0]);
}

#[test]
fn a_full_workspace_disk_is_a_fault_and_never_a_wrong_answer() {
    // Requests of two jobs arrive in any order, so it is the trials that are counted.
    let started = AtomicUsize::new(0);
    let harness = Harness::new(move |request| match request.results.len() {
        0 if started.fetch_add(1, SeqCst) == 2 => bash("head -c 9000000 /dev/zero > $TMPDIR/big"),
        _ => answer(request),
    });
    let Some((ran, rows)) = fill_and_resume(&harness, "tmp", WORKSPACES_KIB, "--trials 40 --jobs 2") else { return };
    ran.says("disk is full");
    assert!(rows.iter().any(|row| row["outcome"] == "fault" && row.to_string().contains("disk is full")));
    assert_eq!(scored(&rows), ["exact"; 40]);
}

#[test]
fn a_command_that_starts_on_a_full_disk_is_a_fault_although_it_ends_with_room() {
    const FILL_LATER: &str = "(sleep 0.3; head -c 9000000 /dev/zero > big) > /dev/null 2>&1 &";
    let started = AtomicUsize::new(0);
    let harness = Harness::new(move |request| match request.results.len() {
        0 if started.fetch_add(1, SeqCst) == 0 => bash(FILL_LATER),
        1 if started.load(SeqCst) == 1 => {
            sleep(Duration::from_secs(2));
            bash(&format!("printf %s '{ANSWER}' > answer.json; rm big"))
        }
        _ => answer(request),
    });
    let Some((_, rows)) = fill_and_resume(&harness, "tmp", WORKSPACES_KIB, "--jobs 1") else { return };
    assert_eq!(scored(&rows), ["exact"]);
}
