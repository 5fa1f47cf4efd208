use skillgauge::internal::experiment::skills::inlined::scripts_in;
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

pub fn tree(scratch: &Scratch, folder: &str) -> Tree {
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
fn a_script_that_cannot_stand_alone_goes_inline_with_its_path() {
    for (file, text) in [
        ("scripts/shout.py", "import os, helper as h\n"),
        ("scripts/shout.py", "open(__file__ + '.txt')\n"),
        ("SKILL.md", &format!("{HEAD}{BODY}\n```python\n1\n```\n")),
    ] {
        let scratch = demo();
        scratch.write("demo/scripts/helper.py", "text = input()\n");
        scratch.write(&format!("demo/{file}"), text);
        scratch.run("pack demo").exits(0).says("inline-code wrote").says("script wrote");
        let page = scratch.read("demo/evals/packagings/inline-code/demo/SKILL.md");
        assert_eq!(Vec::from_iter(scripts_in(&page).keys()), ["scripts/helper.py", "scripts/shout.py"]);
    }
}

#[test]
fn what_would_spoil_the_comparison_is_refused() {
    let scratch = demo();
    scratch.run("pack demo --module demo/scripts/shout.py").exits(2).says("is not a WASM module");
    scratch.run("pack demo --script absent.py").exits(2).says("cannot read absent.py");
    scratch.run("pack demo --out demo/evals/../more").exits(2).says("would overlap the skill");
    assert!(!scratch.path("demo/evals").exists());

    scratch.write("demo/SKILL.md", format!("{HEAD}{BODY}Or use shout.py.\n"));
    scratch.write("module.wasm", "\0asm");
    let ran = scratch.run("pack demo --module module.wasm --out a").exits(0);
    ran.says("doc-only not made: SKILL.md:22 names scripts/shout.py").says("wasm not made: SKILL.md:22 names");
    scratch.write("other.py", SCRIPT);
    scratch.run("pack demo --script other.py --out b").exits(0).says("script not made: SKILL.md:22 names");
    scratch.write("demo/SKILL.md", format!("{HEAD}## How to run\n\nRun scripts/shout.py"));
    scratch.run("pack demo --out c").exits(0).says("doc-only not made: SKILL.md has no rules");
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
