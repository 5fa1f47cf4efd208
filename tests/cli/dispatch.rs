//! The "sub-agents" here are shell commands. They test the machinery and measure nothing.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Ran, SKILLGAUGE, Scratch, files_under};

const ANSWER: &str = "[\"2\",\"1\"]\n";

struct Handed {
    id: String,
    mode: String,
    workspace: PathBuf,
    prompt: String,
}

fn dispatch(scratch: &Scratch, flags: &str) -> Vec<Handed> {
    scratch.write("cases.jsonl", r#"{"id":"pair","input":[{"id":1,"deps":[2]},{"id":2}],"expected":["2","1"]}"#);
    scratch.run(&format!("dispatch --operation toposort --dataset cases.jsonl --out run {flags}")).exits(0);
    let handed = |row: &Value| {
        let text = |key: &str| row[key].as_str().unwrap().to_owned();
        Handed { id: text("trial"), mode: text("mode"), workspace: text("workspace").into(), prompt: text("prompt") }
    };
    scratch.rows("run/dispatch.jsonl").iter().map(handed).collect()
}

fn last_row(scratch: &Scratch, trial: &Handed) -> Value {
    scratch.rows("run/trials.jsonl").into_iter().rfind(|row| row["trial"] == *trial.id).unwrap_or_default()
}

fn grade(scratch: &Scratch, trial: &Handed) -> Value {
    last_row(scratch, trial)["cases"][0]["grade"].clone()
}

fn answer(trial: &Handed, text: &str) {
    fs::write(trial.workspace.join("answer.json"), text).unwrap();
}

#[test]
fn each_workspace_can_run_its_own_packaging_with_an_empty_home() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--workspaces \"it's a folder\"");
    for trial in &trials {
        let skill = ".agents/skills/toposort-tasks";
        let command = match &*trial.mode {
            "doc-only" => format!("printf %s '{ANSWER}'"),
            "inline-code" => {
                format!("sed -n '/^```python/,/^```$/p' {skill}/SKILL.md | sed '1d;$d' > p.py && python3 p.py")
            }
            "script" => format!("python3 {skill}/scripts/toposort.py"),
            "compiled-binary" => format!("{skill}/bin/toposort"),
            _ => format!("wasi-run {skill}/bin/toposort.wasm"),
        };
        let prefix = trial.prompt.split('`').find(|part| part.starts_with("cd ")).unwrap();
        let script = format!("{prefix} {command} < input.json > answer.json");
        let mut shell = scratch.program("/bin/sh");
        Ran::of(shell.args(["-c", &script]).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", scratch.path("home")))
            .exits(0);
    }
    assert!(!scratch.path("home").exists(), "wasi-run found no warm cache, and compiled the module");
    scratch.run("collect run").exits(0).says("toposort pair 1/1 1/1 1/1 1/1 1/1");
    let inline = trials.iter().find(|trial| trial.mode == "inline-code").unwrap();
    assert!(scratch.path(&format!("run/trials/{}/files/p.py", inline.id)).exists());
}

#[test]
fn nothing_shown_to_an_agent_reveals_the_arm_or_the_answer() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--trials 2");
    let prompts: BTreeSet<_> = trials.iter().map(|trial| trial.prompt.replace(&trial.id, "ID")).collect();
    assert_eq!((trials.len(), prompts.len()), (10, 1));
    for word in ["doc-only", "inline-code", "script/", "compiled", "wasm", "skillgauge", "benchmark", "measur", "trial"]
    {
        assert!(!trials[0].prompt.contains(word), "{word}");
    }
    let program = fs::read(SKILLGAUGE).unwrap();
    for path in [files_under(&scratch.path("run")), files_under(&scratch.path("tmp"))].concat() {
        let bytes = fs::read(&path).unwrap();
        assert!(bytes != program && !String::from_utf8_lossy(&bytes).contains(ANSWER.trim()), "{}", path.display());
    }
    assert_eq!(scratch.json("run/run.json")["catalog_in_prompt"], true);
    let input = fs::read_to_string(trials[0].workspace.join("input.json")).unwrap();
    assert_eq!(input, "[\n{\"id\":1,\"deps\":[2]},\n{\"id\":2}\n]\n");
}

#[test]
fn baselines_have_no_skill() {
    let scratch = Scratch::new();
    for trial in dispatch(&scratch, "--mode in-prompt --mode none") {
        assert!(!trial.workspace.join(".agents/skills").exists() && !trial.prompt.contains("available_skills"));
        assert_eq!(trial.prompt.contains("Place one task at a time"), trial.mode == "in-prompt");
    }
}

#[test]
fn the_order_is_random_and_follows_the_seed() {
    let order = |seed| {
        let trials = dispatch(&Scratch::new(), &format!("--mode doc-only,script,none --trials 5 --seed {seed}"));
        trials.into_iter().map(|trial| trial.mode).collect::<Vec<_>>()
    };
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn pending_is_not_missing_and_collect_can_be_repeated() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--mode doc-only --trials 4");
    scratch.run("collect run").exits(3).says("4 of 4 trials pending");
    assert_eq!(scratch.read("run/trials.jsonl"), "");

    answer(&trials[0], "[\"2\"");
    answer(&trials[1], "[\"2\", \"1\"]");
    scratch.run("collect run").exits(3);
    assert_eq!([grade(&scratch, &trials[0]), grade(&scratch, &trials[1])], ["wrong", "equivalent"]);
    scratch.run("collect run").exits(3);
    assert_eq!(scratch.rows("run/trials.jsonl").len(), 2);

    answer(&trials[0], ANSWER);
    scratch.run(&format!("collect run --ended {}", trials[2].id)).exits(3).says("1/3").says("1 of 4 trials pending");
    assert_eq!([grade(&scratch, &trials[0]), grade(&scratch, &trials[2])], ["exact", "missing"]);
    assert_eq!(last_row(&scratch, &trials[3]), Value::Null);

    let ids: Vec<_> = trials.iter().map(|trial| trial.id.as_str()).collect();
    scratch.run(&format!("collect run --ended {}", ids.join(" "))).exits(0).says("1/4");
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
    scratch.run("collect run").exits(0).says("1/4");
}

#[test]
fn an_ended_trial_cannot_be_mended_or_run_again() {
    let scratch = Scratch::new();
    let trial = &dispatch(&scratch, "--mode doc-only --trials 2")[0];
    answer(trial, "[]");
    scratch.run(&format!("collect run --ended {}", trial.id)).exits(3);
    fs::create_dir(&trial.workspace).unwrap();
    answer(trial, ANSWER);
    scratch.run(&format!("collect run --ended {} --tokens 9", trial.id)).exits(3);
    assert_eq!(
        (grade(&scratch, trial), &last_row(&scratch, trial)["usage"]["total_tokens"]),
        (json!("wrong"), &json!(9))
    );
    scratch.run(&format!("collect run --ended {} --fault oops", trial.id)).exits(2).says("cannot be run again");
}

#[test]
fn a_repeated_ending_says_what_it_replaces() {
    let scratch = Scratch::new();
    let trial = &dispatch(&scratch, "--mode doc-only")[0];
    let end = |flags: &str| scratch.run(&format!("collect run --ended {} {flags}", trial.id)).exits(0);
    for adds_only in ["--model a", "--model a --tokens 9 --seconds 2", ""] {
        assert!(!end(adds_only).stderr.contains("changed from"), "{adds_only}");
    }
    end("--model b --tokens 7").says(r#"model changed from "a" to "b""#).says("tokens changed from 9 to 7");
    assert_eq!(last_row(&scratch, trial)["model"], "b");
}

#[test]
fn the_planned_input_is_graded_even_if_the_copy_was_edited() {
    let scratch = Scratch::new();
    let trial = &dispatch(&scratch, "--mode doc-only")[0];
    fs::write(trial.workspace.join("input.json"), "[]").unwrap();
    answer(trial, "[]\n");
    scratch.run("collect run").exits(0);
    assert_eq!(grade(&scratch, trial), "wrong");
    assert!(last_row(&scratch, trial)["notes"][0].as_str().unwrap().contains("changed input.json"));
}

#[test]
fn a_link_a_pipe_or_a_huge_file_is_not_an_answer() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--mode doc-only --trials 4");
    let path = |index: usize| trials[index].workspace.join("answer.json");
    scratch.write("key", ANSWER);
    std::os::unix::fs::symlink(scratch.path("key"), path(0)).unwrap();
    Ran::of(scratch.program("mkfifo").arg(path(1))).exits(0);
    fs::File::create(path(2)).unwrap().set_len(1 << 40).unwrap();
    fs::create_dir(path(3)).unwrap();
    scratch.run("collect run").exits(0);
    for (trial, why) in
        trials.iter().zip(["symbolic link", "not a regular file", "over the limit", "not a regular file"])
    {
        assert_eq!(grade(&scratch, trial), "missing");
        assert!(last_row(&scratch, trial)["notes"][0].as_str().unwrap().contains(why));
    }
}

#[test]
fn time_is_reported_or_runs_from_the_first_act_or_is_unknown() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--mode doc-only --trials 3");
    let date = |path: &Path, seconds| {
        let file = fs::File::options().create(true).append(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    for trial in &trials {
        answer(trial, ANSWER);
        date(&trial.workspace.join("answer.json"), 1042);
    }
    trials[..2].iter().for_each(|trial| date(&trial.workspace.join("started"), 1000));
    let ending =
        json!({"trial": trials[0].id, "model": "m", "tokens": 5, "tool_calls": 2, "seconds": 1.5, "limit": "turns"});
    Ran::of(scratch.command("collect run --endings -").write_stdin(ending.to_string())).exits(0);

    let rows: Vec<_> = trials.iter().map(|trial| last_row(&scratch, trial)).collect();
    assert_eq!(rows[0]["timing"], json!({"seconds": 1.5, "source": "orchestrator"}));
    assert_eq!(
        [&rows[0]["model"], &rows[0]["outcome"], &rows[0]["usage"]["tool_calls"]],
        [&json!("m"), &json!("limit"), &json!(2)]
    );
    assert_eq!(rows[1]["timing"], json!({"seconds": 42.0, "source": "first-act"}));
    assert_eq!([&rows[2]["timing"], &rows[2]["usage"]["total_tokens"], &rows[2]["followed_mode"]], [&Value::Null; 3]);
}

#[test]
fn a_fault_is_counted_never_scored_and_can_be_retried() {
    let scratch = Scratch::new();
    let trial = &dispatch(&scratch, "--mode script")[0];
    fs::remove_dir_all(trial.workspace.parent().unwrap()).unwrap();
    scratch.run(&format!("collect run --ended {}", trial.id)).exits(2).says("its workspace is gone");
    scratch.run(&format!("collect run --ended {} --fault 'lost folder'", trial.id)).exits(3).says("0/0");
    assert!(trial.workspace.join("input.json").exists());
    answer(trial, ANSWER);
    scratch.run(&format!("collect run --ended {} --fault 'lost folder'", trial.id)).exits(2).says("already recorded");
    scratch.run("collect run").exits(0).says("1/1");
    let outcomes: Vec<_> = scratch.rows("run/trials.jsonl").iter().map(|row| row["outcome"].clone()).collect();
    assert_eq!(outcomes, ["fault", "finished"]);
}

#[test]
fn a_damaged_run_is_mended_or_refused_with_the_place() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--mode doc-only --trials 2");
    answer(&trials[0], ANSWER);
    scratch.run("collect run --ended nobody").exits(2).says("no trial \"nobody\"");
    scratch.run("collect run").exits(3);
    let whole = scratch.read("run/trials.jsonl");
    scratch.write("run/trials.jsonl", format!("{whole}{{\"trial\":\"t"));
    answer(&trials[1], ANSWER);
    scratch.run("collect run").exits(0);
    assert_eq!(scratch.rows("run/trials.jsonl").len(), 2);

    scratch.write("run/trials.jsonl", format!("{whole}{{\n{whole}"));
    scratch.run("collect run").exits(2).says("trials.jsonl:2:");
    scratch.write("run/trials.jsonl", whole);
    scratch.write("run/cases.jsonl", scratch.read("run/cases.jsonl").replace("[2]", "[]"));
    scratch.run("collect run").exits(2).says("cases.jsonl has changed");
    scratch.write("run/run.json", r#"{"format_version": 99}"#);
    scratch.run("collect run").exits(2).says("format version 99").says("upgrade");
}

#[test]
fn hand_out_keeps_a_steady_number_of_trials_out() {
    let scratch = Scratch::new();
    let trials = dispatch(&scratch, "--mode doc-only --trials 4");
    let next = |flags: &str| {
        let printed = scratch.run(&format!("collect run --hand-out 2 {flags}")).exits(3).stdout;
        let rows = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        rows.map(|row| {
            trials.iter().position(|trial| row == json!({"trial": trial.id, "prompt": trial.prompt})).unwrap()
        })
        .collect::<Vec<_>>()
    };
    assert_eq!(next(""), [0, 1]);
    answer(&trials[0], ANSWER);
    fs::write(trials[0].workspace.join("account.txt"), "By hand.\n").unwrap();
    assert!(next("").is_empty());
    assert_eq!(next(&format!("--ended {}", trials[0].id)), [2]);
    assert_eq!(next(&format!("--ended {} --fault lost", trials[1].id)), [1]);
    assert_eq!(last_row(&scratch, &trials[0])["self_reported"], "By hand.");
}
