//! Takes what holds answers out of the files that agents are to get.
//!
//! `skillgauge run .` saves its run within the skill, and `report --out` its report. Both hold answers.

use crate::experiment::names::{CASES_FILE, EVALS_FILE, EVALS_FOLDER, MANIFEST_FILE, SUITE_FILE};
use crate::util::tree::Tree;

/// A report is known by this many of its first bytes.
const HEAD_BYTES: usize = 1000;

/// Takes out saved runs and reports.
pub fn leave_out_results(files: &mut Tree) {
    let mut run_folders = Vec::new();
    for path in files.keys() {
        if let Some(folder) = path.strip_suffix(MANIFEST_FILE)
            && folder.ends_with('/')
            && [".lock", CASES_FILE].iter().any(|name| files.contains_key(&format!("{folder}{name}")))
        {
            run_folders.push(folder.to_owned());
        }
    }
    remove_folders(files, &run_folders);
    files.retain(|_, file| !is_report(&file.bytes));
}

/// Takes out a copy such as `evals.bak/`, which holds answers too.
pub fn leave_out_old_suites(files: &mut Tree) {
    let mut suite_folders = Vec::new();
    for path in files.keys() {
        if let Some((folder, rest)) = path.split_once('/')
            && folder.starts_with(EVALS_FOLDER)
            && [SUITE_FILE, EVALS_FILE].contains(&rest)
        {
            suite_folders.push(format!("{folder}/"));
        }
    }
    remove_folders(files, &suite_folders);
}

/// Each of `folders` ends with a slash.
fn remove_folders(files: &mut Tree, folders: &[String]) {
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
}

/// Each form of report is known by how it starts, and by what else its first lines hold.
fn is_report(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]);
    let is_html = head.starts_with("<!doctype html>") && head.contains("<title>Which packaging to ship</title>");
    let is_junit = head.starts_with("<?xml ") && head.contains("<testsuites name=\"skillgauge\" ");
    let is_json = head.starts_with('{') && head.contains("\n  \"break_points\": [");
    let is_csv = head.starts_with("agent,model,operation,prompting,library,request,");
    is_html || is_junit || is_json || is_csv || is_prose_report(&head)
}

/// Text and Markdown open with the number of trials. A document that quotes a report does not.
fn is_prose_report(head: &str) -> bool {
    let prose = head.strip_prefix("# Which packaging to ship\n\n").unwrap_or(head);
    let after_number = prose.trim_start_matches(|character: char| character.is_ascii_digit());
    after_number.starts_with(" scored trial") && head.contains("at its lower bound; costs within ")
}
