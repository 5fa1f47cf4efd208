//! The published figures follow from the study's records, and the records from its answers.

use std::fs;

use skillgauge::internal::report::stats::paired::Difference;
use skillgauge::internal::report::stats::rate::Observation;

use crate::support::{Ran, SKILLGAUGE, Scratch, files_under, project};

const RUNS: [&str; 6] = ["packaging", "break-point", "discovery", "small-model", "first/upstream", "first/ladder"];

fn copy_of_the_study() -> Scratch {
    let scratch = Scratch::new();
    let pages = ["README.md", "docs/results.md", "docs/break-point.svg"].map(project);
    for file in files_under(&project("outputs/study")).into_iter().chain(pages) {
        scratch.write(file.strip_prefix(project("")).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    scratch
}

fn publish(scratch: &Scratch, flags: &[&str]) -> Ran {
    Ran::of(scratch.program("python3").args(["outputs/study/publish", SKILLGAUGE]).args(flags))
}

#[test]
fn the_published_figures_are_those_of_the_answers() {
    let scratch = copy_of_the_study();
    publish(&scratch, &["--check"]).exits(0);
    for run in RUNS {
        let report = || scratch.run(&format!("report outputs/study/{run} --format json")).exits(0).stdout;
        let recorded = report();
        scratch.run(&format!("regrade outputs/study/{run}")).exits(0);
        assert_eq!(report(), recorded, "{run}");
    }
}

#[test]
fn a_changed_figure_score_or_answer_is_noticed() {
    let scratch = copy_of_the_study();
    let page = scratch.read("docs/results.md");
    scratch.write("docs/results.md", page.replace("2/4", "3/4"));
    publish(&scratch, &["--check"]).exits(1).says("docs/results.md disagrees");
    publish(&scratch, &[]).exits(0);
    assert_eq!(scratch.read("docs/results.md"), page);

    let scores = "outputs/study/context-bench.csv";
    scratch.write(scores, scratch.read(scores).replacen("alone,1,1", "alone,1,0", 1));
    publish(&scratch, &["--check"]).exits(1).says("README.md disagrees");

    let answers = files_under(&scratch.path("outputs/study/packaging"));
    fs::write(answers.iter().find(|file| file.ends_with("answer.json")).unwrap(), "[]").unwrap();
    scratch.run("regrade outputs/study/packaging").exits(0);
    publish(&scratch, &["--check"]).exits(1).says("the records do not show that every answer at size 256 was exact");
}

/// Only the scores of the outside cases are kept, so the publisher works out their interval by itself.
#[test]
fn the_interval_for_the_outside_cases_is_the_one_that_a_report_gives() {
    let table = fs::read_to_string(project("outputs/study/context-bench.csv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
    let scores = |setting: &str| -> Vec<_> {
        let score = |row: &Vec<&str>| {
            let case = rows.iter().position(|other| other[1] == row[1]).unwrap();
            Observation { case, trial: case, value: row[4].parse().unwrap() }
        };
        rows.iter().filter(|row| row[2] == setting).map(score).collect()
    };
    let lift = Difference::of(&scores("alone"), &scores("none")).unwrap();
    let [low, high] = lift.interval().map(|end| 100.0 * end);
    let figure = format!("| {:+.1} ({:+} to {:+}) |", 100.0 * lift.value, low.floor(), high.ceil());
    assert!(fs::read_to_string(project("docs/results.md")).unwrap().contains(&figure), "{figure}");
}

#[test]
fn a_transcript_with_damaged_bytes_is_not_regraded() {
    let scratch = copy_of_the_study();
    let files = files_under(&scratch.path("outputs/study/discovery"));
    let transcript = files.iter().find(|file| file.ends_with("trajectory.json")).unwrap();
    let mut bytes = fs::read(transcript).unwrap();
    let in_a_text = bytes.windows(4).position(|word| word == b"ATIF").unwrap();
    bytes[in_a_text] = 0xFF;
    fs::write(transcript, bytes).unwrap();
    scratch.run("regrade outputs/study/discovery").exits(2).says("trajectory.json is not UTF-8");
}

/// A transcript may name `/tmp`, where the relay's program and a sandbox's own temporary folder are. The first
/// study has no transcripts.
#[test]
fn the_records_name_no_folder_of_a_machine() {
    let files = [files_under(&project("outputs/study")), files_under(&project("outputs/tutorial"))].concat();
    let records = files.iter().filter(|file| !file.components().any(|part| part.as_os_str() == "__pycache__"));
    assert!(records.clone().count() > 1000);
    for file in records {
        let text = fs::read_to_string(file).unwrap();
        let checkout = env!("CARGO_MANIFEST_DIR");
        assert!(!["/home/", "/root/", "/Users/", checkout].iter().any(|path| text.contains(path)), "{file:?}");
        assert!(!(file.starts_with(project("outputs/study/first")) && text.contains("/tmp/")), "{file:?}");
    }
}
