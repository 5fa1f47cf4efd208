//! The example of an author's operation in every packaging that Python allows.

use skillgauge::internal::experiment::skills::markdown::code_blocks;
use skillgauge::internal::load::files::{Origin, read_folder};

use crate::support::{Ran, Scratch, project};

const SCRIPT: &str = "critical-path/scripts/critical_path.py";

fn copy() -> Scratch {
    let scratch = Scratch::new();
    read_folder(&project("examples/critical-path"), Origin::Answers)
        .unwrap()
        .write(&scratch.path("critical-path"))
        .unwrap();
    scratch
}

fn python(scratch: &Scratch, program: &str, input: &str) -> Ran {
    Ran::of(scratch.program("python3").arg(program).write_stdin(input))
}

#[test]
fn the_packagings_are_not_stale() {
    let scratch = copy();
    scratch.run("pack critical-path --out fresh").exits(0);
    let [fresh, committed] =
        ["fresh", "critical-path/evals/packagings"].map(|path| read_folder(&scratch.path(path), Origin::Answers));
    assert!(fresh.unwrap() == committed.unwrap(), "the packagings are stale; run `make skills`");
}

#[test]
fn both_programs_give_the_answers_of_the_reference() {
    let scratch = copy();
    scratch.run("bench critical-path --out run").exits(0);
    let traces = scratch.rows("run/traces.jsonl");
    for mode in ["inline-code", "script"] {
        assert_eq!(traces.iter().filter(|trace| trace["mode"] == mode && trace["passed"] == true).count(), 15);
    }
}

#[test]
fn bench_finds_a_planted_bug() {
    for (right, wrong, case) in [
        ("name = min(choices)", "name = max(choices)", "tie-by-text"),
        ("latest[after] == finish", "latest[after] >= finish", "shortcut"),
    ] {
        let scratch = copy();
        scratch.write(SCRIPT, scratch.read(SCRIPT).replace(right, wrong));
        scratch.run("pack critical-path --force").exits(0);
        scratch.run("bench critical-path --dataset critical-path/evals/cases.jsonl --out run").exits(1).says("FAILED");
        let traces = scratch.rows("run/traces.jsonl");
        assert_eq!(traces.iter().filter(|trace| trace["case"] == case && trace["passed"] == false).count(), 2);
    }
}

#[test]
fn the_worked_example_is_right() {
    let scratch = copy();
    let blocks = code_blocks(&scratch.read("critical-path/SKILL.md"), "json");
    assert_eq!(python(&scratch, "critical-path/evals/reference.py", &blocks[0]).exits(0).stdout, blocks[1]);
}

#[test]
fn the_script_says_why_there_is_no_schedule() {
    let scratch = copy();
    for (input, reason) in [
        (r#"[{"id":"a","duration":0,"deps":["a"]}]"#, "cycle"),
        (r#"[{"id":"a","duration":1,"deps":["b"]}]"#, "the deps of a"),
        (r#"[{"id":"a","duration":1.5}]"#, "the duration of a"),
        (r#"[{"id":"a","duration":1},{"id":"a","duration":1}]"#, "task 2 needs an id"),
        ("[", "error: Expecting value"),
    ] {
        assert_eq!(python(&scratch, SCRIPT, input).exits(1).says(reason).stdout, "");
    }
}
