use std::fs;

use serde_json::Value;

use crate::support::{Ran, Scratch, project, skip};

#[test]
fn every_vector_passes_in_the_reference() {
    let scratch = Scratch::new();
    let vectors = fs::read_to_string(project("datasets/vectors.jsonl")).unwrap();
    assert_eq!(vectors.lines().count(), 60);
    for line in vectors.lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| vector[key].as_str();
        let ran =
            Ran::of(scratch.command("reference").arg(text("operation").unwrap()).write_stdin(text("stdin").unwrap()));
        assert_eq!(ran.stdout, text("stdout").unwrap_or_default(), "{line}");
        assert_eq!(ran.status, text("error").map_or(0, |_| 1), "{line}");
        if let Some(code) = text("error") {
            assert!(
                ran.stderr.starts_with(&format!("error: {code}: ")) && ran.stderr.lines().count() == 1,
                "{}",
                ran.stderr
            );
        }
    }
}

#[test]
fn every_case_and_vector_passes_in_the_four_executable_modes_as_the_readme_shows() {
    let scratch = Scratch::new();
    let times_and_sizes = r"\d+\.\d";
    scratch.run("bench --out run").exits(0).prints_what_is_shown("README.md", "bench", times_and_sizes);
    let traces = scratch.rows("run/traces.jsonl");
    let ids = |text: String| Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()["name"].take()));
    for dataset in ["datasets/vectors.jsonl", "datasets/edges.jsonl"] {
        for id in ids(fs::read_to_string(project(dataset)).unwrap()) {
            for mode in ["inline-code", "script", "compiled-binary", "wasm"] {
                assert!(traces.iter().any(|trace| trace["case"] == id && trace["mode"] == mode), "{id} {mode}");
            }
        }
    }
    assert!(traces.iter().all(|trace| trace["passed"] == true && trace["mode"] != "doc-only"));
}

#[test]
#[ignore = "upstream's cases have no licence and are not in this repository; set UPSTREAM_CASES to their folder"]
fn upstreams_files_pass_unchanged() {
    let folder = std::path::absolute(std::env::var_os("UPSTREAM_CASES").expect("UPSTREAM_CASES is set")).unwrap();
    for (operation, file, count) in
        [("normalize", "tasks", 5), ("normalize", "tasks-hard", 6), ("toposort", "tasks-toposort", 6)]
    {
        let scratch = Scratch::new();
        let mut command = scratch.command(&format!("bench --operation {operation} --dataset"));
        Ran::of(command.arg(folder.join(format!("{file}.jsonl")))).exits(0).says(&format!("wasm {count}/{count}"));
    }
}

#[test]
fn a_file_in_upstreams_form_passes() {
    let scratch = Scratch::new();
    let row =
        r#"{"id":"t-1","notes":"A pair.","input":[{"id":"1","deps":["2"]},{"id":"2","deps":[]}],"expected":["2","1"]}"#;
    scratch.write("tasks.jsonl", row);
    scratch.run("bench --operation toposort --dataset tasks.jsonl").exits(0).says("wasm 1/1");
}

/// The test runs itself again as CI would run it.
#[test]
fn a_test_that_would_skip_fails_in_ci() {
    if std::env::var_os("ONLY_SKIP").is_some() {
        return skip("a tool is missing");
    }
    let again = |variables: &[(&str, &str)]| {
        let mut command = Scratch::new().program(std::env::current_exe().unwrap());
        command.current_dir("/").arg("a_test_that_would_skip_fails_in_ci").env("ONLY_SKIP", "1");
        Ran::of(command.envs(variables.iter().copied()))
    };
    again(&[]).exits(0).says("skipped bench::a_test_that_would_skip_fails_in_ci: a tool is missing");
    again(&[("CI", "true")]).exits(101).says("no test may skip in CI");
}

#[test]
fn each_packaging_fails_when_it_is_broken() {
    for (mode, file, from, to) in [
        ("doc-only", "SKILL.md", r#""status":"doing""#, r#""status":"going""#),
        ("inline-code", "SKILL.md", r#""wip": "doing""#, r#""wip": "going""#),
        ("script", "scripts/normalize.py", r#""wip": "doing""#, r#""wip": "going""#),
        ("compiled-binary", "bin/normalize", "doing", "going"),
        ("wasm", "bin/normalize.wasm", "doing", "going"),
    ] {
        let scratch = Scratch::new();
        scratch.run("export skills").exits(0);
        let path = scratch.path(&format!("skills/{mode}/normalize-tasks/{file}"));
        let mut bytes = fs::read(&path).unwrap();
        while let Some(at) = bytes.windows(from.len()).position(|window| window == from.as_bytes()) {
            bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        }
        fs::write(&path, bytes).unwrap();

        let ran = scratch.run("bench --skills skills --operation normalize --dataset basic").exits(1);
        let failures: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("FAILED")).collect();
        assert!(
            !failures.is_empty() && failures.iter().all(|line| line.starts_with(&format!("FAILED normalize {mode}")))
        );
        assert!(ran.stdout.lines().any(|line| line.starts_with("+ ") && line.contains("going")), "{}", ran.stdout);
    }
}

#[test]
fn a_refusal_must_be_made_as_the_contract_says() {
    let scratch = Scratch::new();
    scratch.run("export skills --mode script").exits(0);
    scratch.write("cases.jsonl", r#"{"id":"a","operation":"toposort","stdin":"1","error":"not-an-array"}"#);
    for (program, status) in [
        ("raise SystemExit('error: not-an-array: x')", 0),
        ("raise SystemExit('error: invalid-json: x')", 1),
        ("raise SystemExit('error: not-an-array: x\\ny')", 1),
        ("print(1); raise SystemExit('error: not-an-array: x')", 1),
        ("import sys; print('error: not-an-array: x', file=sys.stderr)", 1),
    ] {
        scratch.write("skills/script/toposort-tasks/scripts/toposort.py", program);
        scratch.run("bench --skills skills --mode script --dataset cases.jsonl").exits(status);
    }
}

#[test]
fn a_mode_that_cannot_run_is_named_with_the_remedy() {
    let scratch = Scratch::new();
    let mut command = scratch.command("bench --dataset basic --operation toposort");
    let ran = Ran::of(command.env("PATH", "").env_remove("SKILLGAUGE_PYTHON")).exits(1);
    ran.says("toposort script: python3 was not found; install Python 3.9").says("compiled-binary 4/4");

    scratch.run("export skills").exits(0);
    fs::remove_file(scratch.path("skills/compiled-binary/toposort-tasks/bin/toposort")).unwrap();
    scratch
        .run("bench --skills skills --dataset basic --mode compiled-binary")
        .exits(1)
        .says("bin/toposort is missing");
}

#[test]
fn a_shim_is_asked_once_and_never_timed() {
    let scratch = Scratch::new();
    scratch.write("shim", format!("#!/bin/sh\necho x >> {}\nexec python3 \"$@\"\n", scratch.path("calls").display()));
    Ran::of(scratch.program("chmod").args(["+x", "shim"])).exits(0);
    Ran::of(scratch.command("bench --dataset basic --mode script").env("SKILLGAUGE_PYTHON", "./shim")).exits(0);
    assert_eq!(scratch.read("calls"), "x\n");
}

#[test]
fn out_never_overwrites() {
    let scratch = Scratch::new();
    scratch.run("bench --dataset basic --mode compiled-binary --out run").exits(0);
    let before = scratch.read("run/traces.jsonl");
    scratch.run("bench --dataset hard --mode compiled-binary --out run").exits(2).says("already holds a run");
    scratch.run("dispatch --out run").exits(2).says("already holds a run");
    assert_eq!(scratch.read("run/traces.jsonl"), before);
    scratch.write("notes/mine.txt", "mine");
    scratch.run("dispatch --out notes").exits(2).says("notes is not empty");
}

#[test]
fn an_authors_packagings_are_held_to_the_suites_answers() {
    let scratch = Scratch::new();
    let head = "---\nname: shout\ndescription: Shouts.\n---\n";
    let program = "import sys\nprint(sys.stdin.read().upper())\n";
    scratch.write("own/all/doc-only/shout/SKILL.md", format!("{head}Use capitals.\n"));
    scratch.write("own/all/inline-code/shout/SKILL.md", format!("{head}```python\n{program}```\n"));
    scratch.write("own/all/script/shout/SKILL.md", format!("{head}Run tools/loud.py.\n"));
    scratch.write("own/all/script/shout/tools/loud.py", program);
    scratch.write("own/all/script/shout/tools/helper.py", "");
    let cases =
        "[[case]]\nid = 'word'\ninput = 'hi'\nexpected = 'HI'\n[[case]]\nprompt = 'Whisper.'\nshould_trigger = false\n";
    scratch.write("own/suite.toml", format!("prompt = 'Shout {{input}}.'\nskills = 'all'\n{cases}"));
    let ran = scratch.run("bench own").exits(0).says("Left out 1 case").says("inline-code 1/1").says("script 1/1");
    assert!(!ran.says("doc-only needs an agent").stdout.contains("example ok"));

    scratch.write("own/all/script/shout/tools/loud.py", program.replace("upper", "title"));
    scratch.run("bench own").exits(1).says("script 0/1").says("case word: first difference at byte 1");
    scratch.write("own/all/script/shout/tools/loud.py", format!("{program}sys.exit(3)\n"));
    scratch.run("bench own").exits(1).says("exit status 3");
    scratch.write("own/all/script/shout/SKILL.md", format!("{head}Run something.\n"));
    scratch.run("bench own").exits(1).says("not clear which file is the program");
    scratch.run("bench own --mode doc-only").exits(2).says("no packaging that holds a program");
}
