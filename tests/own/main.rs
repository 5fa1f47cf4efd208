//! Tests of how an author's files are loaded, through the real program.

mod author;
mod commands;
mod evals;
mod flows;
mod paths;
mod policy;
mod suites;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
