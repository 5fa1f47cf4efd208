//! What the verdict advises.

use skillgauge::internal::experiment::variant::Variant;

use crate::made_up::{MadeUp, arm, timing};
use crate::support::Scratch;

/// Each arm's mode, passes, cases and seconds.
fn contest(arms: &[(Variant, usize, usize, Option<f64>)]) -> Scratch {
    let mut run = MadeUp::default();
    for &(mode, passed, total, seconds) in arms {
        for row in run.cell(&arm(mode, None), passed, total) {
            row.timing = seconds.and_then(timing);
        }
    }
    run.saved()
}

#[test]
fn the_cheapest_that_clears_wins_and_a_tie_goes_to_the_more_portable() {
    let scratch = contest(&[
        (Variant::DOC_ONLY, 18, 20, Some(1.0)),
        (Variant::SCRIPT, 20, 20, Some(10.5)),
        (Variant::WASM, 20, 20, Some(10.0)),
        (Variant::IN_PROMPT, 20, 20, Some(1.0)),
    ]);
    scratch.run("report run").exits(0).says("Ship script.").says("most portable within 10% of the cheapest");
    scratch.run("report run --margin 0.01").says("Ship wasm.");
    scratch.run("report run --min-pass 0.6").says("Ship doc-only.").says("Not every doc-only trial is known");
}

#[test]
fn noise_in_the_costs_does_not_choose() {
    let mut run = MadeUp::default();
    for (mode, least) in [(Variant::SCRIPT, 4), (Variant::WASM, 1)] {
        let rows = run.cell(&arm(mode, None), 20, 20).iter_mut();
        for (row, seconds) in rows.zip(least..) {
            row.timing = timing(seconds.into());
        }
    }
    run.saved().run("report run").says("Ship script.").says("not shown to cost more");
}

#[test]
fn an_unknown_cost_is_not_the_lowest() {
    let ran = contest(&[(Variant::SCRIPT, 20, 20, Some(9.0)), (Variant::WASM, 20, 20, None)]).run("report run");
    ran.says("Ship script.").says("no cost can be compared").says("saturated");
}

#[test]
fn the_further_trials_are_just_enough() {
    contest(&[(Variant::DOC_ONLY, 2, 3, None), (Variant::SCRIPT, 3, 3, None)])
        .run("report run")
        .says("leader is script")
        .says("13 more trials");
    contest(&[(Variant::SCRIPT, 15, 15, None)]).run("report run").says("Not enough evidence").says("1 more trial of");
    contest(&[(Variant::SCRIPT, 16, 16, None)]).run("report run").says("Ship script.");
    contest(&[(Variant::SCRIPT, 8, 10, None)]).run("report run").says("no number of trials");
    contest(&[(Variant::SCRIPT, 8, 20, None)]).run("report run").says("No packaging reaches 80%");
}

#[test]
fn advice_follows_the_sizes_and_stops_at_the_first_gap() {
    let ran = MadeUp::ladder(20).saved().run("report run");
    ran.says("Ship doc-only up to size 16, then inline-code up to size 1024.");
    let mut run = MadeUp::default();
    for (size, passed) in [(16, 20), (64, 12), (256, 20)] {
        run.cell(&arm(Variant::SCRIPT, Some(size)), passed, 20);
    }
    run.saved().run("report run").says("Ship script up to size 16.").says("None is shown to hold through size 64");
}
