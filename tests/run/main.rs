//! Tests that drive `skillgauge run` against a scripted server on loopback. Nothing here is a result.

mod agent;
mod artifacts;
#[allow(dead_code, reason = "it is shared with other test programs")]
#[path = "../cli/browser.rs"]
mod browser;
mod checks;
mod conditions;
mod context;
mod draft;
mod early_end;
mod edits;
mod endings;
mod environment;
mod eval;
mod evals;
mod factors;
mod faults;
mod files;
mod flows;
mod full_disk;
mod half_finished;
mod harness;
mod hosts;
mod judge;
mod limits;
mod loads;
mod own_answers;
mod page;
mod pairwise;
mod profiles;
mod providers;
mod real_clis;
mod relay;
mod resume;
mod review;
mod sandbox;
mod second_pass;
mod server;
mod several_graders;
mod shards;
mod signs;
mod slurm;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
mod tune;
mod typed_assertions;
mod ungraded;
mod wire;
mod world;
