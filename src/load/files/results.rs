//! Recognises what holds answers: saved runs, reports, other tools' results and copies of a suite.
//!
//! `skillgauge run .` saves its run within the skill, and `report --out` its report.

use std::collections::BTreeMap;
use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::credentials::is_ignored_in_skill;
use super::policy::Entry;
use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, MANIFEST_FILE, OPERATIONS_FILE, RUN_MARKER, SUITE_FILE};

/// A report is known by this many of its first bytes.
const HEAD_BYTES: usize = 1000;
const REPORT_TITLES: [&str; 3] = ["Which packaging to ship", "Does the skill help?", "What to cut"];
/// The report's page and the review's have this. A page from an earlier release is known by its title.
const PAGE_MARK: &str = r#"<meta name="generator" content="skillgauge">"#;
/// The first sentence on whether a skill helps has one of these.
const ANSWER_PARTS: [&str; 3] = [" points (95% interval ", ": nothing has been scored.", " compared with no skill, "];
/// skill-creator keeps its results in `NAME-workspace/iteration-N/`.
const WORKSPACE_SUFFIX: &str = "-workspace";
const ITERATION_PREFIX: &str = "iteration-";
/// Within those, each case has a folder for each of these.
const CONFIGURATIONS: [&str; 4] = ["with_skill", "without_skill", "new_skill", "old_skill"];
/// A skill that is about evals needs those in such folders for its own work.
const EXAMPLE_FOLDERS: [&str; 4] = ["assets", "examples", "references", "templates"];

/// Whether a folder's contents show that it is a run, or another tool's results.
pub fn is_results(entry: &Entry) -> bool {
    if !entry.kind.is_dir() {
        return false;
    }
    if entry.name().ends_with(WORKSPACE_SUFFIX) && children(entry.path).any(|child| is_named_as_iteration(&child)) {
        return true;
    }
    let is_graded_work = CONFIGURATIONS.contains(&entry.name()) && entry.holds("grading.json");
    is_graded_work || entry.holds(RUN_MARKER) || is_unmarked_run(entry.path) || is_iteration(entry.path)
}

/// Whether a skill's folder is where another tool puts its results, whatever it holds so far. One that is neither named
/// after the skill nor ignored by Git may be a template.
pub fn is_named_as_results(entry: &Entry) -> bool {
    let Some(owner) = entry.name().strip_suffix(WORKSPACE_SUFFIX) else { return false };
    entry.kind.is_dir() && (entry.root.file_name().is_some_and(|name| name == owner) || is_ignored_in_skill(entry))
}

/// Whether it is a copy such as `evals.bak/`, or a file of cases elsewhere that is not there as an example.
pub fn is_old_suite(entry: &Entry) -> bool {
    if entry.name() == EVALS_FILE {
        return !entry.relative.split('/').any(|folder| EXAMPLE_FOLDERS.contains(&folder));
    }
    let is_at_top = !entry.relative.contains('/');
    is_at_top && entry.relative.starts_with(EVALS_FOLDER) && (entry.holds(SUITE_FILE) || entry.holds(EVALS_FILE))
}

/// Release 0.1.0 left no marker. Its runs are known by their manifest, or by their operations if they were cut short.
fn is_unmarked_run(folder: &Path) -> bool {
    #[derive(Deserialize)]
    struct Manifest {
        #[serde(rename = "format_version")]
        _format_version: u32,
        versions: BTreeMap<String, IgnoredAny>,
    }
    #[derive(Deserialize)]
    struct Operations {
        operations: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
        #[serde(rename = "trees")]
        _trees: IgnoredAny,
    }

    let manifest: Option<Manifest> = read_json(&folder.join(MANIFEST_FILE));
    if manifest.is_some_and(|manifest| manifest.versions.contains_key("skillgauge")) {
        return true;
    }
    let index: Option<Operations> = read_json(&folder.join(OPERATIONS_FILE));
    index.is_some_and(|index| index.operations.values().any(|operation| operation.contains_key("skill_name")))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    if !path.is_file() {
        return None;
    }
    serde_json::from_reader(BufReader::new(fs::File::open(path).ok()?)).ok()
}

fn is_named_as_iteration(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix(ITERATION_PREFIX));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// An iteration has a folder for each case, with what an agent made of it.
fn is_iteration(folder: &Path) -> bool {
    let is_case = |case: PathBuf| CONFIGURATIONS.iter().any(|name| case.join(name).is_dir());
    is_named_as_iteration(folder) && children(folder).any(is_case)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

/// Each form of report is known by how it starts, and by what else its first lines hold.
pub fn is_report(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]);
    let has_title = REPORT_TITLES.iter().any(|title| head.contains(&format!("<title>{title}</title>")));
    let is_html = head.starts_with("<!doctype html>") && (has_title || head.contains(PAGE_MARK));
    let is_labels = head.starts_with("{\n  \"format_version\": ") && head.contains("\n  \"reviewer\": ");
    let is_junit = head.starts_with("<?xml ") && head.contains("<testsuites name=\"skillgauge\" ");
    let is_json = head.starts_with('{') && head.contains("\n  \"break_points\": [");
    let is_csv = head.starts_with("agent,model,operation,prompting,library,request,");
    is_html || is_labels || is_junit || is_json || is_csv || is_prose_report(&head)
}

/// Text and Markdown open with the answer, or with the number of trials. A document that quotes a report does not.
fn is_prose_report(head: &str) -> bool {
    let after_title = REPORT_TITLES.iter().find_map(|title| head.trim_start_matches(['#', ' ']).strip_prefix(title));
    let prose = after_title.map_or(head, str::trim_start);
    if let Some((_about, answer)) = prose.lines().next().and_then(|line| line.split_once(": "))
        && ["The skill", "Against ", "Of "].iter().any(|start| answer.starts_with(start))
        && ANSWER_PARTS.iter().any(|part| answer.contains(part))
    {
        return true;
    }
    let after_number = prose.trim_start_matches(|character: char| character.is_ascii_digit());
    after_number.starts_with(" scored trial") && head.contains("at its lower bound; costs within ")
}
