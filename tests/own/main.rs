//! Tests of how an author's files are loaded, through the real program.

mod assertions;
mod author;
mod case_folders;
mod commands;
mod dialects;
mod elsewhere;
mod evals;
mod flows;
mod negatives;
mod paths;
mod policy;
mod skipping;
mod staging;
mod suites;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
