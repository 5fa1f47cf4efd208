//! Has a model score what no program can check. `docs/guides/judge.md` describes it.

mod answers;
pub mod judging;
pub mod layout;
mod pairs;
mod questions;
pub mod reuse;
mod reviewed;
pub mod round;
mod saved_work;
mod status;
mod transcript;
pub mod verdict;
pub(crate) mod workspace;

pub use pairs::{Pair, PairState};
pub use questions::Questions;
pub use saved_work::SavedWork;
pub use status::{Extras, Item, JudgingStatus, State, wants_second_pass};
