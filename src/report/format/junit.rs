//! The JUnit report: a suite for each arm, and a test for each answer.
//!
//! In the types here, a name that starts with `@` is an attribute, and any other is an element.

use quick_xml::se::{QuoteLevel, Serializer};
use serde::Serialize;

use super::json_effect::MODEL_LABELLED;
use crate::contract::grade::Grade;
use crate::experiment::request::Role;
use crate::grading::Measure;
use crate::record::{CaseResult, Ending, Row};
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::data::Entry;
use crate::report::effect::judged::JudgedTrial;
use crate::report::endings::{EndingKind, shortened, why_unfinished};
use crate::report::measure::holds;
use crate::report::steps::StepCounts;
use crate::util::text::{visible, visible_lines};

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
    properties: Properties,
    #[serde(rename = "testcase")]
    tests: Vec<TestCase>,
}

/// What bears on all of a suite's tests.
#[derive(Default, Serialize)]
struct Properties {
    property: Vec<Property>,
}

#[derive(Serialize)]
struct Property {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@value")]
    value: String,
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

/// Some readers show only the attribute, and others, such as GitLab, only the text.
#[derive(Serialize)]
struct Message {
    #[serde(rename = "@message")]
    line: String,
    #[serde(rename = "$text")]
    text: String,
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self { line: xml_text(text), text: without_non_characters(&visible_lines(text)) }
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
        let entries_of_each = report.data.arms.values().chain(report.data.negatives.values());
        let labels = report.data.labels_with_negatives();
        let mut suites = Vec::new();
        for (cell, entries) in report.all_cells().zip(entries_of_each) {
            let name = xml_text(&labels.arm_name(&cell.key));
            let tests: Vec<_> = entries.iter().flat_map(|entry| test_cases(&name, entry, report)).collect();
            suites.push(TestSuite {
                totals: Totals::of(name, &tests),
                properties: Properties::of(cell, report),
                tests,
            });
        }
        let totals = Totals::of("skillgauge".into(), suites.iter().flat_map(|suite| &suite.tests));
        Self { totals, line_break: suites.is_empty().then_some('\n'), suites }
    }
}

impl Properties {
    fn of(cell: &Cell, report: &Report) -> Self {
        let mut properties = Self::default();
        for (difference, sentence) in report.data.conditions.differences.iter().zip(report.condition_differences()) {
            properties.add(&format!("condition.{}", difference.name), sentence);
        }
        for verdict in &report.verdicts {
            if cell.key.mode.has_skill()
                && verdict.setting == cell.key.setting
                && verdict.sized == cell.key.size.is_some()
            {
                properties.add("verdict", verdict.finding);
                properties.add("verdict.text", &verdict.text);
            }
        }
        for effect in report.effects.of_arm(report.data.whole_arm(&cell.key)) {
            properties.add(&format!("effect.{}", effect.against), effect.decision);
            properties.add(&format!("effect.{}.text", effect.against), effect.text());
        }
        if let Some(judged) = &report.effects.judged
            && let Some(score) = judged.of_arm(&report.data.whole_arm(&cell.key))
        {
            properties.add("judged.score", format!("{score:.3}"));
            properties.add("judged.by", format!("{} ({MODEL_LABELLED})", judged.judge));
        }
        for warning in &report.warnings {
            properties.add(&format!("warning.{}", warning.code), &warning.text);
        }
        properties.add("ending.finished", cell.endings.count(&EndingKind::Finished));
        for (kind, count) in cell.endings.counts.iter().filter(|(kind, _)| **kind != EndingKind::Finished) {
            properties.add(&format!("ending.{kind}"), count);
        }
        if cell.endings.retries > 0 {
            properties.add("retried requests", cell.endings.retries);
        }
        for (name, step) in &cell.steps {
            for (status, count) in StepCounts::COLUMNS.iter().zip(step.counts()) {
                properties.add(&format!("step.{name}.{status}"), count);
            }
        }
        properties
    }

    fn add(&mut self, name: &str, value: impl ToString) {
        self.property.push(Property { name: xml_text(name), value: xml_text(&value.to_string()) });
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
fn test_cases(suite_name: &str, entry: &Entry, report: &Report) -> Vec<TestCase> {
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
            problem: lacked_dependency(entry).or_else(|| with_judged(problem(entry, index), entry, report)),
        });
    }
    tests
}

fn lacked_dependency(entry: &Entry) -> Option<Problem> {
    let names = entry.row?.missing().join(", ");
    let message = format!("a dependency is missing: the skill's own programs failed for want of {names}");
    (!names.is_empty()).then(|| Problem::Error(message.as_str().into()))
}

/// What is wrong with the trial's case at `index`, if anything is.
fn problem(entry: &Entry, index: usize) -> Option<Problem> {
    let Some(row) = entry.row else { return Some(why_unscored(entry)) };
    match (entry.trial.arm.role(), holds(&Measure::SkillLoaded, entry)) {
        (Role::Task, _) => failed_case(row.cases.get(index)?, row),
        (Role::Trigger, Some(true)) | (Role::Negative, Some(false)) => None,
        (Role::Trigger, Some(false)) => Some(Problem::Failure("the skill was not loaded".into())),
        (Role::Negative, Some(true)) => Some(Problem::Failure("the skill was loaded, and was not needed".into())),
        (Role::Trigger | Role::Negative, None) => Some(Problem::Skipped(match why_unfinished(row) {
            Some(why) => format!("it is not known whether the skill would have loaded; {why}").as_str().into(),
            None => "it is not known whether the skill was loaded".into(),
        })),
    }
}

/// Adds what a judge made of the trial to what the programs did. A run that `eval` did not make has tests that others
/// may already rely on, so there the judge changes none unless the report asks for that.
fn with_judged(by_programs: Option<Problem>, entry: &Entry, report: &Report) -> Option<Problem> {
    let judged = report.effects.judged.as_ref().and_then(|judged| judged.of_trial(entry));
    let (Some(judged), Some(_)) = (judged, entry.row) else { return by_programs };
    let JudgedTrial { passed, failed, open } = judged;
    let mut said = format!("{MODEL_LABELLED}: {passed} of {} passed", passed + failed.len() + open);
    if *open > 0 {
        said += &format!(", and {open} unknown");
    }
    for criterion in failed {
        said += &format!("; failed: {}", shortened(criterion));
    }

    let counts = report.options.counts_judged || entry.run.manifest.plan.evaluation.is_some();
    match by_programs {
        Some(Problem::Failure(message)) => Some(Problem::Failure(format!("{}; {said}", message.text).as_str().into())),
        Some(Problem::Skipped(_)) if !counts => {
            Some(Problem::Skipped(format!("{said}; --judged counts that").as_str().into()))
        }
        _ if !counts => by_programs,
        _ if !failed.is_empty() => Some(Problem::Failure(said.as_str().into())),
        _ if *open > 0 => Some(Problem::Skipped(said.as_str().into())),
        // A program that could not tell is not overruled.
        _ if entry.has_graded_cases => by_programs,
        _ => None,
    }
}

fn why_unscored(entry: &Entry) -> Problem {
    if let Some(reason) = entry.faults.last().and_then(Ending::fault_reason) {
        Problem::Error(format!("the harness failed, so the trial is not scored: {}", shortened(reason)).as_str().into())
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
    parts.extend(why_unfinished(row));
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

/// One line that XML can hold. It has no way to write control characters.
fn xml_text(raw: &str) -> String {
    without_non_characters(&visible(raw))
}

fn without_non_characters(text: &str) -> String {
    text.replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}
