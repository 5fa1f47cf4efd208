//! The name under which an operation is planned, recorded and reported.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::util::named::{intern, named_enum};

named_enum! {
    /// Work that skillgauge asks of an agent for its own ends. It is run as trials like any other.
    pub enum HarnessJob {
        /// Score a trial's assertions and rubric.
        #[strum(serialize = "judge:criteria")]
        JudgeCriteria,
        /// List the steps that a skill prescribes.
        #[strum(serialize = "judge:steps")]
        DeriveSteps,
        /// Hold a trial's transcript to those steps.
        #[strum(serialize = "judge:adherence")]
        JudgeAdherence,
        /// Say which of two trials of one case did the better work.
        #[strum(serialize = "judge:pair")]
        JudgePair,
        /// Write cases for a skill.
        #[strum(serialize = "skillgauge:draft/write")]
        WriteDraft,
        /// Keep or reject each of those cases.
        #[strum(serialize = "skillgauge:draft/review")]
        ReviewDraft,
        /// Put what a skill's scripts do into one of its pages.
        #[strum(serialize = "skillgauge:pack/prose")]
        WriteProse,
        /// Suggest descriptions that would load a skill on the right requests.
        #[strum(serialize = "skillgauge:tune/propose")]
        ProposeDescriptions,
    }
}

impl HarnessJob {
    /// A round of judging is known by this list, so a later job, as `JudgePair` is, must not be added to it.
    pub const JUDGING: [Self; 3] = [Self::JudgeCriteria, Self::DeriveSteps, Self::JudgeAdherence];
    pub const DRAFTING: [Self; 2] = [Self::WriteDraft, Self::ReviewDraft];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "&str", from = "String")]
pub enum OperationName {
    BuiltIn(Operation),
    /// An author's operation, or a step of an author's flow as `FLOW/STEP`.
    Authors(#[serde(skip)] &'static str),
    Harness(HarnessJob),
}

impl OperationName {
    pub fn new(name: &str) -> Self {
        if let Some(operation) = Operation::ALL.iter().find(|operation| operation.name() == name) {
            Self::BuiltIn(*operation)
        } else if let Some(job) = HarnessJob::ALL.iter().find(|job| job.name() == name) {
            Self::Harness(*job)
        } else {
            Self::Authors(intern(name))
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::BuiltIn(operation) => operation.name(),
            Self::Authors(name) => name,
            Self::Harness(job) => job.name(),
        }
    }

    pub fn built_in(self) -> Option<Operation> {
        match self {
            Self::BuiltIn(operation) => Some(operation),
            Self::Authors(_) | Self::Harness(_) => None,
        }
    }

    pub fn harness_job(self) -> Option<HarnessJob> {
        match self {
            Self::Harness(job) => Some(job),
            Self::BuiltIn(_) | Self::Authors(_) => None,
        }
    }
}

/// A run's files list operations in the order of their names.
impl Ord for OperationName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for OperationName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Operation> for OperationName {
    fn from(operation: Operation) -> Self {
        Self::BuiltIn(operation)
    }
}

impl From<HarnessJob> for OperationName {
    fn from(job: HarnessJob) -> Self {
        Self::Harness(job)
    }
}

impl From<String> for OperationName {
    fn from(name: String) -> Self {
        Self::new(&name)
    }
}

impl From<OperationName> for &'static str {
    fn from(operation: OperationName) -> Self {
        operation.name()
    }
}

impl fmt::Display for OperationName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}
