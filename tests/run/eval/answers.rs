//! What the answer says, for each way that a skill can turn out.

use serde_json::json;

use super::{Author, BROKEN, GOOD, is_for_the_judge, offers, poet, prose_cases};
use crate::harness::bash;
use crate::server::{Reply, Request, done};

/// The numbers that differ from run to run.
fn without_seconds(text: &str) -> String {
    regex_lite::Regex::new(r"[+-][\d.]+ seconds").unwrap().replace_all(text, "N seconds").into_owned()
}

#[test]
fn a_small_suite_fits_one_screen() {
    let author = Author::new(poet);
    let mut cases = prose_cases(3);
    for case in &mut cases {
        case["assertions"] = json!(["It has flowers.", "It is short.", {"type": "not_contains", "value": "Mud"}]);
    }
    author.write_cases(cases);
    let queries = [("Write a haiku.", true), ("Pen an ode.", true), ("Add 2 and 2.", false), ("Write code.", false)];
    let queries = queries.map(|(query, should_trigger)| json!({"query": query, "should_trigger": should_trigger}));
    author.scratch.write("poet/evals/triggers.json", json!(queries).to_string());

    let text = without_seconds(
        &author.eval("--price input=3,output=15,cached=1,cache-write=1 --sandbox none").exits(0).stdout,
    );
    let screen_lines: usize = text.lines().map(|line| line.chars().count().div_ceil(100).max(1)).sum();
    assert!(screen_lines <= 24, "{screen_lines}");
    insta::assert_snapshot!("text", text);
    let comment = author
        .eval("--price input=3,output=15,cached=1,cache-write=1 --sandbox none --format markdown --min-score 90")
        .exits(0);
    insta::assert_snapshot!("markdown", without_seconds(&comment.stdout));
    // The tests of loading are in the first round alone.
    assert_eq!(author.begun(), [6 + 4, 6, 12]);

    let report = without_seconds(&author.scratch.run("report out").exits(0).stdout);
    assert_eq!(report.split("\n\n").next(), text.split("\n\n").next());
    assert!(!report.contains("No pass rate") && !report.contains("Not enough evidence"), "{report}");
}

#[test]
fn a_skill_that_makes_things_worse_hurts() {
    let author = Author::new(|request| match poet(request) {
        Reply::Say(_) if !is_for_the_judge(request) && !offers(request, "poet") => Reply::Say("Red roses.".into()),
        reply => reply,
    });
    author.write_skill(BROKEN);
    author.eval("").exits(0).says("poet: The skill hurts: -100 points");
    author.eval("--require no-regression").exits(1).says("poet does worse than no skill");
    let effect = author.effect("none");
    assert_eq!(
        json!([effect["operation"], effect["mode"], effect["effect"], effect["lift"]]),
        json!(["poet", "skill", "hurts", -1.0])
    );
    assert!(effect["interval"][1].as_f64().unwrap() < 0.0);
}

#[test]
fn a_tie_is_undecided_until_the_interval_is_within_the_margin() {
    let author =
        Author::new(|request| if offers(request, "poet") { poet(request) } else { Reply::Say("Red roses.".into()) });
    let case =
        |id| json!({"prompt": format!("Write verse {id}."), "assertions": [{"type": "contains", "value": "roses"}]});
    author.write_cases((0..5).map(case).collect());
    author
        .eval("--require no-regression")
        .exits(0)
        .says("The skill's effect is undecided: +0 points")
        .says("`eval --trials 12`. Or add harder cases.")
        .says("5 assertions pass in both arms, and so test nothing.");
    author.eval("--require helps").exits(1);
    assert_eq!(author.begun(), [25, 25, 0]);

    // A wider margin costs nothing, and `report` goes by the one that `eval` had.
    author.eval("--lift-margin 30").exits(0).says("makes no difference worth having").says("within 30 points");
    assert_eq!(author.effect("none")["effect"], "no-difference");
    author.scratch.run("report out --lift-margin 0.15").says("undecided");
    assert_eq!(author.begun(), [25, 25, 0]);

    author.eval("--trials 30").exits(0).says("makes no difference worth having");
    assert_eq!(author.begun(), [60, 60, 0]);
    assert!(!author.scratch.path("out/version-2").exists());
}

#[test]
fn a_skill_that_is_never_loaded_is_told_so() {
    let author =
        Author::new(|request| if is_for_the_judge(request) { poet(request) } else { Reply::Say("Mud.".into()) });
    author.eval("--trials 1").exits(0).says("It was never loaded, so only its description was tested");
}

fn author_whose_skill_always_wins(cases: usize) -> Author {
    let author = Author::new(|request| match poet(request) {
        Reply::Say(_) if request.text.contains(GOOD) && request.results.len() == 1 => bash("touch poem"),
        reply => reply,
    });
    let case = |number| format!("[[case]]\nprompt = 'Write verse {number}.'\ncheck = 'test -f poem'\n");
    author.scratch.write("poet/evals/suite.toml", (0..cases).map(case).collect::<String>());
    author
}

#[test]
fn an_ordinary_run_with_checks_leads_with_the_answer() {
    let author = author_whose_skill_always_wins(10);
    author.command("run poet --out out").exits(0);
    let report = author.scratch.run("report out").exits(0).says("That holds of other cases like these too").stdout;
    assert!(report.starts_with("poet: The skill helps: +100 points") && !report.contains("model-labelled"), "{report}");
}

#[test]
fn no_more_is_claimed_of_other_cases_than_of_these() {
    let author = author_whose_skill_always_wins(12);
    // Taken as a sample of fixed size, these would give +54 to +100.
    author.eval("").exits(0).says("(95% interval +47 to +100)").says("like these too (+47 to +100)");
}

/// A judge that gives `verdict`, which is Python with `good`, `blind` and `text` in scope.
fn judge_with(verdict: &'static str) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| {
        if !is_for_the_judge(request) {
            return poet(request);
        }
        if !request.results.is_empty() {
            return done();
        }
        bash(&format!(
            "python3 - <<'END'\nimport json, os\nreply = open('answer/reply.txt').read()\n\
             good, blind, answers = 'roses' in reply, not os.path.exists('answer/transcript.txt'), []\n\
             for one in json.load(open('questions.json'))['questions']:\n  text = one['text']\n  \
             answers.append(dict(id=one['id'], verdict={verdict}, reason='So.', evidence=[dict(file='answer/reply.txt')]))\n\
             json.dump(dict(answers=answers), open('verdict.json', 'w'))\nEND"
        ))
    }
}

#[test]
fn what_the_judge_cannot_tell_of_the_baseline_is_no_win() {
    let author = Author::new(judge_with("True if good else 'cannot tell'"));
    author.eval("--require helps").exits(1).says("undecided: nothing has been scored").says("could not be told");
    author.eval("--require no-regression").exits(3);
    assert_eq!(author.effect("none")["lift"], json!(null));
}

#[test]
fn an_assertion_that_the_skill_was_used_is_shown_and_not_scored() {
    let author = Author::new(judge_with("True if 'short' in text else 'cannot tell' if blind else good"));
    let mut cases = prose_cases(3);
    for case in &mut cases {
        case["assertions"] = json!(["It is short.", "The agent read SKILL.md first."]);
    }
    author.write_cases(cases.clone());
    author
        .eval("--trials 2")
        .exits(0)
        .says("undecided: +0 points")
        .says("2/2 0/2 not scored: needs the skill; not blind");

    for case in &mut cases {
        case["assertions"][1] = json!("The agent thought before it wrote.");
    }
    author.write_cases(cases);
    author
        .eval("")
        .exits(0)
        .says("The skill helps: +50 points (95% interval just over 0 to")
        .says("and was then not blind");
    assert_eq!(author.effect("none")["blind"], false);
}

#[test]
fn nor_is_one_that_a_program_looks_for_in_the_transcript() {
    let author = Author::new(poet);
    author.write_skill(BROKEN);
    author.scratch.write("poet/scripts/scan.py", "print(1)\n");
    let mut cases = prose_cases(3);
    for case in &mut cases {
        case["assertions"] = json!([
            {"type": "contains", "value": "roses"},
            {"type": "contains", "target": "transcript", "value": "load_skill"},
            {"type": "regex", "target": "transcript", "pattern": "poet"},
            {"type": "tool_used", "tool": "Bash", "pattern": "scripts/scan\\.py"},
        ]);
    }
    author.write_cases(cases);
    let text = author.eval("--trials 2").exits(0).says("undecided: +0 points").stdout;
    assert_eq!(text.matches("not scored: needs the skill").count(), 9, "{text}");
}

#[test]
fn a_fall_that_the_judge_cannot_tell_does_not_pass_the_gate() {
    let author = Author::new(judge_with("True if good or 'short' in text else 'cannot tell'"));
    let mut cases = prose_cases(3);
    for case in &mut cases {
        case["assertions"] = json!(["It has flowers.", "It is short."]);
    }
    author.write_cases(cases);
    author.eval("--trials 2").says("100% with it and from 50% to 100% without");
    author.write_skill(BROKEN);
    author.eval("--trials 2 --require no-regression").exits(3).says("unknown scores that could hide a fall");
}

#[test]
fn a_skill_with_only_triggers_is_told_what_it_lacks() {
    let author = Author::new(poet);
    author.write_cases(vec![json!({"query": "Write a haiku.", "should_trigger": true})]);
    author.eval("").exits(0).says("give the cases assertions").says("Loaded 1 of 1 times when it should be");
    author.eval("--require helps").exits(1);
    author.eval("--min-score 0.1").exits(3);
    assert_eq!(author.begun(), [1, 0, 0]);
}

#[test]
fn a_skill_whose_tasks_were_all_skipped_is_not_told_to_write_assertions() {
    let author = Author::new(poet);
    let mut cases = prose_cases(1);
    cases[0]["setup"] = json!("A repository with two commits.");
    cases.push(json!({"query": "Write a haiku.", "should_trigger": true}));
    author.write_cases(cases);
    let answer = author.eval("").exits(0).says("mend those that were skipped").says("leave out 1 case").stdout;
    assert!(!answer.contains("give the cases assertions"), "{answer}");
}

#[test]
fn another_judge_is_named_and_judges_the_same_trials() {
    let author = Author::new(poet);
    author.eval("").exits(0).says("The judge was openai:scripted, the agent itself");
    let second = author.eval("--judge anthropic:other").exits(0).says("The judge was anthropic:other");
    assert!(!second.stdout.contains("the agent itself"));
    author.eval("").exits(0).says("the agent itself");
    assert_eq!(author.begun(), [6, 6, 24]);
}

#[test]
fn the_grid_shows_enough_of_long_ids_to_tell_them_apart() {
    let author = Author::new(poet);
    let mut cases = prose_cases(2);
    cases[0]["id"] = "positive-trigger-ode-to-a-rose".into();
    cases[1]["id"] = "positive-trigger-song-of-mud".into();
    author.write_cases(cases);
    author.eval("--trials 1").exits(0).says("positive-trigger-o…").says("positive-trigger-s…");
}
