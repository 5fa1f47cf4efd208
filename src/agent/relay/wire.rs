//! What a trial's program and the running command say to each other.
//!
//! They talk through files in a folder beside the program, because the sandbox of a coding agent's own shell often
//! allows no socket. The program writes `NAME.call` and waits for `NAME.answer`; names sort in the order of the calls.
//! The running command holds a lock there, which the system gives up if it dies.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::grading::tool_kind::ToolKind;

pub const CALLS_FOLDER: &str = ".calls";
pub const LOCK_FILE: &str = "lock";
pub const CALL_EXTENSION: &str = "call";
pub const ANSWER_EXTENSION: &str = "answer";
/// How often each side looks for the other's file.
pub const POLL: Duration = Duration::from_millis(20);

/// One use of the program.
pub struct Call {
    pub words: Vec<String>,
    /// What was on its standard input.
    pub input: Vec<u8>,
}

impl Call {
    /// Any other call must not wait for an input, which may be a pipe that nobody closes.
    pub fn takes_input(&self) -> bool {
        match &self.words[..] {
            [verb] => verb == "bash" || verb == "reply" || ToolKind::of(verb) == ToolKind::OfToolbox,
            [verb, ..] => verb == "write_file",
            [] => false,
        }
    }

    /// A line of JSON with the words, and then the input.
    pub fn to_bytes(&self) -> Vec<u8> {
        let words = serde_json::to_vec(&self.words).expect("words are JSON");
        [&words[..], b"\n", &self.input].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let line_end = bytes.iter().position(|&byte| byte == b'\n')?;
        Some(Self { words: serde_json::from_slice(&bytes[..line_end]).ok()?, input: bytes[line_end + 1..].to_vec() })
    }

    pub fn size(&self) -> usize {
        self.words.iter().map(String::len).sum::<usize>() + self.input.len()
    }
}

/// The program's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Done = 0,
    /// The call was wrong, or its command failed. The trial goes on.
    Failed = 1,
    /// The call did not arrive.
    Broken = 2,
    /// The trial is over, and not by this call's wish.
    Ended = 3,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub status: Status,
    pub text: String,
}

impl Answer {
    /// The text is given a final line end if it has none.
    pub fn new(status: Status, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Self { status, text }
    }
}

/// Writes a file so that the other side sees it whole or not at all.
pub fn put(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let unfinished = path.with_extension("part");
    fs::write(&unfinished, bytes)?;
    fs::rename(unfinished, path)
}
