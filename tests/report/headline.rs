//! The one answer with which the page opens. It must never be better news than the verdicts are.

use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::record::Ending;

use crate::made_up::{MadeUp, arm, loaded};
use crate::support::Scratch;

/// The text of the page's opening box.
fn headline(scratch: &Scratch, runs: &str) -> String {
    let page = scratch.run(&format!("report {runs} --format html")).stdout;
    let html = page.split_once("<div class=\"headline\">").unwrap().1.split_once("</div>").unwrap().0;
    let text = regex_lite::Regex::new("<[^>]*>").unwrap().replace_all(html, "");
    text.replace("&#x27;", "'").replace("&#x2f;", "/").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn of_cells(cells: &[(&str, Variant, usize, usize)]) -> String {
    let mut run = MadeUp::default();
    for &(agent, mode, passed, total) in cells {
        run.cell(&Arm { agent: Some(agent.into()), ..arm(mode, None) }, passed, total);
    }
    headline(&run.saved(), "run")
}

#[test]
fn each_kind_of_verdict_has_its_answer() {
    let (script, prose, none) = (Variant::SCRIPT, Variant::DOC_ONLY, Variant::NONE);
    let mut answers = Vec::new();
    for cells in [
        &[("a", script, 40, 40), ("a", prose, 10, 40)][..],
        &[("a", script, 5, 5), ("a", prose, 5, 5)],
        &[("a", script, 6, 8)],
        &[("a", script, 5, 40), ("a", prose, 2, 40)],
        &[("a", script, 180, 200), ("a", none, 200, 200)],
        &[("a", script, 6, 8), ("a", none, 8, 8)],
        &[("a", script, 40, 40), ("a", prose, 10, 40), ("b", script, 10, 40), ("b", prose, 40, 40)],
        &[("a", script, 40, 40), ("b", script, 3, 3)],
        &[("a", script, 20, 20), ("a", none, 20, 20)],
        &[("a", script, 0, 20), ("a", none, 20, 20)],
        &[("a", none, 3, 3)],
    ] {
        answers.push(of_cells(cells));
    }
    insta::assert_snapshot!(answers.join("\n\n"));
}

#[test]
fn what_speaks_against_the_leader_comes_with_it() {
    let mut run = MadeUp::default();
    for row in run.cell(&arm(Variant::SCRIPT, None), 17, 20).iter_mut().skip(17) {
        row.ending = Ending::Fault("down".into());
    }
    let text = headline(&run.saved(), "run");
    assert!(!text.contains("Ship") && text.contains("Not sure") && text.contains("no score"), "{text}");

    let mut run = MadeUp::default();
    for row in run.cell(&arm(Variant::SCRIPT, None), 20, 20) {
        row.audit = loaded(&[]);
    }
    let text = headline(&run.saved(), "run");
    assert!(text.starts_with("As it was tried, the skill is not fit to ship.") && text.contains("load"), "{text}");
}

#[test]
fn advice_that_holds_up_to_different_sizes_is_not_given_as_one() {
    let mut run = MadeUp::default();
    for (agent, size, passed) in [("a", 8, 20), ("a", 64, 20), ("b", 8, 20), ("b", 64, 2)] {
        run.cell(&Arm { agent: Some(agent.into()), ..arm(Variant::SCRIPT, Some(size)) }, passed, 20);
    }
    let text = headline(&run.saved(), "run");
    assert!(
        text.starts_with("Ship script, within limits") && text.contains("b, toposort: Ship script up to size 8."),
        "{text}"
    );
}

#[test]
fn each_question_of_eval_has_its_answer() {
    let scratch = Scratch::copy_of("tests/samples/v2");
    insta::assert_snapshot!(["eval", "choice", "ablation", "hosts"].map(|run| headline(&scratch, run)).join("\n\n"));
}
