//! `eval`: runs a skill's cases with it and without it, in rounds, until the answer is known.
//! `docs/guides/evaluate.md` describes it.
//!
//! `subject.rs` plans one round, and `older.rs` adds the earlier versions to compare. `rounds.rs` repeats that round and
//! has it judged. `version_run.rs` keeps the run, and takes from `saved.rs` whatever has been run before. `screening.rs`
//! chooses the arms of an ablation. The answer itself is the report's.

mod estimate;
pub mod gate;
pub mod library;
mod older;
mod rounds;
mod saved;
mod screening;
mod subject;
mod version_run;

pub use estimate::Estimate;
pub use rounds::{Evaluated, Event, Means};
pub use subject::{Aim, Settings, Subject};

/// The most rounds, unless the user asks for another number.
pub const DEFAULT_ROUNDS: usize = 5;
