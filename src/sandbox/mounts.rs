//! The folders that a trial has beyond its view of the system.

use std::path::PathBuf;

/// A folder, which the trial may find at another path than its real one.
#[derive(Clone)]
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
    /// The trial can only read this too, so the harness can safely put files there while the trial runs.
    pub hatch: Option<Mount>,
    /// What a trial in an image changes goes here.
    pub layer: PathBuf,
}

impl Mounts {
    pub fn home(&self) -> Mount {
        self.temporary.join("home")
    }

    /// The changes themselves, laid out as the image is.
    pub fn changes(&self) -> PathBuf {
        self.layer.join("changes")
    }

    /// The kernel needs this beside them.
    pub fn layer_scratch(&self) -> PathBuf {
        self.layer.join("scratch")
    }

    /// Only Landlock has these, under which every path is the same inside and outside.
    pub fn starters(&self) -> PathBuf {
        self.temporary.outside.join(".bin")
    }
}
