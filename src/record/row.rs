//! A row of `trials.jsonl`. A figure that nobody reported is null, never zero.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::finding::Audit;
use super::wire::row::StoredRow;
use super::{CaseResult, Ending, PeakContext, Usage};
use crate::experiment::arm::Arm;
use crate::experiment::plan::Trial;
use crate::grading::survey::Survey;
use crate::util::named::named_enum;

named_enum! {
    /// How the trial is known to have ended.
    pub enum EndedBy {
        /// Only by its answer being there. A later `collect` takes a changed one.
        Answer,
        Orchestrator,
        /// `skillgauge run` saw it end.
        Runner,
        /// It came, already ended, from another tool's files.
        Import,
        /// It never started, because a required step before it failed.
        Flow,
    }
}

named_enum! {
    pub enum TimingSource {
        /// Reported by the orchestrator.
        Orchestrator,
        /// From the sub-agent's start marker to the last write of its answer.
        FirstAct,
        /// Measured by `skillgauge run`, less any waiting to retry.
        Runner,
        /// Stated by an imported file. It may include time in a queue.
        Imported,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredRow", from = "StoredRow")]
pub struct Row {
    pub trial: String,
    pub arm: Arm,
    pub ending: Ending,
    /// What the provider or the agent's program gave as the reason for the ending, in its own words.
    pub raw_reason: Option<String>,
    pub ended_by: EndedBy,
    pub followed_mode: Option<bool>,
    /// `None` without a transcript.
    pub audit: Option<Audit>,
    /// Empty for a fault, and for a request that has no case.
    pub cases: Vec<CaseResult>,
    /// Whether the answers were imported as values. Their bytes are unknown, so none can be exact.
    pub bytes_lost: bool,
    pub model: Option<String>,
    /// Any other models that the server named in later replies.
    pub other_models: Vec<String>,
    pub usage: Usage,
    /// Only the built-in agent's is known.
    pub peak_context: Option<PeakContext>,
    pub timing: Option<Timing>,
    /// It is there if a sub-agent did the trial through the relay.
    pub relayed: Option<Relayed>,
    /// It is there if a model played the user.
    pub user: Option<PlayedUser>,
    /// The tools of toolboxes that the agent called without the case's approval, once for each call.
    pub refused_tools: Vec<String>,
    /// The hosts that it asked for through the proxy, and was not allowed.
    pub refused_hosts: Vec<String>,
    /// The hash of what its case's `prepare` made, which is kept with the trial.
    pub prepared: Option<String>,
    /// Requests that were sent again after a passing error.
    pub retries: u32,
    /// How many of those had each reason. An agent CLI's are unknown.
    pub retry_reasons: BTreeMap<String, u32>,
    /// The agent's own word on how it worked. Nothing checks it.
    pub self_reported: Option<String>,
    pub notes: Vec<String>,
    /// What the agent left that the run does not keep by policy (caches, writes in a skill's folder). A judge never
    /// sees it.
    pub left_out: Vec<String>,
    /// How many of the agent's files could not be kept, for want of room or because they could not be read.
    pub lost_files: usize,
    /// The files, by their paths in the trial's folder, that were saved with a key taken out after they were graded.
    pub redacted: Vec<String>,
    /// What its graders need to know of the workspace beyond the kept files, if they need anything.
    pub survey: Option<Box<Survey>>,
    /// If the harness goes on to read its answer, as it does a judge's, the `answer_hash` of what was saved.
    pub answer_hash: Option<String>,
    /// If it was copied from another run, the time at which the run that made it was created.
    pub reused_from: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub seconds: f64,
    pub source: TimingSource,
}

/// What passed through the relay in one trial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Relayed {
    /// The words and the input of the sub-agent's calls.
    pub received_bytes: usize,
    /// The pages and images that it was given.
    pub sent_bytes: usize,
    /// The pages that it asked for with `more`.
    pub later_pages: usize,
    /// The pages that it never asked for. The transcript has them all the same.
    pub unread_bytes: usize,
}

/// What the model that played the user did in one trial. None of it is in the agent's figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlayedUser {
    pub model: Option<String>,
    /// What each of its turns took.
    pub turns: Vec<Usage>,
    /// Whether it, and not the agent, is why the trial is a fault.
    pub has_fault: bool,
}

impl PlayedUser {
    /// How the reason for a fault of its own starts.
    pub const FAULT: &str = "the played user, not the agent, failed";
}

impl Row {
    /// A row that knows nothing yet but how the trial ended.
    pub fn new(trial: &Trial, ending: Ending, ended_by: EndedBy) -> Self {
        Self {
            trial: trial.id.clone(),
            arm: trial.arm.clone(),
            ending,
            raw_reason: None,
            ended_by,
            followed_mode: None,
            audit: None,
            cases: Vec::new(),
            bytes_lost: false,
            model: None,
            other_models: Vec::new(),
            usage: Usage::default(),
            peak_context: None,
            timing: None,
            relayed: None,
            user: None,
            refused_tools: Vec::new(),
            refused_hosts: Vec::new(),
            prepared: None,
            retries: 0,
            retry_reasons: BTreeMap::new(),
            self_reported: None,
            notes: Vec::new(),
            left_out: Vec::new(),
            lost_files: 0,
            redacted: Vec::new(),
            survey: None,
            answer_hash: None,
            reused_from: None,
        }
    }

    /// Whether an agent worked on it, so that it has a cost and a method.
    pub fn was_attempted(&self) -> bool {
        !matches!(self.ending, Ending::NotReached(_))
    }

    /// The modules and commands for want of which one of the skill's own programs failed.
    pub fn missing(&self) -> &[String] {
        self.audit.as_ref().map_or(&[], |audit| &audit.missing)
    }

    /// Whether it could be a row of `trial`.
    pub(super) fn fits(&self, trial: &Trial) -> bool {
        let has_its_cases = self.cases.iter().map(|case| &case.id).eq(&trial.cases);
        self.arm == trial.arm && (has_its_cases || self.ending.is_fault())
    }
}
