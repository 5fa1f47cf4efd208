//! The diffs and transcripts that the page carries.

use std::collections::{BTreeMap, HashMap, hash_map};

use serde::Serialize;
use serde_json::Value;

use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::Cases;
use crate::report::data::{Data, Entry};
use crate::util::diff::diff;
use crate::util::error::Result;
use crate::util::files::read_file;
use crate::util::text::{clip, visible_lines};
use crate::workspace::Task;

/// The bytes of evidence in one page.
const BUDGET: usize = 16 << 20;
/// The characters of one message, call or result.
const PART_LENGTH: usize = 4000;
/// The parts of one transcript. A longer one loses its middle.
const MOST_PARTS: usize = 120;
const LARGEST_FILE: u64 = 64 << 20;

/// A heading and its text.
type Part = (String, String);

#[derive(Serialize)]
pub struct Evidence {
    diffs: Vec<Part>,
    /// What checks printed, and the reply of a trial that has no transcript.
    outputs: Vec<Part>,
    transcript: Vec<Part>,
}

/// By entry number, for as many trials as fit. Failures come first, and the arms take turns.
pub fn gather(data: &Data) -> Result<BTreeMap<usize, Evidence>> {
    let mut queue = Vec::new();
    for entries in data.arms.values().chain(data.negatives.values()) {
        let (passed, failed): (Vec<_>, Vec<_>) = (entries.iter().filter(|entry| entry.row.is_some()))
            .partition(|entry| entry.grades().all(|(_, grade)| !grade.is_failure()));
        for (rank, entries) in [failed, passed].into_iter().enumerate() {
            queue.extend(entries.into_iter().enumerate().map(|(turn, entry)| ((rank, turn), entry)));
        }
    }
    queue.sort_by_key(|(place, _)| *place);

    let (mut gathered, mut inputs, mut spent) = (BTreeMap::new(), HashMap::new(), 0);
    for (_, entry) in queue {
        if spent >= BUDGET {
            break;
        }
        let cases = match inputs.entry(entry.source) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(entry.run.cases()?),
        };
        let transcript = transcript(entry);
        let evidence =
            Evidence { diffs: diffs(entry, cases)?, outputs: outputs(entry, transcript.is_empty()), transcript };
        let parts = evidence.diffs.iter().chain(&evidence.outputs).chain(&evidence.transcript);
        spent += parts.map(|(heading, text)| heading.len() + text.len()).sum::<usize>();
        gathered.insert(entry.number, evidence);
    }
    Ok(gathered)
}

fn diffs(entry: &Entry, cases: &Cases) -> Result<Vec<Part>> {
    let results = entry.row.into_iter().flat_map(|row| &row.cases);
    let task = Task::bare(entry.trial, cases)?;
    let failed = task.cases.iter().zip(results).enumerate();
    let parts = failed.filter(|(_, (_, result))| result.had_answer() && result.grade().is_failure()).filter_map(
        |(index, (case, result))| {
            let kept = entry.run.left_file(entry.trial, &task.file_names(index).1);
            let shown = kept.and_then(|answer| Some(diff(case.expected()?.ok()?.as_bytes(), &answer)));
            Some(part(&case.id, &shown.or_else(|| result.difference().map(str::to_owned))?))
        },
    );
    Ok(parts.collect())
}

fn outputs(entry: &Entry, with_reply: bool) -> Vec<Part> {
    let checks = entry.row.into_iter().flat_map(|row| &row.cases).filter_map(|result| result.check());
    let reply = with_reply.then(|| entry.run.left_file(entry.trial, REPLY_FILE)).flatten();
    let reply = reply.map(|bytes| part("reply", &String::from_utf8_lossy(&bytes)));
    let notes = entry.row.into_iter().flat_map(|row| &row.cases).flat_map(|result| result.notes());
    checks
        .map(|check| part(&format!("check: {}", check.end), &check.output))
        .chain(notes.map(|note| part("grader", note)))
        .chain(reply)
        .collect()
}

fn part(heading: &str, text: &str) -> Part {
    (visible_lines(&clip(heading, 200)), visible_lines(&clip(text, PART_LENGTH)))
}

/// Empty if the trial has no trajectory.
fn transcript(entry: &Entry) -> Vec<Part> {
    let unreadable = || vec![part("unreadable", "trajectory.json is not ATIF, not a regular file, or over 64 MiB")];
    let trajectory: Value = match read_file(&entry.run.trajectory_path(entry.trial), LARGEST_FILE) {
        Ok(None) => return Vec::new(),
        Ok(Some(bytes)) => serde_json::from_slice(&bytes).unwrap_or_default(),
        Err(_) => return unreadable(),
    };
    let Some(steps) = trajectory["steps"].as_array() else { return unreadable() };
    let mut parts: Vec<_> = steps.iter().flat_map(step_parts).collect();
    if parts.len() > MOST_PARTS {
        let middle = MOST_PARTS / 2..parts.len() - MOST_PARTS / 2;
        let gap = part("left out", &format!("{} parts; see the trial's trajectory.json", middle.len()));
        parts.splice(middle, [gap]);
    }
    parts
}

fn step_parts(step: &Value) -> Vec<Part> {
    let mut texts = vec![("reasoning".into(), content(&step["reasoning_content"]))];
    texts.push((content(&step["source"]), content(&step["message"])));
    for call in items(&step["tool_calls"]) {
        texts.push((format!("calls {}", content(&call["function_name"])), call["arguments"].to_string()));
    }
    texts.extend(items(&step["observation"]["results"]).map(|result| ("result".into(), content(&result["content"]))));
    texts.retain(|(_, text)| !text.is_empty());
    texts.iter().map(|(what, text)| part(&format!("{}. {what}", step["step_id"]), text)).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// ATIF content is a string or a list of parts.
fn content(value: &Value) -> String {
    let text = |part: &Value| part["text"].as_str().unwrap_or("(not text)").to_owned();
    value.as_str().map_or_else(|| items(value).map(text).collect::<Vec<_>>().join("\n"), str::to_owned)
}
