//! Tells whether the workspaces' disk was full while a command ran. Only the file system is asked, since a command
//! can print anything.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::util::error::{Error, Result};
use crate::util::files::{DISK_FULL, check_room};

/// Trials share a disk, so the room can be back by the time that one looks, because another has been removed. Each
/// looks before it is removed, and what any of them sees is counted here.
#[derive(Default)]
pub struct Disk {
    times_seen_full: AtomicU64,
}

impl Disk {
    pub fn look(&self, workspace: &Path) {
        if check_room(workspace).is_err() {
            self.times_seen_full.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Does `work`, and fails if the disk has been seen to be full since it began.
    ///
    /// It looks before the work too. The trial that filled the disk may have had its last look already, and be
    /// removed by the time that the work ends.
    pub fn watching<T>(&self, workspace: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let times_before = self.times_seen_full.load(Ordering::SeqCst);
        self.look(workspace);
        let result = work();
        self.look(workspace);
        if self.times_seen_full.load(Ordering::SeqCst) != times_before {
            return Err(Error::environment(DISK_FULL));
        }
        result
    }
}
