//! Turns a suite into trials, in seeded random order.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::arms::{ArmWithCases, CaseGroup, arms, count_trials};
use super::{Cases, CheckProof, Plan, Planned, Trial};
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::operation::FileStore;
use crate::experiment::size_limits::check_trials;
use crate::experiment::suite::Suite;
use crate::util::error::{Error, Result};
use crate::util::random::Random;

pub fn plan(suite: &Suite, cases: Vec<Case>, store: FileStore, proofs: Vec<CheckProof>) -> Result<Planned> {
    let (left_out, cases): (Vec<Case>, Vec<Case>) = cases.into_iter().partition(Case::expects_error);
    if cases.is_empty() {
        return Err(Error::input("every case expects an error, and those are for `bench` alone; add valid ones"));
    }
    let mut trials = trials_by_arm(suite, &cases, &store)?;
    if trials.is_empty() {
        return Err(Error::input(
            "the cases only test whether a skill loads, and no mode has one; add a mode that does",
        ));
    }

    Random::new(suite.seed, "trial order").shuffle(&mut trials);
    if suite.stop_when_broken {
        // The trials that have no size come first.
        trials.sort_by_key(|trial| trial.arm.size);
    }
    name_trials(&mut trials, suite.seed);
    let cases = Cases::new(cases, store);
    link_steps(&mut trials, &cases);
    Ok(Planned { plan: Plan::new(suite.portable(), trials), cases, left_out: left_out.len(), proofs })
}

/// Every trial, by arm, then by batch and then by repeat. This order decides the outcome of the shuffle.
fn trials_by_arm(suite: &Suite, cases: &[Case], store: &FileStore) -> Result<Vec<Trial>> {
    let mut case_ids: BTreeMap<CaseGroup, Vec<String>> = BTreeMap::new();
    for case in cases {
        case_ids.entry(CaseGroup::of(case)).or_default().push(case.id.clone());
    }

    // The arms may be too many to list, and the trials too many to make.
    let counts = case_ids.iter().map(|(group, ids)| count_trials(suite, group.role, ids.len()));
    let with_cases = counts.fold(0, usize::saturating_add);
    check_trials(with_cases)?;
    let arms = arms(suite, store, case_ids.keys().copied())?;
    let without_cases = arms.iter().filter(|arm| arm.cases.is_none()).count().saturating_mul(suite.trials);
    check_trials(with_cases.saturating_add(without_cases))?;

    let mut trials = Vec::new();
    for ArmWithCases { arm, cases } in arms {
        let batches: Vec<&[String]> = match cases {
            // Every arm cuts the same list in the same way, which pairs them.
            Some(group) => case_ids[&group].chunks(arm.batch).collect(),
            None => vec![&[]],
        };
        for batch in batches {
            for repeat in 1..=suite.trials {
                trials.push(Trial::new(arm.clone(), repeat, batch.to_vec()));
            }
        }
    }
    Ok(trials)
}

/// Ids depend on the whole plan, so that one run's id is not mistaken for another's.
pub fn name_trials(trials: &mut [Trial], seed: u64) {
    let mut random = Random::new(seed, &serde_json::to_string(trials).expect("trials are JSON"));
    let mut used = HashSet::new();
    for trial in trials {
        let mut number = random.bits() >> 32;
        while !used.insert(number) {
            number = random.bits() >> 32;
        }
        trial.id = format!("t{number:08x}");
    }
}

/// What tells a trial from the others of its plan, its id aside.
#[derive(PartialEq, Eq, Hash)]
struct TrialKey {
    arm: Arm,
    cases: Vec<String>,
    repeat: usize,
}

impl TrialKey {
    fn of(trial: &Trial) -> Self {
        Self { arm: trial.arm.clone(), cases: trial.cases.clone(), repeat: trial.repeat }
    }
}

/// Points each trial of a later step at the trial before it: the one with the same arm, case and repeat.
pub fn link_steps(trials: &mut [Trial], cases: &Cases) {
    let has_flow = cases.store.definitions.values().any(|definition| definition.step.is_some());
    if !has_flow {
        return;
    }
    let ids: HashMap<TrialKey, String> = trials.iter().map(|trial| (TrialKey::of(trial), trial.id.clone())).collect();
    for trial in trials {
        trial.after = None;
        if let Some(step_before) = cases.store.step_before(trial.arm.operation) {
            let mut key = TrialKey::of(trial);
            key.arm.operation = step_before;
            trial.after = ids.get(&key).cloned();
        }
    }
}
