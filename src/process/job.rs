//! A command to run, and how it ended.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use super::protocol::{End, Reply, Report, Request};
use super::streams::{Pipes, Received};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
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
}

impl Finished {
    /// How it ended and the last thing that it said, for a message.
    pub fn complaint(&self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        match stderr.trim().lines().next_back() {
            Some(last_line) => format!("{}: {}", self.end, clip(last_line, 300)),
            None => self.end.to_string(),
        }
    }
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
            caps: None,
            walls: None,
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

    /// Passes on these variables of this process, where they are set.
    pub fn inherit(mut self, names: &[&str]) -> Self {
        for &name in names {
            if let Ok(value) = std::env::var(name) {
                self.request.environment.insert(name.to_owned(), value);
            }
        }
        self
    }

    /// Runs the command to its end. The error is for one that could not be started or watched.
    pub fn run(&self, launcher: &Path, stdin: &[u8]) -> Result<Finished> {
        let (mut child, control) = self.start(launcher)?;
        let pipes = Pipes::take(&mut child, self.max_output);
        let received = self.send(&control, stdin).and_then(|()| pipes.receive(&control, &self.cancel));
        // Closing the socket ends the launcher, which has to be waited for even if the exchange failed.
        drop(control);
        child.wait().cannot("wait for", launcher)?;

        let Received { stdout, stderr, reply } = received.cannot("run", &self.request.program)?;
        let report = self.read_reply(&reply)?;
        let wrote_too_much = stdout.len() > self.max_output || stderr.len() > self.max_output;
        let end = if wrote_too_much { End::TooMuchOutput } else { report.end };
        Ok(Finished { end, stdout, stderr, seconds: report.seconds, peak_bytes: report.peak_bytes })
    }

    /// Starts the launcher, and returns it with the socket that controls it.
    fn start(&self, launcher: &Path) -> Result<(Child, UnixStream)> {
        // Only Linux makes a pipe and marks it close-on-exec in one step. Elsewhere a launcher that another
        // thread started in between would hold this one's pipes open.
        static STARTING: Mutex<()> = Mutex::new(());
        let _guard = if cfg!(target_os = "linux") { None } else { Some(STARTING.lock()) };

        let (control, launchers_end) = UnixStream::pair().cannot("start", &self.request.program)?;
        let child = Command::new(launcher)
            .env_clear()
            // Ctrl-C must reach only this process, which then closes the socket.
            .process_group(0)
            .stdin(OwnedFd::from(launchers_end))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .cannot("start", launcher)?;
        Ok((child, control))
    }

    fn send(&self, mut control: &UnixStream, stdin: &[u8]) -> io::Result<()> {
        let request = Request { stdin_bytes: stdin.len() as u64, ..self.request.clone() };
        let mut line = serde_json::to_vec(&request)?;
        line.push(b'\n');
        control.write_all(&line)?;
        control.write_all(stdin)
    }

    fn read_reply(&self, reply: &[u8]) -> Result<Report> {
        let problem = match serde_json::from_slice::<Reply>(reply) {
            Ok(Ok(report)) => return Ok(report),
            Ok(Err(problem)) => problem,
            Err(_) => "its launcher was killed".to_owned(),
        };
        Err(Error::environment(format!("cannot run {}: {problem}", self.request.program.display())))
    }
}
