//! The one module that starts processes.
//!
//! Each goes through `skillgauge-launch`. A child's peak memory, as the kernel reports it, is never
//! less than its parent's at the fork, so only a small parent can measure a small program. The
//! launcher also ends whatever the command left running, even if this process is killed.

mod job;
pub mod programs;
pub mod protocol;
mod streams;

pub use job::{Finished, Job};
pub use protocol::End;
