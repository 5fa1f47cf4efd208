//! The tutorial's commands work as they are printed, and a newcomer's likely slips are caught.

use crate::support::{Ran, Scratch, files_under, path_with_skillgauge, project};

/// Matches nothing.
const NOTHING_VARIES: &str = r"[^\s\S]";

#[test]
fn every_block_that_needs_no_model_runs_and_the_output_is_real() {
    let page = std::fs::read_to_string(project("docs/tutorial.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script: String = blocks.filter(|block| !block.contains("MODEL")).collect();
    let path = path_with_skillgauge();
    // The saved run stands for the block that needs a model.
    let scratch = Scratch::new();
    let copy = r#"mkdir saved; cp -R "$0" saved/eval-commit-message"#;
    Ran::of(scratch.program("sh").args(["-ec", copy]).arg(project("outputs/tutorial"))).exits(0);
    let script = script.replace("report outputs/", "report saved/");
    Ran::of(scratch.program("sh").args(["-ec", &script]).env("PATH", path)).exits(0).says("word-count script 3/3");

    let dry_run = "eval commit-message --agent relay --dry-run";
    scratch.run(dry_run).exits(0).prints_what_is_shown("docs/tutorial.md", dry_run, NOTHING_VARIES);
    for page in ["README.md", "docs/tutorial.md"] {
        let eval = "eval commit-message --agent relay";
        scratch.run("report saved/eval-commit-message").exits(0).prints_what_is_shown(page, eval, NOTHING_VARIES);
    }
    let skill = scratch.read("commit-message/SKILL.md");
    let materials = files_under(&scratch.path("saved/eval-commit-message/version-1/materials"));
    assert!(materials.iter().any(|file| std::fs::read_to_string(file).unwrap() == skill), "the run has another skill");

    assert!(scratch.path(".agents/skills/orchestrate-trials/SKILL.md").exists());

    scratch.run("dispatch word-count --out outputs/by-sub-agents").exits(0);
    let handouts = scratch.rows("outputs/by-sub-agents/dispatch.jsonl");
    for handout in handouts.iter().filter(|handout| handout["mode"] == "script") {
        scratch.act(handout, "python3 .agents/skills/word-count/scripts/*.py < text.txt > counts.txt");
    }
    scratch.run("collect outputs/by-sub-agents").exits(3).says("500 script 2/2").says("6 of 9 trials pending");
}

/// A skill whose script holds `code`, with one case that expects `3`.
fn adder(code: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("add/SKILL.md", "---\nname: add\ndescription: Adds numbers.\n---\n\nAdd them up.\n");
    scratch.write("add/scripts/add.py", code);
    scratch.write(
        "add/evals/suite.toml",
        "prompt = 'Add {input}.'\n[[case]]\nid = 'two'\ninput = [1, 2]\nexpected = '3'\n",
    );
    scratch
}

const FROM_STANDARD_INPUT: &str = "import json, sys\nprint(sum(json.load(sys.stdin)))\n";

#[test]
fn a_script_that_takes_file_names_keeps_its_authors_command() {
    let scratch = adder("import json, sys\nprint(sum(json.load(open(sys.argv[1]))))\n");
    scratch.run("pack add").exits(0);
    assert_eq!(scratch.read("add/evals/packagings/script/add/SKILL.md"), scratch.read("add/SKILL.md"));
    scratch.run("pack add --script add/scripts/add.py --force").exits(0);
    assert!(scratch.read("add/evals/packagings/script/add/SKILL.md").contains("< INPUT > OUTPUT"));
}

#[test]
fn packagings_that_an_edit_has_not_reached_are_named() {
    let scratch = adder(FROM_STANDARD_INPUT);
    scratch.run("pack add").exits(0);
    assert!(!scratch.run("dispatch add --dry-run").exits(0).stderr.contains("pack --force"));
    scratch.write("add/scripts/add.py", FROM_STANDARD_INPUT.replace("sum", "max"));
    scratch.run("dispatch add --dry-run").exits(0).says("the packagings for inline-code, script are not what");
    scratch.run("pack add --force").exits(0);
    assert!(!scratch.run("dispatch add --dry-run").exits(0).stderr.contains("pack --force"));
}

#[test]
fn one_wrong_answer_from_every_mode_casts_doubt_on_the_expected_one() {
    for (answers, is_doubted) in [(["4", "4"], true), (["4", "5"], false), (["4", "3"], false), (["3", "3"], false)] {
        let scratch = adder(FROM_STANDARD_INPUT);
        scratch.run("pack add").exits(0);
        scratch.run("dispatch add --mode doc-only --mode script --out run").exits(0);
        for (handout, answer) in scratch.rows("run/dispatch.jsonl").iter().zip(answers) {
            scratch.act(handout, &format!("echo {answer} > answer.json"));
        }
        scratch.run("collect run").exits(0);
        let report = scratch.run("report run").exits(0).stdout;
        assert_eq!(report.contains("check the expected answer. In two: first difference"), is_doubted, "{report}");
    }
}
