//! A plan: a suite's trials, in the order in which they are to run.

mod arms;
mod cases;
mod evaluation;
mod trials;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::wire::StoredTrial;
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::operation::{HarnessJob, OperationName};
use crate::experiment::shard::{Shard, Whole};
use crate::experiment::suite::Suite;
use crate::grading::kinds::check::Check;
use crate::util::tree::{Tree, TreeId};
pub use arms::count_trials;
pub use cases::Cases;
pub use evaluation::{Evaluation, Question, Screening};
pub use trials::{link_steps, name_trials, plan};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredTrial", from = "StoredTrial")]
pub struct Trial {
    /// It is random, so that it tells an agent nothing.
    pub id: String,
    pub arm: Arm,
    /// Repeats are counted from 1.
    pub repeat: usize,
    /// The ids of its cases.
    pub cases: Vec<String>,
    /// The trial of the step before it in a flow.
    pub after: Option<String>,
    /// What earlier steps wrote in another run, for a step that is run alone.
    pub given: Option<TreeId>,
}

impl Trial {
    /// `name_trials` gives it an id.
    pub fn new(arm: Arm, repeat: usize, cases: Vec<String>) -> Self {
        Self { id: String::new(), arm, repeat, cases, after: None, given: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub suite: Suite,
    pub trials: Vec<Trial>,
    /// The whole plan, if this one is a shard's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Whole>,
    /// A line for each of the author's cases that is not run, with its id and the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_cases: Vec<String>,
    /// If `eval` made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<Evaluation>,
}

/// What a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its trials are the experiment.
    Measuring,
    /// It is a round of judging, whose trials score those of another run.
    Judging,
    /// Its trials write and review a suite.
    Drafting,
    /// Its trials write something for `pack` or `tune`, which goes on to use it.
    Assisting,
}

impl Plan {
    pub fn new(suite: Suite, trials: Vec<Trial>) -> Self {
        Self { suite, trials, part_of: None, skipped_cases: Vec::new(), evaluation: None }
    }

    pub fn purpose(&self) -> Purpose {
        let operations = &self.suite.operations;
        if *operations == HarnessJob::JUDGING.map(OperationName::from) {
            Purpose::Judging
        } else if *operations == HarnessJob::DRAFTING.map(OperationName::from) {
            Purpose::Drafting
        } else if operations.iter().any(|operation| operation.harness_job().is_some()) {
            Purpose::Assisting
        } else {
            Purpose::Measuring
        }
    }

    /// What `eval` is asking, if it made the plan.
    pub fn question(&self) -> Option<&Question> {
        self.evaluation.as_ref().map(|evaluation| &evaluation.question)
    }

    pub fn shard(&self) -> Option<Shard> {
        self.part_of.as_ref().map(|whole| whole.shard)
    }
}

/// What must be seen of a check before any trial.
#[derive(Clone, Debug)]
pub struct CheckProof {
    /// The file and line of its case.
    pub place: String,
    pub case_id: String,
    pub check: Check,
    /// The case's input, which a check gets on standard input because the agent can change its file.
    pub input: Vec<u8>,
    /// The workspace as an agent would get it.
    pub untouched: Tree,
    /// With these files laid over that workspace, the check must pass. For a verifier, they are to be run instead.
    pub solution: Option<Tree>,
    /// Whether another program scores the case too, so that the check need not be what tests the task.
    pub has_other_grader: bool,
}

/// A plan with its cases, before it is saved.
pub struct Planned {
    pub plan: Plan,
    pub cases: Cases,
    /// How many cases were left out because they expect an error. Those are for `bench` alone.
    pub left_out: usize,
    pub proofs: Vec<CheckProof>,
}

impl Planned {
    /// One that leaves no case out, and has no check to prove.
    pub fn new(plan: Plan, cases: Cases) -> Self {
        Self { plan, cases, left_out: 0, proofs: Vec::new() }
    }

    /// The cases that its trials have, each once.
    pub fn used_cases(&self) -> Vec<&Case> {
        let ids: HashSet<_> = self.plan.trials.iter().flat_map(|trial| &trial.cases).collect();
        self.cases.all().filter(|case| ids.contains(&case.id)).collect()
    }

    /// Takes a case's trials out of the plan, and records why.
    pub fn skip_case(&mut self, id: &str, reason: &str) {
        self.plan.trials.retain(|trial| trial.cases.iter().all(|case| case != id));
        self.proofs.retain(|proof| proof.case_id != id);
        self.plan.skipped_cases.push(format!("{id}: {reason}"));
    }
}
