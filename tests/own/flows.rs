use serde_json::json;

use crate::author::{SUITE, author};
use crate::support::Scratch;

#[test]
fn each_reference_reads_the_right_answer_of_the_step_before() {
    let scratch = author();
    scratch.write(
        SUITE,
        r#"system = "Work in {unit}."
flow = [
  { name = "shout", prompt = "Shout {input}.", reference = "tr a-z A-Z", required = false },
  { name = "trim", prompt = "Trim {input}.", reference = "cut -c2-", tools = ["bash"], skills = {} },
]
[[case]]
id = "a"
input = "abc"
parameters.unit = "capitals"
assertions = ["It is short."]"#,
    );
    let staged = scratch.stage("adder");
    let seen = |key: &str| staged.cases.iter().map(|case| case[key].clone()).collect::<Vec<_>>();
    assert_eq!(seen("operation"), ["adder/shout", "adder/trim"]);
    assert_eq!(seen("expected"), ["ABC", "BC\n"]);
    assert_eq!(seen("criteria").iter().map(|criteria| criteria.is_null()).collect::<Vec<_>>(), [true, false]);
    assert!(
        staged
            .prompt("a", "skill")
            .contains("Work in capitals.\n\nShout input.json.\n\nWrite the result to shout.json.")
    );
    let operations = &scratch.json("run/operations.json")["operations"];
    let trim = &operations["adder/trim"];
    assert_eq!(trim["inputs"], json!(["shout.json"]));
    assert_eq!(trim["outputs"], json!(["answer.json"]));
    assert_eq!(trim["skill_name"], "");
    assert_eq!(operations["adder/shout"]["step"], json!({"after": null, "required": false}));

    assert_eq!(scratch.stage("adder --step shout").levels("a", "operation"), "adder/shout");
    scratch.run("dispatch adder --step trim").exits(2).says("--from RUN");
    scratch.run("dispatch adder --step trmi").exits(2).says("did you mean `trim`");
}

#[test]
fn built_in_steps_bring_their_skills_and_references() {
    let scratch = Scratch::new();
    let case = r#"input = [{ id = 1, title = " a ", deps = [2] }, { id = 2, title = "b" }]"#;
    scratch.write(
        "both.toml",
        format!("[[flow]]\noperation = 'normalize'\n[[flow]]\noperation = 'toposort'\n[[case]]\n{case}"),
    );
    let staged = scratch.stage("both.toml");
    assert_eq!(staged.levels("case-1", "mode"), "compiled-binary doc-only inline-code none script wasm");
    assert_eq!(staged.cases[1]["operation"], "both/toposort");
    assert_eq!(staged.cases[1]["expected"], "[\"2\",\"1\"]\n");
    assert_eq!(staged.files("case-1", "doc-only"), ".agents/skills/normalize-tasks/SKILL.md input.json");
    scratch.run("dispatch both.toml --size 4").exits(2).says("both.toml:4").says("trap_density = 0");
    assert_eq!(
        scratch.stage("both.toml --size 4 --cases 2 --trap-density 0 --mode script --request casual").cases.len(),
        4
    );
}

#[test]
fn a_bad_flow_is_refused_with_its_line() {
    let with_second_step = |keys: &str| format!("[[flow]]|name = 'a'|prompt = 'A'|[[flow]]|{keys}|[[case]]|input = 1");
    let rows = [
        ("|flow = []".into(), 2, "has no steps"),
        (format!("|prompt = 'a'|{}", with_second_step("name = 'b'")), 2, "move it into a [[flow]]"),
        (format!("|batches = [2]|{}", with_second_step("name = 'b'|prompt = 'B'")), 2, "in a flow"),
        (with_second_step("prompt = 'B'"), 4, "no `name`"),
        (with_second_step("name = 'b'"), 4, "no `prompt`"),
        (with_second_step("name = 'a'|prompt = 'B'"), 5, "two steps"),
        (with_second_step("operation = 'topsort'"), 5, "did you mean `toposort`"),
        (with_second_step("operation = 'toposort'|reference = 'cat'"), 6, "has its own"),
        (with_second_step("operation = 'toposort'"), 1, "no mode has a skill for every step"),
        (with_second_step("name = 'b'|prompt = 'B'|inputs = ['a.jsno']"), 7, "did you mean `a.json`"),
        (with_second_step("name = 'b'|prompt = 'B'|outputs = ['a.json']"), 7, "both an input and an output"),
        (with_second_step("name = 'b'|prompt = 'B'|outputs = ['c', 'c']"), 7, "twice"),
        (with_second_step("name = 'b'|prompt = 'B'|outputs = ['/tmp/c']"), 7, "without folders"),
        (with_second_step("name = 'b'|prompt = 'B'|outputs = []") + "|expected = 1", 4, "no `outputs`"),
        (with_second_step("name = 'b'|prompt = 'B'|reference = 'cat'"), 7, "must know what a.json should be"),
        (with_second_step("name = 'b'|prompt = 'B {input}'|inputs = []"), 6, "uses {input}"),
        (with_second_step("name = 'b'|prompt = 'B'") + "|prompt = 'C'", 9, "with `parameters`"),
        (
            "[[flow]]|operation = 'toposort'|[[case]]|input = [{ id = 1, deps = [1] }]".into(),
            3,
            "toposort refuses the input",
        ),
    ];
    author().refuses(SUITE, &rows);
}
