//! The JUnit report: a suite for each arm, and a test for each answer.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, Event};

use crate::contract::grade::Grade;
use crate::experiment::request::Role;
use crate::record::{CaseResult, Row};
use crate::report::Report;
use crate::report::data::Entry;
use crate::report::discovery::{loaded_any, loads};
use crate::report::key::Labels;
use crate::util::text::visible;

const FAILURE: &str = "failure";
const ERROR: &str = "error";
const SKIPPED: &str = "skipped";

/// The element and its message, unless the test passed.
type Problem = Option<(&'static str, String)>;

struct Test {
    name: String,
    seconds: Option<f64>,
    problem: Problem,
}

pub fn suites(report: &Report) -> String {
    let arms = || report.data.arms.iter().chain(&report.data.negatives);
    let labels = Labels::new(arms().map(|(key, _)| &key.setting));
    let suites: Vec<(_, Vec<_>)> =
        arms().map(|(key, entries)| (text(&labels.arm_name(key)), entries.iter().flat_map(tests).collect())).collect();
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    let mut write = || {
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let totals = totals("skillgauge", suites.iter().flat_map(|(_, tests)| tests));
        let root = writer.create_element("testsuites").with_attributes(borrowed(&totals));
        root.write_inner_content(|writer| {
            suites.iter().try_for_each(|(name, tests)| write_suite(writer, name, tests))
        })?;
        io::Result::Ok(())
    };
    write().expect("memory can be written to");
    String::from_utf8_lossy(&writer.into_inner()).into_owned() + "\n"
}

fn tests(entry: &Entry) -> Vec<Test> {
    let trial = entry.trial;
    let answers = trial.cases.len().max(1);
    let test = |index: usize| Test {
        name: text(&format!(
            "{} ({})",
            trial.cases.get(index).map_or(trial.arm.request.name(), String::as_str),
            trial.id
        )),
        seconds: entry.row.and_then(|row| row.timing).map(|timing| timing.seconds / answers as f64),
        problem: match entry.row {
            Some(_) if trial.arm.role() == Role::Negative => activation(entry),
            Some(_) if trial.arm.role() == Role::Trigger => trigger(entry),
            Some(row) => row.cases.get(index).and_then(|result| failure(result, row)),
            None if entry.faults > 0 => Some((ERROR, "the harness failed, so the trial is not scored".into())),
            None => Some((SKIPPED, if entry.skipped { "the arm broke at a smaller size" } else { "pending" }.into())),
        },
    };
    (0..answers).map(test).collect()
}

fn activation(entry: &Entry) -> Problem {
    match loads(entry) {
        Some(audit) => loaded_any(audit).then(|| (FAILURE, "a skill was loaded, and none was needed".into())),
        None => Some((SKIPPED, "it is not known whether a skill was loaded".into())),
    }
}

fn trigger(entry: &Entry) -> Problem {
    match loads(entry).and_then(|audit| audit.skill_loaded) {
        Some(loaded) => (!loaded).then(|| (FAILURE, "the skill was not loaded".into())),
        None => Some((SKIPPED, "it is not known whether the skill was loaded".into())),
    }
}

fn failure(result: &CaseResult, row: &Row) -> Problem {
    if result.grade() == Grade::Ungraded {
        return Some((SKIPPED, "ungraded: the case has no expected answer and no check".into()));
    }
    let mut parts = vec![result.grade().to_string()];
    parts.extend(
        row.ending
            .reason()
            .iter()
            .map(|reason| if row.was_attempted() { format!("limit: {reason}") } else { reason.clone() }),
    );
    parts.extend(result.check().iter().map(|check| format!("check: {}: {}", check.end, check.output.trim())));
    parts.extend(result.causes().iter().map(ToString::to_string).chain(result.difference().map(str::to_owned)));
    parts.extend(result.notes().map(str::to_owned));
    result.grade().is_failure().then(|| (FAILURE, text(&parts.join("; "))))
}

/// XML has no way to write control characters, or these two.
fn text(raw: &str) -> String {
    visible(raw).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}

fn totals<'a>(name: &str, tests: impl Iterator<Item = &'a Test>) -> [(&'static str, String); 5] {
    let elements: Vec<_> = tests.map(|test| test.problem.as_ref().map(|(element, _)| *element)).collect();
    let count = |element| elements.iter().filter(|found| **found == Some(element)).count().to_string();
    [
        ("name", name.into()),
        ("tests", elements.len().to_string()),
        ("failures", count(FAILURE)),
        ("errors", count(ERROR)),
        ("skipped", count(SKIPPED)),
    ]
}

fn borrowed<'a>(attributes: &'a [(&'static str, String)]) -> impl Iterator<Item = (&'a str, &'a str)> {
    attributes.iter().map(|(name, value)| (*name, value.as_str()))
}

fn write_suite(writer: &mut Writer<Vec<u8>>, name: &str, tests: &[Test]) -> io::Result<()> {
    let totals = totals(name, tests.iter());
    let suite = writer.create_element("testsuite").with_attributes(borrowed(&totals));
    suite.write_inner_content(|writer| tests.iter().try_for_each(|test| write_test(writer, name, test))).map(drop)
}

fn write_test(writer: &mut Writer<Vec<u8>>, suite: &str, test: &Test) -> io::Result<()> {
    let mut attributes = vec![("classname", suite.to_owned()), ("name", test.name.clone())];
    attributes.extend(test.seconds.map(|seconds| ("time", format!("{seconds:.3}"))));
    let case = writer.create_element("testcase").with_attributes(borrowed(&attributes));
    let Some((element, message)) = &test.problem else { return case.write_empty().map(drop) };
    let write_problem = |writer: &mut Writer<Vec<u8>>| {
        writer.create_element(*element).with_attribute(("message", message.as_str())).write_empty().map(drop)
    };
    case.write_inner_content(write_problem).map(drop)
}
