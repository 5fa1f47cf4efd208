//! `report` and `compare` name each difference in the conditions of their runs, and see none that is not there.

use serde_json::{Value, json};
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::report::Format;

use crate::figures::pick;
use crate::made_up::{MadeUp, arm, csv_column, json_report, warns};
use crate::support::Scratch;

fn edit(scratch: &Scratch, run: &str, change: impl FnOnce(&mut Value)) {
    let path = format!("{run}/run.json");
    let mut manifest = scratch.json(&path);
    change(&mut manifest);
    scratch.write(&path, manifest.to_string());
}

/// Saves one arm of 20 cases, as if an agent CLI had run them under known conditions.
fn save(scratch: &Scratch, name: &str, mode: Variant, passed: usize) {
    let mut run = MadeUp::default();
    run.cell(&arm(mode, None), passed, 20);
    run.save(scratch, name);
    edit(scratch, name, |manifest| {
        manifest["kind"] = json!("run");
        manifest["sandbox"] = json!("bubblewrap");
        manifest["versions"] = json!({"skillgauge": "1.0.0", "platform": "x86_64-linux", "python": "3.12.1"});
        manifest["environment"] = json!({"sandbox lacks": "nothing", "python packages": "aaaa"});
        manifest["agents"] = json!({"codex": {"version": "1", "profile": "cccc", "effort": null, "prices": null}});
    });
}

/// Two runs, of which the new one passes `passed` of the old one's 20 and has `value` at `pointer`.
fn changed(passed: usize, pointer: &str, value: Value) -> Scratch {
    let scratch = Scratch::new();
    save(&scratch, "old", Variant::SKILL, 20);
    save(&scratch, "new", Variant::SKILL, passed);
    edit(&scratch, "new", |manifest| *manifest.pointer_mut(pointer).expect(pointer) = value);
    scratch
}

#[test]
fn a_fall_across_a_change_of_the_world_is_not_laid_on_the_skill() {
    for (pointer, value, words) in [
        ("/sandbox", json!("landlock"), "sandbox: bubblewrap in the old run; landlock in the new run."),
        ("/plan/suite/limits/turns", json!(2), "limits.turns: 30 in the old run; 2 in the new run."),
        ("/plan/suite/limits/memory_mib", json!(64), "limits.memory_mib: 2048"),
        ("/versions/python", json!("3.9.0"), "python: 3.12.1"),
        ("/versions/platform", json!("aarch64-linux"), "platform: x86_64-linux"),
        ("/environment/python packages", json!("bbbb"), "python packages: aaaa"),
        ("/environment/sandbox lacks", json!("servers"), "sandbox lacks: nothing"),
    ] {
        let ran = changed(5, pointer, value).run("compare old new").exits(3).says("and not to the skill");
        assert!(ran.stdout.starts_with(&format!("The conditions differ in {words}")), "{}", ran.stdout);
        assert!(!ran.stdout.contains("REGRESSION"), "{}", ran.stdout);
    }
    changed(20, "/sandbox", json!("none")).run("compare old new").exits(0).says("can cause a fall, or hide one");
}

#[test]
fn another_agent_effort_price_or_release_is_named_and_still_gated() {
    let other_agent = json!({"gemini": {"version": "9", "profile": "dddd", "effort": "low", "prices": null}});
    for (pointer, value, words) in [
        ("/agents", other_agent.clone(), "agent: codex in the old run; gemini in the new run."),
        ("/agents", other_agent, "effort: not set in the old run; low in the new run."),
        ("/agents/codex/effort", json!("high"), "effort: not set"),
        ("/agents/codex/version", json!("2"), "codex's version: 1"),
        ("/agents/codex/profile", json!("dddd"), "codex's profile: cccc"),
        ("/agents/codex/prices", json!({"input": 1.0, "output": 2.0}), "codex's prices: not set"),
        ("/versions/skillgauge", json!("2.0.0"), "skillgauge: 1.0.0"),
    ] {
        changed(5, pointer, value).run("compare old new").exits(1).says(words).says("REGRESSION");
    }
}

#[test]
fn what_a_run_did_not_record_is_unknown_and_not_different() {
    let unrecorded = [
        ("/environment", json!({})),
        ("/versions", json!({"skillgauge": "1.0.0"})),
        // An import's manifest has the sandbox and limits of no trial.
        ("/kind", json!("import")),
    ];
    for (pointer, value) in unrecorded {
        let scratch = changed(5, pointer, value);
        if pointer == "/kind" {
            edit(&scratch, "new", |manifest| manifest["sandbox"] = json!("none"));
        }
        assert!(!scratch.run("compare old new").exits(1).stdout.contains("differ"), "{pointer}");
        assert_eq!(json_report(&scratch, "old new")["conditions"], json!([]), "{pointer}");
    }
}

#[test]
fn every_format_names_a_difference_before_its_figures() {
    let scratch = changed(5, "/sandbox", json!("landlock"));
    let sentence = "The conditions differ in sandbox: bubblewrap in run 1; landlock in run 2.";
    for format in Format::ALL {
        let ran = scratch.run(&format!("report old new --format {format}")).exits(0);
        let named_at = ran.stdout.find(sentence).unwrap_or_else(|| panic!("{format}: {}", ran.stdout));
        match format {
            Format::Text | Format::Markdown => assert!(named_at < ran.stdout.find("25/40").unwrap()),
            Format::Html => assert!(named_at < ran.stdout.find("class=\"headline\"").unwrap()),
            Format::Junit => assert!(named_at < ran.stdout.find("<testcase").unwrap()),
            Format::Json | Format::Csv => assert!(ran.stderr.starts_with(sentence), "{format}"),
        }
    }
    let report = json_report(&scratch, "old new");
    assert_eq!(
        pick(&report["conditions"], &["/condition", "/kind", "/values"]),
        json!([["sandbox", "sandbox", [["bubblewrap"], ["landlock"]]]])
    );
    assert!(warns(&report, "settings-differ"));
    assert_eq!(csv_column(&scratch, "old new", "conditions"), [sentence]);
}

#[test]
fn a_baseline_from_another_sandbox_does_not_show_that_a_skill_hurts() {
    let scratch = Scratch::new();
    save(&scratch, "with", Variant::SKILL, 0);
    save(&scratch, "without", Variant::NONE, 20);
    scratch.run("report with without").says("skill hurts");
    edit(&scratch, "with", |manifest| manifest["sandbox"] = json!("landlock"));
    let ran = scratch.run("report with without").says("on 20 cases, but their runs differ in sandbox.");
    assert!(!ran.stdout.contains("skill hurts"));
    assert_eq!(json_report(&scratch, "with without")["comparisons"][0]["confounded_by"], json!(["sandbox"]));
}

#[test]
fn what_the_sandbox_could_not_do_is_warned_of_in_every_format() {
    let scratch = Scratch::new();
    save(&scratch, "run", Variant::SKILL, 20);
    let sentence = "No command can start a server.";
    edit(&scratch, "run", |manifest| manifest["shortcomings"] = json!([sentence]));
    for format in Format::ALL {
        scratch.run(&format!("report run --format {format}")).exits(0).says(sentence);
    }
    scratch.run("compare run run").exits(0).says(sentence);
}
