//! Splits a plan among machines. `docs/cluster.md` describes it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::experiment::plan::{Plan, Trial};

const MAX_SHARDS: usize = 100_000;

/// `index` is from 1 to `count`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// What a shard's plan is a part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whole {
    pub shard: Shard,
    /// Those of all shards, so that any one of them tells `merge` what is missing.
    pub trials: Vec<Trial>,
}

impl Shard {
    /// Leaves `plan` with this shard's trials, in their order and with their ids.
    pub fn cut(self, plan: &mut Plan) {
        let trials = std::mem::take(&mut plan.trials);
        let own = trials.iter().zip(assign(&trials, self.count)).filter(|(_, index)| *index == self.index);
        plan.trials = own.map(|(trial, _)| trial.clone()).collect();
        plan.part_of = Some(Whole { shard: self, trials });
    }
}

/// Each trial's shard. The largest group goes first, to the shard that has the fewest trials.
///
/// `merge` holds saved shards to this, so it is part of the stored format.
pub fn assign(trials: &[Trial], count: usize) -> Vec<usize> {
    let mut groups = groups(trials);
    // Equal groups are dealt in order of size, so that no shard gets all the long trials.
    groups.sort_by_key(|group| Reverse((group.len(), trials[group[0]].arm.size)));
    let mut loads: BinaryHeap<_> = (1..=count.min(groups.len())).map(|index| Reverse((0, index))).collect();
    let mut shards = vec![0; trials.len()];
    for group in groups {
        let Some(Reverse((load, index))) = loads.pop() else { break };
        group.iter().for_each(|&trial| shards[trial] = index);
        loads.push(Reverse((load + group.len(), index)));
    }
    shards
}

/// The trials that must share a machine, by index: within a repeat, those that share a case, and a flow's steps.
fn groups(trials: &[Trial]) -> Vec<Vec<usize>> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let places: HashMap<_, _> = trials.iter().enumerate().map(|(at, trial)| (&trial.id, at)).collect();
    let (mut parents, mut firsts) = (Vec::from_iter(0..trials.len()), HashMap::new());
    for (at, trial) in trials.iter().enumerate() {
        // A request that has no case is paired by its name.
        let subjects =
            trial.cases.iter().map(String::as_str).chain(trial.cases.is_empty().then_some(trial.arm.request.name()));
        let paired = subjects.map(|name| *firsts.entry((trial.arm.operation, name, trial.repeat)).or_insert(at));
        for other in paired.chain(trial.after.as_ref().and_then(|id| places.get(id).copied())) {
            let (one, other) = (root(&mut parents, at), root(&mut parents, other));
            parents[one.max(other)] = one.min(other);
        }
    }
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    (0..trials.len()).for_each(|at| groups.entry(root(&mut parents, at)).or_default().push(at));
    groups.into_values().collect()
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = |(index, count): (&str, &str)| Some((index.parse().ok()?, count.parse().ok()?));
        match text.split_once('/').and_then(numbers) {
            Some((index, count)) if (1..=count).contains(&index) && count <= MAX_SHARDS => Ok(Self { index, count }),
            _ => Err(format!("a shard is I/N, such as 1/4, with I from 1 to N and N at most {MAX_SHARDS}")),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
