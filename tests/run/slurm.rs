//! The job scripts in `runners/slurm`, with a stand-in for `sbatch`. `live/slurm` tries them on the real one.

use std::os::unix::fs::PermissionsExt;

use crate::harness::{Harness, answer};
use crate::shards::{assert_same_reports, fix_times};
use crate::support::{Ran, SKILLGAUGE, project};

/// Keeps each job's arguments in `job-ID`.
const SBATCH: &str = "#!/bin/sh\nid=1; while [ -e job-$id ]; do id=$((id + 1)); done\n\
    printf '%s\\0' \"$@\" > job-$id; echo \"$id;cluster\"\n";
/// Names that a shell would split, expand or run.
const FOLDER: &str = "my $(touch ran) 'study' *";
const CASES: &str = "a `touch ran`; \"b\".jsonl";

fn cluster() -> Harness {
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    scratch.write(CASES, scratch.read("cases.jsonl"));
    scratch.write("bin/sbatch", SBATCH);
    std::fs::set_permissions(scratch.path("bin/sbatch"), PermissionsExt::from_mode(0o755)).unwrap();
    harness
}

fn flags(harness: &Harness) -> Vec<&str> {
    let fixed = "--agent openai:scripted --operation toposort --mode doc-only,none --trials 3";
    fixed.split(' ').chain(["--base-url", &harness.server.url, "--dataset", CASES]).collect()
}

fn submit(harness: &Harness, arguments: &[&str]) -> Ran {
    let path = format!("{}:{}", harness.scratch.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = harness.scratch.program(project("runners/slurm/submit"));
    Ran::of(command.env("PATH", path).env("SKILLGAUGE", SKILLGAUGE).args(arguments).args(flags(harness)))
}

/// A job's options, and its script with the script's arguments.
fn job(harness: &Harness, id: usize) -> (Vec<String>, Vec<String>) {
    let mut words: Vec<_> =
        harness.scratch.read(&format!("job-{id}")).split_terminator('\0').map(String::from).collect();
    let script = words.split_off(words.iter().position(|word| !word.starts_with('-')).unwrap());
    (words, script)
}

/// As Slurm does it: from a copy of the script, in the folder of the submission.
fn start(harness: &Harness, id: usize, task: &str) -> Ran {
    let (_, script) = job(harness, id);
    harness.scratch.write("spooled", std::fs::read(&script[0]).unwrap());
    Ran::of(harness.scratch.program("bash").arg("spooled").args(&script[1..]).env("SLURM_ARRAY_TASK_ID", task))
}

#[test]
fn the_array_and_its_merge_give_the_unsharded_report_however_often_they_run() {
    let harness = cluster();
    let scratch = &harness.scratch;
    submit(&harness, &["3", FOLDER, "--time=5", "--"]).exits(0).says("array 1 merge 2");
    for (id, own) in [(1, "--array=1-3"), (2, "--dependency=afterany:1")] {
        let (options, _) = job(&harness, id);
        assert!([own, "--time=5", "--requeue"].iter().all(|wanted| options.iter().any(|option| option == wanted)));
    }
    start(&harness, 2, "").exits(3).says("no shard was started");
    ["1", "3", "1"].iter().for_each(|task| _ = start(&harness, 1, task).exits(0));
    start(&harness, 2, "").exits(3).says("Shard 2/3 is missing");
    ["2", "3"].iter().for_each(|task| _ = start(&harness, 1, task).exits(0));
    start(&harness, 2, "").exits(0);
    assert_eq!(harness.server.requests().len(), 12);
    assert!(!scratch.path("ran").exists());

    Ran::of(scratch.command("run --out whole").args(flags(&harness))).exits(0);
    std::fs::rename(scratch.path(FOLDER).join("merged"), scratch.path("merged")).unwrap();
    ["whole", "merged"].iter().for_each(|run| fix_times(scratch, run));
    assert_same_reports(scratch, "merged", "whole");
}

#[test]
fn a_mistake_is_refused_before_anything_is_queued() {
    let harness = cluster();
    for (arguments, why) in [
        ("0 study --", "a number from 1"),
        ("2 --", "give a folder"),
        ("2 100% --", "as a pattern"),
        ("2 study --array=1-9 --", "leave out --array"),
        ("2 study --time 5 --", "as one word"),
        ("2 study -- --out elsewhere", "cannot be used multiple times"),
        ("2 study -- --dry-run", "for a dry run"),
        ("2 study -- no-such-suite", "no suite"),
    ] {
        submit(&harness, &Vec::from_iter(arguments.split(' '))).exits(2).says(why);
    }
    assert!(!harness.scratch.path("job-1").exists() && !harness.scratch.path("study").exists());
}
