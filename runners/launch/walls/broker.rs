//! Does for a command what Landlock cannot allow it safely: changes of mode and time, shared memory and terminals.
//!
//! The broker is outside the walls. It acts only on a file that it holds open and has seen to be the trial's own, so
//! a caller gains nothing by changing a path or a link after it has been read.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;
use skillgauge::internal::process::protocol::Walls;

use super::filters::{EXTENDED_CHANGES, FCHMODAT2};
use super::notification::{Answer, Listener, Notification};

const SHARED_MEMORY: &str = "/dev/shm";
const TERMINALS: &str = "/dev/pts";
/// All the bits of a mode but for set-user-id and set-group-id.
const SAFE_MODE_BITS: u32 = 0o1777;

pub struct Broker {
    own_folders: Vec<PathBuf>,
    shared_memory: OwnedFd,
}

/// A file as a call names it.
struct Name {
    /// The caller's descriptor from which a relative path starts, or which an empty one stands for.
    start: i32,
    path: PathBuf,
    follows_link: bool,
}

impl Broker {
    pub fn new(walls: &Walls) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let shared_memory = rustix::fs::open(&walls.shared_memory, flags, Mode::empty())?;
        Ok(Self { own_folders: walls.own.clone(), shared_memory })
    }

    /// Answers calls for as long as the launcher lives.
    pub fn serve(&self, listener: &Listener) {
        loop {
            match listener.receive() {
                Ok(call) => {
                    let _ = listener.answer(&call, self.answer(&call));
                }
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::Interrupted) => {}
                Err(_) => return,
            }
        }
    }

    fn answer(&self, call: &Notification) -> Answer {
        const HERE: u64 = libc::AT_FDCWD as u64;
        let name = |start: u64, address: u64, flags: u64| -> io::Result<Name> {
            let follows_link = flags as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
            Ok(Name { start: start as i32, path: call.path(address)?, follows_link })
        };
        let [first, second, third, fourth, ..] = call.arguments;
        match call.number {
            libc::SYS_fchmod => self.change(call, name(first, 0, 0), |file| set_mode(file, second)),
            libc::SYS_fchmodat => self.change(call, name(first, second, 0), |file| set_mode(file, third)),
            FCHMODAT2 => self.change(call, name(first, second, fourth), |file| set_mode(file, third)),
            libc::SYS_utimensat => self.change(call, name(first, second, fourth), |file| set_times(file, call, third)),
            libc::SYS_faccessat => self.test_writing(call, name(first, second, 0)),
            libc::SYS_faccessat2 => self.test_writing(call, name(first, second, fourth)),
            libc::SYS_openat => self.open(call, second, third, fourth),
            libc::SYS_linkat => self.link(call, second, fourth),
            libc::SYS_unlinkat => self.unlink(call, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => self.change(call, name(HERE, first, 0), |file| set_mode(file, second)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_access => self.test_writing(call, name(HERE, first, 0)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => self.open(call, first, second, third),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => self.link(call, first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => self.unlink(call, first),
            // With this answer, `cp -p` and its like go on without them.
            number if EXTENDED_CHANGES.contains(&number) => Answer::Failed(Errno::NOTSUP.into()),
            // These are changes of owner, and forms of setting times that C libraries no longer use.
            _ => Answer::Done,
        }
    }

    /// Changes one of the trial's own files. For any other, or where the caller cannot be read, the call succeeds and
    /// does nothing, so that the usual `chmod +x PROGRAM && PROGRAM` costs no arm a turn.
    fn change(&self, call: &Notification, name: io::Result<Name>, change: impl Fn(&Path) -> io::Result<()>) -> Answer {
        let Ok(name) = name else { return Answer::Done };
        match name.hold(call) {
            Ok(file) if self.is_own(&file) => outcome(change(&path_of_held(&file))),
            Ok(_) => Answer::Done,
            Err(error) => Answer::Failed(error),
        }
    }

    /// Landlock lets `access` say that `/tmp` can be written, and a program then chooses it over a folder that can.
    fn test_writing(&self, call: &Notification, name: io::Result<Name>) -> Answer {
        let Ok(name) = name else { return Answer::LetThrough };
        let Ok(file) = name.hold(call) else { return Answer::LetThrough };
        let Ok(stat) = rustix::fs::fstat(&file) else { return Answer::LetThrough };
        let is_folder = FileType::from_raw_mode(stat.st_mode) == FileType::Directory;
        if is_folder && !self.is_own(&file) && name.path != Path::new(SHARED_MEMORY) {
            return Answer::Failed(Errno::ACCESS.into());
        }
        Answer::LetThrough
    }

    fn is_own(&self, file: &OwnedFd) -> bool {
        let Ok(place) = fs::read_link(path_of_held(file)) else { return false };
        self.own_folders.iter().any(|folder| place.starts_with(folder))
    }

    fn open(&self, call: &Notification, address: u64, flags: u64, mode: u64) -> Answer {
        let Ok(path) = call.path(address) else { return Answer::LetThrough };
        let asked = OFlags::from_bits_truncate(flags as u32);
        let flags = asked | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
        let opened = if let Some(name) = name_in(SHARED_MEMORY, &path) {
            rustix::fs::openat(&self.shared_memory, name, flags, safe_mode(mode))
        } else if let Some(number) = name_in(TERMINALS, &path) {
            open_terminal(call, number, flags)
        } else {
            return Answer::LetThrough;
        };
        match opened {
            Ok(file) => Answer::Opened { file, close_on_exec: asked.contains(OFlags::CLOEXEC) },
            Err(error) => Answer::Failed(error.into()),
        }
    }

    /// The C library makes a semaphore under a temporary name, and then links it to its own.
    fn link(&self, call: &Notification, old_address: u64, new_address: u64) -> Answer {
        let (Ok(old), Ok(new)) = (call.path(old_address), call.path(new_address)) else { return Answer::LetThrough };
        let (Some(old), Some(new)) = (name_in(SHARED_MEMORY, &old), name_in(SHARED_MEMORY, &new)) else {
            return Answer::LetThrough;
        };
        outcome(rustix::fs::linkat(&self.shared_memory, old, &self.shared_memory, new, AtFlags::empty()))
    }

    fn unlink(&self, call: &Notification, address: u64) -> Answer {
        let Ok(path) = call.path(address) else { return Answer::LetThrough };
        let Some(name) = name_in(SHARED_MEMORY, &path) else { return Answer::LetThrough };
        outcome(rustix::fs::unlinkat(&self.shared_memory, name, AtFlags::empty()))
    }
}

impl Name {
    /// Opens the file that the caller means, neither to read nor to write it.
    fn hold(&self, call: &Notification) -> io::Result<OwnedFd> {
        let start = match self.start {
            libc::AT_FDCWD => call.caller.join("cwd"),
            descriptor => call.caller.join(format!("fd/{descriptor}")),
        };
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        if self.path.as_os_str().is_empty() {
            return Ok(rustix::fs::open(start, flags, Mode::empty())?);
        }
        flags.set(OFlags::NOFOLLOW, !self.follows_link);
        let path = match self.path.strip_prefix("/proc/self") {
            Ok(rest) => call.caller.join(rest),
            Err(_) => start.join(&self.path),
        };
        Ok(rustix::fs::open(path, flags, Mode::empty())?)
    }
}

/// A path that leads to a held file, whatever has become of its name.
fn path_of_held(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// The last part of `path`, if that lies directly in `folder`.
fn name_in<'a>(folder: &str, path: &'a Path) -> Option<&'a OsStr> {
    if path.parent() == Some(Path::new(folder)) { path.file_name() } else { None }
}

fn safe_mode(mode: u64) -> Mode {
    Mode::from_bits_truncate(mode as u32 & SAFE_MODE_BITS)
}

fn set_mode(file: &Path, mode: u64) -> io::Result<()> {
    Ok(rustix::fs::chmod(file, safe_mode(mode))?)
}

/// `address` is that of the two times in the caller's memory, or null for the present.
fn set_times(file: &Path, call: &Notification, address: u64) -> io::Result<()> {
    let mut numbers = [0, libc::UTIME_NOW, 0, libc::UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        call.read(address, numbers.as_flattened_mut())?;
    }
    let [access_seconds, access_nanoseconds, change_seconds, change_nanoseconds] = numbers.map(i64::from_ne_bytes);
    let times = Timestamps {
        last_access: Timespec { tv_sec: access_seconds, tv_nsec: access_nanoseconds },
        last_modification: Timespec { tv_sec: change_seconds, tv_nsec: change_nanoseconds },
    };
    Ok(rustix::fs::utimensat(CWD, file, &times, AtFlags::empty())?)
}

/// Opens a terminal whose other end the caller holds. Every other terminal is the user's, or another trial's.
fn open_terminal(call: &Notification, number: &OsStr, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    if !holds_terminal(call, number) {
        return Err(Errno::ACCESS);
    }
    let terminal = rustix::fs::open(Path::new(TERMINALS).join(number), flags, Mode::empty())?;
    // The number could have passed to a stranger's terminal before it was opened, but cannot while it is open.
    if holds_terminal(call, number) { Ok(terminal) } else { Err(Errno::ACCESS) }
}

fn holds_terminal(call: &Notification, number: &OsStr) -> bool {
    let wanted = format!("tty-index:\t{}", number.display());
    let Ok(descriptors) = fs::read_dir(call.caller.join("fdinfo")) else { return false };
    for descriptor in descriptors.flatten() {
        if fs::read_to_string(descriptor.path()).is_ok_and(|facts| facts.lines().any(|line| line == wanted)) {
            return true;
        }
    }
    false
}

fn outcome(result: std::result::Result<(), impl Into<io::Error>>) -> Answer {
    match result {
        Ok(()) => Answer::Done,
        Err(error) => Answer::Failed(error.into()),
    }
}
