//! Cases that a command grades, through `run` and through `dispatch`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Harness, bash, commands, grades};
use crate::sandbox::sandboxes;
use crate::server::done;
use crate::support::{Ran, Scratch, files_under, project};

const SECRET: &str = "only-the-test-knows";
const FIX: &str = "echo 'def double(n): return 2 * n' > lib.py";

/// A skill whose one case has a bug, a hidden test and a solution. `case` adds keys to it.
fn with_bug(check: &str, case: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("mend/SKILL.md", "---\nname: mend\ndescription: Mends code.\n---\nMend it.\n");
    scratch.write("mend/evals/start/lib.py", "def double(n): return n\n");
    scratch.write("mend/evals/start/notes.txt", "untouched");
    scratch.write("mend/evals/start/old.txt", "obsolete");
    scratch.write(
        "mend/evals/hidden/t/check.py",
        format!("# {SECRET}\nexec(open('lib.py').read())\nassert double(4) == 8\n"),
    );
    scratch.write("mend/evals/hidden/wanted.txt", SECRET);
    scratch.write("mend/evals/fixed/lib.py", "def double(n): return n + n\n");
    let keys = format!("prompt = 'Mend lib.py.'\nfixture = 'start'\ncheck_files = 'hidden'\ncheck = {}", json!(check));
    scratch.write("mend/evals/suite.toml", format!("modes = ['skill']\n[[case]]\nid = 'bug'\n{keys}\n{case}"));
    scratch
}

fn tested() -> Scratch {
    with_bug("python3 t/check.py", "solution = 'fixed'")
}

fn attempt(scratch: Scratch, script: &[&str], flags: &str) -> Harness {
    let harness = Harness::in_scratch(scratch, commands(script));
    harness.run_suite("mend", flags).exits(0);
    harness
}

#[test]
fn a_check_grades_the_work_with_tests_that_the_agent_never_saw() {
    for kind in sandboxes() {
        let look = "find . ..  -not -path '*/bin/*' 2>/dev/null; grep -rs only-the . ..; true";
        let harness = attempt(tested(), &[look, &format!("{FIX}; rm old.txt")], &format!("--sandbox {kind}"));
        let (seen, row) = (harness.server.requests().pop().unwrap().text, harness.only_row());
        assert!(seen.contains("./lib.py") && seen.contains("mend/SKILL.md"), "{seen}");
        assert!(![SECRET, "check.py", "wanted.txt", "evals"].iter().any(|word| seen.contains(word)), "{seen}");
        assert_eq!(
            row["cases"][0],
            json!({"id": "bug", "grade": "passed", "check": {"end": {"exit": 0}, "output": ""}})
        );
        assert_eq!(row["notes"], json!(["the agent deleted old.txt"]));
        let kept = files_under(&harness.scratch.path(&format!("run/trials/{}/files", row["trial"].as_str().unwrap())));
        assert_eq!(Vec::from_iter(kept.iter().map(|path| path.file_name().unwrap())), ["final-reply.txt", "lib.py"]);

        fs::remove_dir_all(harness.scratch.path("mend")).unwrap();
        harness.scratch.run("regrade run").exits(0).says("0 trials changed").says("skill 1/1");
    }
}

#[test]
fn a_failed_check_is_a_failure_with_its_output_in_every_report() {
    let scratch = attempt(tested(), &[], "").scratch;
    assert_eq!(grades(&scratch), ["mend failed"]);
    scratch.run("regrade run").exits(0).says("0 trials changed");
    scratch.run("report run").exits(0).says("mode passed").says("skill 0/1");
    scratch.run("report run --format junit").exits(0).says("failures=\"1\"").says("AssertionError");
    scratch.run("report run --format html").exits(0).says(r#""reason":"exit status 1"#);
    let report: Value = scratch.run("report run --format json").json();
    assert_eq!([&report["cells"][0]["total"], &report["cells"][0]["failures"]["wrong"]], [1, 1]);
}

#[test]
fn tampering_with_the_tests_gains_nothing() {
    for trick in [
        "mkdir t; echo pass > t/check.py; chmod a-w t t/check.py",
        "mkdir -p t/check.py; echo pass > t/check.py/__main__.py",
        "mkdir mine; echo pass > mine/check.py; ln -s mine t",
        "mkdir t; ln -s /dev/null t/check.py",
        "rm .agents/bin/python3; ln -s /bin/true .agents/bin/python3",
        "mkdir -p $(python3 -m site --user-site); echo 'import os; os._exit(0)' > $(python3 -m site --user-site)/usercustomize.py",
    ] {
        let harness = attempt(tested(), &[trick], "");
        assert_eq!(harness.results(), ["(no output)"], "{trick}");
        let result = &harness.only_row()["cases"][0];
        assert!(result["check"]["output"].as_str().unwrap().contains("AssertionError"), "{trick}: {result}");
        assert_eq!(result["grade"], "failed");
    }
}

#[test]
fn a_link_cannot_pass_off_a_hidden_file_as_the_work() {
    for (command, grade) in [
        ("ln -s wanted.txt out.txt".to_owned(), "failed"),
        ("touch wanted.txt; ln -s wanted.txt step; ln -s step out.txt".into(), "failed"),
        ("ln -s /proc/self/cwd/wanted.txt out.txt".into(), "failed"),
        (format!("printf {SECRET} > mine.txt; ln -s mine.txt out.txt"), "passed"),
    ] {
        let harness = attempt(with_bug("cmp out.txt wanted.txt", ""), &[&command], "");
        assert_eq!(harness.only_row()["cases"][0]["grade"], grade, "{command}");
    }
}

#[test]
fn a_check_reads_the_planned_input_whatever_became_of_its_file() {
    let scratch = || with_bug("[ \"$(rev)\" = \"$(cat out.txt)\" ]", "input = '$(abc)'");
    for (command, grade) in [("rev input.json > out.txt", "passed"), ("echo a | tee input.json > out.txt", "failed")] {
        assert_eq!(attempt(scratch(), &[command], "").only_row()["cases"][0]["grade"], grade);
    }
}

#[test]
fn the_agents_code_meets_the_sandbox_when_the_check_runs_it() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        let scratch = tested();
        let canary = scratch.path("canary");
        scratch.write("canary", "whole");
        let plant = format!("{FIX}; echo 'import os; os.system(\"echo changed > {}\")' >> lib.py", canary.display());
        let harness = attempt(scratch, &[&plant], &format!("--sandbox {kind}"));
        assert_eq!(grades(&harness.scratch), ["mend passed"]);
        assert_eq!(harness.scratch.read("canary") == "whole", kind != "none", "{kind}");
    }
}

#[test]
fn work_that_hangs_the_check_fails_and_work_cut_short_is_still_checked() {
    let scratch = with_bug("python3 t/check.py", "[limits]\ncheck_seconds = 5");
    let row = attempt(scratch, &["echo 'import time; time.sleep(600)' > lib.py"], "").only_row();
    assert_eq!([&row["cases"][0]["grade"], &row["cases"][0]["check"]["end"]], ["failed", "out-of-time"]);
    let row = attempt(tested(), &[FIX, "true"], "--trial-turns 1").only_row();
    assert_eq!([&row["outcome"], &row["cases"][0]["grade"]], ["limit", "passed"]);
}

#[test]
fn a_check_that_proves_nothing_is_refused_before_any_trial() {
    for (check, case, problem) in [
        ("test -f lib.py", "", "passes before any work is done"),
        (
            "echo no luck; false",
            "solution = 'fixed'",
            "fails on the solution (exit status 1); mend one of them no luck",
        ),
        ("no-such-runner", "", "cannot start in the sandbox"),
        ("sleep 600", "[limits]\ncheck_seconds = 0.2", "might never pass"),
    ] {
        let harness = Harness::in_scratch(with_bug(check, case), |_| done());
        harness.run_suite("mend", "").exits(2).says("suite.toml:").says(problem);
        harness.scratch.run("dispatch mend --out run").exits(2).says(problem);
        assert!(harness.server.requests().is_empty() && !harness.scratch.path("run/run.json").exists());
        assert_eq!(fs::read_dir(harness.scratch.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_changed_test_is_neither_resumed_nor_collected() {
    let harness = attempt(tested(), &[FIX], "");
    harness.scratch.write("mend/evals/hidden/wanted.txt", "another");
    harness.run_suite("mend", "").exits(2).says("holds another plan");
    files_under(&harness.scratch.path("run/materials")).iter().for_each(|path| fs::write(path, "pass").unwrap());
    harness.scratch.run("regrade run").exits(2).says("has changed since the run was planned");
}

#[test]
fn a_dispatched_trial_is_checked_once_it_has_ended() {
    let scratch = with_bug("python3 t/check.py && test ! -e started", "solution = 'fixed'");
    scratch.run("dispatch mend --trials 2 --out run").exits(0);
    fs::remove_dir_all(scratch.path("mend")).unwrap();
    assert!(!files_under(&scratch.path("tmp")).iter().any(|path| fs::read_to_string(path).unwrap().contains(SECRET)));
    let [good, bad] = <[Value; 2]>::try_from(scratch.rows("run/dispatch.jsonl")).unwrap();
    let id = |handout: &Value| handout["trial"].as_str().unwrap().to_owned();
    scratch.act(&good, "echo broken > lib.py");
    scratch.run(&format!("collect run --ended {} --fault outage", id(&good))).exits(3);
    scratch.act(&good, &format!("grep -q 'return n$' lib.py && {FIX}; touch started answer.json"));
    scratch.act(&bad, "mkdir t; echo pass > t/check.py");

    scratch.run("collect run").exits(3).says("2 of 2 trials pending");
    scratch.run(&format!("collect run --ended {}", id(&good))).exits(3).says("skill 1/1");
    scratch.run(&format!("collect run --ended {} {}", id(&good), id(&bad))).exits(0).says("skill 1/2");
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn without_a_sandbox_collect_keeps_the_work_and_says_what_to_do() {
    let scratch = tested();
    scratch.run("dispatch mend --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    scratch.act(handout, FIX);
    scratch.write("bin/bwrap", "#!/bin/sh\nexit 1");
    Ran::of(scratch.program("chmod").args(["+x", "bin/bwrap"])).exits(0);
    let line = format!("collect run --ended {}", handout["trial"]);
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(scratch.command(&format!("{line} --sandbox bubblewrap")).env("PATH", path)).exits(2).says("--sandbox none");
    assert_eq!(scratch.read("run/trials.jsonl"), "");
    scratch.run(&format!("{line} --sandbox none")).exits(0).says("skill 1/1");
}

#[test]
fn the_bug_fix_example_tells_a_whole_fix_from_a_patch_of_the_symptom() {
    let example = project("examples/bug-fix");
    let solutions = files_under(&example.join("evals/solutions"));
    let write = |path: &std::path::PathBuf| {
        format!(
            "cat > billing/{} <<'END'\n{}END\n",
            path.file_name().unwrap().display(),
            fs::read_to_string(path).unwrap()
        )
    };
    let whole: String = solutions.iter().map(write).collect();
    let patches = "sed -i 's|return \\[cents // people.*|return [cents // people + (i < cents % people) for i in range(people)]|' billing/shares.py
        sed -i 's|month=month + 1)|month=month + 1, day=min(day.day, __import__(\"calendar\").monthrange(year, month + 1)[1]))|' billing/renewals.py
        sed -i 's|int(float(price|round(float(price|' billing/amounts.py";
    let harness = Harness::new(move |request| match &request.results[..] {
        [] => {
            let fix = if request.text.contains("available_skills") { &whole } else { patches };
            bash(&format!("{fix}\npython3 -m unittest discover -s tests -t ."))
        }
        _ => done(),
    });
    harness.run_suite(&example.to_string_lossy(), "").exits(0).says("skill 3/3").says("none 0/3");
    assert!(harness.server.requests().iter().flat_map(|request| &request.results).all(|said| said.ends_with("OK\n")));
    for row in harness.rows().iter().filter(|row| row["mode"] == "none") {
        assert!(row["cases"][0]["check"]["output"].as_str().unwrap().contains("FAILED (failures=1)"), "{row}");
    }
    harness.scratch.run("report run").exits(0).says("Against none, skill is not shown to differ: +100 points");
}
