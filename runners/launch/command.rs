//! One command: receiving it, starting it, and stopping it at a limit.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};
use skillgauge::internal::process::protocol::{Caps, End, Report, Request};

use crate::tree::{self, Tree};
use crate::{Spawn, TICK, is_timeout};

/// Returns when the command's own process has ended. What it started in the background goes on, unless it was stopped.
pub fn run(
    request: &Request,
    reader: BufReader<&UnixStream>,
    stdout: OwnedFd,
    stderr: OwnedFd,
    spawn: &Spawn,
    caps: Option<Caps>,
    tree: &mut Tree,
) -> io::Result<Report> {
    let control = *reader.get_ref();
    let stdin = receive_stdin(request, reader)?;
    let mut command = Command::new(&request.program);
    command.args(&request.arguments).env_clear().envs(&request.environment).current_dir(&request.folder);
    command.stdin(stdin).stderr(stderr);
    command.stdout(if request.discard_output { Stdio::null() } else { stdout.into() });
    // SAFETY: `prepare` only makes system calls. Having this hook also makes the start a true fork, whose peak
    // memory does not include this program's code.
    unsafe { command.pre_exec(move || prepare(caps)) };
    control.set_read_timeout(Some(TICK))?;

    let started = Instant::now();
    let child = Pid::from_child(&spawn(command)?);
    tree.add_group(child);
    // Whichever comes first, the command's own end or a reason to stop it, is how it ended.
    let first_end = OnceLock::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let reason = watch(control, request.max_seconds, caps, started);
            if first_end.set(reason).is_ok() {
                stop(child, reason);
            }
        });
        let waited = tree::wait(child);
        let seconds = started.elapsed().as_secs_f64();
        let report = waited.map(|(own_end, peak_bytes)| {
            let end = *first_end.get_or_init(|| own_end);
            Report { end, seconds, peak_bytes, background_end: None }
        });
        // This wakes the watcher. It fails only if the library has gone, which wakes the watcher too.
        let _ = control.shutdown(Shutdown::Read);
        report
    })
}

/// The command's standard input is a real file, as with `< input.json`.
fn receive_stdin(request: &Request, reader: impl Read) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let mut stdin = File::from(rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut stdin = tempfile::tempfile()?;
    if io::copy(&mut reader.take(request.stdin_bytes), &mut stdin)? < request.stdin_bytes {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    stdin.rewind()?;
    Ok(stdin)
}

/// In the child, just before it becomes the command.
fn prepare(caps: Option<Caps>) -> io::Result<()> {
    tree::detach()?;
    if let Some(caps) = caps {
        lower_limit(Resource::Fsize, caps.file_bytes)?;
        lower_limit(Resource::Core, 0)?;
    }
    Ok(())
}

fn lower_limit(resource: Resource, wanted: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(wanted, |hard| hard.min(wanted)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

/// Returns when the command must be stopped, with the reason.
fn watch(mut control: &UnixStream, max_seconds: f64, caps: Option<Caps>, started: Instant) -> End {
    loop {
        if !control.read(&mut [0]).is_err_and(|error| is_timeout(&error)) {
            return End::Cancelled;
        }
        if started.elapsed().as_secs_f64() > max_seconds {
            return End::OutOfTime;
        }
        if let Some(end) = tree::cap_passed(caps) {
            return end;
        }
    }
}

/// The caps are on all processes together, so passing one ends them all. Otherwise earlier commands' servers live on.
fn stop(child: Pid, reason: End) {
    match reason {
        End::OutOfMemory | End::TooManyProcesses => tree::kill_all(),
        _ => tree::kill_command(child),
    }
}
