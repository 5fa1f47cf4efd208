//! `skillgauge-launch`: runs one command for the library, measures it, and leaves nothing behind.

#[cfg(target_os = "linux")]
mod confine;
mod tree;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, setrlimit};
use skillgauge::internal::process::protocol::{Caps, End, Reply, Report, Request, Walls};

const TICK: Duration = Duration::from_millis(100);

fn main() -> ExitCode {
    let control = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Some(control) = control.ok().filter(|control| control.local_addr().is_ok()) else {
        eprintln!("skillgauge-launch is a part of skillgauge and is not run by hand; see `skillgauge --help`");
        return ExitCode::from(2);
    };
    let reply: Reply = supervise(&control).map_err(|error| error.to_string());
    serde_json::to_vec(&reply).map_or(ExitCode::FAILURE, |reply| {
        io::Write::write_all(&mut &control, &reply).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    })
}

fn supervise(control: &UnixStream) -> io::Result<Report> {
    let (request, stdin) = receive(control)?;
    let mut command = Command::new(&request.program);
    command.args(&request.arguments).env_clear().envs(&request.environment).current_dir(&request.folder).stdin(stdin);
    if request.discard_output {
        command.stdout(std::process::Stdio::null());
    }
    let caps = request.caps;
    let walls = request.walls.clone();
    // SAFETY: this process has one thread, so the child may do anything before `exec`. Having this
    // hook also makes the start a true fork, whose peak memory does not include this program's code.
    unsafe { command.pre_exec(move || prepare(caps, walls.as_ref())) };
    tree::adopt_orphans()?;

    let started = Instant::now();
    let child = Pid::from_child(&command.spawn()?);
    let stopped = Arc::new(OnceLock::new());
    let watcher = (control.try_clone()?, Arc::clone(&stopped));
    std::thread::spawn(move || {
        let (control, stopped) = watcher;
        if stopped.set(watch(&control, &request, started)).is_ok() {
            tree::kill(child);
        }
    });
    let (end, peak_bytes) = tree::wait(child)?;
    let seconds = started.elapsed().as_secs_f64();
    let end = *stopped.get_or_init(|| end);
    tree::clear(child);
    Ok(Report { end, seconds, peak_bytes })
}

/// In the child, just before it becomes the command.
fn prepare(caps: Option<Caps>, walls: Option<&Walls>) -> io::Result<()> {
    tree::detach()?;
    for (resource, most) in caps.iter().flat_map(|caps| [(Resource::Fsize, caps.file_bytes), (Resource::Core, 0)]) {
        let most = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |hard| hard.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    #[cfg(target_os = "linux")]
    let confined = walls.map_or(Ok(()), confine::confine);
    #[cfg(not(target_os = "linux"))]
    let confined = walls.map_or(Ok(()), |_| Err("Landlock needs Linux"));
    // Only a number could be returned from here, so the reason goes to standard error.
    confined.or_else(|error| {
        eprintln!("{error}");
        std::process::exit(126)
    })
}

/// The command's standard input is a real file, as with `< input.json`.
fn receive(control: &UnixStream) -> io::Result<(Request, File)> {
    let mut reader = BufReader::new(control);
    let mut line = String::new();
    reader.read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    #[cfg(target_os = "linux")]
    let mut stdin = File::from(rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut stdin = tempfile::tempfile()?;
    if io::copy(&mut reader.take(request.stdin_bytes), &mut stdin)? < request.stdin_bytes {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    stdin.rewind()?;
    Ok((request, stdin))
}

/// Returns when the command must be stopped, with the reason.
fn watch(mut control: &UnixStream, request: &Request, started: Instant) -> End {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    let _ = control.set_read_timeout(Some(TICK));
    loop {
        if !control.read(&mut [0]).is_err_and(|error| matches!(error.kind(), WouldBlock | TimedOut | Interrupted)) {
            return End::Cancelled;
        }
        if started.elapsed().as_secs_f64() > request.max_seconds {
            return End::OutOfTime;
        }
        match request.caps.map(|caps| (caps, tree::census())) {
            Some((caps, (_, bytes))) if bytes > caps.memory_bytes => return End::OutOfMemory,
            Some((caps, (count, _))) if count > caps.processes => return End::TooManyProcesses,
            _ => {}
        }
    }
}
