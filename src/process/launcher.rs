//! A running `skillgauge-launch`. What its commands leave in the background lives as long as it does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LockResult, Mutex, MutexGuard};

use super::protocol::{Channels, End, Order, Ready, Reply, Request, Setup, receive_descriptors, write_line};
use super::streams::{Pipes, Received, Watcher};
use super::{Finished, Job};
use crate::util::error::{Error, IoContext, Result};
use crate::util::text::clip;

/// The standard input and output of a program that runs in the background.
pub struct Piped {
    pub input: PipeWriter,
    pub output: PipeReader,
}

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
        let (stdout, commands_stdout) = pipe()?;
        let (stderr, commands_stderr) = pipe()?;
        let order = Order::Run(Request { stdin_bytes: stdin.len() as u64, ..job.request.clone() });
        let mut control = self.send(&order, commands_stdout.into(), commands_stderr.into())?;
        control.write_all(stdin)?;
        Pipes::new(stdout, stderr, job.max_output).receive(&control, &job.cancel, watcher)
    }

    /// Runs a job that leaves a program in the background to be talked to. The job has that program's input as its
    /// descriptor 2, since a command's own standard input is always a file.
    pub fn start_piped(&mut self, job: &Job) -> Result<Piped> {
        let start = || -> io::Result<Piped> {
            let (output, programs_output) = pipe()?;
            let (programs_input, input) = pipe()?;
            let control = self.send(&Order::Run(job.request.clone()), programs_output.into(), programs_input.into())?;
            serde_json::from_reader::<_, Reply>(control)?.map_err(io::Error::other)?;
            Ok(Piped { input, output })
        };
        start().cannot("run", &job.request.program)
    }

    /// A socket that takes the connections which commands make to `address`, even if their network is their own.
    pub fn listen(&mut self, address: SocketAddr) -> Result<TcpListener> {
        let listen = || -> io::Result<TcpListener> {
            let (problem, launchers_end) = pipe()?;
            let control =
                self.send(&Order::Listen(address), launchers_end.try_clone()?.into(), launchers_end.into())?;
            match receive_descriptors(&control)?.pop() {
                Some(socket) => Ok(socket.into()),
                None => Err(io::Error::other(io::read_to_string(problem)?)),
            }
        };
        listen().map_err(|error| Error::environment(format!("cannot listen at {address} in the sandbox: {error}")))
    }

    /// Returns the socket on which the launcher answers.
    fn send(&self, order: &Order, stdout: OwnedFd, stderr: OwnedFd) -> io::Result<UnixStream> {
        let guard = keep_others_from_starting();
        let (control, launchers_control) = UnixStream::pair()?;
        drop(guard);
        Channels { control: launchers_control, stdout, stderr }.send(&self.socket)?;
        write_line(&control, order)?;
        Ok(control)
    }
}

fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let _guard = keep_others_from_starting();
    io::pipe()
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
pub(super) fn keep_others_from_starting() -> Option<LockResult<MutexGuard<'static, ()>>> {
    static STARTING: Mutex<()> = Mutex::new(());
    if cfg!(target_os = "linux") { None } else { Some(STARTING.lock()) }
}
