//! An author's cases that are graded by their answers.

use serde_json::json;

use crate::harness::{Harness, bash, commands};
use crate::server::Reply;
use crate::ungraded::{GRADED, PROSE, with_suite};

#[test]
fn only_an_input_and_its_answer_can_share_a_trial_or_go_in_the_prompt() {
    let plain = "prompt = 'Reverse {input}.'\ninput_file = 'in.txt'\nanswer_file = 'out.csv'\nmodes = ['none']\n\
        [[case]]\ninput = 'ab'\nexpected = 'ba'\n[[case]]\ninput = 'cd'\nexpected = 'dc'\n";
    let harness = Harness::in_scratch(with_suite(plain), |request| match &request.results[..] {
        [] if request.text.contains("in-2.txt") => bash("for n in 1 2; do rev in-$n.txt > out-$n.csv; done"),
        _ => Reply::Say("```csv\nba\n```\n```csv\ncd\n```".into()),
    });
    let flags = "--batch 2 --delivery files,conversation";
    harness.run_suite("poet", flags).exits(0).says("files fixed none 2/2").says("conversation fixed none 1/2");
    with_suite(PROSE).run("dispatch poet --batch 2 --dry-run").exits(2).says("more than an input and its answer");
}

#[test]
fn an_input_in_the_prompt_cannot_close_its_own_block() {
    let scratch = with_suite(
        "prompt = 'Count {input}.'\ninput_file = 'in.md'\n[[case]]\ninput = \"a\\n```\\nb\"\nexpected = '3'",
    );
    scratch.run("dispatch poet --delivery conversation --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    assert!(handout["prompt"].as_str().unwrap().contains("\n````text\na\n```\nb\n````\n"), "{handout}");
}

#[test]
fn only_a_packaging_has_a_method_to_follow() {
    let program = "print(14)\n";
    let scratch = with_suite(&format!("modes = ['script', 'skill']\n{GRADED}"));
    scratch.write("poet/evals/packagings/script/poet/SKILL.md", scratch.read("poet/SKILL.md"));
    ["poet", "poet/evals/packagings/script/poet"]
        .iter()
        .for_each(|skill| scratch.write(&format!("{skill}/lines.py"), program));
    let harness = Harness::in_scratch(scratch, commands(&["python3 .agents/skills/poet/lines.py > answer.json"]));
    harness.run_suite("poet", "").exits(0).says("script 1/1").says("skill 1/1");
    for row in harness.rows() {
        let expected = if row["mode"] == "script" { json!([true, "shipped-program"]) } else { json!([null, null]) };
        assert_eq!(json!([row["followed_mode"], row["audit"]["method"]]), expected);
    }
}

#[test]
fn compare_pairs_two_versions_of_a_skill() {
    let cases: String = (0..6).map(|case| format!("[[case]]\ninput = 'x{case}'\nexpected = 'X{case}'\n")).collect();
    let suite = format!("prompt = 'Shout {{input}}.'\ninput_file = 'in.txt'\nanswer_file = 'out.txt'\n{cases}");
    let harness =
        Harness::in_scratch(with_suite(&suite), commands(&["sh .agents/skills/poet/shout.sh < in.txt > out.txt"]));
    let scratch = &harness.scratch;
    for (run, script) in [("old", "tr a-z A-Z"), ("reworded", "tr x X"), ("broken", "cat")] {
        scratch.write("poet/shout.sh", script);
        harness.run_suite("poet", "--mode skill").exits(0);
        std::fs::rename(scratch.path("run"), scratch.path(run)).unwrap();
    }
    scratch.run("compare old reworded").exits(0).says("skill fixed 6/6 6/6 6");
    scratch.run("compare old broken").exits(1).says("skill fixed 6/6 0/6 6");
}
