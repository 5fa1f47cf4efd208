//! What the library and `skillgauge-launch` say to each other.
//!
//! The launcher's standard input is a socket. It receives a `Request` on one line, then the
//! command's standard input, and answers with a `Reply`. Closing the socket stops the command.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The whole environment. Nothing is inherited.
    pub environment: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub stdin_bytes: u64,
    /// Sends standard output to the null device, so that reading it is not timed.
    pub discard_output: bool,
    pub max_seconds: f64,
    pub caps: Option<Caps>,
    pub walls: Option<Walls>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Caps {
    /// Resident memory of all the command's processes together. Reserved address space is free.
    pub memory_bytes: u64,
    pub file_bytes: u64,
    pub processes: usize,
}

/// What the launcher lets a command reach, using Landlock and seccomp.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Walls {
    /// Folders whose entries can be listed, which does not let them be read.
    pub list: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
}

/// The error says why the command could not be started.
pub type Reply = Result<Report, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub end: End,
    pub seconds: f64,
    pub peak_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Exit(i32),
    Signal(i32),
    OutOfTime,
    OutOfMemory,
    TooManyProcesses,
    TooMuchOutput,
    Cancelled,
}

impl std::fmt::Display for End {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exit(status) => write!(out, "exit status {status}"),
            Self::Signal(signal) => write!(out, "killed by signal {signal}"),
            Self::OutOfTime => write!(out, "stopped at the time limit"),
            Self::OutOfMemory => write!(out, "stopped at the memory limit"),
            Self::TooManyProcesses => write!(out, "stopped at the limit on processes"),
            Self::TooMuchOutput => write!(out, "stopped at the output limit"),
            Self::Cancelled => write!(out, "cancelled"),
        }
    }
}
