//! A view as the walls that the launcher puts up with Landlock.

use std::path::PathBuf;

use super::mounts::Mounts;
use super::view::{AllowList, View};
use crate::process::protocol::Walls;

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const MACHINE_FACTS: [&str; 3] = ["/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"];

pub fn walls(view: &View, mounts: &Mounts, has_network: bool) -> Walls {
    let AllowList { mut read, list } = view.without_secrets();
    if let Some(runtime) = &mounts.runtime {
        read.push(runtime.outside.clone());
    }
    read.extend(MACHINE_FACTS.map(PathBuf::from));
    if has_network {
        // JavaScript runtimes need it. Landlock still hides other processes' memory and environment.
        read.push("/proc".into());
    }

    let mut write = Vec::from(DEVICES.map(PathBuf::from));
    write.push(mounts.workspace.outside.clone());
    write.push(mounts.temporary.outside.clone());
    Walls { read, list, write, network: has_network }
}
