//! The JUnit report: a suite for each arm, and a test for each answer.
//!
//! In the types here, a name that starts with `@` is an attribute, and any other is an element.

use quick_xml::se::{QuoteLevel, Serializer};
use serde::Serialize;

use crate::contract::grade::Grade;
use crate::experiment::request::Role;
use crate::grading::Measure;
use crate::record::{CaseResult, Row};
use crate::report::Report;
use crate::report::data::Entry;
use crate::report::labels::Labels;
use crate::report::measure::observations;
use crate::report::stats::rate::Observation;
use crate::util::text::visible;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

#[derive(Serialize)]
struct TestSuites {
    #[serde(flatten)]
    totals: Totals,
    #[serde(rename = "testsuite")]
    suites: Vec<TestSuite>,
    /// Without a suite, this keeps the closing tag, on a line of its own.
    #[serde(rename = "$text", skip_serializing_if = "Option::is_none")]
    line_break: Option<char>,
}

#[derive(Serialize)]
struct TestSuite {
    #[serde(flatten)]
    totals: Totals,
    #[serde(rename = "testcase")]
    tests: Vec<TestCase>,
}

#[derive(Default, Serialize)]
struct Totals {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@tests")]
    tests: usize,
    #[serde(rename = "@failures")]
    failures: usize,
    #[serde(rename = "@errors")]
    errors: usize,
    #[serde(rename = "@skipped")]
    skipped: usize,
}

#[derive(Serialize)]
struct TestCase {
    #[serde(rename = "@classname")]
    suite_name: String,
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@time", skip_serializing_if = "Option::is_none")]
    seconds: Option<String>,
    /// `None` if the test passed.
    #[serde(rename = "$value", skip_serializing_if = "Option::is_none")]
    problem: Option<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Problem {
    /// The agent failed.
    Failure(Message),
    /// The harness failed.
    Error(Message),
    Skipped(Message),
}

#[derive(Serialize)]
struct Message {
    #[serde(rename = "@message")]
    text: String,
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self { text: xml_text(text) }
    }
}

pub fn render(report: &Report) -> String {
    let mut xml = String::new();
    let mut serializer = Serializer::with_root(&mut xml, Some("testsuites")).expect("the name is one that XML allows");
    serializer.indent(' ', 2).set_quote_level(QuoteLevel::Full);
    TestSuites::of(report).serialize(serializer).expect("these types can be written as XML");
    format!("{DECLARATION}\n{xml}\n")
}

impl TestSuites {
    fn of(report: &Report) -> Self {
        let arms: Vec<_> = report.data.arms.iter().chain(&report.data.negatives).collect();
        let labels = Labels::new(arms.iter().map(|(key, _)| &key.setting));
        let mut suites = Vec::new();
        for (key, entries) in arms {
            let name = xml_text(&labels.arm_name(key));
            let tests: Vec<_> = entries.iter().flat_map(|entry| test_cases(&name, entry)).collect();
            suites.push(TestSuite { totals: Totals::of(name, &tests), tests });
        }
        let totals = Totals::of("skillgauge".into(), suites.iter().flat_map(|suite| &suite.tests));
        Self { totals, line_break: suites.is_empty().then_some('\n'), suites }
    }
}

impl Totals {
    fn of<'a>(name: String, tests: impl IntoIterator<Item = &'a TestCase>) -> Self {
        let mut totals = Self { name, ..Self::default() };
        for test in tests {
            totals.tests += 1;
            match test.problem {
                Some(Problem::Failure(_)) => totals.failures += 1,
                Some(Problem::Error(_)) => totals.errors += 1,
                Some(Problem::Skipped(_)) => totals.skipped += 1,
                None => {}
            }
        }
        totals
    }
}

/// A test for each of the trial's cases, which share its time. A trial without cases is one test.
fn test_cases(suite_name: &str, entry: &Entry) -> Vec<TestCase> {
    let trial = entry.trial;
    let count = trial.cases.len().max(1);
    let timing = entry.row.and_then(|row| row.timing);
    let mut tests = Vec::new();
    for index in 0..count {
        let subject = trial.cases.get(index).map_or(trial.arm.request.name(), String::as_str);
        tests.push(TestCase {
            suite_name: suite_name.to_owned(),
            name: xml_text(&format!("{subject} ({})", trial.id)),
            seconds: timing.map(|timing| format!("{:.3}", timing.seconds / count as f64)),
            problem: problem(entry, index),
        });
    }
    tests
}

/// What is wrong with the trial's case at `index`, if anything is.
fn problem(entry: &Entry, index: usize) -> Option<Problem> {
    let Some(row) = entry.row else { return Some(why_unscored(entry)) };
    match entry.trial.arm.role() {
        Role::Task => failed_case(row.cases.get(index)?, row),
        Role::Trigger => match holds(&Measure::SkillLoaded, entry) {
            Some(true) => None,
            Some(false) => Some(Problem::Failure("the skill was not loaded".into())),
            None => Some(Problem::Skipped("it is not known whether the skill was loaded".into())),
        },
        Role::Negative => match holds(&Measure::AnyLoad, entry) {
            Some(true) => Some(Problem::Failure("a skill was loaded, and none was needed".into())),
            Some(false) => None,
            None => Some(Problem::Skipped("it is not known whether a skill was loaded".into())),
        },
    }
}

/// The trial's yes or no on a measure that has one score for a trial. `None` if it is unknown.
fn holds(measure: &Measure, entry: &Entry) -> Option<bool> {
    observations(measure, [entry]).first().map(Observation::is_pass)
}

fn why_unscored(entry: &Entry) -> Problem {
    if entry.faults > 0 {
        Problem::Error("the harness failed, so the trial is not scored".into())
    } else if entry.skipped {
        Problem::Skipped("the arm broke at a smaller size".into())
    } else {
        Problem::Skipped("pending".into())
    }
}

fn failed_case(result: &CaseResult, row: &Row) -> Option<Problem> {
    let grade = result.grade();
    if grade.is_pass() {
        return None;
    }
    if grade == Grade::Ungraded {
        return Some(Problem::Skipped("ungraded: the case has no expected answer and no check".into()));
    }
    let mut parts = vec![grade.to_string()];
    if let Some(reason) = row.ending.reason() {
        parts.push(if row.was_attempted() { format!("limit: {reason}") } else { reason });
    }
    if let Some(check) = result.check() {
        parts.push(format!("check: {}: {}", check.end, check.output.trim()));
    }
    parts.extend(result.causes().iter().map(ToString::to_string));
    if let Some(difference) = result.difference() {
        parts.push(difference.to_owned());
    }
    parts.extend(result.notes().map(str::to_owned));
    Some(Problem::Failure(parts.join("; ").as_str().into()))
}

/// XML has no way to write control characters, or these two.
fn xml_text(raw: &str) -> String {
    visible(raw).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}
