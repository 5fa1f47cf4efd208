//! Tests that drive the real programs.

mod bench;
mod datasets;
mod dispatch;
mod generate;
mod skills;
mod support;
mod wasi_run;
