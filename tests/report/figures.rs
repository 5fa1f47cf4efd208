//! What counts towards which figure.

use serde_json::{Value, json};
use skillgauge::Grade::{Equivalent, Exact, Missing, Wrong};
use skillgauge::internal::experiment::arm::{Arm, Library, Prompting};
use skillgauge::internal::experiment::request::Request;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::record::{EndedBy, Ending, Limit, Run, TimingSource};
use skillgauge::internal::report::{case_table, mode_table, plan_table};

use crate::made_up::{MadeUp, arm, json_report, loaded, timing, warns};

fn report(run: &MadeUp) -> Value {
    json_report(&run.saved(), "run")
}

/// The values at `pointers` in each item of a list.
pub fn pick(list: &Value, pointers: &[&str]) -> Value {
    let of_item = |item: &Value| pointers.iter().map(|at| item.pointer(at).expect(at).clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(of_item).collect()
}

#[test]
fn every_scored_trial_stays_in_its_arm_and_no_fault_does() {
    let mut run = MadeUp::default();
    let prose = arm(Variant::DOC_ONLY, None);
    run.trial(&prose, &[(0, Exact)]).followed_mode = Some(false);
    run.trial(&prose, &[(1, Equivalent)]).followed_mode = Some(true);
    run.trial(&prose, &[(2, Wrong)]).ended_by = EndedBy::Answer;
    let cut_off = run.trial(&prose, &[(3, Missing)]);
    cut_off.ending = Ending::Limit(Limit::OutputTokens);
    cut_off.timing = timing(9.0);
    run.trial(&prose, &[(4, Wrong)]).ending = Ending::Fault("a fault".into());
    run.saved().run("report run").exits(3).says("1/4").says("1 trial pending");

    let report = report(&run);
    let rates = ["/passed", "/total", "/equivalent_or_better/passed", "/when_followed/passed", "/when_followed/total"];
    assert_eq!(pick(&report["cells"], &rates), json!([[1, 4, 2, 0, 1]]));
    let cell = &report["cells"][0];
    assert_eq!(cell["failures"], json!({"equivalent": 1, "wrong": 1, "missing": 0, "out_of_room": 1}));
    assert_eq!(
        cell["seconds"],
        json!({"reported": 1, "median": 9.0, "median_interval": null, "p95": 9.0, "per_correct": null})
    );
    assert_eq!(cell["tokens"], Value::Null);
    for code in ["pending", "faults", "not-ended", "dispatched", "method-unverified", "mode-not-followed"] {
        assert!(warns(&report, code), "{code}");
    }
    assert!(!warns(&report, "saturated") && !warns(&report, "no-sandbox"));
}

#[test]
fn repeats_give_pass_at_k_and_failures_are_paid_for() {
    let mut run = MadeUp::default();
    for (case, grade) in [(0, Exact), (0, Exact), (1, Exact), (1, Wrong)] {
        run.trial(&arm(Variant::SCRIPT, None), &[(case, grade)]).usage.cost_usd = Some(0.3);
    }
    let figures =
        ["/repeats/k", "/repeats/pass_at_k/estimate", "/repeats/pass_all_k/estimate", "/cost_usd/per_correct"];
    assert_eq!(pick(&report(&run)["cells"], &figures), json!([[2, 1.0, 0.5, 0.4]]));
}

#[test]
fn runs_are_pooled_by_input_and_each_counts_once() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::SCRIPT, None), 8, 10);
    let scratch = run.saved();
    run.save(&scratch, "again");
    MadeUp { salt: "other", ..run }.save(&scratch, "fresh");
    for file in ["run.json", "cases.jsonl", "trials.jsonl"] {
        scratch.write(&format!("copy/{file}"), scratch.read(&format!("run/{file}")));
    }
    let cells = |runs| pick(&json_report(&scratch, runs)["cells"], &["/total", "/interval/0"]);
    assert_eq!(cells("run ./run copy"), json!([[10, 0.490162]]));
    assert_eq!(cells("run again"), json!([[20, 0.490162]]));
    assert_eq!(cells("run fresh"), json!([[20, 0.583983]]));
    scratch.run("report run copy").exits(0).says("10 trials given more than once");
}

#[test]
fn a_row_without_a_model_stays_with_the_only_one() {
    let mut run = MadeUp::default();
    for row in &mut run.cell(&arm(Variant::SCRIPT, None), 2, 3)[..2] {
        row.model = Some("a".into());
    }
    assert_eq!(pick(&report(&run)["cells"], &["/model", "/passed", "/total"]), json!([["a", 2, 3]]));
}

#[test]
fn models_are_kept_apart_and_ranked_on_shared_work() {
    let mut run = MadeUp::default();
    for (model, mode, passed, total) in
        [("a", Variant::DOC_ONLY, 1, 4), ("a", Variant::SCRIPT, 30, 30), ("b", Variant::DOC_ONLY, 2, 9)]
    {
        for row in run.cell(&arm(mode, None), passed, total) {
            row.model = Some(model.into());
        }
    }
    let report = report(&run);
    let counts = ["/model", "/passed", "/total"];
    assert_eq!(pick(&report["cells"], &counts), json!([["a", 1, 4], ["a", 30, 30], ["b", 2, 9]]));
    assert_eq!(pick(&report["leaderboard"], &counts), json!([["b", 2, 4], ["a", 1, 4]]));
}

#[test]
fn baselines_serve_every_prompting_and_library() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::IN_PROMPT, None), 4, 20);
    run.cell(&arm(Variant::SCRIPT, None), 5, 20);
    run.cell(&Arm { prompting: Prompting::Forced, ..arm(Variant::SCRIPT, None) }, 20, 20);
    run.cell(&Arm { library: Library::Among(5), ..arm(Variant::WASM, None) }, 4, 20);
    assert_eq!(
        pick(&report(&run)["comparisons"], &["/arm/mode", "/against/mode", "/factor", "/difference", "/significant"]),
        json!([
            ["script", "in-prompt", "mode", 0.05, false],
            ["wasm", "in-prompt", "mode", 0.0, false],
            ["script", "script", "prompting", 0.75, true],
            ["script", "in-prompt", "mode", 0.8, true],
        ])
    );
}

#[test]
fn negatives_count_only_for_false_activation() {
    let mut run = MadeUp::default();
    let audits = [loaded(&[true]), loaded(&[false, true]), loaded(&[false]), loaded(&[]), None];
    for (row, audit) in run.cell(&arm(Variant::SCRIPT, None), 2, 5).iter_mut().zip(audits) {
        row.audit = audit;
    }
    for (request, audit) in [("poem", loaded(&[])), ("near", loaded(&[true])), ("lost", None)] {
        run.trial(&Arm { request: Request::BuiltInNegative(request.into()), ..arm(Variant::SCRIPT, None) }, &[])
            .audit = audit;
    }
    let report = report(&run);
    assert_eq!(pick(&report["cells"], &["/total", "/trials/scored"]), json!([[5, 5]]));
    for (name, passed, total) in
        [("load_rate", 3, 4), ("recall", 2, 4), ("precision", 2, 4), ("false_activation", 1, 2)]
    {
        let found = pick(&report["discovery"], &[&format!("/{name}/passed"), &format!("/{name}/total")]);
        assert_eq!(found, json!([[passed, total]]), "{name}");
    }
}

#[test]
fn a_ladder_gives_its_break_point_and_crossover() {
    let mut run = MadeUp::ladder(20);
    let found = report(&run);
    let size = |item: &Value| item["estimate"].as_f64().unwrap();
    assert!((190.0..210.0).contains(&size(&found["break_points"][0])), "{}", found["break_points"][0]);
    assert_eq!(
        pick(&found["crossovers"], &["/mode", "/measure", "/interval"])[2],
        json!(["script", "seconds", [16.0, 64.0]])
    );
    assert!((49.0..51.0).contains(&size(&found["crossovers"][2])));
    run.saved().run("report run").exits(0).says("script 50% all trials none up to 1024");

    for timing in run.rows.iter_mut().filter_map(|row| row.timing.as_mut()) {
        timing.source = TimingSource::Imported;
    }
    assert_eq!(pick(&report(&run)["crossovers"], &["/measure"]), json!(vec![["tokens"]; 4]));
}

#[test]
fn running_out_of_room_is_shown_apart_from_being_wrong() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::DOC_ONLY, Some(16)), 8, 8);
    run.cell(&arm(Variant::DOC_ONLY, Some(64)), 8, 8);
    for row in run.cell(&arm(Variant::DOC_ONLY, Some(256)), 0, 8) {
        row.ending = Ending::Limit(Limit::Context);
    }
    let points = pick(&report(&run)["break_points"], &["/excludes_out_of_room", "/position", "/estimate", "/sizes/1"]);
    assert_eq!(points[0], json!([false, "within", null, 256]));
    assert_eq!(points[1], json!([true, "above", null, 64]));
}

#[test]
fn progress_tables_show_the_factors_that_vary() {
    let mut run = MadeUp::default();
    run.cell(&arm(Variant::SCRIPT, None), 15, 16);
    for _ in 0..16 {
        run.cell(&Arm { prompting: Prompting::Forced, ..arm(Variant::SCRIPT, None) }, 1, 1);
    }
    let scratch = run.saved();
    let run = Run::open(&scratch.path("run")).unwrap();
    for (table, expected) in [
        (mode_table(&run), "toposort default fixed script 15/16"),
        (case_table(&run), "toposort forced c0-0 16/16"),
        (
            plan_table(&run.manifest.plan, &run.cases().unwrap()),
            "default fixed script 16 16 80% toposort forced fixed script 16 1 20%",
        ),
    ] {
        let text = table.to_text().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(expected) && !text.contains("library"), "{text}");
    }
}
