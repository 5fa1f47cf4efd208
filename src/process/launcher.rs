//! A running `skillgauge-launch`. What its commands leave in the background lives as long as it does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LockResult, Mutex, MutexGuard};

use super::protocol::{Channels, End, Ready, Reply, Request, Setup, write_line};
use super::streams::{Pipes, Received, Watcher};
use super::{Finished, Job};
use crate::util::error::{Error, IoContext, Result};
use crate::util::text::clip;

/// Dropping it ends every process that its commands started, and waits until they have gone.
pub struct Launcher {
    child: Child,
    socket: UnixStream,
}

impl Launcher {
    pub fn start(program: &Path, setup: &Setup) -> Result<Self> {
        let mut command = Command::new(program);
        command.stdout(Stdio::null());
        Self::spawn(command, setup)
    }

    /// Has `wrapper`, a job that lacks only its last argument, start the launcher in a place of its making.
    ///
    /// The launcher's file goes in as an open descriptor, so that there is no path in that place by which to find it.
    pub fn start_within(wrapper: &Job, program: &Path, setup: &Setup) -> Result<Self> {
        let mut command = Command::new(&wrapper.request.program);
        command.args(&wrapper.request.arguments).arg("/proc/self/fd/1");
        command.stdout(File::open(program).cannot("read", program)?);
        Self::spawn(command, setup)
    }

    fn spawn(mut command: Command, setup: &Setup) -> Result<Self> {
        let program = Path::new(command.get_program()).to_owned();
        let guard = keep_others_from_starting();
        let (socket, launchers_end) = UnixStream::pair().cannot("start", &program)?;
        command.env_clear().stdin(OwnedFd::from(launchers_end)).stderr(Stdio::piped());
        // Ctrl-C must reach only this process, which then closes the socket.
        command.process_group(0);
        let child = command.spawn().cannot("start", &program)?;
        // It holds the launcher's end of the socket, which must close if the launcher dies.
        drop(command);
        drop(guard);

        let mut launcher = Self { child, socket };
        match launcher.set_up(setup) {
            Ok(ready) => ready.map_err(Error::environment)?,
            Err(_) => return Err(Error::environment(launcher.last_words())),
        }
        Ok(launcher)
    }

    fn set_up(&self, setup: &Setup) -> io::Result<Ready> {
        write_line(&self.socket, setup)?;
        let mut line = String::new();
        BufReader::new(&self.socket).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// What a launcher that did not answer, or its wrapper, said as it ended.
    fn last_words(&mut self) -> String {
        let _ = self.socket.shutdown(Shutdown::Both);
        let mut bytes = Vec::new();
        if let Some(stderr) = &mut self.child.stderr {
            let _ = stderr.read_to_end(&mut bytes);
        }
        match String::from_utf8_lossy(&bytes).trim().lines().next_back() {
            Some(last_line) => clip(last_line, 300),
            None => "the launcher ended at once".into(),
        }
    }

    /// Runs a command to its end. The error is for one that could not be started or watched.
    pub fn run(&mut self, job: &Job, stdin: &[u8]) -> Result<Finished> {
        self.run_watched(job, stdin, &|_| false)
    }

    /// A command that `watcher` stops ends as one that was cancelled.
    pub fn run_watched(&mut self, job: &Job, stdin: &[u8], watcher: Watcher) -> Result<Finished> {
        let program = &job.request.program;
        let Received { stdout, stderr, reply } = self.exchange(job, stdin, watcher).cannot("run", program)?;
        let reply: Reply = serde_json::from_slice(&reply).unwrap_or_else(|_| Err("its launcher was killed".into()));
        let report = reply.map_err(io::Error::other).cannot("run", program)?;

        let wrote_too_much = stdout.len() > job.max_output || stderr.len() > job.max_output;
        Ok(Finished {
            end: if wrote_too_much { End::TooMuchOutput } else { report.end },
            stdout,
            stderr,
            seconds: report.seconds,
            peak_bytes: report.peak_bytes,
            background_end: report.background_end,
        })
    }

    fn exchange(&self, job: &Job, stdin: &[u8], watcher: Watcher) -> io::Result<Received> {
        let guard = keep_others_from_starting();
        let (mut control, launchers_control) = UnixStream::pair()?;
        let (stdout, commands_stdout) = io::pipe()?;
        let (stderr, commands_stderr) = io::pipe()?;
        drop(guard);
        let channels =
            Channels { control: launchers_control, stdout: commands_stdout.into(), stderr: commands_stderr.into() };
        channels.send(&self.socket)?;

        write_line(&control, &Request { stdin_bytes: stdin.len() as u64, ..job.request.clone() })?;
        control.write_all(stdin)?;
        Pipes::new(stdout, stderr, job.max_output).receive(&control, &job.cancel, watcher)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // Both fail only if the launcher has already gone.
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}

/// Only Linux makes a pipe and marks it close-on-exec in one step. Elsewhere a launcher that another thread started
/// in between would hold that pipe open.
fn keep_others_from_starting() -> Option<LockResult<MutexGuard<'static, ()>>> {
    static STARTING: Mutex<()> = Mutex::new(());
    if cfg!(target_os = "linux") { None } else { Some(STARTING.lock()) }
}
