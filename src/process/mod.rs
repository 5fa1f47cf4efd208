//! The one module that starts processes.
//!
//! Each goes through `skillgauge-launch`. A child's peak memory, as the kernel reports it, is never
//! less than its parent's at the fork, so only a small parent can measure a small program. The
//! launcher also ends whatever the command left running, even if this process is killed.

pub mod programs;
pub mod protocol;

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
pub use protocol::End;
use protocol::{Reply, Request};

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
        let last = stderr.trim().lines().next_back().map(|line| format!(": {}", crate::util::text::clip(line, 300)));
        format!("{}{}", self.end, last.unwrap_or_default())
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

    /// Passes on these variables of this process, where they are set.
    pub fn inherit(mut self, names: &[&str]) -> Self {
        let set = names.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
        self.request.environment.extend(set);
        self
    }

    /// Runs the command to its end. The error is for one that could not be started or watched.
    pub fn run(&self, launcher: &Path, stdin: &[u8]) -> Result<Finished> {
        let program = &self.request.program;
        // Only Linux makes a pipe and marks it close-on-exec in one step. Elsewhere a launcher that another
        // thread started in between would hold this one's pipes open.
        static STARTING: Mutex<()> = Mutex::new(());
        let alone = (!cfg!(target_os = "linux")).then(|| STARTING.lock());
        let (control, theirs) = UnixStream::pair().cannot("start", program)?;
        let mut child = Command::new(launcher)
            .env_clear()
            // Ctrl-C must reach only this process, which then closes the socket.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .cannot("start", launcher)?;
        drop(alone);
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let talk = self.send(&control, stdin).and_then(|()| self.receive(&control, pipes));
        drop(control);
        child.wait().cannot("wait for", launcher)?;

        let [stdout, stderr, reply] = talk.cannot("run", program)?;
        let reply: Reply = serde_json::from_slice(&reply).unwrap_or_else(|_| Err("its launcher was killed".into()));
        let report =
            reply.map_err(|problem| Error::environment(format!("cannot run {}: {problem}", program.display())))?;
        let flooded = stdout.len().max(stderr.len()) > self.max_output;
        let end = if flooded { End::TooMuchOutput } else { report.end };
        Ok(Finished { end, stdout, stderr, seconds: report.seconds, peak_bytes: report.peak_bytes })
    }

    fn send(&self, mut control: &UnixStream, stdin: &[u8]) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Request { stdin_bytes: stdin.len() as u64, ..self.request.clone() })?;
        line.push(b'\n');
        control.write_all(&line)?;
        control.write_all(stdin)
    }

    /// Reads standard output, standard error and the reply, until the launcher has gone.
    fn receive(&self, control: &UnixStream, [stdout, stderr]: [Option<OwnedFd>; 2]) -> io::Result<[Vec<u8>; 3]> {
        const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
        let mut sources = [stdout, stderr, Some(control.try_clone()?.into())].map(|fd| fd.map(std::fs::File::from));
        let mut received = [Vec::new(), Vec::new(), Vec::new()];
        let mut buffer = vec![0; 64 << 10];
        // This fails only if the launcher has already gone.
        let stop = || drop(control.shutdown(Shutdown::Write));
        while sources.iter().any(Option::is_some) {
            let mut polled: Vec<_> = sources.iter().flatten().map(|file| PollFd::new(file, PollFlags::IN)).collect();
            let count = rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
            if self.cancel.is_set() {
                stop();
            }
            // A process that escaped the launcher could hold the pipes open for ever.
            if count == 0 && sources[2].is_none() {
                break;
            }
            let ready: Vec<bool> = polled.iter().map(|fd| !fd.revents().is_empty()).collect();
            let open = sources.iter_mut().zip(&mut received).enumerate().filter(|(_, (source, _))| source.is_some());
            for ((index, (source, bytes)), _) in open.zip(ready).filter(|(_, ready)| *ready) {
                let length = source.as_mut().map_or(Ok(0), |file| file.read(&mut buffer))?;
                bytes.extend_from_slice(&buffer[..length]);
                if index < 2 && bytes.len() > self.max_output {
                    stop();
                    *source = None;
                } else if length == 0 {
                    *source = None;
                }
            }
        }
        Ok(received)
    }
}
