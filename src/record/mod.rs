//! A run on disk. `docs/formats.md` describes the files.

mod case_result;
mod conditions;
pub mod copy;
mod difference;
mod ending;
mod ending_report;
pub mod finding;
pub mod history;
pub mod journal;

pub mod prepared;
pub mod prices;
pub mod relay;
pub mod renderings;
pub mod reviews;
mod row;
mod run;
mod skipped;
pub mod trajectory;

mod trial_folder;
mod usage;
pub mod wire;
mod writer;

pub use case_result::CaseResult;
pub use conditions::{Condition, ConditionKind, Conditions, Machine};
pub use difference::ConditionDifference;
pub use ending::{Ending, Limit};
pub use ending_report::EndingReport;
pub use row::{EndedBy, PlayedUser, Relayed, Row, Timing, TimingSource};
pub use wire::manifest::{AgentSettings, Change, Hashes, Manifest, Merged, Origin, RunKind, first_change, timestamp};

pub use run::Run;
pub use trial_folder::TrialFolder;
pub use usage::{PeakContext, Spent, Usage};
pub use writer::{Writer, check_free, claim};

/// The folder of the first round of judging, which is a run itself. Later ones add `-2`, `-3` and so on.
pub const JUDGING_FOLDER: &str = "judging";
const TRIALS_FILE: &str = "trials.jsonl";
