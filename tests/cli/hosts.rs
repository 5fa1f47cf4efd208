//! `bench --host`: each host must really break what it breaks on a user's machine, and nothing else.

use std::collections::BTreeSet;

use crate::support::{Ran, Scratch, project, skip};

/// Each host and mode that did not survive, with how it failed.
fn failures(scratch: &Scratch) -> Vec<String> {
    let traces = scratch.rows("run/traces.jsonl");
    let failed = traces.iter().filter(|trace| trace["passed"] == false);
    let words =
        |trace: &serde_json::Value| ["host", "mode", "outcome"].map(|key| trace[key].as_str().unwrap()).join(" ");
    Vec::from_iter(failed.map(words).collect::<BTreeSet<_>>())
}

fn has_bubblewrap(scratch: &Scratch) -> bool {
    let works = scratch.run("bench --host standard --mode wasm --sandbox bubblewrap").status == 0;
    if !works {
        skip("bubblewrap does not work here");
    }
    works
}

#[test]
fn the_built_in_skills_fail_only_where_a_host_lacks_what_they_run_on() {
    let scratch = Scratch::new();
    let ran = scratch.run("bench --host all --out run").exits(0).says("other-processor (stand-in)");
    ran.says("python3: command not found").says("Exec format error");
    assert_eq!(
        failures(&scratch),
        [
            "no-python inline-code fails-loudly",
            "no-python script fails-loudly",
            "no-wasm-runtime wasm fails-loudly",
            "other-processor compiled-binary fails-loudly",
        ]
    );
}

#[test]
fn careless_editions_of_them_fail_on_the_other_hosts() {
    let scratch = Scratch::new();
    scratch.run("export skills").exits(0);
    let edit = |path: &str, from: &str, to: &str| {
        let path = format!("skills/{path}");
        assert!(scratch.read(&path).contains(from), "{path}");
        scratch.write(&path, scratch.read(&path).replace(from, to));
    };
    edit("wasm/normalize-tasks/SKILL.md", "\"SKILL_FOLDER/bin/normalize.wasm\"", "SKILL_FOLDER/bin/normalize.wasm");
    edit("compiled-binary/normalize-tasks/SKILL.md", "test -x", "true || true #");
    let script = "script/normalize-tasks/scripts/normalize.py";
    edit(script, "sys.stdin.buffer.read((256 << 20) + 1)", "sys.stdin.read().encode()");
    let ran = scratch
        .run("bench --skills skills --operation normalize --host spaces,no-exec-bits,not-utf8 --out run")
        .exits(0);
    if ran.stdout.contains("stand-in") {
        return skip("localedef cannot make a Latin-1 locale");
    }
    ran.says("not-utf8 survives SILENTLY WRONG");
    assert_eq!(
        failures(&scratch),
        ["no-exec-bits compiled-binary fails-loudly", "not-utf8 script silently-wrong", "spaces wasm fails-loudly"]
    );
}

/// A skill whose page gives this one command.
fn skill_running(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own/SKILL.md", "---\nname: own\ndescription: Runs.\n---\n```sh\nbash scripts/go.sh\n```\n");
    scratch.write("own/scripts/go.sh", script);
    scratch
}

#[test]
fn a_read_only_folder_cannot_be_made_writable() {
    let scratch = skill_running("cd \"$(dirname \"$0\")\"; chmod -R u+w . ; echo x > cache || exit 9\n");
    if has_bubblewrap(&scratch) {
        scratch.run("bench own --host read-only").exits(0).says("read-only fails loudly").says("Read-only file system");
    }
}

#[test]
fn no_python_can_be_started_by_its_path_either() {
    let scratch =
        skill_running("for p in /usr/bin/python3* /usr/local/bin/python3*; do $p -c pass && exit; done; exit 9\n");
    if !std::path::Path::new("/usr/bin/python3").exists() {
        return skip("there is no Python in /usr/bin");
    }
    scratch.run("bench own --host no-python").exits(0).says("standard survives no-python fails loudly");
    let ran = scratch.run("bench own --host no-python --sandbox none").exits(0);
    ran.says("no-python (stand-in) survives").says("programs are only taken off the path");
}

#[test]
fn an_older_python_has_to_be_given_and_to_be_older() {
    let scratch = skill_running("python3 -c 'import sys; print(sys.executable.endswith(\"/old/bin/python\"))'\n");
    scratch.run("bench own --host old-python").exits(2).says("give one with --old-python");
    scratch.run("bench own --host old-python --old-python python3").exits(2).says("anyway; give an older Python 3");
    scratch.run("bench own --old-python python3").exits(2).says("add --host old-python");

    // This one only says that it is older.
    Ran::of(scratch.program("python3").args(["-m", "venv", "--without-pip", "old"])).exits(0);
    let site = Ran::of(
        scratch.program(scratch.path("old/bin/python")).args(["-c", "import site; print(site.getsitepackages()[0])"]),
    );
    std::fs::write(format!("{}/old.pth", site.stdout.trim()), "import sys; sys.version_info = (3, 7, 1)\n").unwrap();
    let ran = scratch.run("bench own --host old-python --old-python old/bin/python --out run").exits(0);
    ran.says("old-python SILENTLY WRONG").says("expected `False\\n`, got `True\\n`");
    assert_eq!(scratch.json("run/run.json")["conditions"]["old python"], "3.7.1");
}

#[test]
fn pack_accepts_the_packagings_that_the_first_release_wrote() {
    let scratch = Scratch::copy_of("examples");
    let page = "critical-path/evals/packagings/script/critical-path/SKILL.md";
    let released = std::fs::read_to_string(project("tests/samples/v1/packed/script-SKILL.md")).unwrap();
    assert_ne!(scratch.read(page), released);
    scratch.write(page, &released);
    scratch.run("pack critical-path").exits(0).says("script up to date");
    assert!(!scratch.run("run critical-path --dry-run").exits(0).stderr.contains("pack --force"));
    assert_eq!(scratch.read(page), released);
    scratch.run("pack critical-path --force").exits(0).says("script wrote");
    assert!(scratch.read(page).contains("\"SKILL_FOLDER/"));
}
