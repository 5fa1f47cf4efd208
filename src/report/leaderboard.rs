//! Agents ranked on the work that all of them did.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::data::Data;
use super::key::{Agent, Key};
use super::measure::observations;
use super::stats::rate::{Observation, Rate};
use crate::grading::Measure;

#[derive(Debug, Serialize)]
pub struct Standing {
    #[serde(flatten)]
    pub agent: Agent,
    #[serde(flatten)]
    pub rate: Rate,
}

/// Each agent's attempts at one case in one arm.
type Attempts<'a> = BTreeMap<&'a Agent, Vec<Observation>>;

/// Each agent counts with the same number of attempts at each case in each packaging's arm, so that none gains
/// from an easier mix. It is empty if they have nothing in common.
pub fn leaderboard(data: &Data) -> Vec<Standing> {
    let all_attempts = attempts_at_each_case(data);
    let agents: BTreeSet<_> = all_attempts.iter().flat_map(BTreeMap::keys).collect();

    let mut counted: BTreeMap<&Agent, Vec<Observation>> = BTreeMap::new();
    for attempts in all_attempts.iter().filter(|attempts| attempts.len() == agents.len()) {
        let fewest = attempts.values().map(Vec::len).min().unwrap_or(0);
        for (agent, passes) in attempts {
            counted.entry(agent).or_default().extend(&passes[..fewest]);
        }
    }

    let mut standings = Vec::new();
    for (agent, passes) in counted {
        standings.push(Standing { agent: agent.clone(), rate: Rate::of(passes) });
    }
    standings.sort_by_key(|standing| Reverse(standing.rate.passed));
    standings
}

/// One item for each graded case of each arm with a skill. Arms that differ only in their agent count as one.
fn attempts_at_each_case<'a>(data: &'a Data) -> Vec<Attempts<'a>> {
    let mut arms: BTreeMap<Key, BTreeMap<usize, Attempts>> = BTreeMap::new();
    for (key, entries) in data.arms.iter().filter(|(key, _)| key.mode.has_skill()) {
        let cases = arms.entry(Key { setting: key.setting.without_agent(), ..*key }).or_default();
        for observation in observations(&Measure::Pass, entries) {
            let attempts = cases.entry(observation.case).or_default();
            attempts.entry(&key.setting.agent).or_default().push(observation);
        }
    }
    arms.into_values().flat_map(BTreeMap::into_values).collect()
}
