//! The diffs and transcripts that the page carries.

use std::collections::{BTreeMap, HashMap, hash_map};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::Cases;
use crate::record::CaseResult;
use crate::report::data::{Data, Entry};
use crate::util::diff::diff;
use crate::util::error::Result;
use crate::util::files::read_file;
use crate::util::text::{clip, visible_lines};
use crate::workspace::Task;

/// The bytes of evidence in one page.
const BUDGET: usize = 16 << 20;
/// The characters of one heading.
const HEADING_LENGTH: usize = 200;
/// The characters of one message, call or result.
const PART_LENGTH: usize = 4000;
/// The parts of one transcript. A longer one loses its middle.
const MOST_PARTS: usize = 120;
const LARGEST_FILE: u64 = 64 << 20;

struct Part {
    heading: String,
    text: String,
}

impl Part {
    fn new(heading: &str, text: &str) -> Self {
        Self { heading: visible_lines(&clip(heading, HEADING_LENGTH)), text: visible_lines(&clip(text, PART_LENGTH)) }
    }
}

/// The page's scripts take a part as a pair.
impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        [&self.heading, &self.text].serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct Evidence {
    diffs: Vec<Part>,
    /// What checks and graders printed, and the reply of a trial that has no transcript.
    outputs: Vec<Part>,
    transcript: Vec<Part>,
}

impl Evidence {
    fn of(entry: &Entry, cases: &Cases) -> Result<Self> {
        let transcript = transcript(entry);
        let diffs = diffs(entry, cases)?;
        let mut outputs = grader_outputs(entry);
        if transcript.is_empty()
            && let Some(reply) = entry.run.left_file(entry.trial, REPLY_FILE)
        {
            outputs.push(Part::new("reply", &String::from_utf8_lossy(&reply)));
        }
        Ok(Self { diffs, outputs, transcript })
    }

    fn bytes(&self) -> usize {
        let parts = self.diffs.iter().chain(&self.outputs).chain(&self.transcript);
        parts.map(|part| part.heading.len() + part.text.len()).sum()
    }
}

/// The evidence of as many trials as fit, by their entries' numbers.
pub fn gather(data: &Data) -> Result<BTreeMap<usize, Evidence>> {
    let mut gathered = BTreeMap::new();
    let mut cases_by_run = HashMap::new();
    let mut spent = 0;
    for entry in by_priority(data) {
        if spent >= BUDGET {
            break;
        }
        let cases = match cases_by_run.entry(entry.run_index) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(entry.run.cases()?),
        };
        let evidence = Evidence::of(entry, cases)?;
        spent += evidence.bytes();
        gathered.insert(entry.number, evidence);
    }
    Ok(gathered)
}

/// The scored trials. Failures come first, and the arms take turns.
fn by_priority<'a>(data: &'a Data) -> Vec<&'a Entry<'a>> {
    let mut failed = Vec::new();
    let mut others = Vec::new();
    for entries in data.arms.values().chain(data.negatives.values()) {
        let scored = entries.iter().filter(|entry| entry.is_scored());
        failed.extend(scored.clone().filter(|entry| has_failure(entry)).enumerate());
        others.extend(scored.filter(|entry| !has_failure(entry)).enumerate());
    }
    failed.sort_by_key(|(turn, _)| *turn);
    others.sort_by_key(|(turn, _)| *turn);
    failed.into_iter().chain(others).map(|(_, entry)| entry).collect()
}

fn has_failure(entry: &Entry) -> bool {
    entry.grades().any(|(_, grade)| grade.is_failure())
}

/// For each answer that failed, its diff, or else its first difference.
fn diffs(entry: &Entry, cases: &Cases) -> Result<Vec<Part>> {
    let task = Task::bare(entry.trial, cases)?;
    let mut parts = Vec::new();
    for (index, (case, result)) in task.cases.iter().zip(entry.results()).enumerate() {
        if !result.had_answer() || !result.grade().is_failure() {
            continue;
        }
        let answer_file = task.answer_name(index);
        if let Some(answer) = entry.run.left_file(entry.trial, &answer_file)
            && let Some(Ok(expected)) = case.expected()
        {
            parts.push(Part::new(&case.id, &diff(expected.as_bytes(), &answer)));
        } else if let Some(difference) = result.difference() {
            parts.push(Part::new(&case.id, difference));
        }
    }
    Ok(parts)
}

fn grader_outputs(entry: &Entry) -> Vec<Part> {
    let mut parts = Vec::new();
    for check in entry.results().iter().filter_map(CaseResult::check) {
        parts.push(Part::new(&format!("check: {}", check.end), &check.output));
    }
    for note in entry.results().iter().flat_map(CaseResult::notes) {
        parts.push(Part::new("grader", note));
    }
    parts
}

/// It is empty if the trial has no trajectory.
fn transcript(entry: &Entry) -> Vec<Part> {
    let unreadable =
        || vec![Part::new("unreadable", "trajectory.json is not ATIF, not a regular file, or over 64 MiB")];
    let trajectory: Value = match read_file(&entry.run.trajectory_path(entry.trial), LARGEST_FILE) {
        Ok(None) => return Vec::new(),
        Ok(Some(bytes)) => serde_json::from_slice(&bytes).unwrap_or_default(),
        Err(_) => return unreadable(),
    };
    let Some(steps) = trajectory["steps"].as_array() else { return unreadable() };
    let mut parts: Vec<_> = steps.iter().flat_map(step_parts).collect();
    if parts.len() > MOST_PARTS {
        let middle = MOST_PARTS / 2..parts.len() - MOST_PARTS / 2;
        let gap = Part::new("left out", &format!("{} parts; see the trial's trajectory.json", middle.len()));
        parts.splice(middle, [gap]);
    }
    parts
}

fn step_parts(step: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut add = |heading: &str, text: &str| {
        if !text.is_empty() {
            parts.push(Part::new(&format!("{}. {heading}", step["step_id"]), text));
        }
    };
    add("reasoning", &content(&step["reasoning_content"]));
    add(&content(&step["source"]), &content(&step["message"]));
    for call in items(&step["tool_calls"]) {
        add(&format!("calls {}", content(&call["function_name"])), &call["arguments"].to_string());
    }
    for result in items(&step["observation"]["results"]) {
        add("result", &content(&result["content"]));
    }
    parts
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// ATIF content is a string or a list of parts.
fn content(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return text.to_owned();
    }
    let texts: Vec<_> = items(value).map(|part| part["text"].as_str().unwrap_or("(not text)")).collect();
    texts.join("\n")
}
