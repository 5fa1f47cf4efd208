use serde_json::json;

use crate::author::{EVALS, SKILL, SUITE, author};

#[test]
fn files_are_staged_where_the_prompt_looks_for_them() {
    let scratch = author();
    for path in
        ["evals/files/essay/a.txt", "evals/files/essay/b.txt", "tests/fixtures/one/target/c.txt", "samples/d.pdf"]
    {
        scratch.write(&format!("adder/{path}"), path);
    }
    let rows = json!([
        {"id": "folder", "prompt": "Count evals/files/essay.", "files": ["evals/files/essay/a.txt", "evals/files/essay/b.txt"]},
        {"id": "unlisted", "prompt": "Count evals/files/essay/a.txt, and not evals/evals.json."},
        {"id": "moved", "prompt": "Count target/c.txt.", "files": ["target/c.txt"]},
        {"id": "from-top", "prompt": "Count.", "files": ["skills/adder/evals/files/essay/b.txt"]},
        {"id": "purpose", "prompt": "Count samples/d.pdf.", "files": [{"path": "samples/d.pdf", "purpose": "Two pages."}]},
        {"id": "map", "prompt": "Count.", "files": {"src/e.txt": "e"}},
    ]);
    scratch.write(EVALS, rows.to_string());
    let staged = scratch.stage("adder");
    for (case, files) in [
        ("folder", "evals/files/essay/a.txt evals/files/essay/b.txt"),
        ("unlisted", "evals/files/essay/a.txt"),
        ("moved", "target/c.txt"),
        ("from-top", "b.txt"),
        ("purpose", "samples/d.pdf"),
        ("map", "src/e.txt"),
    ] {
        assert_eq!(staged.files(case, "none"), files);
    }
    staged.ran.says("taken from: tests/fixtures/one/target/c.txt.").says("`files` does not: evals/files/essay/a.txt.");

    scratch.write("adder/tests/fixtures/two/target/c.txt", "another");
    scratch.run("dispatch adder").exits(2).says("names \"target/c.txt\", which is not in");
}

#[test]
fn the_baseline_never_gets_the_skills_own_pages() {
    let scratch = author();
    let rules = "Carry the one whenever a column comes to ten or more, and never when it does not.";
    scratch.write("adder/references/rules.md", rules);
    scratch.write("adder/scripts/add.py", "print(3)");
    scratch.write("adder/scripts/fixtures/numbers.txt", "1 2");
    scratch.write("adder/evals/app/notes.md", SKILL);
    scratch.write("adder/evals/app/docs/copy.md", rules);
    scratch.write("adder/evals/app/main.py", "print(3)");
    scratch.write("adder/evals/app/.claude/skills/adder/SKILL.md", "An older one.");
    scratch.write("adder/evals/app/.claude/skills/adder/more.md", "Its page.");
    let files = ["SKILL.md", "references/rules.md", "scripts"];
    scratch.write(EVALS, json!([{"id": "a", "prompt": "Add.", "files": files}]).to_string());
    let staged = scratch.stage("adder");
    assert_eq!(staged.files("a", "none"), "scripts/fixtures/numbers.txt");
    assert_eq!(staged.case("a")["prompt"], "Add.\n\nFiles: scripts");
    staged.ran.says("the skill's own pages: SKILL.md, references/rules.md, scripts/add.py.");

    scratch.write(SUITE, "[[case]]\nid = 'b'\nprompt = 'Add.'\nfixture = 'app'");
    let staged = scratch.stage("adder");
    assert_eq!(staged.files("b", "none"), "main.py");
    staged.ran.says("the skill's own pages: .claude/skills/adder, docs/copy.md, notes.md.");
}

#[test]
fn a_page_that_holds_criteria_is_warned_of_before_a_run_and_by_lint() {
    let scratch = author();
    let long = "The reply says that the sum is three, and gives nothing else.";
    let rows = json!([
        {"id": "long", "prompt": "Add.", "assertions": [long]},
        {"id": "short", "prompt": "What do two and two make?", "assertions": ["It answers with four."]},
    ]);
    scratch.write(EVALS, rows.to_string());
    scratch.write("adder/references/advice.md", "It answers with four.");
    assert!(!scratch.stage("adder").ran.stderr.contains("warning"));
    scratch.run("lint adder --strict").exits(0);

    scratch.write("adder/references/copy.md", format!("Cases\n{}", long.replace(", ", ",\n  ")));
    scratch.write("adder/references/pair.md", "What do two and two make?\n\nIt answers with four.");
    scratch.stage("adder").ran.says("criteria, which flatters it; see references/copy.md:2, references/pair.md:3.");
    let ran = scratch.run("lint adder --strict").exits(1);
    ran.says("copy.md:2: this holds the criteria of case \"long\"")
        .says("pair.md:3: this holds the criteria of case \"short\"");
}
