use skillgauge::internal::experiment::skills::markdown::code_blocks;
use skillgauge::internal::load::files::{Origin, read_folder};
use skillgauge::internal::util::tree::Tree;

use crate::support::Scratch;

const HEAD: &str = "---\nname: demo\ndescription: 'Use when: shouting'\nlicense: MIT\n---\n";
const BODY: &str = "\n# Shout\n\nWrite it in capitals.\n\n## 2. How\u{A0}to Run:\n\nRun `scripts/shout.py`.\n\n### Flags\n\nNone.\n\n## Notes\n\nKeep spaces.\n";
const SCRIPT: &str = "import sys\n\nFENCE = '''\n```\n'''\nprint(sys.stdin.read().upper())\n";

fn demo() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("demo/SKILL.md", [HEAD, BODY].concat());
    scratch.write("demo/scripts/shout.py", SCRIPT);
    scratch
}

fn tree(scratch: &Scratch, folder: &str) -> Tree {
    read_folder(&scratch.path(folder), Origin::Answers).unwrap()
}

fn names(scratch: &Scratch, mode: &str) -> Vec<String> {
    tree(scratch, &format!("demo/evals/packagings/{mode}/demo")).keys().cloned().collect()
}

#[test]
fn packing_a_built_in_skill_gives_the_built_in_five() {
    let scratch = Scratch::new();
    scratch.run("export ours --operation toposort").exits(0);
    let programs =
        "--binary ours/compiled-binary/toposort-tasks/bin/toposort --module ours/wasm/toposort-tasks/bin/toposort.wasm";
    for source in ["script", "inline-code"] {
        scratch.run(&format!("pack ours/{source}/toposort-tasks {programs} --out {source}")).exits(0);
        assert!(tree(&scratch, source) == tree(&scratch, "ours"), "from {source}");
    }
}

#[test]
fn packagings_share_all_but_how_to_run_and_the_code() {
    let scratch = demo();
    scratch.write("demo/references/words.md", "Words.");
    scratch.write("demo/scripts/data.txt", "");
    scratch.write("demo/evals/key.txt", "");
    scratch.run("pack demo").exits(0).says("compiled-binary not made").says("--binary").says("--module");
    assert_eq!(names(&scratch, "doc-only"), ["SKILL.md", "references/words.md"]);
    assert_eq!(names(&scratch, "inline-code"), names(&scratch, "doc-only"));
    assert_eq!(names(&scratch, "script"), ["SKILL.md", "references/words.md", "scripts/data.txt", "scripts/shout.py"]);
    let text = |mode| scratch.read(&format!("demo/evals/packagings/{mode}/demo/SKILL.md"));
    for text in ["doc-only", "inline-code", "script"].map(text) {
        assert!(text.starts_with(&format!("{HEAD}\n# Shout\n\n## How to run\n")) && !text.contains("Flags"), "{text}");
        assert!(text.ends_with("\n\n## Overview\n\nWrite it in capitals.\n\n## Notes\n\nKeep spaces.\n"), "{text}");
    }
    assert_eq!(code_blocks(&text("inline-code"), "python"), [SCRIPT]);
}

#[test]
fn it_says_why_a_script_cannot_go_inline() {
    for (file, text, reason) in [
        ("scripts/shout.py", "import os, helper as h\n", "imports the skill's `helper`"),
        ("scripts/shout.py", "open(__file__ + '.txt')\n", "`__file__`"),
        ("SKILL.md", &format!("{HEAD}{BODY}\n```python\n1\n```\n"), "has a `python` block"),
    ] {
        let scratch = demo();
        scratch.write("demo/scripts/helper.py", "text = input()\n");
        scratch.write(&format!("demo/{file}"), text);
        scratch.run("pack demo").exits(0).says("inline-code not made").says(reason).says("script wrote");
        assert!(!scratch.path("demo/evals/packagings/inline-code").exists());
    }
}

#[test]
fn what_would_spoil_the_comparison_is_refused() {
    let scratch = demo();
    scratch.run("pack demo --module demo/scripts/shout.py").exits(2).says("is not a WASM module");
    scratch.run("pack demo --script absent.py").exits(2).says("cannot read absent.py");
    scratch.run("pack demo --out demo/evals/../more").exits(2).says("would overlap the skill");
    scratch.write("demo/SKILL.md", format!("{HEAD}{BODY}Or use shout.py.\n"));
    scratch.run("pack demo").exits(2).says("demo/SKILL.md:22: this names scripts/shout.py");
    scratch.write("demo/SKILL.md", format!("{HEAD}## How to run\n\nRun scripts/shout.py"));
    scratch.run("pack demo").exits(2).says("demo/SKILL.md:6: there are no rules");
    assert!(!scratch.path("demo/evals").exists());
}

#[test]
fn only_force_replaces_a_packaging_and_nothing_replaces_the_skill() {
    let scratch = demo();
    scratch.run("pack demo").exits(0);
    scratch.run("pack demo").exits(0).says("script up to date");
    scratch.write("demo/evals/packagings/script/demo/mine.txt", "mine");
    scratch.write("demo/SKILL.md", format!("{HEAD}{BODY}More.\n"));
    let before = tree(&scratch, "demo");
    scratch.run("pack demo").exits(2).says("--force");
    assert!(tree(&scratch, "demo") == before);
    scratch.run("pack demo --force").exits(0);
    assert_eq!(names(&scratch, "script"), ["SKILL.md", "scripts/shout.py"]);

    before.write(&scratch.path("all/script/demo")).unwrap();
    scratch.run("pack all/script/demo --out all --force").exits(0).says("is the skill itself").says("doc-only wrote");
    assert!(tree(&scratch, "all/script/demo") == before);
}
