//! The published figures follow from the study's records, and the records from its answers.

use std::fs;

use crate::support::{Ran, SKILLGAUGE, Scratch, files_under, project};

const RUNS: [&str; 5] = ["packaging", "break-point", "discovery", "first/upstream", "first/ladder"];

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

/// A transcript may name `/tmp`, where the relay's program and a sandbox's own temporary folder are.
#[test]
fn the_records_name_no_folder_of_a_machine() {
    let files = [files_under(&project("outputs/study")), files_under(&project("outputs/tutorial"))].concat();
    let records = files.iter().filter(|file| !file.components().any(|part| part.as_os_str() == "__pycache__"));
    assert!(records.clone().count() > 1000);
    for file in records {
        let text = fs::read_to_string(file).unwrap();
        let checkout = env!("CARGO_MANIFEST_DIR");
        assert!(!["/home/", "/root/", "/Users/", checkout].iter().any(|path| text.contains(path)), "{file:?}");
    }
}
