//! The HTML report in a real browser.

use serde_json::{Value, json};
use skillgauge::Grade;
use skillgauge::internal::experiment::variant::Variant;

use crate::formats::{AWKWARD, awkward};
use crate::made_up::{MadeUp, arm, timing};
use crate::support::{Ran, Scratch, project, tool};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=profile --allow-file-access-from-files \
    --virtual-time-budget=10000 --dump-dom";

/// The numbers are Chromium's for `preferredColorScheme`.
enum Theme {
    Dark = 0,
    Light = 1,
}

/// What `visit.js` saw in the report of `run`.
fn visit(scratch: &Scratch, width: usize, theme: Theme) -> Option<Value> {
    let mut chromium = scratch.program(tool("chromium")?);
    scratch.run("report run --format html --out report.html");
    let script = include_str!("visit.js");
    scratch.write(
        "visit.html",
        format!("<iframe src=report.html width={width} height=800></iframe><script>{script}</script>"),
    );
    chromium.env("HOME", scratch.path("home")).args(FLAGS.split(' '));
    if rustix::process::geteuid().is_root() {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--blink-settings=preferredColorScheme={}", theme as u8));
    let ran = Ran::of(chromium.arg(format!("file://{}", scratch.path("visit.html").display()))).exits(0);
    let text = ran.stdout.split_once("seen:").and_then(|(_, rest)| rest.rsplit_once(":seen")).expect(&ran.stderr).0;
    let seen: Value =
        serde_json::from_str(&text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).expect(text);
    assert_eq!((&seen["error"], &seen["overflow"]), (&Value::Null, &json!(0)), "{seen}");
    Some(seen)
}

#[test]
fn ten_thousand_trials_fit_a_dark_phone() {
    let Some(seen) = visit(&MadeUp::ladder(286).saved(), 360, Theme::Dark) else { return };
    assert!(seen["opening"].as_str().unwrap().contains("Ship doc-only up to size 16"), "{seen}");
    assert_eq!(seen["charts"], 4);
    assert_eq!(seen["firstChart"], "Pass rate by mode at size 16");
    assert_eq!(seen["paper"], "rgb(20, 23, 28)");
    assert_eq!([&seen["heatRows"], &seen["trialsFromTable"]], [80, 40]);
    assert!(seen["elements"].as_u64().unwrap() < 5000, "{seen}");
}

#[test]
fn a_cell_leads_to_its_diff_and_transcript_as_text() {
    let scratch = awkward();
    let call = json!({"tool_call_id": "c", "function_name": "bash", "arguments": {"command": "cat input.json"}});
    let step = json!({"step_id": 1, "source": "agent", "message": format!("said {AWKWARD}"), "tool_calls": [call],
        "observation": {"results": [{"content": [{"type": "text", "text": "the output"}]}]}});
    scratch.write("run/trials/t1/trajectory.json", json!({"steps": [step]}).to_string());
    scratch.write("run/trials/t1/files/answer.json", r#"["<img src=y>"]"#);
    let Some(seen) = visit(&scratch, 1200, Theme::Light) else { return };
    for text in [r#"+ ["<img src=y>"]"#, "said =1+1,\"|</script><img", "cat input.json", "the output", "self-reported"]
    {
        assert!(seen["fromHeatMap"].as_str().unwrap().contains(text), "no {text} in {seen}");
    }
    assert_eq!((&seen["images"], &seen["title"]), (&json!(0), &json!("Which packaging to ship")));
    assert_eq!(seen["paper"], "rgb(255, 255, 255)");
}

#[test]
fn checks_are_charted_and_ungraded_cases_are_not() {
    let scratch = Scratch::new();
    Ran::of(scratch.program("cp").arg("-R").arg(project("tests/samples/v1/run-own")).arg("run")).exits(0);
    let Some(seen) = visit(&scratch, 1200, Theme::Light) else { return };
    assert_eq!([&seen["charts"], &seen["heatRows"]], [2, 2], "{seen}");
    assert!(seen["fromHeatMap"].as_str().unwrap().contains("check: exit status 0"), "{seen}");
    assert_eq!(seen["fromTable"], "·✓✓");
}

#[test]
fn a_run_with_no_grade_has_no_chart_but_still_shows_its_trials() {
    let mut run = MadeUp::default();
    run.trial(&arm(Variant::SKILL, None), &[(0, Grade::Ungraded)]);
    let Some(seen) = visit(&run.saved(), 1200, Theme::Light) else { return };
    assert_eq!([&seen["charts"], &seen["fromTable"]], [&json!(0), &json!("·")]);
}

#[test]
fn the_time_of_one_trial_that_gave_up_is_not_joined_to_the_cost_of_the_work() {
    const COST_AGAINST_SIZE: usize = 2;
    let mut run = MadeUp::default();
    for (size, seconds) in [(16, 10.0), (128, 40.0)] {
        for row in run.cell(&arm(Variant::DOC_ONLY, Some(size)), 3, 3) {
            row.timing = timing(seconds);
        }
    }
    let Some(seen) = visit(&run.saved(), 1200, Theme::Light) else { return };
    assert_eq!([&seen["lines"][COST_AGAINST_SIZE], &seen["explainsHollow"]], [&json!([[10, 40]]), &json!(false)]);

    run.cell(&arm(Variant::DOC_ONLY, Some(512)), 3, 3)[0].timing = timing(7.0);
    run.cell(&arm(Variant::DOC_ONLY, Some(2048)), 0, 3)[0].timing = timing(5.0);
    for row in run.cell(&arm(Variant::DOC_ONLY, Some(4096)), 0, 3) {
        row.timing = timing(3.0);
    }
    let seen = visit(&run.saved(), 1200, Theme::Light).unwrap();
    assert_eq!(seen["lines"][COST_AGAINST_SIZE], json!([[10, 40, null, null, null]]));
    assert_eq!(seen["explainsHollow"], true);
}
