//! Carries out trials: run here, dispatched to sub-agents, or imported from another tool.

pub mod answer_schema;
pub mod assess;
mod check_copy;
pub mod checker;
pub mod dispatch;
pub mod end;
pub mod flow;
pub mod import;
mod prepare;
pub mod regrade;
pub mod relay;
pub mod render;
pub mod run;
pub mod saved_files;
mod verifier;
