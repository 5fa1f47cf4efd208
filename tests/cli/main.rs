//! Tests that drive the real programs.

mod bench;
mod critical_path;
mod datasets;
mod dispatch;
mod generate;
mod hosts;
mod init;
mod install;
mod lint;
mod manual;
mod pack;
mod pack_scripts;
mod samples;
mod skills;
mod snapshots;
mod stored;
mod study;
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
mod terminal;
mod tutorial;
mod wasi_run;
