use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::util::error::ErrorKind;

use crate::author::{EVALS, author};
use crate::support::Scratch;

fn cases(id: &str) -> String {
    format!(r#"{{"evals": [{{"id": "{id}", "prompt": "Do {id}.", "assertions": ["It is done."]}}]}}"#)
}

fn error_kind(scratch: &Scratch, skill: &str) -> ErrorKind {
    LoadedSuite::read(scratch.path(skill).to_str().unwrap()).and_then(|suite| suite.outline()).err().unwrap().kind()
}

#[test]
fn cases_under_the_skills_name_are_found_with_or_without_history() {
    for mark in ["repo/.git/HEAD", "repo/.gitignore"] {
        for place in [
            "evals/adder/evals.json",
            "evals/adder.json",
            "evals/adder-evals.json",
            "tests/maths/adder/eval.yaml",
            "testing/adder/evals/evals.json",
            "plugins/maths/evals/adder/cases.json",
        ] {
            let scratch = Scratch::new();
            scratch.write(mark, "");
            for name in ["adder", "divider"] {
                scratch.skill(&format!("repo/plugins/maths/skills/{name}"));
                scratch.write(&format!("repo/{}", place.replace("adder", name)), cases(name));
            }
            assert_eq!(scratch.stage("repo/plugins/maths/skills/adder").ids(), "adder", "{place} with {mark}");
        }
    }
}

#[test]
fn cases_that_name_no_skill_go_to_the_one_that_is_named_as_the_repository_or_plugin() {
    let scratch = Scratch::new();
    scratch.skill("adder/skills/adder");
    scratch.skill("adder/skills/divider");
    scratch.write("adder/evals/evals.json", r#"[{"id": "a", "prompt": "Add."}]"#);
    assert_eq!(scratch.stage("adder/skills/adder").ids(), "a");
    assert_eq!(error_kind(&scratch, "adder/skills/divider"), ErrorKind::NoCases);

    scratch.skill("download/skills/adder");
    scratch.skill("download/skills/divider");
    scratch.write("download/evals/evals.json", r#"[{"id": "d", "prompt": "Halve."}]"#);
    scratch.write("download/.claude-plugin/plugin.json", r#"{"name": "divider"}"#);
    assert_eq!(scratch.stage("download/skills/divider").ids(), "d");
    assert_eq!(error_kind(&scratch, "download/skills/adder"), ErrorKind::NoCases);
}

#[test]
fn cases_at_the_top_go_to_the_only_skill_or_to_the_one_that_they_name() {
    let scratch = Scratch::new();
    scratch.skill("repo/skills/adder");
    scratch.write("repo/data/a.txt", "1");
    scratch.write("repo/evals/evals.json", r#"[{"id": "a", "prompt": "Add.", "files": ["data/a.txt"]}]"#);
    let staged = scratch.stage("repo/skills/adder");
    assert_eq!(staged.files("a", "none"), "a.txt");
    staged.ran.says("The cases are from ").says("repo/evals/evals.json.");

    scratch.skill("repo/skills/divider");
    scratch
        .run("dispatch repo/skills/adder")
        .exits(2)
        .says("do not say that they are for this skill")
        .says("evals.json");
    scratch.write("repo/evals/evals.json", r#"{"skill_name": "divider", "evals": [{"id": "d", "prompt": "Halve."}]}"#);
    assert_eq!(scratch.stage("repo/skills/divider").ids(), "d");
    assert_eq!(error_kind(&scratch, "repo/skills/adder"), ErrorKind::NoCases);

    let rows = r#"[{"id": "a", "prompt": "Add.", "skill": "adder"}, {"id": "d", "prompt": "Halve.", "skill": "divider"},
        {"id": "none", "prompt": "Sing.", "expected_skill": null}, {"id": "whose", "prompt": "Count."}]"#;
    scratch.write("repo/evals/evals.json", rows);
    let staged = scratch.stage("repo/skills/adder");
    assert_eq!(staged.ids(), "a none");
    staged.ran.says("cases of other skills: d.").says("(add `skill`): whose.");
}

#[test]
fn a_strangers_cases_are_not_taken() {
    let scratch = Scratch::new();
    scratch.write("work/evals/evals.json", cases("stranger"));
    scratch.write("work/evals/adder/evals.json", cases("stranger"));
    scratch.skill("work/adder");
    scratch.skill("work/clone/skills/adder");
    scratch.write("work/clone/.git/HEAD", "");
    scratch.skill("app/.claude/skills/adder");
    scratch.write("app/.git/HEAD", "");
    scratch.write("app/evals/evals.json", cases("of-the-app"));
    for skill in ["work/adder", "work/clone/skills/adder", "app/.claude/skills/adder"] {
        assert_eq!(error_kind(&scratch, skill), ErrorKind::NoCases, "{skill}");
    }

    scratch.write("repo/.git", "gitdir: elsewhere");
    scratch.skill("repo/plugins/old/skills/adder");
    scratch.skill("repo/plugins/new/skills/adder");
    scratch.write("repo/tests/old/adder/eval.yaml", cases("old"));
    scratch.write("repo/tests/adder/unit.json", r#"[{"input": "1 2", "expected": "3"}]"#);
    assert_eq!(scratch.stage("repo/plugins/old/skills/adder").ids(), "old");
    assert_eq!(error_kind(&scratch, "repo/plugins/new/skills/adder"), ErrorKind::NoCases);
}

#[test]
fn cases_elsewhere_in_the_skill_are_found_and_never_staged() {
    for (place, left_out) in
        [("evals.json", "evals.json"), ("tests/evals/quality.json", "tests"), ("eval/cases.yaml", "eval")]
    {
        let scratch = author();
        scratch.write(&format!("adder/{place}"), cases("a"));
        scratch.write("adder/scripts/add.py", "print(3)");
        let staged = scratch.stage("adder");
        assert_eq!(staged.files("a", "skill"), ".agents/skills/adder/SKILL.md .agents/skills/adder/scripts/add.py");
        staged.ran.says(&format!("Left out of the skill adder: {left_out} (the cases)."));
        scratch.run("lint adder --strict").exits(0);
    }

    let scratch = author();
    scratch.write("adder/references/rows.json", cases("a"));
    let staged = scratch.stage("adder --dataset adder/references/rows.json");
    assert_eq!(staged.files("a", "skill"), ".agents/skills/adder/SKILL.md");
}

#[test]
fn having_no_cases_is_told_from_having_broken_ones() {
    let scratch = author();
    assert_eq!(error_kind(&scratch, "adder"), ErrorKind::NoCases);
    scratch.write("adder/evals/notes.md", "To do.");
    scratch.run("dispatch adder").exits(2).says("which has notes.md.");
    scratch.write(EVALS, r#"{"cases": []}"#);
    assert_eq!(error_kind(&scratch, "adder"), ErrorKind::NoCases);
    for broken in [r#"{"cases": [{"id": 1}]}"#, r#"{"cases": ["#, r#"{"name": "adder"}"#] {
        scratch.write(EVALS, broken);
        assert_eq!(error_kind(&scratch, "adder"), ErrorKind::Input, "{broken}");
    }
}
