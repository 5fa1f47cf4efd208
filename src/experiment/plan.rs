//! Turns a suite into trials, in seeded random order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::wire::StoredTrial;
use crate::experiment::arm::{Arm, Delivery, Library, Prompting, agent_label};
use crate::experiment::cases::Case;
use crate::experiment::operation::{FileStore, HarnessJob, OperationName};
use crate::experiment::request::{Request, Role};
use crate::experiment::shard::{Shard, Whole};
use crate::experiment::suite::Suite;
use crate::grading::kinds::check::Check;
use crate::util::error::{Error, Result};
use crate::util::random::Random;
use crate::util::tree::{Tree, TreeId};

/// More would not fit in memory, let alone in a budget.
const MAX_TRIALS: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredTrial", from = "StoredTrial")]
pub struct Trial {
    /// Random, so that it tells an agent nothing.
    pub id: String,

    pub arm: Arm,
    /// From 1.
    pub repeat: usize,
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
    /// If it is a shard's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Whole>,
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
}

impl Plan {
    pub fn new(suite: Suite, trials: Vec<Trial>) -> Self {
        Self { suite, trials, part_of: None }
    }

    pub fn purpose(&self) -> Purpose {
        let operations = &self.suite.operations;
        if *operations == HarnessJob::JUDGING.map(OperationName::from) {
            Purpose::Judging
        } else if *operations == HarnessJob::DRAFTING.map(OperationName::from) {
            Purpose::Drafting
        } else {
            Purpose::Measuring
        }
    }

    pub fn shard(&self) -> Option<Shard> {
        self.part_of.as_ref().map(|whole| whole.shard)
    }
}

/// The inputs of a plan.
#[derive(Default)]
pub struct Cases {
    cases: BTreeMap<(OperationName, String), Case>,
    pub store: FileStore,
}

impl Cases {
    pub fn new(cases: impl IntoIterator<Item = Case>, store: FileStore) -> Self {
        Self { cases: cases.into_iter().map(|case| ((case.operation, case.id.clone()), case)).collect(), store }
    }

    pub fn all(&self) -> impl Iterator<Item = &Case> {
        self.cases.values()
    }

    pub fn of<'a>(&'a self, trial: &Trial) -> Result<Vec<&'a Case>> {
        let find = |id: &String| {
            let case = self.cases.get(&(trial.arm.operation, id.clone()));
            case.ok_or_else(|| Error::damaged_run(format!("the run has no case {id:?}; restore its cases.jsonl")))
        };
        trial.cases.iter().map(find).collect()
    }
}

impl FromIterator<Case> for Cases {
    fn from_iter<T: IntoIterator<Item = Case>>(cases: T) -> Self {
        Self::new(cases, FileStore::default())
    }
}

/// What must be seen of a check before any trial.
#[derive(Clone, Debug)]
pub struct CheckProof {
    /// The file and line of its case.
    pub place: String,
    pub check: Check,
    /// The case's input, which a check gets on standard input because the agent can change its file.
    pub input: Vec<u8>,
    /// The workspace as an agent would get it.
    pub untouched: Tree,
    /// Laid over that, it must pass.
    pub solution: Option<Tree>,
}

/// A plan with its inputs, before it is saved.
pub struct Planned {
    pub plan: Plan,
    pub cases: Cases,
    /// Cases that expect an error are for `bench` alone.
    pub left_out: usize,
    pub proofs: Vec<CheckProof>,
}

pub fn plan(suite: &Suite, cases: Vec<Case>, store: FileStore, proofs: Vec<CheckProof>) -> Result<Planned> {
    let (left_out, cases): (Vec<Case>, Vec<Case>) = cases.into_iter().partition(Case::expects_error);
    if cases.is_empty() {
        return Err(Error::input("every case expects an error, and those are for `bench` alone; add valid ones"));
    }
    let mut ids: BTreeMap<Group, Vec<String>> = BTreeMap::new();
    cases
        .iter()
        .for_each(|case| ids.entry((case.operation, case.size, case.role())).or_default().push(case.id.clone()));

    let mut trials = Vec::new();
    for (arm, group) in arms(suite, &store, ids.keys().copied())? {
        // Every arm cuts the same list in the same way, which pairs them.
        let batches = group.map_or(vec![&[][..]], |group| ids[&group].chunks(arm.batch).collect());
        if batches.len().saturating_mul(suite.trials) > MAX_TRIALS - trials.len() {
            return Err(Error::input(format!(
                "the plan has over {MAX_TRIALS} trials; use fewer levels, cases or --trials"
            )));
        }
        for cases in batches {
            trials.extend((1..=suite.trials).map(|repeat| Trial::new(arm.clone(), repeat, cases.into())));
        }
    }
    if trials.is_empty() {
        return Err(Error::input(
            "the cases only test whether a skill loads, and no mode has one; add a mode that does",
        ));
    }
    Random::new(suite.seed, "trial order").shuffle(&mut trials);
    if suite.stop_when_broken {
        trials.sort_by_key(|trial| trial.arm.size);
    }
    name_trials(&mut trials, suite.seed);
    let cases = Cases::new(cases, store);
    link_steps(&mut trials, &cases);
    Ok(Planned { plan: Plan::new(suite.portable(), trials), cases, left_out: left_out.len(), proofs })
}

/// Ids depend on the whole plan, so that one run's id is not mistaken for another's.
pub fn name_trials(trials: &mut [Trial], seed: u64) {
    let mut random = Random::new(seed, &serde_json::to_string(trials).expect("trials are JSON"));
    let mut used = HashSet::new();
    let ids = std::iter::repeat_with(|| random.bits() >> 32).filter(|id| used.insert(*id));
    trials.iter_mut().zip(ids).for_each(|(trial, id)| trial.id = format!("t{id:08x}"));
}

/// Cases that share arms: those of one operation, size and role.
type Group = (OperationName, Option<usize>, Role);

/// Each arm with its cases. A factor that cannot apply to an arm stays at its default there.
fn arms(
    suite: &Suite,
    store: &FileStore,
    groups: impl Iterator<Item = Group>,
) -> Result<BTreeSet<(Arm, Option<Group>)>> {
    let mut all = BTreeSet::new();
    for group @ (operation, size, role) in groups {
        let definition = store.definition(operation)?;
        // A request that stands alone cannot wait for an earlier step.
        let is_first = definition.step.as_ref().is_none_or(|step| step.after.is_none());
        for arm in crossed(suite, operation, size) {
            if !arm.mode.has_skill() {
                let arm = Arm { prompting: Prompting::Default, library: Library::Alone, ..arm };
                all.extend((role == Role::Task).then_some((arm, Some(group))));
                continue;
            }
            let unprompted = |request: Request| Arm {
                request,
                prompting: Prompting::Default,
                delivery: Delivery::Files,
                batch: 1,
                ..arm.clone()
            };
            if suite.negatives && is_first {
                for name in definition.negatives.keys() {
                    all.insert((Arm { size: None, ..unprompted(Request::BuiltInNegative(name.clone())) }, None));
                }
            }
            let arm = match role {
                Role::Task => arm,
                Role::Trigger => unprompted(Request::TriggerCases),
                Role::Negative => unprompted(Request::NegativeCases),
            };
            all.insert((arm, Some(group)));
        }
    }
    Ok(all)
}

fn crossed(suite: &Suite, operation: OperationName, size: Option<usize>) -> Vec<Arm> {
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
    let arms = suite.modes.iter().map(|&mode| Arm { size, ..Arm::new(operation, mode) });
    let arms = cross(arms.collect(), &suite.agents, |arm, level| arm.agent = Some(agent_label(&level)));
    let arms = cross(arms, &suite.prompting, |arm, level| arm.prompting = level);
    let arms = cross(arms, &suite.libraries, |arm, level| arm.library = level);
    let arms = cross(arms, &suite.requests, |arm, level| arm.request = Request::Task(level));
    let arms = cross(arms, &suite.deliveries, |arm, level| arm.delivery = level);
    let arms = cross(arms, &suite.batches, |arm, level| arm.batch = level);
    cross(arms, &suite.shells, |arm, level| arm.shell = level)
}

/// Points each trial of a later step at the trial before it: the one with the same arm, case and repeat.
pub fn link_steps(trials: &mut [Trial], cases: &Cases) {
    if cases.store.definitions.values().all(|definition| definition.step.is_none()) {
        return;
    }
    let key = |trial: &Trial, operation| (Arm { operation, ..trial.arm.clone() }, trial.cases.clone(), trial.repeat);
    let ids: HashMap<_, _> = trials.iter().map(|trial| (key(trial, trial.arm.operation), trial.id.clone())).collect();
    for trial in trials {
        let before = cases.store.definitions.get(&trial.arm.operation).and_then(|own| own.step.as_ref()?.after);
        trial.after = before.and_then(|operation| ids.get(&key(trial, operation)).cloned());
    }
}
