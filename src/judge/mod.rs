//! Has a model score what no program can check. `docs/judge.md` describes it.

pub mod judging;
mod questions;
pub mod reuse;
pub mod round;
mod status;
pub mod verdict;
pub(crate) mod workspace;

pub use questions::Questions;
pub use status::{Item, JudgingStatus, State, wants_second_pass};
