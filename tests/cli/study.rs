//! The published figures follow from the study's records, and the records from its answers.

use std::fs;

use crate::support::{Ran, SKILLGAUGE, Scratch, files_under, project};

const RUNS: [&str; 2] = ["outputs/study/upstream", "outputs/study/ladder"];

fn copy_of_the_study() -> Scratch {
    let scratch = Scratch::new();
    let pages = ["README.md", "docs/results.md", "docs/ladder.svg"].map(project);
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
        let report = || scratch.run(&format!("report {run} --format json")).exits(0).stdout;
        let recorded = report();
        scratch.run(&format!("regrade {run}")).exits(0);
        assert_eq!(report(), recorded);
    }
}

#[test]
fn a_changed_figure_or_answer_is_noticed() {
    let scratch = copy_of_the_study();
    let page = scratch.read("docs/results.md");
    scratch.write("docs/results.md", page.replace("0/3", "1/3"));
    publish(&scratch, &["--check"]).exits(1).says("docs/results.md disagrees");
    publish(&scratch, &[]).exits(0);
    assert_eq!(scratch.read("docs/results.md"), page);

    let answers = files_under(&scratch.path(RUNS[0]));
    fs::write(answers.iter().find(|file| file.ends_with("answer-1.json")).unwrap(), "[]").unwrap();
    scratch.run(&format!("regrade {}", RUNS[0])).exits(0);
    publish(&scratch, &["--check"]).exits(1).says("the records do not show that every small answer was exact");
}

#[test]
fn the_records_name_no_folder_of_a_machine() {
    let files: Vec<_> = RUNS.iter().flat_map(|run| files_under(&project(run))).collect();
    assert!(files.len() > 168);
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        assert!(!["/tmp/", "/home/", "/root/", "/Users/"].iter().any(|path| text.contains(path)), "{file:?}");
    }
}
