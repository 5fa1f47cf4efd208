//! A command to run, and how it ended.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::protocol::{End, Request};
use crate::util::cancel::Cancel;
use crate::util::text::clip;

/// A command to run, with an empty environment unless it is given one.
#[derive(Clone, Debug)]
pub struct Job {
    pub request: Request,
    /// The command is stopped when either stream passes this.
    pub max_output: usize,
    pub cancel: Cancel,
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// From just before the fork to the exit.
    pub seconds: f64,
    pub peak_bytes: u64,
    /// The cap at which all that its launcher's earlier commands had left running was ended, just before it.
    pub background_end: Option<End>,
}

impl Finished {
    pub fn has_succeeded(&self) -> bool {
        self.end == End::Exit(0)
    }

    /// The end of all that it printed, indented to stand under a message.
    pub fn last_lines(&self) -> String {
        const MOST_LINES: usize = 30;
        let printed = String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).into_owned();
        let lines: Vec<_> = printed.trim().lines().map(|line| format!("  {}", clip(line, 500))).collect();
        if lines.is_empty() {
            return "  (It printed nothing.)".into();
        }
        lines[lines.len().saturating_sub(MOST_LINES)..].join("\n")
    }

    /// How it ended and the last thing that it said, for a message.
    pub fn complaint(&self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        match stderr.trim().lines().next_back() {
            Some(last_line) => format!("{}: {}", self.end, clip(last_line, 300)),
            None => self.end.to_string(),
        }
    }
}

/// Those of this process's variables that are text.
pub fn users_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

impl Job {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let request = Request {
            program: program.into(),
            arguments: Vec::new(),
            environment: Default::default(),
            folder: "/".into(),
            stdin_bytes: 0,
            discard_output: false,
            max_seconds: 300.0,
        };
        Self { request, max_output: 1 << 30, cancel: Cancel::default() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.request.arguments.push(argument.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for argument in arguments {
            self = self.arg(argument);
        }
        self
    }

    /// Gives it all the variables and the folder of this process.
    pub fn as_the_user_would_run_it(mut self) -> Self {
        self.request.environment.extend(users_variables());
        if let Ok(folder) = std::env::current_dir() {
            self.request.folder = folder;
        }
        self
    }

    /// Passes on these variables of this process, where they are set.
    pub fn inherit(mut self, names: &[&str]) -> Self {
        for &name in names {
            if let Ok(value) = std::env::var(name) {
                self.request.environment.insert(name.to_owned(), value);
            }
        }
        self
    }
}
