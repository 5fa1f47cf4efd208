//! Files of each released format version must keep opening. Never edit a sample: add the next one.
//!
//! The runs were made with scripted agents, and are not results.

use crate::support::{Ran, Scratch};

fn copy_of(version: &str) -> Scratch {
    Scratch::copy_of(&format!("tests/samples/{version}"))
}

#[test]
fn version_1_opens_whole() {
    let scratch = copy_of("v1");
    scratch.run("run suite.toml --dry-run").exits(0).says("8 trials");
    scratch.run("dispatch own/adder --dry-run").exits(0).says("12 trials");
    scratch.run("dispatch own/adder/evals/flow.toml --dry-run").exits(0).says("4 trials");
    let built_in = [("run", 8, 4), ("dispatch", 2, 1), ("import", 2, 0)];
    for (run, scored, passed) in built_in.into_iter().chain([("run-own", 4, 3), ("run-flow", 4, 2), ("run-step", 1, 1)])
    {
        let totals = || {
            let report: serde_json::Value = scratch.run(&format!("report {run} --format json")).exits(0).json();
            ["total", "passed"].map(|key| {
                report["cells"].as_array().unwrap().iter().map(|cell| cell[key].as_u64().unwrap()).sum::<u64>()
            })
        };
        assert_eq!(totals(), [scored, passed], "{run}");
        scratch.run(&format!("regrade {run}")).exits(0);
        assert_eq!(totals(), [scored, passed], "{run}");
    }
    scratch.run("collect dispatch").exits(0);
}

#[test]
fn every_version_1_run_opens_and_regrading_changes_no_grade() {
    let scratch = copy_of("v1");
    for run in scratch.runs() {
        let rows = || scratch.rows(&format!("{run}/trials.jsonl"));
        let recorded = rows();
        // The audit has learnt to name the method of four of these trials since they were recorded.
        let changed = if run == "run" { 4 } else { 0 };
        let ran = scratch.run(&format!("regrade {run}")).says(&format!("{changed} trials changed"));
        assert!([0, 3].contains(&ran.status), "{run}: {}", ran.stderr);

        let mut kept = rows();
        let added = kept.split_off(recorded.len());
        assert_eq!((&kept, added.len()), (&recorded, changed), "{run}");
        for mut row in added {
            let earlier = recorded.iter().rfind(|earlier| earlier["trial"] == row["trial"]).unwrap();
            row["audit"] = earlier["audit"].clone();
            assert_eq!(&row, earlier, "{run}");
        }
    }
}

#[test]
fn two_states_of_one_run_are_not_pooled() {
    let scratch = copy_of("v1");
    Ran::of(scratch.program("cp").args(["-R", "run", "copy"])).exits(0);
    scratch.run("report run copy").exits(0);
    scratch.write("copy/trials.jsonl", scratch.read("run/trials.jsonl").split_once('\n').unwrap().1);
    scratch.run("report run copy").exits(2).says("two states of one run");
}

#[test]
fn version_1_judgments_still_count() {
    let scratch = copy_of("v1");
    let scores =
        ["assertions skill 100%", "charm (1-5) skill 4.00", "adherence skill 100%", "1 verdict.json is unreadable"];
    scores.iter().fold(scratch.run("report run-judged").exits(0), |ran, score| ran.says(score));
    scratch.run("judge run-judged --dispatch").exits(0).says(scores[0]);
    assert!(!scratch.path("run-judged/judging-3").exists());
}

#[test]
fn a_version_1_draft_still_gives_its_suite() {
    let scratch = copy_of("v1/drafted");
    scratch.run("dispatch poet/evals/draft --dry-run").exits(0).says("3 trials");
    for name in ["suite.toml", "rejected.json"] {
        std::fs::remove_file(scratch.path("poet/evals/draft").join(name)).unwrap();
    }
    scratch.run("collect poet/evals/draft/drafting").exits(0).says("Kept 1 task and 1 negative; 1 rejected");
}

#[test]
fn a_version_1_draft_is_recognised_by_the_command_that_made_it() {
    let scratch = copy_of("v1/drafted");
    let journal = scratch.read("poet/evals/draft/drafting/trials.jsonl");
    scratch.run("draft poet --dispatch --cases 2").exits(0).says("Kept 1 task and 1 negative");
    assert_eq!(scratch.read("poet/evals/draft/drafting/trials.jsonl"), journal);
}

#[test]
fn a_version_1_shard_completes_its_merged_run() {
    let scratch = copy_of("v1");
    scratch.run("report run-shard").exits(3).says("shard 1/2, without the other shards' 2 trials");
    scratch.run("report run-merged").exits(3).says("2 trials pending");
    scratch.run("merge --out run-merged run-shard").exits(0).says("fixed script 2/2").says("4 script 2/2");
}

#[test]
fn version_2_opens_whole() {
    let scratch = copy_of("v2");
    scratch.run("regrade run").exits(0).says("0 trials changed").says("Not graded again: 1 trial");
    let report = scratch.run("report run").exits(0).says("3/6").says("python: 3.11.2");
    report.says("scripted-mini").says("model error: 1, refused: 1, output-tokens limit: 1");
}

#[test]
fn the_versions_of_a_stored_evaluation_still_count() {
    let scratch = copy_of("v2");
    scratch.run("regrade eval").exits(0).says("0 trials changed");
    let report = scratch.run("report eval").exits(0).says("Against the previous version (version-1)");
    report.says("the score was 58% after it and 100% before").says("Reused 2 trials of the baseline");

    let next = "eval poet --out eval --trials 1 --agent openai:scripted --dry-run";
    // These are of a case that was skipped then, for its set-up.
    scratch.run(next).exits(0).says("At least 2 and at most 2 trials").says("poet 2 2 0 7");
    scratch.write("poet/SKILL.md", scratch.read("poet/SKILL.md") + "Be brief.\n");
    scratch.run(next).exits(0).says("At least 5 and at most 5 trials");
}

#[test]
fn stored_choices_ablations_and_hosts_open_whole() {
    let scratch = copy_of("v2");
    for run in ["choice", "ablation", "hosts"] {
        scratch.run(&format!("regrade {run}")).exits(0).says("0 trials changed");
    }
    scratch.run("report choice").exits(0).says("doc-only (model-written) 0%");
    scratch.run("report ablation").exits(0).says("1 section Counting 13 +100");
    scratch.run("report hosts").exits(0).says("script no-python 0/1").says("script 580 1/1 611");
}

#[test]
fn stored_renderings_pairs_and_reviews_open_whole_and_newer_ones_are_refused() {
    let scratch = copy_of("v2");
    scratch.run("report reviewed --format html").exits(0).says("data:image/png;base64,").says("1 raised for none");
    scratch.run("review reviewed --import review-script.json --override").exits(0).says("assertions 1/2");
    assert_eq!(scratch.rows("reviewed/reviews.jsonl").len(), 1);

    let trial = scratch.rows("reviewed/trials.jsonl")[0]["trial"].as_str().unwrap().to_owned();
    for file in ["reviewed/reviews.jsonl".to_owned(), format!("reviewed/trials/{trial}/rendered/index.json")] {
        let stored = scratch.read(&file);
        scratch.write(&file, stored.replacen('1', "2", 1));
        scratch.run("report reviewed").exits(2).says(&format!("{file}:1: this has format version 2"));
        scratch.write(&file, stored);
    }
}

#[test]
fn the_mark_of_a_model_written_packaging_is_read_and_a_newer_one_is_refused() {
    let scratch = copy_of("v2");
    scratch.run("pack counter").exits(0).says("doc-only up to date").says("model-written by openai:scripted");
    let mark = "counter/evals/packagings/doc-only/counter.model-written.json";
    scratch.write(mark, scratch.read(mark).replace("\"format_version\": 1", "\"format_version\": 2"));
    scratch.run("pack counter").exits(2).says("counter.model-written.json:1: a newer skillgauge wrote this");
}

#[test]
fn runs_with_an_environment_open_whole_and_so_do_their_suites() {
    let scratch = copy_of("v2");
    for run in ["service", "toolbox", "conversation", "prepared", "harbor"] {
        scratch.run(&format!("regrade {run}")).exits(0).says("0 trials changed");
    }
    for (suite, shown) in [
        ("stock-room", "python3"),
        ("ticket-cleanup", "tracker"),
        ("meeting-invite", "trials"),
        ("team/greeter", "manners"),
    ] {
        scratch.run(&format!("run {suite} --dry-run")).exits(0).says(shown);
    }
}

#[test]
fn a_stored_library_and_a_stored_tuning_are_taken_up_again() {
    let scratch = copy_of("v2");
    scratch.run("report library").exits(0).says("Of 2 skills compared with no skill");
    let again = "eval shelf --agent openai:scripted --trials 1 --out library --dry-run";
    scratch.run(again).exits(0).says("At least 0 and at most 0 trials");
    for stage in ["training-0", "proposals-1", "training-1", "held-out"] {
        scratch.run(&format!("regrade tuning/{stage}")).exits(0).says("0 trials changed");
    }
}

#[test]
fn profiles_with_the_later_keys_are_read() {
    let scratch = copy_of("v2");
    for profile in ["codex", "gemini", "opencode"] {
        scratch.run(&format!("run --agent profiles/{profile}.toml")).exits(2).says("needs the program `absent-agent`");
    }
}
