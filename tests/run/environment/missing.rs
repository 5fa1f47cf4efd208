//! What a skill needs: finding that out beforehand, and giving no verdict if a trial lacked it.

use super::greeter;
use crate::harness::{Harness, bash, commands};
use crate::server::done;
use crate::support::{Scratch, tool};

const SUITE: &str =
    "[[case]]\nprompt = 'Greet Ann.'\nassertions = [{ type = 'contains', path = 'said', value = 'hi' }]";
const SCRIPTS: &str = ".agents/skills/greeter/scripts";

fn with_script(name: &str, text: &str, command: &str) -> Harness {
    let harness = greeter(SUITE, commands(&[&command.replace("SCRIPTS", SCRIPTS)]));
    harness.scratch.write(&format!("greeter/scripts/{name}"), text);
    harness
}

#[test]
fn a_missing_module_comes_first_and_no_gate_can_tell_until_it_is_supplied() {
    let harness = with_script("greet.py", "import salute\nprint('hi')\n", "python3 SCRIPTS/greet.py > said");
    let ran = harness.go("eval greeter --require helps --require no-regression --min-score 50").exits(3);
    assert!(ran.stdout.starts_with("A dependency is missing, so there is no verdict"), "{}", ran.stdout);
    assert_eq!(ran.stdout.matches("cannot be told: greeter lacked salute (1 trial)").count(), 3, "{}", ran.stdout);
    assert!(!ran.stdout.contains("0/1"), "{}", ran.stdout);
    let warning = ran.stderr.find("setup = \"pip install salute\"").unwrap();
    assert!(warning < ran.stderr.find("ound 1").unwrap(), "{}", ran.stderr);

    let report = |format: &str| harness.scratch.run(&format!("report run --format {format}"));
    assert!(report("text").stdout.starts_with("A dependency is missing"));
    report("markdown").says("for want of salute");
    report("html").says("for want of salute");
    report("junit").says("errors=\"1\"").says("a dependency is missing");
    report("text").says("greeter seems to need what its trials lack: the Python package salute.");
    let json = report("json").json();
    assert_eq!(json["warnings"][0]["code"], "missing-dependency");
    assert_eq!(json["effects"][0]["missing"]["names"]["salute"], 1);
    assert!(json["effects"][0]["lift"].is_null() && json["verdicts"][0]["finding"] == "no-data", "{json}");

    let setup = "--allow-setup --setup 'cd .venv/lib/*/site-packages; touch salute.py'";
    let mended =
        harness.go(&format!("eval greeter --require helps --trials 12 {setup}")).exits(0).says("The skill helps");
    assert!(!mended.stderr.contains("seems to need"));
    harness.scratch.run("compare run/version-1 run/version-2").exits(3).says("for want of salute");
}

#[test]
fn trials_that_lacked_something_are_not_reused_since_the_machine_may_have_it_now() {
    let harness = with_script("greet.sh", "no-such-program\n", "bash SCRIPTS/greet.sh");
    harness.go("eval greeter").exits(0).says("no-such-program (1 trial)");
    let before = harness.server.requests().len();
    harness.go("eval greeter").exits(0);
    assert_eq!(harness.server.requests().len(), 2 * before);
}

#[test]
fn each_kind_of_program_shows_what_it_lacks() {
    let Some(_) = tool("node") else { return };
    for (name, text, command, lacked) in [
        ("a.py", "import subprocess\nsubprocess.run(['no-such-tool'])", "python3 SCRIPTS/a.py", Some("no-such-tool")),
        ("a.js", "require('no-such-package')", "node SCRIPTS/a.js", Some("no-such-package")),
        ("a.rb", "puts 1", "no-such-ruby SCRIPTS/a.rb", Some("no-such-ruby")),
        ("a.py", "raise SystemExit('Error: run pip install salute')", "python3 SCRIPTS/a.py", Some("salute")),
        ("a.py", "import salute", "python3 -c 'import salute'", Some("salute")),
        ("a.py", "import salute", "python3 SCRIPTS/a.py 2>&1 | tail -1", Some("salute")),
        // These are the fault of the agent, or of the skill.
        ("a.py", "print(1)", "python3 SCRIPTS/a.py; python3 -c 'import salute'; no-such-tool", None),
        ("a.py", "import json", "python3 -c 'import salute'", None),
        ("a.py", "import scripts.a", "python3 SCRIPTS/a.py", None),
        ("a.py", "open('absent.txt')", "python3 SCRIPTS/a.py", None),
    ] {
        let harness = with_script(name, text, command);
        let ran = harness.greet("").exits(0);
        assert_eq!(harness.only_row()["audit"]["missing"][0].as_str(), lacked, "{command}: {:?}", harness.results());
        assert_eq!(ran.stderr.contains("A dependency is missing"), lacked.is_some());
    }
}

#[test]
fn a_program_that_the_agent_got_to_work_lacked_nothing() {
    let harness = greeter(SUITE, |request| match request.results.len() {
        0 => bash(&format!("python3 {SCRIPTS}/greet.py")),
        1 => bash(&format!("touch salute.py; PYTHONPATH=. python3 {SCRIPTS}/greet.py > said")),
        _ => done(),
    });
    harness.scratch.write("greeter/scripts/greet.py", "import salute\nprint('hi')\n");
    assert!(!harness.greet("").exits(0).says("1/1").stderr.contains("A dependency is missing"));
}

#[test]
fn lint_and_init_find_needs_in_manifests_and_imports() {
    let scratch = Scratch::new();
    for (path, text) in [
        ("art/SKILL.md", "---\nname: art\ndescription: Draws.\n---\nRead ../colours/SKILL.md first.\n"),
        ("colours/SKILL.md", "---\nname: colours\ndescription: Chooses colours.\n---\nRed.\n"),
        (
            "art/requirements.txt",
            "\u{feff}# pinned\r\nPillow >= 10  # images\r\n-r more.txt\r\npywin32; os_name == 'nt'\r\n",
        ),
        ("art/package.json", r#"{"dependencies": {"sharp": "^0.33.0"}, "devDependencies": {"jest": "*"}}"#),
        ("art/scripts/inline.py", "# /// script\n# dependencies = [\"rich\"]\n# ///\nimport rich\n"),
        (
            "art/scripts/draw.py",
            "\"\"\"Usage:\nimport nothing\n\"\"\"\nimport os, yaml as y\nfrom PIL import Image\nfrom . import a\nimport inline\n\
             import oddity.part\nsubprocess.run(['ffmpeg', '-i'])\n",
        ),
        (
            "art/scripts/draw.mjs",
            "import fs from 'node:fs'\nimport path from 'path'\nimport { a } from '@org/kit/sub'\nimport b from './b.js'\n",
        ),
        ("art/scripts/draw.sh", "cat a | jq .\necho 'use pandoc'\n"),
        ("art/tests/test_draw.py", "import pytest\n"),
    ] {
        scratch.write(path, text);
    }
    let setup = r#"setup = "pip install 'Pillow>=10' rich pyyaml oddity && npm install sharp@'^0.33.0' @org/kit""#;
    let ran = scratch.run("lint art").exits(0).says(setup).says("companions = [\"colours\"]");
    ran.says("only repeat an import: oddity (scripts/draw.py)").says("apt-get install ffmpeg jq nodejs");
    assert!(!scratch.run("lint colours --strict").exits(0).stderr.contains("needs"));

    scratch.run("init art").exits(0);
    let suite = scratch.read("art/evals/suite.toml");
    let uncommented =
        suite.replace("# [environment]\n# setup", "[environment]\nsetup").replace("# companions", "companions");
    scratch.write("art/evals/suite.toml", uncommented);
    scratch
        .run("run art --dry-run")
        .exits(0)
        .says("pip install 'Pillow>=10' rich")
        .says("gives every arm this skill: colours");
}
