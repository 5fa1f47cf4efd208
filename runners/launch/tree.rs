//! The commands' process tree: keeping hold of it, measuring it, waiting for it and ending it.

use std::collections::{HashMap, HashSet};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group};
use skillgauge::internal::process::protocol::{Caps, End};

/// All that this process has started. Dropping it kills and reaps them.
pub struct Tree {
    /// The commands' process groups. Where there is no `/proc`, they are the only hold on what a command left.
    groups: Vec<Pid>,
}

impl Tree {
    pub fn new() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{DumpableBehavior, set_child_subreaper, set_dumpable_behavior};
            // Every descendant that loses its parent becomes a child of this process, even after `setsid`.
            set_child_subreaper(Some(getpid()))?;
            // No command may trace this process, or read its memory, its program or its descriptors.
            set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        }
        Ok(Self { groups: Vec::new() })
    }

    pub fn add_group(&mut self, leader: Pid) {
        self.groups.push(leader);
    }

    /// Reaps the children that have ended, and tells whether any is left.
    pub fn reap(&mut self) -> bool {
        // The number of a group that has gone can be given to a stranger.
        self.groups.retain(|&group| test_kill_process_group(group).is_ok());
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.reap();
        for &group in &self.groups {
            let _ = kill_process_group(group, Signal::KILL);
        }
        while self.reap() {
            kill_all();
            std::thread::sleep(Duration::from_millis(1));
        }
    }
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

/// Kills a command with all that it started, but for what has left both its session and its parent.
pub fn kill_command(child: Pid) {
    kill_found(|| descendants(|process| process.session == child.as_raw_pid()));
    let _ = kill_process_group(child, Signal::KILL);
}

pub fn kill_all() {
    kill_found(all_descendants);
}

/// Searches again until nothing new is found, because a process may have forked just before it was killed.
fn kill_found(search: impl Fn() -> Vec<Process>) {
    let mut killed = HashSet::new();
    loop {
        let count_before = killed.len();
        for process in search() {
            if killed.insert(process.id) {
                let _ = kill_process(process.id, Signal::KILL);
            }
        }
        if killed.len() == count_before {
            return;
        }
    }
}

/// The cap that all the processes together have passed, if they have.
pub fn cap_passed(caps: Option<Caps>) -> Option<End> {
    let caps = caps?;
    let processes = all_descendants();
    let passes_memory = |bytes_of: fn(&Process) -> u64| processes.iter().map(bytes_of).sum::<u64>() > caps.memory_bytes;
    // The first sum is cheap, but counts a shared page once for each process of a browser or of a pool of workers.
    if passes_memory(|process| process.resident_bytes) && passes_memory(Process::proportional_bytes) {
        Some(End::OutOfMemory)
    } else if processes.len() > caps.processes {
        Some(End::TooManyProcesses)
    } else {
        None
    }
}

fn all_descendants() -> Vec<Process> {
    let this_process = getpid().as_raw_pid();
    descendants(|process| process.parent == this_process)
}

/// The processes that `is_root` accepts, and all below them. There are none where there is no `/proc`.
fn descendants(is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut pending = Vec::new();
    let mut others_by_parent: HashMap<i32, Vec<Process>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = Process::read(&entry) else { continue };
        if is_root(&process) {
            pending.push(process);
        } else {
            others_by_parent.entry(process.parent).or_default().push(process);
        }
    }

    let mut found = Vec::new();
    while let Some(process) = pending.pop() {
        pending.extend(others_by_parent.remove(&process.id.as_raw_pid()).unwrap_or_default());
        found.push(process);
    }
    found
}

struct Process {
    id: Pid,
    parent: i32,
    session: i32,
    resident_bytes: u64,
}

impl Process {
    /// `None` if this entry of `/proc` is no process, or it has just ended.
    fn read(entry: &fs::DirEntry) -> Option<Self> {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // The name, in brackets, can hold any bytes.
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let resident_pages: u64 = fields.get(21)?.parse().ok()?;
        Some(Self {
            id,
            parent: fields[1].parse().ok()?,
            session: fields[3].parse().ok()?,
            resident_bytes: resident_pages * rustix::param::page_size() as u64,
        })
    }

    /// Its resident memory, with each shared page divided among those that share it.
    fn proportional_bytes(&self) -> u64 {
        let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id.as_raw_pid())).unwrap_or_default();
        let field = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"));
        match field.and_then(|kib| kib.trim().parse::<u64>().ok()) {
            Some(kib) => kib << 10,
            None => self.resident_bytes,
        }
    }
}
