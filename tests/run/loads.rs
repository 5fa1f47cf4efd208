//! When a skill counts as loaded, and what a report makes of that.

use serde_json::{Value, json};

use crate::harness::{Harness, bash, commands, in_turn};
use crate::server::{Reply, Request, call, done};
use crate::ungraded::with_suite;

const TRIGGER: &str = "[[case]]\nprompt = 'A poem, please.'\nshould_trigger = true\n";
const NEGATIVE: &str = "[[case]]\nprompt = 'What time is it?'\nshould_trigger = false\n";

fn poet(suite: &str, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Harness {
    Harness::in_scratch(with_suite(&format!("modes = ['skill']\n{suite}")), script)
}

fn report(harness: &Harness, format: &str) -> crate::support::Ran {
    harness.scratch.run(&format!("report run --format {format}")).exits(0)
}

fn passed_and_total(rate: &Value) -> [&Value; 2] {
    [&rate["passed"], &rate["total"]]
}

#[test]
fn a_loading_test_that_is_stopped_before_any_load_is_unknown() {
    let refusal = json!({
        "choices": [{"finish_reason": "content_filter", "message": {"role": "assistant", "content": ""}}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1},
    });
    let at_a_limit = poet(&format!("{TRIGGER}{NEGATIVE}"), |_| bash("ls"));
    let refused = poet(&format!("{TRIGGER}{NEGATIVE}"), move |_| Reply::Http(200, "", refusal.to_string()));
    for harness in [at_a_limit, refused] {
        harness.run_suite("poet", "--trial-turns 2").exits(0);
        assert_eq!(report(&harness, "json").json()["discovery"], json!([]));
        report(&harness, "junit").says(r#"tests="2" failures="0" errors="0" skipped="2""#);
        report(&harness, "text").says("2 trials of a trigger or negative request ended early");
    }
}

#[test]
fn a_load_before_the_limit_still_counts() {
    let harness = poet(&format!("{TRIGGER}{NEGATIVE}"), |_| call("load_skill", json!({"name": "poet"})));
    harness.run_suite("poet", "--trial-turns 2").exits(0);
    let discovery = &report(&harness, "json").json()["discovery"][0];
    assert_eq!([&discovery["recall"], &discovery["false_activation"]].map(passed_and_total), [[1, 1]; 2]);
}

#[test]
fn a_negative_request_may_load_another_skill() {
    let harness = poet(NEGATIVE, in_turn(vec![("load_skill", json!({"name": "clock"}))]));
    harness.scratch.write("others/clock/SKILL.md", "---\nname: clock\ndescription: Tells the time.\n---\nLook.\n");
    harness.run_suite("poet", "--library among-1 --library-folder others").exits(0);
    assert_eq!(harness.only_row()["audit"]["loads"][0]["skill"], "clock");
    assert_eq!(passed_and_total(&report(&harness, "json").json()["discovery"][0]["false_activation"]), [0, 1]);
    report(&harness, "junit").says(r#"tests="1" failures="0" errors="0" skipped="0""#);
}

#[test]
fn a_cases_own_files_are_no_skills_whatever_they_look_like() {
    let reads = ["cat intro.md poet.md", "cat skills/draft/SKILL.md", "find skills -type f | xargs cat"];
    let harness = poet(&format!("{NEGATIVE}fixture = 'site'\n"), commands(&reads));
    for (path, name) in [("intro.md", "intro"), ("poet.md", "poet"), ("skills/draft/SKILL.md", "draft")] {
        let page = format!("---\nname: {name}\ndescription: A page of the site.\n---\n\nIts text.\n");
        harness.scratch.write(&format!("poet/evals/site/{path}"), page);
    }
    harness.run_suite("poet", "").exits(0);
    assert!(harness.results().iter().all(|result| result.contains("A page of the site.")), "{:?}", harness.results());
    let audit = &harness.only_row()["audit"];
    assert_eq!([&audit["loads"], &audit["skill_loaded"]], [&json!([]), &json!(false)]);
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn a_step_that_is_skipped_or_contradicted_is_in_every_format() {
    let steps = "steps = [
        { name = 'look', call = 'ls' },
        { name = 'write', call = 'answer', after = 'look' },
        { name = 'keep', never = 'rm ' },
    ]\n";
    let harness = poet(&format!("{steps}{}", crate::ungraded::GRADED), |request| {
        if request.results.is_empty() { bash("echo 14 > answer.json") } else { done() }
    });
    harness.run_suite("poet", "").exits(0);
    let counts = |followed, skipped, contradicted| json!({"followed": followed, "skipped": skipped, "contradicted": contradicted});
    assert_eq!(
        report(&harness, "json").json()["cells"][0]["steps"],
        json!({"look": counts(0, 1, 0), "write": counts(0, 0, 1), "keep": counts(1, 0, 0)})
    );
    report(&harness, "text")
        .says("skill look 0 1 0")
        .says("skill write 0 0 1")
        .says("did not follow every declared step");
    report(&harness, "markdown").says("| write | 0 | 0 | 1 |");
    report(&harness, "html").without_tags().says("look 0 1").says(r#"contradicted the step \"write\""#);
    report(&harness, "junit").says(r#"<property name="step.look.skipped" value="1"/>"#);
    report(&harness, "csv").says("steps_followed,steps_skipped,steps_contradicted,conditions,").says(",1,1,1,");
}
