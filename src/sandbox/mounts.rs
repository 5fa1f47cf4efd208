//! The folders that a trial has beyond its view of the system.

use std::path::PathBuf;

/// A folder, which the trial may find at another path than its real one.
pub struct Mount {
    /// Where it is on this machine.
    pub outside: PathBuf,
    /// Where the trial finds it.
    pub inside: PathBuf,
}

impl Mount {
    pub fn join(&self, name: &str) -> Self {
        Self { outside: self.outside.join(name), inside: self.inside.join(name) }
    }
}

pub struct Mounts {
    /// The folder on this machine that holds the others, and those of other trials.
    pub root: PathBuf,
    pub workspace: Mount,
    /// It holds the trial's temporary files and its home.
    pub temporary: Mount,
    /// The shared `wasi-run` and its cache, which the trial can only read.
    pub runtime: Option<Mount>,
}

impl Mounts {
    pub fn home(&self) -> Mount {
        self.temporary.join("home")
    }

    /// Only Landlock has these, under which every path is the same inside and outside.
    pub fn starters(&self) -> PathBuf {
        self.temporary.outside.join(".bin")
    }
}
