use crate::support::Scratch;

const SUITE: &str = "my skill/evals/suite.toml";

fn with_skill() -> Scratch {
    let scratch = Scratch::new();
    let description = "|\n  Sorts \"numbers\" in {input}, {name}\n  and C:\\data, e.g. Totals. Use when asked.";
    scratch.write("my skill/SKILL.md", format!("---\nname: demo\ndescription: {description}\n---\nSort them.\n"));
    scratch
}

/// The prompts that the skill's suite hands out.
fn prompts(scratch: &Scratch, out: &str) -> Vec<String> {
    scratch.run(&format!("dispatch 'my skill' --out {out}")).exits(0);
    let rows = scratch.rows(&format!("{out}/dispatch.jsonl"));
    rows.iter().map(|row| row["prompt"].as_str().unwrap().to_owned()).collect()
}

/// Uncomments each line that is TOML, but for `files`.
fn uncomment(scratch: &Scratch) {
    let is_toml =
        |line: &&str| *line == "[[case]]" || line.split(' ').nth(1) == Some("=") && !line.starts_with("files");
    let text = scratch.read(SUITE);
    let lines = text.lines().map(|line| line.strip_prefix("# ").filter(is_toml).unwrap_or(line));
    scratch.write(SUITE, lines.collect::<Vec<_>>().join("\n"));
    scratch.write("my skill/evals/fixture/total.py", "");
    scratch.write("my skill/evals/tests/test_total.py", "from total import total\n");
}

#[test]
fn the_suite_works_as_it_is_and_is_never_replaced() {
    let scratch = with_skill();
    scratch.run("init 'my skill'").exits(0).says("skillgauge run 'my skill' --dry-run");
    scratch.run("run 'my skill' --dry-run").exits(0).says("3 trials");
    scratch.run("run 'my skill'").exits(2).says("no agent is named");
    let asked = "Sorts \"numbers\" in (input), (name) and C:\\data, e.g. Totals.\n";
    assert_eq!(prompts(&scratch, "run").iter().filter(|prompt| prompt.contains(asked)).count(), 2);

    uncomment(&scratch);
    let edited = scratch.read(SUITE);
    scratch.run("run 'my skill' --dry-run").exits(0).says("7 trials");
    scratch.run("init 'my skill'").exits(2).says("already exists");
    assert_eq!(scratch.read(SUITE), edited);
    scratch.run("init tmp").exits(2).says("is not a skill");
    assert!(!scratch.path("tmp/evals").exists());
}

#[test]
fn it_keeps_the_cases_that_an_author_has() {
    let scratch = with_skill();
    scratch.write("my skill/evals/evals.json", r#"{"evals": [{"id": 1, "prompt": "Sort 2 and 1."}]}"#);
    scratch.run("init 'my skill'").exits(0);
    let prompts = prompts(&scratch, "run");
    assert!(prompts.len() == 2 && prompts.iter().all(|prompt| prompt.contains("Sort 2 and 1.")), "{prompts:?}");
}

#[test]
fn a_script_becomes_the_reference_for_its_packagings() {
    let scratch = with_skill();
    scratch.write("my skill/scripts/sort.py", "import json, sys\nprint(sorted(json.load(sys.stdin)))\n");
    scratch.run("pack 'my skill'").exits(0);
    scratch.run("init 'my skill'").exits(0);
    scratch.run("run 'my skill' --dry-run").exits(0).says("inline-code");
    uncomment(&scratch);
    scratch.run("bench 'my skill' --out run").exits(0);
    let modes: Vec<_> = scratch.rows("run/traces.jsonl").iter().map(|trace| trace["mode"].clone()).collect();
    assert_eq!(modes, ["inline-code", "script"]);
}
