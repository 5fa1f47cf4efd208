//! What the audit found in a trajectory, as a row keeps it. Steps are ATIF `step_id`s.

use serde::{Deserialize, Serialize};

use crate::grading::{Evidence, Measure, Score};
use crate::util::named::named_enum;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audit {
    /// Whether the arm's own skill was loaded. Null if the arm has none, or it cannot be known.
    pub skill_loaded: Option<bool>,
    /// The first load of each skill, in order.
    pub loads: Vec<Load>,
    pub method: Option<Method>,
    /// The step that shows the method.
    pub method_step: Option<usize>,
    /// A score for each step that the suite declares for the skill.
    pub steps: Vec<Score>,
    /// Attempts to read outside the workspace.
    pub outside_reads: Vec<OutsideRead>,
    /// The modules and commands for want of which one of the skill's own programs failed.
    pub missing: Vec<String>,
}

impl Audit {
    /// What the audit found, as scores: on the loading of skills, and on each declared step.
    pub fn scores(&self) -> Vec<Score> {
        let at_step =
            |measure, holds: Option<bool>, step| Score::by_program(measure, holds, Evidence::Transcript { step });
        let own_load = self.loads.iter().find(|load| load.right).map(|load| load.step);
        let first_load = self.loads.first().map(|load| load.step);
        let loaded_any = if self.loads.is_empty() { self.skill_loaded } else { Some(true) };

        let mut scores = vec![
            at_step(Measure::SkillLoaded, self.skill_loaded, own_load),
            at_step(Measure::AnyLoad, loaded_any, first_load),
        ];
        for load in &self.loads {
            scores.push(at_step(Measure::RightLoad, Some(load.right), Some(load.step)));
        }
        scores.extend(self.steps.iter().cloned());
        scores
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub skill: String,
    pub step: usize,
    /// Whether it is the operation's own skill.
    pub right: bool,
}

named_enum! {
    /// How the agent got its answer.
    pub enum Method {
        ShippedProgram,
        BlockVerbatim,
        BlockAltered,
        OwnCode,
        ByHand,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutsideRead {
    pub path: String,
    pub step: usize,
}
