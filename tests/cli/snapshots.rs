//! Whole reports and help texts, byte for byte.
//!
//! After a change that is meant, run these tests with `INSTA_UPDATE=always` and read the difference in `snapshots/`.

use crate::support::{Ran, Scratch};

const SAMPLES: &str = "tests/samples/v1";
const STUDY: &str = "outputs/study/first";

/// Compares both streams and the exit status of a command with the snapshot `name` in `folder`.
fn assert_snapshot(scratch: &Scratch, line: &str, folder: &str, name: &str) -> Ran {
    let ran = Ran::of(scratch.command(line).env_remove("CLICOLOR_FORCE"));
    let Ran { status, stdout, stderr } = &ran;
    assert!([0, 3].contains(status), "{line}: {stderr}");
    // Insta overlooks carriage returns and the space at a snapshot's end, so the first are shown and the status is last.
    let text = format!("$ skillgauge {line}\n{stdout}[standard error]\n{stderr}[exit status {status}]");
    insta::with_settings!({
        snapshot_path => format!("snapshots/{folder}"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text.replace('\r', "␍"));
    });
    ran
}

/// Compares one format's report of each run under `source` with its snapshot in `folder`.
fn assert_reports(source: &str, folder: &str, format: &str) {
    let scratch = Scratch::copy_of(source);
    for run in scratch.runs() {
        let name = format!("{}.{format}", run.replace('/', "."));
        assert_snapshot(&scratch, &format!("report {run} --format {format}"), folder, &name);
    }
}

#[test]
fn the_text_reports_of_the_study_are_unchanged() {
    assert_reports(STUDY, "study", "text");
}

#[test]
fn the_json_reports_of_the_study_are_unchanged() {
    assert_reports(STUDY, "study", "json");
}

#[test]
fn the_text_reports_of_the_samples_are_unchanged() {
    assert_reports(SAMPLES, "v1", "text");
}

#[test]
fn the_json_reports_of_the_samples_are_unchanged() {
    assert_reports(SAMPLES, "v1", "json");
}

#[test]
fn the_csv_reports_of_the_samples_are_unchanged() {
    assert_reports(SAMPLES, "v1", "csv");
}

#[test]
fn the_junit_reports_of_the_samples_are_unchanged() {
    assert_reports(SAMPLES, "v1", "junit");
}

#[test]
fn the_markdown_reports_of_the_samples_are_unchanged() {
    assert_reports(SAMPLES, "v1", "markdown");
}

#[test]
fn the_reports_of_the_version_2_samples_are_unchanged() {
    for format in ["text", "json"] {
        assert_reports("tests/samples/v2", "v2", format);
    }
}

#[test]
fn the_help_of_the_program_and_of_each_command_is_unchanged() {
    let scratch = Scratch::new();
    let help = assert_snapshot(&scratch, "--help", "help", "skillgauge").stdout;
    let listed = help.lines().filter(|line| line.starts_with("  ") && !line.starts_with("  -"));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(commands[..2], ["eval", "bench"], "{help}");
    for command in commands {
        assert_snapshot(&scratch, &format!("{command} --help"), "help", command);
    }
    assert_snapshot(&scratch, "help help", "help", "help");
}
