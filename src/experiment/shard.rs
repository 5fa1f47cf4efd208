//! Splits a plan among machines. `docs/guides/benchmark.md` describes it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::experiment::plan::{Plan, Trial};

const MAX_SHARDS: usize = 100_000;

/// One of `count` parts of a plan. `index` is from 1 to `count`.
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
    /// The trials of all shards are kept, so that any one of them tells `merge` what is missing.
    pub trials: Vec<Trial>,
}

impl Shard {
    /// Leaves `plan` with this shard's trials, in their order and with their ids.
    pub fn cut(self, plan: &mut Plan) {
        let all_trials = std::mem::take(&mut plan.trials);
        for (trial, shard_index) in all_trials.iter().zip(assign(&all_trials, self.count)) {
            if shard_index == self.index {
                plan.trials.push(trial.clone());
            }
        }
        plan.part_of = Some(Whole { shard: self, trials: all_trials });
    }
}

/// How much a shard has been dealt so far. The least is the one with the fewest trials, and then the lowest index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    trials: usize,
    shard_index: usize,
}

/// Each trial's shard. The largest group goes first, to the shard that has the fewest trials.
///
/// `merge` holds saved shards to this, so it is part of the stored format.
pub fn assign(trials: &[Trial], count: usize) -> Vec<usize> {
    let mut groups = inseparable_groups(trials);
    // Equal groups are dealt from the largest size to those of no size, so that no shard gets all the long trials.
    groups.sort_by_key(|group| Reverse((group.len(), trials[group[0]].arm.size)));

    let mut loads = BinaryHeap::new();
    for shard_index in 1..=count.min(groups.len()) {
        loads.push(Reverse(Load { trials: 0, shard_index }));
    }
    let mut shard_indexes = vec![0; trials.len()];
    for group in groups {
        let Some(Reverse(mut least)) = loads.pop() else { break };
        for &position in &group {
            shard_indexes[position] = least.shard_index;
        }
        least.trials += group.len();
        loads.push(Reverse(least));
    }
    shard_indexes
}

/// The trials that must share a machine, by position: within a repeat, those that share a case, and a flow's steps.
fn inseparable_groups(trials: &[Trial]) -> Vec<Vec<usize>> {
    let positions: HashMap<&String, usize> =
        trials.iter().enumerate().map(|(position, trial)| (&trial.id, position)).collect();
    let mut first_positions = HashMap::new();
    let mut groups = DisjointSets::new(trials.len());
    for (position, trial) in trials.iter().enumerate() {
        for name in pairing_names(trial) {
            let first = first_positions.entry((trial.arm.operation, name, trial.repeat)).or_insert(position);
            groups.join(position, *first);
        }
        if let Some(id) = &trial.after
            && let Some(&step_before) = positions.get(id)
        {
            groups.join(position, step_before);
        }
    }
    groups.into_sets()
}

/// The ids of a trial's cases. A request that has no case is paired by its name.
fn pairing_names(trial: &Trial) -> Vec<&str> {
    if trial.cases.is_empty() {
        return vec![trial.arm.request.name()];
    }
    trial.cases.iter().map(String::as_str).collect()
}

/// The numbers below some count, in sets that can be joined. Each set is a tree with its least member at the root.
struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            // Skipping a level on the way keeps the trees shallow.
            let grandparent = self.parents[self.parents[member]];
            self.parents[member] = grandparent;
            member = grandparent;
        }
        member
    }

    fn join(&mut self, a: usize, b: usize) {
        let a = self.root(a);
        let b = self.root(b);
        self.parents[a.max(b)] = a.min(b);
    }

    /// The sets in the order of their least members, each in rising order.
    fn into_sets(mut self) -> Vec<Vec<usize>> {
        let mut by_root: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for member in 0..self.parents.len() {
            by_root.entry(self.root(member)).or_default().push(member);
        }
        by_root.into_values().collect()
    }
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
        if let Some((index, count)) = text.split_once('/')
            && let Ok(index) = index.parse()
            && let Ok(count) = count.parse()
            && (1..=count).contains(&index)
            && count <= MAX_SHARDS
        {
            return Ok(Self { index, count });
        }
        Err(format!("a shard is I/N, such as 1/4, with I from 1 to N and N at most {MAX_SHARDS}"))
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
