//! Answers that the harness itself goes on to read. One that does not fit its schema is a fault: it is
//! retried, and never scored.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::util::encoding::decode;
use crate::util::error::{Error, ErrorKind};
use crate::util::files::read_within;
use crate::util::text::clip;
use crate::workspace::Task;

const LARGEST: u64 = 4 << 20;

/// Says what is wrong with a task's answer, in words that follow the file's name in a sentence.
pub type Validator = fn(&Task, &[u8]) -> Result<(), String>;

/// Refuses the answer in `workspace` if it is absent or `validator` finds fault with it.
pub fn validate(validator: Option<Validator>, task: &Task, workspace: &Path) -> Result<(), Error> {
    let Some(validator) = validator else { return Ok(()) };
    let name = task.answer_name(0);
    let verdict = match read_within(workspace, name.as_ref(), LARGEST) {
        Ok(Some(answer)) => validator(task, &answer),
        Ok(None) => Err("was not written".to_owned()),
        Err(problem) => Err(problem),
    };
    verdict.map_err(|problem| Error::new(ErrorKind::UnusableAnswer, clip(&format!("{name} {problem}"), 400)))
}

/// Reads JSON that a model wrote, which may be wrapped in a code fence. The error follows the file's name in a sentence.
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
