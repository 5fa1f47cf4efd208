//! The one module that starts processes.
//!
//! Each goes through `skillgauge-launch`. A child's peak memory, as the kernel reports it, is never
//! less than its parent's at the fork, so only a small parent can measure a small program. The
//! launcher also ends whatever its commands left running, even if this process is killed.

mod job;
mod launcher;
pub mod programs;
pub mod protocol;
mod python;
mod streams;
pub mod translator;

pub use job::{Finished, Job, users_variables};
pub use launcher::{Launcher, Piped};
pub use protocol::End;
pub use streams::Watcher;
