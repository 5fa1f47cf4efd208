//! A view as the walls that the launcher puts up with Landlock, and what those walls cannot allow.

use std::path::PathBuf;

use super::Grant;
use super::mounts::Mounts;
use super::view::{AllowList, View};
use crate::process::protocol::Walls;
use crate::util::error::{Error, IoContext, Result};

/// A command has no terminal but one that it makes, so `/dev/tty` is never the user's.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/tty"];
const MACHINE_FACTS: [&str; 4] = ["/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"];

// The versions of Landlock that brought each of these under its rule.
const RENAMES: i64 = 2;
const TRUNCATION: i64 = 3;
const UNIX_SOCKETS: i64 = 9;

/// What this kernel's Landlock can do.
#[derive(Clone, Copy)]
pub struct Landlock {
    version: i64,
    /// Whether the launcher may answer a command's calls. `Sandbox::try_kind` finds that out.
    pub has_broker: bool,
}

/// Something that ordinary programs do, and that these walls cannot allow.
pub struct Shortcoming {
    pub name: &'static str,
    pub effect: &'static str,
}

impl Landlock {
    pub fn find() -> Result<Self> {
        match kernel_version() {
            ..1 => Err(Error::environment(
                "this kernel has no Landlock; it needs Linux 5.19 or later, with `landlock` in the boot option `lsm=`",
            )),
            1..RENAMES => Err(Error::environment(
                "this kernel's Landlock is version 1, which refuses to move a file between folders, so that an agent \
                 would fail through no fault of its own; it needs Linux 5.19 or later",
            )),
            version => Ok(Self { version, has_broker: true }),
        }
    }

    pub fn shortcomings(self) -> Vec<Shortcoming> {
        let mut found = vec![
            Shortcoming { name: "loopback", effect: "serve or connect on 127.0.0.1, unless it is an agent CLI's" },
            Shortcoming { name: "/tmp", effect: "write to /tmp, in place of its own TMPDIR" },
            Shortcoming { name: "/proc", effect: "read /proc as `ps` does, unless it is an agent CLI's" },
        ];
        if self.version < UNIX_SOCKETS {
            found
                .push(Shortcoming { name: "Unix sockets", effect: "use Unix sockets, as Chromium and LibreOffice do" });
        }
        if !self.has_broker {
            found.push(Shortcoming { name: "modes", effect: "make a file executable, as a C compiler does" });
            found.push(Shortcoming { name: "shared memory", effect: "share memory, as Python's multiprocessing does" });
            found.push(Shortcoming { name: "terminals", effect: "open a terminal" });
        }
        found
    }

    pub fn walls(self, view: &View, mounts: &Mounts, grant: &Grant) -> Result<Walls> {
        let has_network = grant.network;
        let AllowList { mut read, mut list } = view.without_secrets();
        read.extend(mounts.runtime.iter().chain(&mounts.hatch).map(|mount| mount.outside.clone()));
        read.extend(MACHINE_FACTS.map(PathBuf::from));
        // Chromium lists its own threads and descriptors. A list shows no process's command line.
        list.push("/proc".into());
        if has_network {
            // JavaScript runtimes need it. Landlock still hides other processes' memory and environment.
            read.push("/proc".into());
        }

        let mut own = Vec::new();
        for folder in [&mounts.workspace.outside, &mounts.temporary.outside] {
            own.push(folder.canonicalize().cannot("find", folder)?);
        }
        match &grant.prefix {
            Some(prefix) if prefix.is_writable => own.push(prefix.mount.outside.clone()),
            Some(prefix) => read.push(prefix.mount.outside.clone()),
            None => {}
        }
        let shared_memory = mounts.temporary.outside.join(".shm");
        std::fs::create_dir_all(&shared_memory).cannot("create", &shared_memory)?;
        Ok(Walls {
            list,
            read,
            devices: DEVICES.map(PathBuf::from).into(),
            own,
            shared_memory,
            network: has_network,
            unix_sockets: self.version >= UNIX_SOCKETS,
            truncation: self.version >= TRUNCATION,
        })
    }
}

/// It is below 1 where there is no Landlock.
#[cfg(target_os = "linux")]
fn kernel_version() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION) }
}

#[cfg(not(target_os = "linux"))]
fn kernel_version() -> i64 {
    0
}
