//! The audit, the diagnosis of wrong answers, and imports.

mod assertions;
mod diagnosis;
mod import;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
mod trajectories;
