use crate::support::Scratch;

fn grader(scratch: &Scratch, case: &str, name: &str, front_matter: &str, body: &str) {
    scratch.write(&format!("maths/evals/{case}/graders/{name}.md"), format!("---\n{front_matter}\n---\n{body}\n"));
}

/// A plugin with the skills `adder` and `divider`.
fn plugin() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("maths/.claude-plugin/plugin.json", "{}");
    scratch.skill("maths/skills/adder");
    scratch.skill("maths/skills/divider");
    scratch
}

#[test]
fn a_case_is_its_prompt_its_settings_and_its_graders() {
    let scratch = plugin();
    let case = "adder/sum";
    scratch.write(
        "maths/evals/adder/sum/prompt.md",
        "---\r\nmax_turns: 5\r\nallowed_tools: [Read]\r\n---\r\n\r\nAdd\r\nthem.\r\n",
    );
    let yaml = "context: {add_dirs: [data]}\nruns: 3\ngraders:\n  - {type: file_exists, path: '*.txt'}";
    scratch.write("maths/evals/adder/sum/case.yaml", yaml);
    scratch.write("maths/evals/adder/sum/data/a.txt", "1");
    grader(&scratch, case, "a", "type: regex\nmatch: count:2\nflags: i\nweight: 3", "three");
    grader(
        &scratch,
        case,
        "b",
        "type: regex\npattern: x\nmatch: not_contains\ntarget: {source: file, path: o.md}",
        "Why.",
    );
    grader(
        &scratch,
        case,
        "c",
        "type: tool_order\nbefore: Read\nafter: {tool: Bash, input_match: bc}\narm: with-only",
        "",
    );
    grader(&scratch, case, "d", "type: llm\nfocus: trace\nweight: 2", "It checks its work.");
    grader(&scratch, case, "e", "type: tool_used\ntool: Skill", "");
    grader(&scratch, case, "f", "type: baseline\nbaseline_file: old.jsonl", "As good.");
    let staged = scratch.stage("maths/skills/adder");

    assert_eq!(staged.case("sum")["prompt"], "Add\nthem.\n\nFiles: data");
    assert_eq!(staged.files("sum", "none"), "data/a.txt");
    assert_eq!(staged.checks("sum"), ["*.txt exists", "a", "b", "c"]);
    let checks = &staged.case("sum")["assertions"];
    assert_eq!(checks[1]["weight"], 3.0);
    assert_eq!(checks[1]["test"]["wanted"]["exactly"], 2);
    assert_eq!(checks[1]["test"]["pattern"]["flags"], "i");
    assert_eq!(checks[2]["test"]["target"]["files"], "o.md");
    assert_eq!(checks[2]["test"]["wanted"], "none");
    assert_eq!(checks[3]["with_skill_only"], true);
    let judged = &staged.case("sum")["criteria"]["assertions"];
    assert_eq!(staged.statements("sum"), ["It checks its work."]);
    assert!(judged[0]["weight"] == 2.0 && judged[0]["needs_transcript"] == true);
    staged.ran.says("not scored: type `baseline`.").says("`max_turns`, `allowed_tools`, `runs`.");
}

#[test]
fn each_case_goes_to_the_skill_that_it_names_and_no_other_is_guessed() {
    let scratch = plugin();
    for case in ["by-grader", "quiet", "for-divider", "divider/half", "nobodys"] {
        scratch.write(&format!("maths/evals/{case}/prompt.md"), format!("Do {case}."));
    }
    scratch.write("maths/evals/by-tag/case.yaml", "tags: [adder]\nexecution: {prompt: Add.}");
    let loads = |name: &str| format!("type: tool_used\ntool: Skill\ninput_match: '\"(?:[\\w-]+:)?{name}\"'");
    grader(&scratch, "by-grader", "loads", &loads("adder"), "");
    grader(&scratch, "quiet", "loads", &format!("{}\nmin: 0\nmax: 0", loads("adder")), "");
    grader(&scratch, "for-divider", "loads", &loads("divider"), "");

    let staged = scratch.stage("maths/skills/adder");
    assert_eq!(staged.ids(), "by-grader by-tag quiet");
    assert_eq!(staged.levels("by-grader", "request"), "trigger");
    assert_eq!(staged.levels("quiet", "request"), "negative");
    staged.ran.says("do not say that they are for this skill").says("evals/nobodys.");
    assert_eq!(scratch.stage("maths/skills/divider").ids(), "for-divider half");

    let staged = scratch.stage("maths/skills/divider --dataset maths/evals");
    assert_eq!(staged.ids(), "for-divider half nobodys");
    staged.ran.says("cases of other skills: by-grader, by-tag, quiet.");
}

#[test]
fn dispatch_skips_a_case_that_needs_a_scaffold_a_history_or_mocks() {
    let scratch = plugin();
    scratch.write("maths/evals/adder/mocked/mocks/bank/balance.md", "7");
    for (case, yaml) in [
        ("plain", "execution: {prompt: a}"),
        ("scaffold", "execution: {prompt: b}\ncontext: {scaffold_script: up.sh}"),
        ("history", "execution: {prompt: c}\ncontext: {history_file: h.jsonl}"),
        ("env", "execution: {prompt: d, env: {EVAL_X: '1'}}"),
        ("mocked", "execution: {prompt: e, allowed_tools: [mcp__bank__balance]}"),
    ] {
        scratch.write(&format!("maths/evals/adder/{case}/case.yaml"), yaml);
    }
    let staged = scratch.stage("maths/skills/adder");
    assert_eq!(staged.ids(), "plain");
    assert_eq!(staged.plan["skipped_cases"].as_array().unwrap().len(), 4);
    staged.ran.says("(needs earlier turns): history.").says("which --agent relay can run: env, mocked, scaffold.");
}

#[test]
fn a_folder_may_have_a_checklist_or_a_rubric_in_place_of_graders() {
    let scratch = plugin();
    scratch.write("maths/skills/adder/evals/one/task.md", "# Add\n\nAdd them.");
    let criteria =
        r#"{"type": "weighted_checklist", "checklist": [{"name": "sum", "description": "Adds.", "max_score": 40}]}"#;
    scratch.write("maths/skills/adder/evals/one/criteria.json", criteria);
    for (path, text) in [("prompt.md", "Add a.txt."), ("rubric.md", "A sum."), ("input/a.txt", "1")] {
        scratch.write(&format!("maths/skills/adder/evals/two/{path}"), text);
    }
    let staged = scratch.stage("maths/skills/adder");
    assert_eq!(staged.files("two", "none"), "a.txt");
    assert_eq!(staged.case("two")["criteria"]["expected_output"], "A sum.");
    assert_eq!(staged.statements("one"), ["Adds."]);
    assert_eq!(staged.case("one")["criteria"]["assertions"][0]["weight"], 40.0);
}

#[test]
fn a_checklist_is_read_as_json_with_the_escapes_that_yaml_lacks() {
    let scratch = crate::author::author();
    scratch.write("adder/evals/one/task.md", "Add them.");
    scratch.write("adder/evals/one/criteria.json", r#"{"checklist": [{"description": "Ends with \ud83c\udf89."}]}"#);
    assert_eq!(scratch.stage("adder").statements("one"), ["Ends with 🎉."]);
}

#[test]
fn a_broken_or_empty_checklist_is_refused_and_not_run_without_its_criteria() {
    let scratch = crate::author::author();
    scratch.write("adder/evals/one/task.md", "Add them.");
    let rows = [
        ("", 1, "is empty"),
        ("// Sums|{}", 1, "JSON has no comments"),
        (r#"{|"checklist": ["Adds."}"#, 2, "broken JSON"),
        (r#"["Adds."]"#, 1, "keys and values"),
    ];
    scratch.refuses("adder/evals/one/criteria.json", &rows);
}

#[test]
fn a_rubric_is_the_same_with_any_line_ends_and_is_refused_if_empty() {
    let scratch = crate::author::author();
    scratch.write("adder/evals/one/prompt.md", "Add them.");
    scratch.write("adder/evals/one/rubric.md", "A sum.\rNo working.\r\nBrief.\r");
    assert_eq!(scratch.stage("adder").case("one")["criteria"]["expected_output"], "A sum.\nNo working.\nBrief.");

    scratch.write("adder/evals/one/rubric.md", "\n");
    let ran = scratch.run("dispatch adder --dry-run");
    assert_eq!(ran.status, 2);
    ran.says("one/rubric.md:1: this page of a case is empty");
}

#[test]
fn a_broken_page_is_refused_with_its_own_file_and_line() {
    let scratch = crate::author::author();
    scratch.write("adder/evals/one/prompt.md", "Add.");
    let rows = [
        ("---|type: regex|pattern: a: b|---", 3, "broken YAML"),
        ("Adds.", 1, "no `type`"),
        ("---|type: llm", 1, "never ends"),
    ];
    scratch.refuses("adder/evals/one/graders/a.md", &rows);
}
