//! Turns a suite into trials, in seeded random order.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::arm::Arm;
use crate::cases::Case;
use crate::error::{Error, Result};
use crate::random::Random;
use crate::reference::Operation;
use crate::suite::Suite;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Random, so that it tells an agent nothing.
    #[serde(rename = "trial")]
    pub id: String,
    #[serde(flatten)]
    pub arm: Arm,
    /// From 1.
    pub repeat: usize,
    pub cases: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub suite: Suite,
    pub trials: Vec<Trial>,
}

/// The inputs of a plan.
#[derive(Default)]
pub struct Cases(BTreeMap<(Operation, String), Case>);

impl Cases {
    pub fn of<'a>(&'a self, trial: &Trial) -> Result<Vec<&'a Case>> {
        let find = |id: &String| {
            let case = self.0.get(&(trial.arm.operation, id.clone()));
            case.ok_or_else(|| Error::new(format!("the run has no case {id:?}; restore its cases.jsonl")))
        };
        trial.cases.iter().map(find).collect()
    }

    /// All of them as a dataset, without answers.
    pub fn to_rows(&self) -> String {
        self.0.values().map(|case| case.to_row() + "\n").collect()
    }
}

impl FromIterator<Case> for Cases {
    fn from_iter<T: IntoIterator<Item = Case>>(cases: T) -> Self {
        Self(cases.into_iter().map(|case| ((case.operation, case.id.clone()), case)).collect())
    }
}

/// A plan with its inputs, before it is saved.
pub struct Planned {
    pub plan: Plan,
    pub cases: Cases,
    /// Cases that expect an error are for `bench` alone.
    pub left_out: usize,
}

pub fn plan(suite: &Suite) -> Result<Planned> {
    let (cases, left_out): (Vec<Case>, Vec<Case>) =
        suite.load_cases()?.into_iter().partition(|case| case.expected().is_ok());
    if cases.is_empty() {
        return Err(Error::new("every case expects an error, and those are for `bench` alone; add valid ones"));
    }
    let mut trials = Vec::new();
    for case in &cases {
        for &mode in &suite.modes {
            let arm = Arm { size: case.size, ..Arm::new(case.operation, mode) };
            let repeat = |repeat| Trial { id: String::new(), arm: arm.clone(), repeat, cases: vec![case.id.clone()] };
            trials.extend((1..=suite.trials).map(repeat));
        }
    }
    Random::new(suite.seed, "trial order").shuffle(&mut trials);

    // Ids depend on the whole plan, so that one run's id is not mistaken for another's.
    let mut random = Random::new(suite.seed, &serde_json::to_string(&trials).expect("trials are JSON"));
    let mut used = HashSet::new();
    let ids = std::iter::repeat_with(|| random.bits() >> 32).filter(|id| used.insert(*id));
    trials.iter_mut().zip(ids).for_each(|(trial, id)| trial.id = format!("t{id:08x}"));

    Ok(Planned {
        plan: Plan { suite: suite.portable(), trials },
        cases: cases.into_iter().collect(),
        left_out: left_out.len(),
    })
}
