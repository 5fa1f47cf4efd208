//! Tests that drive the real programs.

mod bench;
mod datasets;
mod dispatch;
mod generate;
mod lint;
mod pack;
mod samples;
mod skills;
#[allow(dead_code, reason = "it is shared with other test programs")]
mod support;
mod wasi_run;
