//! Runs that an earlier release left half finished must still resume. Never edit these samples.
//!
//! They were made with scripted agents, and are not results. Their workspaces' paths were changed to `/workspaces/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{ANSWER, commands};
use crate::judge::JUDGE;
use crate::server::Server;
use crate::support::{Ran, Scratch, files_under, project};

/// A copy of the half-finished samples, beside the skill that they measure.
fn samples() -> Scratch {
    let scratch = Scratch::copy_of("tests/samples/v1/half-finished");
    Ran::of(scratch.program("cp").arg("-R").arg(project("tests/samples/v1/own")).arg(".")).exits(0);
    scratch
}

fn id(row: &Value) -> String {
    row["trial"].as_str().unwrap().to_owned()
}

fn sorted(ids: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut ids = Vec::from_iter(ids);
    ids.sort();
    ids
}

fn contents(folder: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    files_under(&folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// A run as it was before it resumed.
struct Before {
    run: &'static str,
    files: BTreeMap<PathBuf, Vec<u8>>,
    rows: usize,
    finished: Vec<String>,
    unfinished: Vec<String>,
}

impl Before {
    fn read(scratch: &Scratch, run: &'static str) -> Self {
        let (manifest, rows) = (scratch.json(&format!("{run}/run.json")), scratch.rows(&format!("{run}/trials.jsonl")));
        let planned = sorted(manifest["plan"]["trials"].as_array().unwrap().iter().map(id));
        let is_finished = |trial: &String| rows.iter().any(|row| id(row) == *trial && row["outcome"] != "fault");
        let (finished, unfinished) = planned.into_iter().partition(is_finished);
        Self { run, files: contents(scratch.path(run)), rows: rows.len(), finished, unfinished }
    }

    /// The numbers of finished trials, unfinished trials and faults.
    fn counts(&self) -> [usize; 3] {
        [self.finished.len(), self.unfinished.len(), self.rows - self.finished.len()]
    }

    /// Each unfinished trial has gained one row, and nothing else has changed.
    #[track_caller]
    fn assert_completed(&self, scratch: &Scratch) {
        let run = self.run;
        let added = scratch.rows(&format!("{run}/trials.jsonl")).split_off(self.rows);
        assert_eq!(sorted(added.iter().map(id)), self.unfinished);
        assert!(added.iter().all(|row| row["outcome"] == "finished"), "{added:?}");

        let folder = |trial: &String| scratch.path(&format!("{run}/trials/{trial}"));
        let is_within = |trials: &[String], file: &PathBuf| trials.iter().any(|trial| file.starts_with(folder(trial)));
        let now = contents(scratch.path(run));
        // A new attempt replaces the files that a fault left.
        for (file, bytes) in self.files.iter().filter(|(file, _)| !is_within(&self.unfinished, file)) {
            let is_journal = ["trials.jsonl", "dispatch.jsonl", "handed.jsonl"].iter().any(|name| file.ends_with(name));
            let is_kept = |now: &Vec<u8>| if is_journal { now.starts_with(bytes) } else { now == bytes };
            assert!(now.get(file).is_some_and(is_kept), "{file:?} has changed");
        }
        for file in now.keys().filter(|file| is_within(&self.finished, file)) {
            assert!(self.files.contains_key(file), "{file:?} is new");
        }
        scratch.run(&format!("report {run}")).exits(0);
        scratch.run(&format!("regrade {run}")).exits(0).says("0 trials changed");
    }
}

/// A model that prints its workspace's name, which is the trial's id, and then runs `script`.
fn model(script: &str) -> Server {
    Server::start(commands(&["echo ${PWD##*/}", script]))
}

/// Runs `line` twice. The first time must ask the model for just the unfinished trials, and the second for nothing.
#[track_caller]
fn resume(scratch: &Scratch, before: &Before, line: &str, server: &Server) {
    for _ in 0..2 {
        scratch.run(&format!("{line} --agent openai:scripted --sandbox none --base-url {}", server.url)).exits(0);
        let requests = server.requests();
        let named = requests.iter().filter(|request| request.results.len() == 1);
        assert_eq!(sorted(named.map(|request| request.results[0].trim().to_owned())), before.unfinished);
        assert_eq!(requests.len(), 3 * before.unfinished.len());
        before.assert_completed(scratch);
    }
}

/// Points the hand-outs of `run` at the copy of the workspaces that were kept for `sample`.
fn move_workspaces(scratch: &Scratch, run: &str, sample: &str) {
    let (file, root) = (format!("{run}/dispatch.jsonl"), scratch.path(&format!("workspaces/{sample}")));
    scratch.write(&file, scratch.read(&file).replace("/workspaces/", &format!("{}/", root.display())));
}

fn handout(scratch: &Scratch, run: &str, trial: &str) -> Value {
    scratch.rows(&format!("{run}/dispatch.jsonl")).into_iter().find(|row| row["trial"] == trial).unwrap()
}

/// The numbers of answers that passed and that were graded.
fn passes(scratch: &Scratch, run: &str) -> [u64; 2] {
    let report = scratch.run(&format!("report {run} --format json")).exits(0).json();
    let cells = report["cells"].as_array().unwrap();
    ["passed", "total"].map(|key| cells.iter().map(|cell| cell[key].as_u64().unwrap()).sum())
}

/// All four judgments count, they are in one round, and the judged trials are as they were.
#[track_caller]
fn assert_judged(scratch: &Scratch, judged: &Before) {
    let run = judged.run;
    let report = scratch.run(&format!("report {run} --format json")).exits(0).json();
    assert_eq!(report["judged"]["judgments"].as_array().unwrap().len(), 4);
    assert!(!scratch.path(&format!("{run}/judging-2")).exists());
    assert_eq!(judged.counts(), [12, 0, 0]);
    judged.assert_completed(scratch);
}

#[test]
fn a_run_of_an_authors_skill_resumes() {
    let scratch = samples();
    let before = Before::read(&scratch, "run");
    assert_eq!(before.counts(), [6, 6, 1]);
    let server = model("echo 3 > total.txt; awk '{ sum += $1 } END { print sum }' numbers.txt > sum.txt");
    resume(&scratch, &before, "run own/adder --out run", &server);
    // One of the earlier answers is wrong.
    assert_eq!(passes(&scratch, "run"), [7, 8]);
}

#[test]
fn a_run_of_a_built_in_operation_resumes() {
    let scratch = samples();
    let before = Before::read(&scratch, "run-built-in");
    assert_eq!(before.counts(), [5, 17, 1]);
    let line = "run --operation toposort --dataset cases.jsonl --mode doc-only,script,in-prompt --negatives \
        --trials 2 --out run-built-in";
    resume(&scratch, &before, line, &model(&format!("printf %s '{ANSWER}' > answer.json")));
    assert_eq!(passes(&scratch, "run-built-in"), [6, 6]);
}

#[test]
fn a_judge_resumes_in_its_round() {
    let scratch = samples();
    let (judged, before) = (Before::read(&scratch, "judged"), Before::read(&scratch, "judged/judging"));
    assert_eq!(before.counts(), [2, 2, 0]);
    resume(&scratch, &before, "judge judged", &model(JUDGE));
    assert_judged(&scratch, &judged);
}

#[test]
fn dispatched_judgments_are_collected_in_their_round() {
    const ROUND: &str = "judged-by-dispatch/judging";
    let scratch = samples();
    move_workspaces(&scratch, ROUND, "judged-by-dispatch");
    let (judged, before) = (Before::read(&scratch, "judged-by-dispatch"), Before::read(&scratch, ROUND));
    assert_eq!(before.counts(), [2, 2, 0]);

    scratch.run("judge judged-by-dispatch --dispatch").exits(0).says("2 judgments to make");
    let handed = scratch.run(&format!("collect {ROUND} --hand-out 4")).exits(3).stdout;
    assert_eq!(sorted(handed.lines().map(|line| id(&serde_json::from_str(line).unwrap()))), before.unfinished);
    for trial in &before.unfinished {
        scratch.act(&handout(&scratch, ROUND, trial), JUDGE);
    }
    let ended = before.unfinished.join(",");
    scratch.run(&format!("collect {ROUND} --ended {ended} --model scripted")).exits(0).says("4 of 4 judgments made");
    scratch.run("judge judged-by-dispatch --dispatch").exits(0).says("(scripted) assertions skill 50%");

    before.assert_completed(&scratch);
    assert_judged(&scratch, &judged);
    assert_eq!(scratch.rows(&format!("{ROUND}/dispatch.jsonl")).len(), 4);
    assert!(!scratch.path("workspaces/judged-by-dispatch").exists());
}

#[test]
fn a_dispatched_flow_goes_on_from_its_hand_outs() {
    let scratch = samples();
    move_workspaces(&scratch, "dispatch", "dispatch");
    let before = Before::read(&scratch, "dispatch");
    assert_eq!(before.counts(), [3, 5, 0]);
    let ids = |file: &str| Vec::from_iter(scratch.rows(&format!("dispatch/{file}")).iter().map(id));
    let mut open = ids("handed.jsonl");
    open.retain(|trial| before.unfinished.contains(trial));
    assert_eq!((open.len(), ids("dispatch.jsonl").len()), (2, 7));

    // The first of the two that are out has already left its answer, and so only needs to be reported.
    let answered = open[0].clone();
    while !open.is_empty() {
        let trial = open.remove(0);
        if trial != answered {
            let step = "if [ -f sum.txt ]; then echo $((2 * $(cat sum.txt))) > answer.json; else echo 3 > sum.txt; fi";
            scratch.act(&handout(&scratch, "dispatch", &trial), step);
        }
        let ran = scratch.run(&format!("collect dispatch --ended {trial} --model scripted --hand-out 2"));
        open.extend(ran.stdout.lines().map(|line| id(&serde_json::from_str(line).unwrap())));
        assert!(open.len() <= 2, "{open:?}");
        ran.exits(if open.is_empty() { 0 } else { 3 });
    }

    before.assert_completed(&scratch);
    let planned = sorted([before.finished, before.unfinished].concat());
    assert_eq!(sorted(ids("handed.jsonl")), planned);
    assert_eq!(sorted(ids("dispatch.jsonl")), planned);
    assert_eq!(passes(&scratch, "dispatch"), [4, 4]);
    assert!(!scratch.path("workspaces/dispatch").exists());
}

#[test]
fn the_samples_name_no_folder_of_a_machine() {
    let files = contents(project("tests/samples/v1/half-finished"));
    assert!(files.len() > 100);
    for (file, bytes) in files {
        let text = String::from_utf8(bytes).unwrap();
        assert!(!["/tmp/", "/home/", "/root/", "/Users/", "/usr/"].iter().any(|path| text.contains(path)), "{file:?}");
    }
}

#[test]
fn a_version_2_run_resumes_with_its_links_folders_and_modes() {
    let scratch = Scratch::copy_of("tests/samples/v2");
    // Git keeps neither an empty folder nor this mode.
    let restore = "cd linker/evals/fixture; mkdir -m 755 empty; chmod 600 list.txt";
    Ran::of(scratch.program("sh").args(["-ec", restore])).exits(0);
    let before = Before::read(&scratch, "half-finished");
    assert_eq!(before.counts(), [2, 4, 0]);
    let server = model("test -d empty -a -L latest.txt && .agents/skills/linker/bin/count latest.txt > answer.json");
    resume(&scratch, &before, "run linker --out half-finished", &server);
    assert_eq!(passes(&scratch, "half-finished"), [5, 6]);
}
