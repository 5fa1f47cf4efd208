//! Answers that the harness itself goes on to read. One that does not fit its schema is a fault: it is
//! retried, and never scored.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::util::encoding::{decode, decode_lossy};
use crate::util::error::{Error, ErrorKind};
use crate::util::files::read_within;
use crate::util::hash::hash_text;
use crate::util::text::{clip, single_spaced};
use crate::workspace::Task;

const LARGEST: u64 = 4 << 20;

/// Says what is wrong with a task's answer, in words that follow the file's name in a sentence.
pub type Validator = fn(&Task, &[u8]) -> Result<(), String>;

/// Refuses the answer in `workspace` if it is absent or `validator` finds fault with it. An agent that wrote no file
/// may give its answer in its `reply`. That answer is returned, to be kept as if it had been written.
pub fn validate<'a>(
    validator: Option<Validator>,
    task: &Task,
    workspace: &Path,
    reply: &'a str,
) -> Result<Option<&'a str>, Error> {
    let Some(validator) = validator else { return Ok(None) };
    let name = task.answer_name(0);
    let verdict = match read_within(workspace, name.as_ref(), LARGEST) {
        Ok(Some(answer)) => validator(task, &answer).map(|()| None),
        Ok(None) => answer_in(reply, |answer| validator(task, answer.as_bytes())).map(Some),
        Err(problem) => Err(problem),
    };
    verdict.map_err(|problem| Error::new(ErrorKind::UnusableAnswer, clip(&format!("{name} {problem}"), 400)))
}

/// Tells whether a saved answer has been edited. Spacing does not count, since Git may change a file's line ends.
pub fn answer_hash(answer: &[u8]) -> String {
    hash_text(&single_spaced(&decode_lossy(answer)))
}

/// The JSON object in `reply` that `accept` takes. Two that differ are refused, since one may be quoted from the work
/// that is being judged.
fn answer_in(reply: &str, accept: impl Fn(&str) -> Result<(), String>) -> Result<&str, String> {
    let objects = json_objects(reply);
    let mut accepted = objects.iter().filter(|(text, _)| accept(text).is_ok());
    if let Some((text, value)) = accepted.next() {
        if accepted.any(|(_, other)| other != value) {
            return Err("was not written, and the reply has several answers that differ".into());
        }
        return Ok(text);
    }
    match objects.iter().max_by_key(|(text, _)| text.len()).map(|(text, _)| accept(text)) {
        Some(Err(problem)) => Err(format!("was not written, and the JSON in the reply {problem}")),
        _ => Err("was not written".into()),
    }
}

/// The JSON objects in `text`, whatever stands around them. Each comes as it is written, and parsed.
fn json_objects(text: &str) -> Vec<(&str, Value)> {
    let mut objects = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let mut length = 1;
        if let Some(Ok(value)) = values.next() {
            length = values.byte_offset();
            objects.push((&rest[..length], value));
        }
        rest = &rest[length..];
    }
    objects
}

/// Reads JSON that a model wrote, which may be wrapped in a code fence. The error follows the file's name in a
/// sentence.
pub fn json<T: DeserializeOwned>(answer: &[u8]) -> Result<T, String> {
    let text = decode(answer).ok_or("is not text")?;
    let json = unwrapped(&text).unwrap_or(&text);
    serde_json::from_str(json).map_err(|error| format!("is unreadable: {error}"))
}

/// What is between the marks, if the whole text starts and ends with three backticks.
fn unwrapped(text: &str) -> Option<&str> {
    let within_marks = text.trim().strip_prefix("```")?.strip_suffix("```")?;
    let (_language, contents) = within_marks.split_once('\n')?;
    Some(contents)
}
