use serde_json::json;

use crate::author::{EVALS, SUITE, author};
use crate::support::Ran;

const TRIGGERS: &str =
    r#"[{"id": 1, "query": "Add.", "should_trigger": true}, {"query": "Sing.", "should_trigger": false}]"#;

#[test]
fn the_forms_that_other_tools_write_all_load() {
    let scratch = author();
    for path in ["evals/files/sales.csv", "evals/files/app/main.py", "evals/fixtures/shop/a.py", "assets/logo.svg"] {
        scratch.write(&format!("adder/{path}"), path);
    }
    let evals = json!({"skill_name": "summer", "$schema": "", "rubric": ["Is it clear?"], "evals": [
        {"id": 0, "name": "first", "prompt": "Sum data/sales.csv.", "files": ["evals/files/sales.csv"],
         "expected_output": "", "assertions": ["One.", {"name": "two", "description": "Two."}], "expectations": ["Three."]},
        {"id": "b", "prompt": "Print {input} and {inputs}.", "files": ["files\\app", "assets/logo.svg"], "expected": "Prose.",
         "check": "touch ran", "assertions": [{"type": "contains", "value": "a b"}], "should_trigger": true},
        {"eval_id": 3, "query": "Read a.txt.", "input_files": [{"name": "a.txt", "content": "A"}], "fixture": "shop",
         "expected_behavior": ["This.", "That."], "assertions": null},
        {"prompt": "Sing.", "files": [], "expected_output": "A song.", "should_trigger": false},
        {"id": 5, "prompt": "Add.", "assertions": [], "should_trigger": true},
    ]});
    scratch.write(EVALS, format!("\u{FEFF}{evals:#}").replace('\n', "\r\n"));
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "0 3 5 b evals-4");
    assert_eq!(
        staged.files("0", "skill"),
        ".agents/skills/adder/SKILL.md .agents/skills/adder/assets/logo.svg data/sales.csv"
    );
    assert_eq!(staged.case("0")["prompt"], "Sum data/sales.csv.");
    let rubric = json!([{"name": "Is it clear?", "question": "Is it clear?", "levels": {}}]);
    let criteria = json!({"expected_output": null, "assertions": ["One.", "Two.", "Three."], "rubric": rubric});
    assert_eq!(staged.case("0")["criteria"], criteria);

    let case = staged.case("b");
    assert_eq!(staged.files("b", "none"), "app/main.py assets/logo.svg");
    assert!(staged.prompt("b", "none").contains("Print {input} and {inputs}.\n\nFiles: app, assets/logo.svg\n"));
    assert!(case["expected"].is_null() && case["check"].is_null());
    assert_eq!(case["criteria"]["expected_output"], "Prose.");
    assert_eq!(case["assertions"][0]["test"]["pattern"]["text"], "a b");

    assert_eq!(staged.files("3", "none"), "a.py a.txt");
    assert_eq!(staged.case("3")["criteria"]["expected_output"], "This.\nThat.");
    assert_eq!(staged.levels("evals-4", "request"), "negative");
    assert_eq!(staged.levels("5", "request"), "trigger");
    staged
        .ran
        .says("is for \"summer\", but the skill is \"adder\"")
        .says("evals.json: name.")
        .says("not scored: `check`.");
}

#[test]
fn a_folder_brings_its_trigger_sets_and_a_file_stands_alone() {
    let scratch = author();
    scratch.write("adder/evals/load.json", format!(r#"{{"queries": {TRIGGERS}}}"#));
    scratch.write("adder/evals/results.json", format!(r#"{{"results": {TRIGGERS}}}"#));
    scratch.write("adder/evals/sample.json", "[1,");
    scratch.write("adder/evals/triggers.json", "");
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "load-1 load-2");
    staged.ran.says("results.json, sample.json, triggers.json (empty).");
    scratch.run("dispatch adder --mode none").exits(2).says("no mode has one");

    scratch.write(EVALS, r#"[{"id": 1, "prompt": "Sum.", "expected": "Prose."}]"#);
    scratch.write("adder/evals/more.json", r#"[{"id": 1, "prompt": "Hum.", "should_trigger": false, "check": "x"}]"#);
    for path in ["adder", "adder/", "adder/SKILL.md", "adder/evals"] {
        let staged = scratch.stage(path);
        assert_eq!(staged.ids(), "1 load-1 load-2 more-1");
        assert!(staged.case("1")["expected"].is_null());
    }
    for (folder, path, trials) in [("adder", ".", "5"), ("adder/evals", ".", "5"), ("adder/evals", "evals.json", "2")] {
        let mut command = scratch.command(&format!("dispatch {path} --dry-run"));
        Ran::of(command.current_dir(scratch.path(folder))).exits(0).says(&format!("{trials} trials"));
    }
    assert_eq!(scratch.stage("adder/evals/load.json").ids(), "load-1 load-2");

    scratch.write(SUITE, "[[case]]\nprompt = 'Go.'");
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "case-1 load-1 load-2 more-1");
    staged.ran.says("evals.json is not read");
    scratch.write(SUITE, "datasets = ['evals/evals.json', './load.json']");
    assert_eq!(scratch.stage("adder").ids(), "1 load-1 load-2 more-1");
}

#[test]
fn a_suites_reference_and_check_leave_other_tools_cases_to_the_judge() {
    let scratch = author();
    scratch.write(EVALS, r#"{"evals": [{"id": 1, "prompt": "Explain carrying."}]}"#);
    for key in ["reference = 'cat'", "check = 'false'"] {
        scratch.write(SUITE, format!("{key}\ndatasets = ['evals.json']"));
        let staged = scratch.stage("adder");
        assert!(staged.case("1")["expected"].is_null() && staged.case("1")["check"].is_null());
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let scratch = author();
    scratch.write("private.txt", "private");
    scratch.refuses(
        EVALS,
        &[
            ("", 1, "no cases"),
            (r#"|// mine|{"evals": []}"#, 2, "no comments"),
            (r#"{"evals": []}"#, 1, "no cases"),
            (r#"|{"evals": [|{"prompt": "a"},|]}"#, 4, "broken JSON"),
            (r#"{"evals": [|{"prompt": "a"#, 2, "broken JSON"),
            (r#"{"results": [{"prompt": "a"}]}"#, 1, "no `evals`"),
            (r#"{|"evals": {"prompt": "a"}}"#, 2, "must be a list"),
            (r#"{"evals": [|"a"]}"#, 2, "must be an object"),
            (r#"{"evals": [|{"prompt": "a"},|{"id": 2}]}"#, 3, "no `prompt`"),
            (r#"{"evals": [{|"prompt": ["a"]}]}"#, 2, "must be a string"),
            (r#"{"evals": [{"prompt": "a",|"asertions": []}]}"#, 2, "did you mean `assertions`"),
            (r#"{"evals": [{"prompt": "a",|"should_triger": false}]}"#, 2, "did you mean `should_trigger`"),
            (r#"{"evals": [|{"id": 1, "prompt": "a"},|{"id": "1", "prompt": "b"}]}"#, 3, "evals.json:2; rename one"),
            (r#"{"evals": [{"prompt": "a", "files": [|"absent.csv"]}]}"#, 2, "mend the path"),
            (r#"{"evals": [{"prompt": "a", "files": [|"../private.txt"]}]}"#, 2, "leaves the skill's folder"),
            (r#"{"evals": [{"prompt": "a", "files": [|"evals"]}]}"#, 2, "would show agents"),
            (r#"{"evals": [{"prompt": "a", "files": [|{"path": "b"}]}]}"#, 2, "`path` names \"b\", which is not in"),
        ],
    );
    scratch.write(EVALS, r#"{"evals": [{"prompt": "a"}]}"#);
    scratch.refuses(
        "adder/evals/triggers.json",
        &[
            (r#"[{"query": "b", "should_trigger": true},|]"#, 2, "broken JSON"),
            (r#"[{"query": "b",|"should_trigger": "yes"}]"#, 2, "true or false"),
            (r#"[{"query": "b", "should_trigger": true},|{"query": "c"}]"#, 2, "no `should_trigger`"),
            (r#"[|{"text": "b", "should_trigger": true}]"#, 2, "no `query`"),
            (r#"[|{"query": "a", "should_trigger": false}]"#, 2, "opposite"),
        ],
    );
}
