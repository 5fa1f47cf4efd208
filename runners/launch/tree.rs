//! The command's process tree: keeping hold of it, waiting for it and ending it.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group};
use skillgauge::internal::process::protocol::End;

/// Makes this process the parent of every descendant that loses its own, even after `setsid`.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

/// In the child: leaves the user's terminal, and dies with the launcher.
pub fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// Waits for `child`, reaping orphans on the way. Returns how it ended and its peak memory.
pub fn wait(child: Pid) -> io::Result<(End, u64)> {
    const RSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    loop {
        let mut status = 0;
        // SAFETY: all zeros is a valid `rusage`.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to live locals.
        let ended = unsafe { libc::wait4(-1, &mut status, 0, &mut usage) };
        if ended == child.as_raw_nonzero().get() {
            let status = ExitStatus::from_raw(status);
            let end = status.code().map_or_else(|| End::Signal(status.signal().unwrap_or_default()), End::Exit);
            return Ok((end, usage.ru_maxrss as u64 * RSS_UNIT));
        }
        if ended == -1 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return Err(io::Error::last_os_error());
        }
    }
}

/// Kills the command and its process group. It is no error if they have gone.
pub fn kill(child: Pid) {
    let _ = kill_process_group(child, Signal::KILL);
}

/// Kills and reaps all that the command left. Each round makes orphans of the next generation.
pub fn clear(child: Pid) {
    kill(child);
    // Bubblewrap's init is usually still ending, and a search of `/proc` for it costs more than a wait.
    let mut patience = 0..10;
    while let Ok(reaped) = rustix::process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            if patience.next().is_none() {
                for process in processes().filter(|process| process.parent == getpid()) {
                    let _ = kill_process(process.id, Signal::KILL);
                }
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// How many descendants this process has, and their resident memory in bytes.
pub fn census() -> (usize, u64) {
    let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
    processes().for_each(|process| children.entry(process.parent).or_default().push(process));
    let mut parents = vec![getpid()];
    let mut count = 0;
    let mut pages = 0;
    while let Some(parent) = parents.pop() {
        for process in children.remove(&parent).unwrap_or_default() {
            (count, pages) = (count + 1, pages + process.resident_pages);
            parents.push(process.id);
        }
    }
    (count, pages * rustix::param::page_size() as u64)
}

struct Process {
    id: Pid,
    parent: Pid,
    resident_pages: u64,
}

/// Every process that `/proc` shows, where there is one.
fn processes() -> impl Iterator<Item = Process> {
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| {
        let entry = entry.ok()?;
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // The name, in brackets, can hold any bytes.
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let parent = Pid::from_raw(fields.nth(1)?.parse().ok()?)?;
        Some(Process { id, parent, resident_pages: fields.nth(19)?.parse().ok()? })
    })
}
