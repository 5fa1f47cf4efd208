//! What an experiment is made of, as data and pure functions: skills, cases, arms, suites and plans.

pub mod arm;
pub mod cases;
pub mod declared_step;
pub mod environment;
pub mod host;
pub mod names;
pub mod operation;
pub mod plan;
pub mod request;
pub mod shard;
pub mod size_limits;
pub mod skills;
pub mod suite;
pub mod variant;
mod wire;
