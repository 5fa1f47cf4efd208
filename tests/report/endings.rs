//! Every format counts each ending for each arm, and refusals are named beside the differences that they touch.

use serde_json::json;
use skillgauge::Grade::{Exact, Missing};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::request::Request;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::record::{Ending, Limit, Row, Run};
use skillgauge::internal::report::mode_table;

use crate::figures::pick;
use crate::made_up::{MadeUp, arm, csv_column, json_report, warns};

/// A run in which the script's arm has each ending a different number of times.
fn with_every_ending() -> MadeUp {
    let mut run = MadeUp::default();
    let script = arm(Variant::SCRIPT, None);
    let endings = [
        Ending::ModelError,
        Ending::Refused,
        Ending::Limit(Limit::Turns),
        Ending::Limit(Limit::OutputTokens),
        Ending::Limit(Limit::named("loop")),
        Ending::Fatal("the key is wrong".into()),
    ];
    for (index, ending) in endings.into_iter().enumerate() {
        for _ in 0..index + 2 {
            let row = run.trial(&script, &[(run.trials.len(), Missing)]);
            row.raw_reason = (ending == Ending::Refused).then(|| "content_filter".into());
            row.ending = ending.clone();
        }
    }
    // The one that finished met eight faults first.
    let finished = run.trial(&script, &[(99, Exact)]).clone();
    let fault = Row { ending: Ending::Fault("overloaded".into()), ..finished };
    run.rows.splice(..0, vec![fault; 8]);
    run.trial(&Arm { request: Request::BuiltInNegative("poem".into()), ..script }, &[]).ending = Ending::Refused;
    run
}

fn refused(rows: &mut [Row]) {
    for row in rows {
        row.ending = Ending::Refused;
    }
}

#[test]
fn json_and_csv_count_each_ending() {
    let scratch = with_every_ending().saved();
    let report = json_report(&scratch, "run");
    assert_eq!(
        report["cells"][0]["endings"],
        json!({
            "finished": 1, "model_error": 2, "refused": 3, "passing_faults": 8, "fatal_faults": 7,
            "retried_requests": 0,
            "limits": {"turns": 4, "output-tokens": 5, "loop": 6, "time": 0, "tokens": 0, "context": 0, "memory": 0},
            "reasons": [
                {"ending": "refused", "reason": "content_filter", "times": 3},
                {"ending": "passing fault", "reason": "overloaded", "times": 8},
                {"ending": "fatal fault", "reason": "the key is wrong", "times": 7},
            ],
        })
    );
    assert_eq!(pick(&report["negatives"], &["/request", "/endings/refused"]), json!([["poem", 1]]));
    let columns = [
        "finished",
        "model_error",
        "refused",
        "limits_turns",
        "limits_output_tokens",
        "other_limits",
        "fatal_faults",
        "passing_faults",
    ];
    for (count, name) in (1..).zip(columns) {
        assert_eq!(csv_column(&scratch, "run", &format!("endings_{name}")), [format!("{count}")], "{name}");
    }
}

#[test]
fn the_formats_for_people_and_junit_count_each_ending() {
    let scratch = with_every_ending().saved();
    scratch
        .run("report run")
        .says("finished model error refused loop limit output-tokens limit turns limit passing fault fatal fault")
        .says("plain fixed script 1 2 3 6 5 4 8 7 toposort poem fixed script 0 0 1 0")
        .says("script refused 3 content_filter");
    scratch.run("report run --format markdown").says("| script | 1 | 2 | 3 | 6 | 5 | 4 | 8 | 7 |");
    scratch.run("report run --format html").without_tags().says("script 1 2 3 6 5");
    scratch
        .run("report run --format junit")
        .says(r#"<property name="ending.refused" value="3"/>"#)
        .says(r#"<property name="ending.turns limit" value="4"/>"#)
        .says(r#"<property name="ending.passing fault" value="8"/>"#)
        .says(r#"message="missing; refused (content_filter)""#);
}

#[test]
fn a_run_whose_every_trial_hit_a_limit_says_so_at_once() {
    let mut run = MadeUp::default();
    for case in 0..8 {
        run.trial(&arm(Variant::SKILL, None), &[(case, Missing)]).ending = Ending::Limit(Limit::Turns);
    }
    let scratch = run.saved();
    scratch
        .run("report run")
        .says("Not every trial of skill finished (turns limit: 8).")
        .says("8 trials ended at a limit");
    assert_eq!(csv_column(&scratch, "run", "failures_missing"), ["8"]);
    assert_eq!(csv_column(&scratch, "run", "endings_limits_turns"), ["8"]);
    assert!(mode_table(&Run::open(&scratch.path("run")).unwrap()).to_text().contains("turns limit: 8"));
}

#[test]
fn refusals_stand_beside_the_differences_that_they_touch_and_no_others() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::SCRIPT, None), 20, 20);
    // The last of these is on a case that no other arm has.
    refused(&mut run.cell(&arm(Variant::WASM, None), 20, 21)[20..]);
    refused(&mut run.cell(&arm(Variant::NONE, None), 10, 20)[10..]);
    let scratch = run.saved();
    let report = json_report(&scratch, "run");
    assert_eq!(
        pick(&report["comparisons"], &["/arm/mode", "/against/mode", "/refusals/arm", "/refusals/against"]),
        json!([["script", "none", 0, 10], ["wasm", "script", 0, 0], ["wasm", "none", 0, 10]])
    );
    assert!(warns(&report, "refusals") && csv_column(&scratch, "run", "warnings")[0].contains("refusals"));
    scratch.run("report run").says("better the other arm did not always finish (refused: 10)");
}

#[test]
fn compare_shows_refusals_beside_the_fall_and_still_fails() {
    let mut old = MadeUp::default();
    old.cell(&arm(Variant::SKILL, None), 20, 20);
    let mut new = MadeUp::default();
    refused(&mut new.cell(&arm(Variant::SKILL, None), 10, 20)[10..]);
    let scratch = old.saved();
    new.save(&scratch, "new");
    scratch.run("compare run new").exits(1).says("REGRESSION 0 refused: 10").says("provider refused 10 trials");
}

#[test]
fn a_second_model_within_a_trial_is_warned_of() {
    let mut run = MadeUp::default();
    for row in run.cell(&arm(Variant::SKILL, None), 20, 20) {
        row.model = Some("large".into());
    }
    let scratch = run.saved();
    run.rows[3].other_models = vec!["small".into()];
    run.save(&scratch, "mixed");
    let warning = "In 1 trial the server went on to name another model (small)";
    for format in ["text", "markdown", "html", "json", "junit"] {
        scratch.run(&format!("report mixed --format {format}")).exits(0).says(warning);
    }
    assert!(csv_column(&scratch, "mixed", "warnings")[0].contains("other-models"));
    scratch.run("compare run mixed").exits(0).says(warning);
    assert!(!warns(&json_report(&scratch, "run"), "other-models"));
}

#[test]
fn files_that_the_run_could_not_keep_are_warned_of() {
    let mut run = MadeUp::default();
    let row = run.trial(&arm(Variant::SKILL, None), &[(0, Exact)]);
    row.lost_files = 3;
    row.left_out = vec!["node_modules/".into()];
    run.saved()
        .run("report run --format html")
        .says("1 trial left files that the run")
        .says(r#""Not kept","node_modules/"#);
}

#[test]
fn model_errors_are_warned_of_and_stand_beside_the_difference() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::SKILL, None), 20, 20);
    for row in &mut run.cell(&arm(Variant::NONE, None), 8, 20)[8..] {
        row.ending = Ending::ModelError;
    }
    let scratch = run.saved();
    assert!(warns(&json_report(&scratch, "run"), "model-errors"));
    scratch.run("report run").says("better the other arm did not always finish (model error: 12)");
}
