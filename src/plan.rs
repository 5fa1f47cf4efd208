//! Turns a suite into trials, in seeded random order.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::arm::{Arm, Delivery, Library, Prompting};
use crate::cases::Case;
use crate::error::{Error, Result};
use crate::random::Random;
use crate::reference::Operation;
use crate::suite::Suite;
use crate::workspace::requests;

/// More would not fit in memory, let alone in a budget.
const MAX_TRIALS: usize = 2_000_000;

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
    let mut ids: BTreeMap<_, Vec<String>> = BTreeMap::new();
    cases.iter().for_each(|case| ids.entry((case.operation, case.size)).or_default().push(case.id.clone()));

    let mut trials = Vec::new();
    for arm in arms(suite, ids.keys().copied()) {
        // Every arm cuts the same list in the same way, which pairs them.
        let batches =
            if arm.negative { vec![&[][..]] } else { ids[&(arm.operation, arm.size)].chunks(arm.batch).collect() };
        if batches.len().saturating_mul(suite.trials) > MAX_TRIALS - trials.len() {
            return Err(Error::new(format!(
                "the plan has over {MAX_TRIALS} trials; use fewer levels, cases or --trials"
            )));
        }
        for cases in batches {
            trials.extend((1..=suite.trials).map(|repeat| Trial {
                id: String::new(),
                arm: arm.clone(),
                repeat,
                cases: cases.into(),
            }));
        }
    }
    Random::new(suite.seed, "trial order").shuffle(&mut trials);
    if suite.stop_when_broken {
        trials.sort_by_key(|trial| trial.arm.size);
    }
    name_trials(&mut trials, suite.seed);
    Ok(Planned {
        plan: Plan { suite: suite.portable(), trials },
        cases: cases.into_iter().collect(),
        left_out: left_out.len(),
    })
}

/// Ids depend on the whole plan, so that one run's id is not mistaken for another's.
pub fn name_trials(trials: &mut [Trial], seed: u64) {
    let mut random = Random::new(seed, &serde_json::to_string(trials).expect("trials are JSON"));
    let mut used = HashSet::new();
    let ids = std::iter::repeat_with(|| random.bits() >> 32).filter(|id| used.insert(*id));
    trials.iter_mut().zip(ids).for_each(|(trial, id)| trial.id = format!("t{id:08x}"));
}

/// Crosses the factors. A factor that cannot apply to an arm stays at its default there.
fn arms(suite: &Suite, rungs: impl Iterator<Item = (Operation, Option<usize>)>) -> BTreeSet<Arm> {
    fn cross<T: Clone>(arms: Vec<Arm>, levels: &[T], set: impl Fn(&mut Arm, T)) -> Vec<Arm> {
        let with = |mut arm: Arm, level: &T| {
            set(&mut arm, level.clone());
            arm
        };
        if levels.is_empty() {
            arms
        } else {
            arms.iter().flat_map(|arm| levels.iter().map(|level| with(arm.clone(), level))).collect()
        }
    }
    let arms = rungs
        .flat_map(|(operation, size)| suite.modes.iter().map(move |&mode| Arm { size, ..Arm::new(operation, mode) }));
    let arms = cross(arms.collect(), &suite.agents, |arm, level| arm.agent = Some(level));
    let arms = cross(arms, &suite.prompting, |arm, level| arm.prompting = level);
    let arms = cross(arms, &suite.libraries, |arm, level| arm.library = level);
    let arms = cross(arms, &suite.requests, |arm, level| arm.request = level);
    let arms = cross(arms, &suite.deliveries, |arm, level| arm.delivery = level);
    let arms = cross(arms, &suite.batches, |arm, level| arm.batch = level);
    let arms = cross(arms, &suite.shells, |arm, level| arm.shell = level);

    let mut all = BTreeSet::new();
    for arm in arms {
        if !arm.mode.is_packaging() {
            all.insert(Arm { prompting: Prompting::Default, library: Library::Alone, ..arm });
            continue;
        }
        for request in requests::of(arm.operation, true).keys().filter(|_| suite.negatives).cloned() {
            let (prompting, delivery) = (Prompting::Default, Delivery::Files);
            all.insert(Arm { request, negative: true, prompting, delivery, batch: 1, size: None, ..arm.clone() });
        }
        all.insert(arm);
    }
    all
}
