//! Which trials `stop_when_broken` leaves out.

use std::collections::{HashMap, HashSet};

use super::Run;
use crate::experiment::arm::Arm;
use crate::experiment::plan::Trial;

/// How one arm has done at its size.
#[derive(Default)]
struct Tally {
    passes: usize,
    failures: usize,
    is_unfinished: bool,
}

/// The ids of the unscored trials above a size at which their arm broke, and of the steps that wait for those.
pub fn above_broken_sizes(run: &Run) -> HashSet<&str> {
    let broken = broken_arms(run);
    let is_above_broken = |arm: &Arm| broken.iter().any(|low| is_above(arm, low));
    let unscored: Vec<&Trial> = run.trials().iter().filter(|trial| run.scored(trial).is_none()).collect();
    let mut skipped = HashSet::new();
    for trial in &unscored {
        if is_above_broken(&trial.arm) {
            skipped.insert(trial.id.as_str());
        }
    }
    // To skip one step of a flow skips the next, wherever that is in the plan.
    loop {
        let count_before = skipped.len();
        for trial in &unscored {
            if trial.after.as_deref().is_some_and(|id| skipped.contains(id)) {
                skipped.insert(trial.id.as_str());
            }
        }
        if skipped.len() == count_before {
            return skipped;
        }
    }
}

/// The arms whose trials have all been scored, and in which fewer than half of the graded cases passed.
fn broken_arms(run: &Run) -> Vec<&Arm> {
    let mut tallies: HashMap<&Arm, Tally> = HashMap::new();
    for trial in run.trials().iter().filter(|trial| trial.arm.size.is_some()) {
        let tally = tallies.entry(&trial.arm).or_default();
        let Some(row) = run.scored(trial) else {
            tally.is_unfinished = true;
            continue;
        };
        for case in &row.cases {
            tally.passes += usize::from(case.grade().is_pass());
            tally.failures += usize::from(case.grade().is_failure());
        }
    }
    tallies.retain(|_, tally| !tally.is_unfinished && tally.passes < tally.failures);
    tallies.into_keys().collect()
}

/// Whether `arm` is `low` at a larger size.
fn is_above(arm: &Arm, low: &Arm) -> bool {
    let is_larger = arm.size.zip(low.size).is_some_and(|(size, low_size)| size > low_size);
    is_larger && *low == Arm { size: low.size, ..arm.clone() }
}
