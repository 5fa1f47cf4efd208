//! The commands that help an author with a skill, a suite or a machine.

pub mod bench;
pub mod doctor;
pub mod draft;
pub mod eval;
pub mod export;
pub mod init;
pub mod lint;
pub mod needs;
pub mod orchestrator;
pub mod pack;
pub mod review;
pub mod run_series;
pub mod tune;
