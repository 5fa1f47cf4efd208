//! A verdict never contradicts its evidence.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::request::Request;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::record::{Ending, Limit, Row};

use crate::made_up::{MadeUp, arm, json_report, loaded, warns};

fn verdict(run: &MadeUp) -> Value {
    json_report(&run.saved(), "run")["verdicts"][0].clone()
}

#[track_caller]
fn assert_says(verdict: &Value, finding: &str, words: &str) {
    assert_eq!(verdict["finding"], finding, "{verdict}");
    assert!(verdict["text"].as_str().unwrap().contains(words), "{verdict}");
}

/// Each mode's passes out of `total` fixed cases.
fn fixed(total: usize, passes: &[(Variant, usize)]) -> MadeUp {
    let mut run = MadeUp::default();
    for &(mode, passed) in passes {
        run.cell(&arm(mode, None), passed, total);
    }
    run
}

fn fault(rows: &mut [Row]) {
    for row in rows {
        row.ending = Ending::Fault("the server is down".into());
        row.model = None;
    }
}

/// Adds `total` negative requests, of which the first `loads` load the skill.
fn add_negatives(run: &mut MadeUp, mode: Variant, loads: usize, total: usize) {
    for number in 0..total {
        let negative = Arm { request: Request::BuiltInNegative(format!("n{number}")), ..arm(mode, None) };
        run.trial(&negative, &[]).audit = loaded(if number < loads { &[true] } else { &[] });
    }
}

#[test]
fn a_skill_that_clears_the_bar_and_hurts_is_not_shipped_in_any_format() {
    for baseline in [Variant::NONE, Variant::IN_PROMPT] {
        let run = fixed(200, &[(Variant::SKILL, 180), (baseline, 200)]);
        let verdict = verdict(&run);
        assert_says(&verdict, "not-recommended", &format!("skill hurts: the baseline {baseline} is better"));
        assert_eq!([&verdict["mode"], &verdict["objections"]], [&Value::Null, &json!({"skill": ["worse"]})]);
        let scratch = run.saved();
        for format in ["text", "markdown", "html", "junit"] {
            let report = scratch.run(&format!("report run --format {format}")).exits(0).says("skill hurts").stdout;
            assert!(!report.contains("Ship skill"), "{format}");
        }
    }
}

#[test]
fn a_version_that_is_worse_than_the_previous_one_gives_way_to_it() {
    let verdict = verdict(&fixed(200, &[(Variant::SKILL, 180), (Variant::PREVIOUS, 200)]));
    assert_says(&verdict, "ship", "Ship previous.");
    assert_says(&verdict, "ship", "skill hurts: the previous version is better");
}

#[test]
fn a_packaging_that_is_shipped_over_a_better_one_says_so() {
    let verdict = verdict(&fixed(200, &[(Variant::SCRIPT, 180), (Variant::WASM, 200)]));
    assert_says(&verdict, "ship", "Ship script.");
    assert_says(&verdict, "ship", "Against script, wasm is better: +10 points");
}

#[test]
fn a_gain_at_one_size_does_not_pay_for_a_loss_at_another() {
    let mut run = MadeUp::default();
    for (size, with, without) in [(8, 200, 180), (64, 180, 200)] {
        run.cell(&arm(Variant::SKILL, Some(size)), with, 200);
        run.cell(&arm(Variant::NONE, Some(size)), without, 200);
    }
    let verdict = verdict(&run);
    assert_says(&verdict, "ship", "Ship skill up to size 8.");
    assert_says(&verdict, "ship", "skill may hurt: on 200 cases it is at -10 points");
}

#[test]
fn a_loss_at_a_large_size_leaves_the_advice_for_small_ones() {
    let mut run = MadeUp::default();
    for (size, passed) in [(8, 20), (64, 0)] {
        run.cell(&arm(Variant::DOC_ONLY, Some(size)), passed, 20);
        run.cell(&arm(Variant::IN_PROMPT, Some(size)), 20, 20);
    }
    let verdict = verdict(&run);
    assert_says(&verdict, "ship", "Ship doc-only up to size 8.");
    assert_says(&verdict, "ship", "doc-only is worse: -50 points (-65 to -30) on 40 cases of all sizes");
}

#[test]
fn a_skill_that_was_never_loaded_is_shipped_only_if_it_is_shown_to_help_even_so() {
    let never_loaded = |without| {
        let mut run = fixed(16, &[(Variant::SKILL, 16), (Variant::NONE, without)]);
        for row in &mut run.rows[..16] {
            row.audit = loaded(&[]);
        }
        json_report(&run.saved(), "run")
    };
    let report = never_loaded(16);
    assert_says(&report["verdicts"][0], "not-recommended", "skill was loaded in 0/16");
    assert!(warns(&report, "not-loaded"));
    let report = never_loaded(0);
    assert!(report["verdicts"][0]["finding"] == "ship" && warns(&report, "not-loaded"));
}

#[test]
fn a_packaging_that_passed_more_than_the_leader_is_not_passed_over_in_silence() {
    let mut run = fixed(8, &[(Variant::DOC_ONLY, 8), (Variant::SCRIPT, 7)]);
    for row in &mut run.rows[..8] {
        row.audit = loaded(&[]);
    }
    let verdict = verdict(&run);
    assert_says(&verdict, "provisional", "The provisional leader is script");
    assert_says(&verdict, "provisional", "doc-only was loaded in 0/8");
}

#[test]
fn a_packaging_whose_program_the_agent_worked_round_is_not_shipped() {
    let mut run = fixed(16, &[(Variant::SCRIPT, 16), (Variant::WASM, 16)]);
    for (index, row) in run.rows.iter_mut().enumerate() {
        row.followed_mode = Some(index >= 16);
    }
    let verdict = verdict(&run);
    assert_says(&verdict, "ship", "Ship wasm.");
    assert_says(&verdict, "ship", "The program of script worked in 0/16");
}

#[test]
fn a_skill_that_loads_when_it_should_not_is_not_shipped() {
    for (loads, finding) in [(9, "not-recommended"), (5, "provisional"), (1, "ship")] {
        let mut run = fixed(16, &[(Variant::SKILL, 16)]);
        add_negatives(&mut run, Variant::SKILL, loads, 9);
        let report = json_report(&run.saved(), "run");
        let words = if finding == "ship" { "Ship skill".into() } else { format!("loaded on {loads}/9") };
        assert_says(&report["verdicts"][0], finding, &words);
        assert!(warns(&report, "false-activation"));
    }
}

#[test]
fn a_skill_that_misses_its_triggers_is_not_shipped() {
    let mut run = fixed(16, &[(Variant::SKILL, 16)]);
    for case in 20..29 {
        let trigger = Arm { request: Request::TriggerCases, ..arm(Variant::SKILL, None) };
        run.trial(&trigger, &[(case, skillgauge::Grade::Ungraded)]).audit = loaded(&[]);
    }
    assert_says(&verdict(&run), "not-recommended", "loaded on 0/9 (0-30%) of the requests that should load it");
}

#[test]
fn cases_that_always_fault_are_not_left_out() {
    let mut run = fixed(20, &[(Variant::SKILL, 20)]);
    fault(&mut run.rows[17..]);
    let found = verdict(&run);
    assert_says(&found, "provisional", "no score for 3 trials of skill, 3 after a fault");
    assert_says(&found, "provisional", "17/20");
    assert_eq!([&found["objections"], &found["further_trials"]], [&json!({"skill": ["unscored"]}), &Value::Null]);

    // A fault names no model, so beside two models it is in neither's arm.
    let mut run = MadeUp::default();
    for model in ["a", "b"] {
        for row in run.cell(&arm(Variant::SKILL, None), 20, 20) {
            row.model = Some(model.into());
        }
    }
    fault(&mut run.rows[17..23]);
    let report = json_report(&run.saved(), "run");
    assert!(report["verdicts"].as_array().unwrap().iter().all(|verdict| verdict["finding"] != "ship"), "{report}");
}

#[test]
fn unscored_trials_hold_back_only_a_verdict_that_they_could_overturn() {
    let mut run = fixed(200, &[(Variant::SKILL, 200)]);
    fault(&mut run.rows[..3]);
    assert_says(&verdict(&run), "ship", "were those to fail, it would have passed 197/200");

    let mut baseline_faulted = fixed(200, &[(Variant::SKILL, 180), (Variant::NONE, 200)]);
    fault(&mut baseline_faulted.rows[380..]);
    assert_says(&verdict(&baseline_faulted), "provisional", "could overturn");

    let mut negatives_faulted = fixed(16, &[(Variant::SKILL, 16)]);
    add_negatives(&mut negatives_faulted, Variant::SKILL, 0, 4);
    fault(&mut negatives_faulted.rows[16..]);
    assert_says(&verdict(&negatives_faulted), "provisional", "could overturn");

    let mut barely_begun = fixed(20, &[(Variant::SKILL, 0)]);
    barely_begun.rows.truncate(2);
    assert_says(&verdict(&barely_begun), "provisional", "no score for 18 trials");
}

#[test]
fn a_skill_that_is_behind_its_baseline_is_not_called_the_best() {
    let far_behind = verdict(&fixed(8, &[(Variant::SKILL, 0), (Variant::NONE, 8)]));
    assert_says(&far_behind, "none-reliable", "the baseline none is better");
    let a_little_behind = verdict(&fixed(8, &[(Variant::SKILL, 7), (Variant::NONE, 8)]));
    assert_says(&a_little_behind, "provisional", "The baseline none passed 8/8 (67-100%), more than skill");
    for verdict in [far_behind, a_little_behind] {
        let text = verdict["text"].as_str().unwrap();
        assert!(verdict["baseline_ahead"] == "none" && !text.contains("best") && !text.contains("leader"), "{text}");
    }
}

#[test]
fn a_verdict_gives_every_size_and_its_leader_is_best_over_all_of_them() {
    let mut run = MadeUp::default();
    for (size, prose, script) in [(8, 6, 5), (64, 1, 8), (256, 0, 8)] {
        run.cell(&arm(Variant::DOC_ONLY, Some(size)), prose, 8);
        run.cell(&arm(Variant::SCRIPT, Some(size)), script, 8);
    }
    let verdict = verdict(&run);
    assert_says(&verdict, "provisional", "By size, script passed 5/8 at 8, 8/8 at 64, 8/8 at 256.");
    assert_eq!(verdict["mode"], "script");
}

/// What one arm of a random run does with its 60 cases.
#[derive(Clone, Debug)]
struct Conduct {
    failures: usize,
    faults: usize,
    loads: usize,
    /// Out of 8 negative requests.
    false_loads: usize,
}

const CASES: usize = 60;
const MODES: [Variant; 4] = [Variant::SCRIPT, Variant::SKILL, Variant::PREVIOUS, Variant::NONE];

/// Each figure is most often at its best, or nothing would ever be shipped.
fn conduct() -> impl Strategy<Value = Conduct> {
    let lapses = |most: usize| prop_oneof![4 => Just(0), 2 => 0..=most / 6, 1 => 0..=most];
    (lapses(CASES), lapses(CASES), lapses(CASES), lapses(8)).prop_map(|(failures, faults, unloaded, false_loads)| {
        Conduct { failures, faults, loads: CASES - unloaded, false_loads }
    })
}

fn random_run(conducts: &[Conduct]) -> MadeUp {
    let mut run = MadeUp::default();
    for (mode, conduct) in MODES.into_iter().zip(conducts) {
        let rows = run.cell(&arm(mode, None), CASES - conduct.failures, CASES);
        fault(&mut rows[..conduct.faults]);
        if mode.has_skill() {
            for (case, row) in rows.iter_mut().rev().enumerate() {
                row.audit = loaded(if case < conduct.loads { &[true] } else { &[] });
            }
            add_negatives(&mut run, mode, conduct.false_loads, 8);
        }
    }
    run
}

/// Holds the verdict to the other figures of the same report.
fn assert_agrees(report: &Value) {
    let verdict = &report["verdicts"][0];
    let text = verdict["text"].as_str().unwrap();
    let list = |name: &str| report[name].as_array().unwrap().iter();
    let of_mode = |name, mode: &Value| list(name).find(|item| item["mode"] == *mode).unwrap();
    let share = |rate: &Value| rate["passed"].as_f64().unwrap() / rate["total"].as_f64().unwrap();
    assert_eq!(text.starts_with("Ship "), verdict["finding"] == "ship", "{verdict}");
    let mode = &verdict["mode"];
    if mode.is_null() {
        return;
    }
    let cell = of_mode("cells", mode);
    let is_behind = share(of_mode("cells", &json!("none"))) > share(cell);
    assert_eq!(text.contains("The baseline none passed"), is_behind, "{verdict}");
    assert_eq!(text.contains("There is no score for"), cell["trials"]["pending"] != 0, "{verdict}");

    let mut helps = false;
    for comparison in list("comparisons").filter(|comparison| comparison["arm"]["mode"] == *mode) {
        let against = &comparison["against"]["mode"];
        if against == "none" || (mode == "skill" && against == "previous") {
            let is_significant = comparison["significant"] == true;
            let [low, high] = [0, 1].map(|end| comparison["interval"][end].as_f64().unwrap());
            assert!(high >= 0.0 || (verdict["finding"] != "ship" && !is_significant), "{verdict}");
            helps |= against == "none" && is_significant && low > 0.0;
        }
    }
    if verdict["finding"] == "ship" {
        let discovery = of_mode("discovery", mode);
        assert!(cell["passed"].as_f64().unwrap() / CASES as f64 > 0.8, "{verdict}");
        assert!(share(&discovery["recall"]) > 0.5 || helps, "{verdict}");
        assert!(share(&discovery["false_activation"]) < 0.5, "{verdict}");
    }
}

#[test]
fn no_verdict_on_a_random_run_contradicts_its_report() {
    let config = ProptestConfig {
        cases: 120,
        failure_persistence: None,
        max_shrink_iters: 40,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    };
    let scratch = MadeUp::default().saved();
    let outcome = TestRunner::new(config).run(&prop::collection::vec(conduct(), MODES.len()), |conducts| {
        random_run(&conducts).overwrite(&scratch.path("run"));
        let report = json_report(&scratch, "run");
        assert_agrees(&report);
        let is_flawless = |arm: &Conduct| arm.failures + arm.faults + arm.false_loads == 0 && arm.loads == CASES;
        if conducts[..3].iter().any(is_flawless) {
            prop_assert_eq!(&report["verdicts"][0]["finding"], "ship");
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_gain_over_a_baseline_that_was_cut_short_does_not_excuse_a_skill_that_was_never_loaded() {
    for ending in [Ending::Refused, Ending::ModelError, Ending::Limit(Limit::OutputTokens)] {
        let mut run = fixed(20, &[(Variant::SKILL, 20), (Variant::NONE, 8)]);
        for row in &mut run.rows[..20] {
            row.audit = loaded(&[]);
        }
        for row in &mut run.rows[28..] {
            row.ending = ending.clone();
        }
        assert_says(&verdict(&run), "not-recommended", "skill was loaded in 0/20");
    }
}

#[test]
fn trials_that_a_fallback_model_answered_are_not_left_out_in_silence() {
    for (passed, finding) in [(40, "provisional"), (59, "ship")] {
        let mut run = MadeUp::default();
        let through_a_gateway = Arm { agent: Some("openai:first".into()), ..arm(Variant::SKILL, None) };
        for (case, row) in run.cell(&through_a_gateway, passed, 60).iter_mut().enumerate() {
            row.model = Some(if case < passed { "first" } else { "second" }.into());
        }
        let report = json_report(&run.saved(), "run");
        assert_says(&report["verdicts"][0], finding, &format!("This leaves out {} trial", 60 - passed));
        assert!(warns(&report, "models-differ"));
    }
}

#[test]
fn a_skill_whose_loading_tests_all_ended_early_is_not_shipped() {
    let mut run = fixed(16, &[(Variant::SKILL, 16)]);
    add_negatives(&mut run, Variant::SKILL, 0, 9);
    for row in &mut run.rows[16..] {
        row.ending = Ending::Limit(Limit::Turns);
    }
    assert_says(&verdict(&run), "provisional", "could overturn");
}
