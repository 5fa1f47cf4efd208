//! Turns the files that users write into an experiment.
//!
//! There are two stages. `LoadedSuite::read` finds a suite and checks its settings and steps, and runs nothing.
//! `LoadedSuite::cases` then reads its rows and files, runs its commands, and makes its cases. The forms that a file
//! of cases can take are in `dialect/`.

mod assertion;
mod attachments;
mod author_suite;
pub mod built_in_name;
mod case;
mod case_files;
mod commands;
mod criteria;
pub mod dataset;
mod dialect;
mod environment;
mod fields;
pub mod files;
mod flow;
mod folders;
mod gather;
mod generated;
pub mod harbor;
mod locate;
mod node;
pub mod other_skills;
pub mod packagings;
pub mod passages;
mod placeholders;
pub mod plugin;
mod remarks;
mod repository;
mod rows;
mod scope;
pub mod skill_folder;
mod skills;
mod skipped;
mod staged_skills;
mod step;
mod suite;
mod suite_file;
mod suite_keys;
mod unread;
mod yaml;

pub use author_suite::AuthorSuite;
pub use commands::Command;
pub use environment::{WrittenEnvironment, is_variable_name};
pub use locate::is_evals_folder;
pub use locate::is_trigger_set;
pub use skipped::{BadCases, without_paths};
pub use staged_skills::leave_out_cases;
pub use suite::{LoadedCases, LoadedSuite, passed_over_folder};
pub use suite_file::read_unsaved_suite;
