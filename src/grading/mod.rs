//! Graders, and the scores that they give. A case has a list of graders, and `kinds/` has one file for each kind.

pub mod activity;
pub mod comparison;
pub mod criterion;
pub mod diagnosis;
pub mod judgment;
pub mod kinds;
pub mod rubrics;
mod score;
pub mod survey;
pub mod tool_kind;

use crate::contract::ContractError;
use activity::Activity;
pub use criterion::Criterion;
pub use kinds::Grader;
use kinds::check::CheckResult;
pub use score::{Evidence, Measure, Score, Source, StepStatus};
use survey::FinalWorkspace;

/// What a kind of grader does. Only `criteria` and `grade` have to be written: the defaults suit a kind that an author
/// asks for with one key in a case.
pub trait GraderKind {
    /// Whether a case in a suite can give this kind's key, with the kind's settings as the value. The loader builds
    /// the other kinds itself, from several keys or from files.
    const IS_CASE_KEY: bool = true;
    /// Who gives its scores.
    const SOURCE: Source = Source::Program;
    /// Whether it looks at the agent's last message, which a dispatched sub-agent then has to be asked to save.
    const READS_REPLY: bool = true;
    /// Whether the agent is to write an answer file, to be compared with `expected_answer`.
    const EXPECTS_ANSWER: bool = false;

    /// The right answer for `input`, or the contract's refusal of it.
    fn expected_answer(&self, _input: &[u8]) -> Option<Result<String, ContractError>> {
        None
    }

    /// What each of its scores is about, in their order.
    fn criteria(&self) -> Vec<Criterion>;

    /// Scores one case of a trial that has ended. `regrade` calls it again, so the same work must give the same
    /// scores. A case passes only if every score on `Measure::Pass` is 1.
    fn grade(&self, work: &Work) -> Vec<Score>;
}

/// What an agent did on one case, as far as the run keeps it.
pub struct Work<'a> {
    /// The case's input as it was planned, whatever the agent did to its file. It is empty if there is none.
    pub input: &'a [u8],
    /// The answer file, if the agent wrote one.
    pub answer: Option<&'a [u8]>,
    /// Whether the answer was imported as a value, so that its bytes are unknown.
    pub answer_bytes_lost: bool,
    /// The agent's last message. It is kept only for an author's cases.
    pub reply: Option<&'a str>,
    /// Whether the agent may have had a last message that the run lacks, because it had to save that itself.
    pub may_lack_reply: bool,
    /// Reads a file that the agent wrote or changed, if the run keeps it. The path is from the workspace and has no
    /// `.` or `..` in it, as in `out/notes.md`.
    pub read_file: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    /// How the case's check command ended, if it was run.
    pub check: Option<&'a CheckResult>,
    /// What the agent's tool calls returned. It is empty without a transcript.
    pub tool_results: &'a [String],
    /// Whether the audit saw the agent get its answer from a program.
    pub ran_program: bool,
    /// The workspace as the agent left it, if the case needs a survey of it and one was made.
    pub workspace: Option<FinalWorkspace<'a>>,
    /// How the agent worked, if the case has assertions and there is a whole transcript.
    pub activity: Option<&'a Activity>,
    /// How many times the model replied, if that is known.
    pub turns: Option<u64>,
    /// Whether the agent ended by itself, at no limit and with no error or refusal, if that is known.
    pub finished: Option<bool>,
}

impl Work<'_> {
    /// Whether the survey found neither a reply nor any change.
    pub fn produced_nothing(&self) -> bool {
        self.workspace.is_some_and(|workspace| workspace.survey.produced_nothing)
    }
}
