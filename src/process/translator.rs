//! A running `skillgauge-toolbox`, which speaks MCP so that the library need not.
//!
//! Its standard input and output are the MCP connection. Its standard error is a socket to the library, on which one
//! side writes a `Question` on a line, and the other an `Answer`. Towards a server the library asks, and towards an
//! agent's CLI it answers. The program ends when that socket is closed.

use std::io::{self, BufRead, BufReader};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::launcher::keep_others_from_starting;
use super::programs::Programs;
use super::protocol::write_line;
use crate::util::cancel::{Cancel, TICK};
use crate::util::error::{IoContext, Result};
use crate::util::named::named_enum;

pub const PROGRAM: &str = "skillgauge-toolbox";

named_enum! {
    /// What the program is to whoever is at the other end of the MCP connection.
    pub enum Side {
        Client,
        Server,
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    ListTools,
    Call { tool: String, arguments: Map<String, Value> },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Tools(Vec<ToolDescription>),
    Called(CallOutcome),
    /// The connection has failed, for this reason.
    Broken(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolDescription {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for its arguments.
    #[serde(rename = "inputSchema")]
    pub input_schema: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CallOutcome {
    pub text: String,
    pub is_error: bool,
}

impl CallOutcome {
    /// How the text starts of a call that was not valid, so that its tool did not run.
    pub const TURNED_DOWN: &str = "The tool turned this call down";

    pub fn turned_down(reason: &str) -> Self {
        Self { text: format!("{}: {reason}", Self::TURNED_DOWN), is_error: true }
    }
}

/// Dropping it ends the program.
pub struct Translator {
    child: Child,
    link: BufReader<UnixStream>,
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
}

impl Translator {
    /// The program reads MCP from `input`, and writes it to `output`.
    pub fn start(programs: &Programs, side: Side, input: OwnedFd, output: OwnedFd) -> Result<Self> {
        let program = programs.companion(PROGRAM)?;
        let start = || -> io::Result<Self> {
            let _guard = keep_others_from_starting();
            let (link, programs_end) = UnixStream::pair()?;
            link.set_read_timeout(Some(TICK))?;
            let mut command = Command::new(&program);
            command.arg(side.name()).env_clear().stdin(input).stdout(output).stderr(OwnedFd::from(programs_end));
            // Ctrl-C must reach only this process.
            let child = command.process_group(0).spawn()?;
            Ok(Self { child, link: BufReader::new(link), unfinished: Vec::new() })
        };
        start().cannot("start", &program)
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        write_line(self.link.get_ref(), message)
    }

    /// The next message. It is `None` if none has come within `patience`, or by the time that `cancel` is set.
    pub fn receive<T: DeserializeOwned>(&mut self, patience: Duration, cancel: &Cancel) -> io::Result<Option<T>> {
        let started = Instant::now();
        while started.elapsed() < patience && !cancel.is_set() {
            match self.link.read_until(b'\n', &mut self.unfinished) {
                Ok(_) => return Ok(Some(serde_json::from_slice(&std::mem::take(&mut self.unfinished))?)),
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}

impl Drop for Translator {
    fn drop(&mut self) {
        // These fail only if the program has already gone.
        let _ = self.link.get_ref().shutdown(Shutdown::Both);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
