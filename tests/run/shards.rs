//! `--shard` and `merge`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use skillgauge::internal::experiment::shard::assign;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::report::Format;

use crate::harness::{Harness, answer, bash};
use crate::server::{Reply, Request, Server, done};
use crate::support::{Ran, Scratch, files_under, project};

/// Four repeats of the harness's case in two modes: four trials for each of two shards.
const SMALL: &str = "--operation toposort --dataset cases.jsonl --mode doc-only,none --trials 4";

fn run(harness: &Harness, flags: &str, out: &str) -> Ran {
    harness.scratch.run(&format!("run --agent openai:scripted --base-url {} --out {out} {flags}", harness.server.url))
}

fn two_shards() -> Harness {
    let harness = Harness::new(answer);
    for index in 1..=2 {
        run(&harness, &format!("{SMALL} --shard {index}/2"), &format!("s{index}")).exits(0);
    }
    harness
}

fn copy(scratch: &Scratch, from: &str, to: &str) {
    Ran::of(scratch.program("cp").args(["-R", from, to])).exits(0);
}

fn contents(scratch: &Scratch, folder: &str) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    files_under(&scratch.path(folder)).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn edit_rows(scratch: &Scratch, run: &str, edit: impl Fn(&mut Vec<Value>)) {
    let path = format!("{run}/trials.jsonl");
    let mut rows = scratch.rows(&path);
    edit(&mut rows);
    scratch.write(&path, rows.iter().map(|row| format!("{row}\n")).collect::<String>());
}

/// No two runs take the same time, so each trial gets one that follows from its id.
pub fn fix_times(scratch: &Scratch, run: &str) {
    edit_rows(scratch, run, |rows| {
        for row in rows.iter_mut().filter(|row| !row["timing"].is_null()) {
            row["timing"]["seconds"] = json!(row["trial"].as_str().unwrap().bytes().map(f64::from).sum::<f64>());
        }
    });
}

#[track_caller]
pub fn assert_same_reports(scratch: &Scratch, one: &str, other: &str) {
    for format in ["json", "text", "markdown", "csv", "junit"] {
        let report = |run| scratch.run(&format!("report {run} --format {format}")).exits(0).stdout;
        assert_eq!(report(one), report(other), "{format}");
    }
}

/// Runs the plan whole and in three shards, and returns the grades that occurred.
fn merged_equals_whole(harness: &Harness, flags: &str) -> BTreeSet<String> {
    let scratch = &harness.scratch;
    run(harness, flags, "whole").exits(0);
    fix_times(scratch, "whole");
    let requests = harness.server.requests().len();
    for index in 1..=3 {
        run(harness, &format!("{flags} --shard {index}/3"), &format!("s{index}")).exits(0);
        fix_times(scratch, &format!("s{index}"));
        assert!(!scratch.rows(&format!("s{index}/trials.jsonl")).is_empty());
    }
    assert_eq!(harness.server.requests().len(), 2 * requests);
    scratch.run("merge --out merged s3 s1 s2").exits(0);
    assert_same_reports(scratch, "merged", "whole");
    assert_eq!(scratch.json("merged/run.json")["plan"], scratch.json("whole/run.json")["plan"]);
    ["s1", "s2", "s3"].iter().for_each(|shard| fs::remove_dir_all(scratch.path(shard)).unwrap());
    scratch.run("regrade merged").exits(0).says("0 trials changed");
    let rows = scratch.rows("merged/trials.jsonl");
    rows.iter().filter_map(|row| row["cases"][0]["grade"].as_str()).map(String::from).collect()
}

fn works(command: &'static str) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| if request.results.is_empty() { bash(command) } else { done() }
}

#[test]
fn a_built_in_suite_merges_into_the_unsharded_report() {
    let harness = Harness::new(works("python3 .agents/skills/*/scripts/*.py < input.json > answer.json"));
    let flags = "quick --mode script,doc-only --size 4,8 --cases 2 --batch 1,2 --negatives";
    assert!(merged_equals_whole(&harness, flags).is_superset(&["exact".into(), "wrong".into()].into()));
}

#[test]
fn an_authors_suite_merges_into_the_unsharded_report() {
    let harness = Harness::new(works(
        "echo 3 > total.txt; ls .agents/skills/* && awk '{s+=$1} END {print s}' numbers.txt > sum.txt",
    ));
    let grades = merged_equals_whole(&harness, &format!("'{}'", project("tests/samples/v1/own/adder").display()));
    assert!(grades.is_superset(&["exact".into(), "missing".into(), "passed".into()].into()), "{grades:?}");
}

#[test]
fn a_flow_merges_into_the_unsharded_report() {
    // Only the script arm gets past the first step.
    let harness = Harness::new(works(
        "if [ -e tasks.json ]; then set tasks.json order.json; else set input.json tasks.json; fi; \
         python3 .agents/skills/*/scripts/*.py < $1 > $2",
    ));
    let grades = merged_equals_whole(&harness, &format!("'{}'", project("examples/flow/suite.toml").display()));
    assert_eq!(grades, ["exact", "missing", "wrong"].map(String::from).into());
}

#[test]
fn shards_are_balanced_and_keep_every_arm_of_a_case() {
    let suite = Suite { sizes: vec![4, 8], cases: 12, trials: 2, batches: vec![1, 2, 3], ..Suite::default() };
    let suite = LoadedSuite::from(Suite { negatives: true, ..suite });
    let trials = suite.cases(None).unwrap().plan(&suite.settings).unwrap().plan.trials;
    // Batches of 2 and of 3 tie six cases together: 11 trials in each of five modes.
    let largest_group = 55;
    for count in [1, 2, 3, 7, 16, 500] {
        let (mut homes, mut loads) = (BTreeMap::new(), vec![0; count]);
        for (trial, index) in trials.iter().zip(assign(&trials, count)) {
            loads[index - 1] += 1;
            for name in
                trial.cases.iter().map(String::as_str).chain(trial.cases.is_empty().then_some(trial.arm.request.name()))
            {
                assert_eq!(*homes.entry((trial.arm.operation, name, trial.repeat)).or_insert(index), index);
            }
        }
        assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= largest_group, "{loads:?}");
    }
}

#[test]
fn a_shard_resumes_in_its_own_folder_alone() {
    let harness = two_shards();
    run(&harness, &format!("{SMALL} --shard 1/2"), "s1").exits(0).says("Running 0 of 4");
    run(&harness, &format!("{SMALL} --shard 2/2"), "s1").exits(2).says("it is shard 1/2, not shard 2/2");
    run(&harness, SMALL, "s1").exits(2).says("it is shard 1/2, not the whole plan");
    harness.scratch.run("merge --out merged s1").exits(3);
    run(&harness, SMALL, "merged").exits(2).says("resume its shards");
    assert_eq!(harness.server.requests().len(), 16);
    for shard in ["1/2", "2/2"] {
        let line = harness.line("openai", &format!("--trials 2 --shard {shard}")).replace("--out run", "");
        harness.scratch.run(&line).exits(0).says("Running 1 of 1");
        harness.scratch.run(&line).exits(0).says("Running 0 of 1");
    }
}

#[test]
fn a_dry_run_shows_the_share_and_a_bad_shard_is_refused() {
    let scratch = Harness::new(answer).scratch;
    let ran = scratch.run(&format!("run {SMALL} --shard 1/3 --dry-run")).exits(0).says("has 4 of the plan's 8 trials");
    assert!(ran.stdout.ends_with("\n4 trials\n"));
    for bad in ["0/2", "3/2", "1/0", "1", "1/2/3", "a/b", "1/100001"] {
        scratch.run(&format!("dispatch --shard {bad}")).exits(2).says("I from 1 to N");
    }
}

#[test]
fn every_size_is_run_under_shards() {
    let harness = Harness::new(|_| done());
    let flags = "--operation toposort --mode none --size 2,4 --cases 1 --stop-when-broken --jobs 1";
    run(&harness, flags, "whole").exits(0);
    run(&harness, &format!("{flags} --shard 1/1"), "s1").exits(0).says("stop_when_broken is off");
    assert_eq!(["whole", "s1"].map(|run| harness.scratch.rows(&format!("{run}/trials.jsonl")).len()), [1, 2]);
}

#[test]
fn a_report_of_some_shards_says_that_it_is_a_part() {
    let scratch = two_shards().scratch;
    for format in ["text", "markdown", "html", "json"] {
        let report = scratch.run(&format!("report s2 --format {format}")).exits(3).stdout;
        assert!(report.contains("only a part of a plan"), "{format}");
    }
    scratch.run("report s2 --format csv").exits(3).says("shard 2/2, without the other shards' 4 trials");
    scratch.run("compare s1 s1").exits(3).says("s1 is only a shard");
    assert!(!scratch.run("report s1 s2").exits(0).stdout.contains("only a part"));
}

#[test]
fn empty_shards_run_report_and_merge() {
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    run(&harness, &format!("{SMALL} --trials 1 --shard 2/3").replace("--trials 4", ""), "s2").exits(0).says("has 0 of");
    for format in Format::ALL {
        scratch.run(&format!("report s2 --format {format}")).exits(3);
    }
    scratch.run("merge --out merged s2").exits(3).says("Shard 1/3 is missing, with 2 trials");
    run(&harness, &format!("{SMALL} --trials 1 --shard 1/3").replace("--trials 4", ""), "s1").exits(0);
    scratch.run("merge --out merged s1").exits(0);
    scratch.run(&format!("dispatch {SMALL} --shard 9/9 --out empty")).exits(0).says("Prepared 0 trials");
    scratch.run("collect empty").exits(0);
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn nothing_counts_twice_and_the_shards_stay_as_they_were() {
    let scratch = two_shards().scratch;
    copy(&scratch, "s1", "copy");
    copy(&scratch, "s2", "early");
    edit_rows(&scratch, "early", |rows| rows.truncate(1));
    let before = ["s1", "s2"].map(|shard| contents(&scratch, shard));
    scratch.run("merge --out plain s1 s2").exits(0);
    scratch.run("merge --out many early s1 s1 copy s2 early plain").exits(0).says("Brought 8 trials");
    let merged = contents(&scratch, "many");
    scratch.run("merge --out many many plain s2 early").exits(0).says("Brought 0 trials");
    assert_eq!(contents(&scratch, "many"), merged);
    assert_eq!(scratch.rows("many/trials.jsonl").len(), 8);
    assert_same_reports(&scratch, "many", "plain");
    assert_eq!(["s1", "s2"].map(|shard| contents(&scratch, shard)), before);
    scratch.run("report plain s1 many").exits(0).says("12 trials given more than once");
    scratch.run("report plain early").exits(2).says("two states of one run");
}

#[test]
fn a_merge_names_what_is_missing_keeps_faults_and_grows() {
    let is_down = Arc::new(AtomicBool::new(false));
    let down = Arc::clone(&is_down);
    let harness = Harness::new(
        move |request| if down.load(Relaxed) { Reply::Http(400, "", "no".into()) } else { answer(request) },
    );
    let (scratch, second) = (&harness.scratch, format!("{SMALL} --shard 2/2 --jobs 1"));
    run(&harness, &format!("{SMALL} --shard 1/2"), "s1").exits(0);
    fs::create_dir(scratch.path("s2")).unwrap();
    scratch
        .run("merge --out merged s1 s2")
        .exits(3)
        .says("s2 holds no run yet")
        .says("Shard 2/2 is missing, with 4 trials");
    scratch.run("report merged").exits(3).says("4 trials pending");

    run(&harness, &format!("{second} --max-tokens 1"), "s2").exits(3);
    is_down.store(true, Relaxed);
    run(&harness, &second, "s2").exits(3);
    let open = scratch.json("s2/run.json")["plan"]["trials"][1]["trial"].as_str().unwrap().to_owned();
    scratch.run("merge --out merged s2").exits(3).says(&format!("Shard 2/2 has 3 trials still to end: {open}"));
    is_down.store(false, Relaxed);
    run(&harness, &second, "s2").exits(0);
    scratch.run("merge --out merged s2").exits(0).says("Brought 3 trials");

    let faults =
        |run: &str| scratch.rows(&format!("{run}/trials.jsonl")).iter().filter(|row| row["outcome"] == "fault").count();
    assert!(faults("s2") > 0 && faults("merged") == faults("s2"));
    scratch.run("merge --out at-once s1 s2").exits(0);
    assert_same_reports(scratch, "merged", "at-once");
    scratch.run("regrade merged").exits(0).says("0 trials changed");
}

#[test]
fn a_merge_that_was_cut_short_is_completed() {
    let scratch = two_shards().scratch;
    scratch.run("merge --out whole s1 s2").exits(0);
    copy(&scratch, "whole", "torn");
    let journal = scratch.read("torn/trials.jsonl");
    scratch.write("torn/trials.jsonl", &journal[..journal.len() / 2 + 9]);
    scratch.run("merge --out torn s1 s2").exits(0);
    assert_eq!(scratch.read("torn/trials.jsonl"), journal);
}

#[test]
fn shards_of_another_experiment_are_refused() {
    let harness = two_shards();
    let scratch = &harness.scratch;
    let refused = |why: &str| {
        scratch.run("merge --out merged s1 other").exits(2).says(why);
        assert!(!scratch.path("merged").exists());
        fs::remove_dir_all(scratch.path("other")).unwrap();
    };
    for (flags, why) in [
        ("--shard 2/3", "shards is 2 in the first and 3 in the second"),
        ("--shard 2/2 --seed 2", "seed is 1"),
        ("--shard 2/2 --effort high", "effort is null"),
        ("--shard 2/2 --trial-turns 9", "limits.turns is 30"),
        ("--shard 2/2 --sandbox none", "sandbox is"),
        ("--shard 1/2", "shard 1/2 was run twice"),
        ("", "made without --shard"),
    ] {
        run(&harness, &format!("{SMALL} {flags}"), "other").exits(0);
        refused(why);
    }
    scratch.run(&format!("dispatch {SMALL} --shard 2/2 --out other")).exits(0);
    refused("command is \"run\"");
    for (field, why) in [
        ("/hashes/skills/doc-only~1toposort-tasks", "hashes.skills"),
        ("/versions/skillgauge", "skillgauge is"),
        ("/plan/part_of/trials/0/trial", "other"),
    ] {
        copy(scratch, "s2", "other");
        let mut manifest = scratch.json("other/run.json");
        *manifest.pointer_mut(field).unwrap() = json!("changed");
        scratch.write("other/run.json", manifest.to_string());
        refused(why);
    }
    copy(scratch, "s1", "other");
    edit_rows(scratch, "other", |rows| rows[0]["usage"]["turns"] = json!(9));
    refused("different results for trial");
    copy(scratch, "s2", "other");
    fs::remove_dir_all(scratch.path("other/trials")).unwrap();
    refused("is gone from");
    scratch.write("cases.jsonl", r#"{"id":"pair","input":[]}"#);
    run(&harness, &format!("{SMALL} --shard 2/2"), "other").exits(0);
    refused("hashes.cases");
}

#[test]
fn other_machines_are_noted() {
    let scratch = two_shards().scratch;
    let mut manifest = scratch.json("s2/run.json");
    manifest["versions"]["platform"] = json!("aarch64-elsewhere");
    scratch.write("s2/run.json", manifest.to_string());
    scratch.run("merge --out merged s1 s2").exits(0).says("differ in their platform");
    let merged = scratch.json("merged/run.json");
    assert_eq!(merged["merged"]["shards"]["2"]["versions"], manifest["versions"]);
    assert!(merged["versions"]["platform"].is_null());
}

#[test]
fn no_other_run_or_folder_is_written_to() {
    let harness = two_shards();
    let scratch = &harness.scratch;
    run(&harness, &format!("{SMALL} --shard 1/2 --seed 2"), "other").exits(0);
    scratch.run("merge --out foreign other").exits(3);
    scratch.write("notes/mine.txt", "mine");
    std::os::unix::fs::symlink("s1/trials", scratch.path("link")).unwrap();
    let before = contents(scratch, "");
    for (out, why) in [
        ("s1", "already holds a run"),
        ("other", "already holds a run"),
        ("foreign", "different plans"),
        ("notes", "is not empty"),
        ("s2/merged", "inside the run"),
        ("link/merged", "inside the run"),
    ] {
        scratch.run(&format!("merge --out {out} s1 s2")).exits(2).says(why);
    }
    scratch.run("merge --out merged s1 typo").exits(2).says("typo is not a run");
    assert_eq!(contents(scratch, ""), before);
}

#[test]
fn dispatched_shards_merge_once_their_trials_have_ended() {
    let scratch = Harness::new(answer).scratch;
    let answer_all = |flags: &str, out: &str| {
        scratch.run(&format!("dispatch {SMALL} {flags} --out {out}")).exits(0);
        let handouts = scratch.rows(&format!("{out}/dispatch.jsonl"));
        handouts.iter().for_each(|handout| scratch.act(handout, r#"echo '["2","1"]' > answer.json"#));
        scratch.run(&format!("collect {out}")).exits(0);
        let ids = Vec::from_iter(handouts.iter().map(|handout| handout["trial"].as_str().unwrap()));
        format!("collect {out} --model m --ended {}", ids.join(","))
    };
    let endings = [answer_all("", "whole"), answer_all("--shard 1/2", "s1"), answer_all("--shard 2/2", "s2")];
    scratch.run("merge --out merged s1 s2").exits(3).says("Shard 1/2 has 4 trials still to end");
    scratch.run("collect merged").exits(2).says("collect its shards");
    endings.iter().for_each(|line| _ = scratch.run(line).exits(0));
    scratch.run("merge --out merged s1 s2").exits(0);
    assert_same_reports(&scratch, "merged", "whole");
    // These rows have no time by which to tell one from its twin.
    scratch.run("report merged s1").exits(0).says("4 trials given more than once");
}

#[test]
fn finished_judgments_come_along_and_the_others_are_named() {
    let say = |request: &Request| Reply::Say(if request.text.contains("poet") { "Red roses." } else { "Mud." }.into());
    let harness = Harness::in_scratch(crate::judge::poet(crate::judge::SUITE), say);
    let (scratch, judge) = (&harness.scratch, Server::start(crate::judge::judging));
    let judge_run =
        |run: &str| scratch.run(&format!("judge {run} --agent openai:scripted --base-url {}", judge.url)).exits(0);
    for (flags, out) in [("", "whole"), ("--shard 1/2", "s1"), ("--shard 2/2", "s2")] {
        run(&harness, &format!("poet {flags}"), out).exits(0);
        fix_times(scratch, out);
        judge_run(out);
    }
    scratch.run("judge s2 --dispatch").exits(0);
    scratch.run("merge --out merged s1 s2 s1").exits(0).says("Brought 2 rounds").says("Left out s2/judging-2");
    assert!(!scratch.run("merge --out merged s1 s2").exits(0).stderr.contains("of judging"));
    assert_same_reports(scratch, "merged", "whole");
    let asked = judge.requests().len();
    judge_run("merged").says("assertions");
    assert_eq!(judge.requests().len(), asked);

    ["whole", "s1", "s2"].iter().for_each(|run| _ = judge_run(&format!("{run} --adherence")));
    scratch.run("merge --out merged s1 s2").exits(0).says("only the first list counts");
    assert_same_reports(scratch, "merged", "whole");
}
