//! `skillgauge run .` saves its run within the skill, and `report --out` its report. Both hold answers.

use crate::experiment::names::{CASES_FILE, EVALS_FILE, EVALS_FOLDER, MANIFEST_FILE, SUITE_FILE};
use crate::util::tree::Tree;

/// How each form of report starts, and what else its first lines hold.
const REPORTS: [(&str, &str); 5] = [
    ("<!doctype html>", "<title>Which packaging to ship</title>"),
    ("<?xml ", "<testsuites name=\"skillgauge\" "),
    ("{", "\n  \"break_points\": ["),
    ("agent,model,operation,prompting,library,request,", ""),
    ("", "at its lower bound; costs within "),
];

/// Takes saved runs and reports out of files that agents are to get.
pub fn leave_out_results(files: &mut Tree) {
    let has_records = |run: &&str| [".lock", CASES_FILE].iter().any(|name| files.contains_key(&format!("{run}{name}")));
    let folders = files.keys().filter_map(|path| path.strip_suffix(MANIFEST_FILE));
    let runs: Vec<_> = folders.filter(|run| run.ends_with('/')).filter(has_records).map(String::from).collect();
    files.retain(|path, file| !runs.iter().any(|run| path.starts_with(run)) && !is_report(&file.bytes));
}

fn is_report(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1000)]);
    // Text and Markdown open with the number of trials. A document that quotes a report does not.
    let prose = head.strip_prefix("# Which packaging to ship\n\n").unwrap_or(&head);
    let is_summary = prose.trim_start_matches(|digit: char| digit.is_ascii_digit()).starts_with(" scored trial");
    let starts = |start: &str| if start.is_empty() { is_summary } else { head.starts_with(start) };
    REPORTS.iter().any(|(start, mark)| starts(start) && head.contains(mark))
}

/// A copy such as `evals.bak/` holds answers too.
pub fn leave_out_old_suites(files: &mut Tree) {
    let suites = files.keys().filter_map(|path| path.split_once('/'));
    let suites =
        suites.filter(|(folder, rest)| folder.starts_with(EVALS_FOLDER) && [SUITE_FILE, EVALS_FILE].contains(rest));
    let folders: Vec<_> = suites.map(|(folder, _)| format!("{folder}/")).collect();
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
}
