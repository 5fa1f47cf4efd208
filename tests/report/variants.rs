//! A variant whose name is none of the known ones is reported like any other.

use serde_json::json;
use skillgauge::internal::experiment::variant::Variant;

use crate::figures::pick;
use crate::made_up::{MadeUp, arm, json_report};
use crate::support::Scratch;

fn run_with_a_shorter_skill() -> Scratch {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::NONE, None), 4, 20);
    run.cell(&arm(Variant::new("shorter"), None), 20, 20);
    run.cell(&arm(Variant::SKILL, None), 10, 20);
    run.saved()
}

#[test]
fn it_gets_its_cells_its_lift_and_a_verdict() {
    let scratch = run_with_a_shorter_skill();
    let report = json_report(&scratch, "run");
    assert_eq!(pick(&report["cells"], &["/mode", "/passed"]), json!([["skill", 10], ["shorter", 20], ["none", 4]]));
    assert_eq!(
        pick(&report["comparisons"], &["/arm/mode", "/against/mode", "/factor", "/difference"]),
        json!([["skill", "none", "mode", 0.3], ["shorter", "skill", "mode", 0.5], ["shorter", "none", "mode", 0.8]])
    );
    assert_eq!(pick(&report["verdicts"], &["/finding", "/mode"]), json!([["ship", "shorter"]]));
    scratch.run("report run").exits(0).says("Ship shorter.").says("shorter none 20 +80");
}

#[test]
fn the_page_lists_it_between_the_skill_and_the_baseline() {
    let page = run_with_a_shorter_skill().run("report run --format html").exits(0);
    page.says(r#""arms":[{"mode":"skill","setting":""},{"mode":"shorter","setting":""},{"mode":"no skill""#);
}
