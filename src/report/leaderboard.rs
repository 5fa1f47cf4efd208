//! Agents ranked on the work that all of them did.

use std::collections::BTreeMap;

use serde::Serialize;

use super::data::{Data, scores};
use crate::report::stats::rate::{Observation, Rate};

#[derive(Debug, Serialize)]
pub struct Standing {
    pub agent: Option<String>,
    pub model: Option<String>,
    #[serde(skip)]
    pub name: String,
    #[serde(flatten)]
    pub rate: Rate,
}

/// Each agent counts with the same number of attempts at each case in each packaging's arm, so that none gains
/// from an easier mix. Empty if they have nothing in common.
pub fn leaderboard(data: &Data) -> Vec<Standing> {
    let mut agents = BTreeMap::new();
    let mut work: BTreeMap<_, BTreeMap<usize, BTreeMap<_, Vec<Observation>>>> = BTreeMap::new();
    for (key, entries) in data.arms.iter().filter(|(key, _)| key.mode.has_skill()) {
        let agent = (&key.setting.agent, &key.setting.model);
        let cases = work.entry((key.setting.without_agent(), key.size, key.mode)).or_default();
        for score in scores(entries) {
            agents.entry(agent).or_insert((&key.setting, Vec::new()));
            cases.entry(score.case).or_default().entry(agent).or_default().push(score);
        }
    }
    let everyone = agents.len();
    for attempts in work.values().flat_map(BTreeMap::values).filter(|attempts| attempts.len() == everyone) {
        let fewest = attempts.values().map(Vec::len).min().unwrap_or(0);
        agents.iter_mut().for_each(|(agent, (_, shared))| shared.extend(&attempts[agent][..fewest]));
    }
    let mut standings = Vec::new();
    for (setting, shared) in agents.into_values().filter(|(_, shared)| !shared.is_empty()) {
        let (agent, model) = (setting.agent.clone(), setting.model.clone());
        standings.push(Standing { agent, model, name: setting.agent_name(), rate: Rate::of(shared) });
    }
    standings.sort_by_key(|standing| std::cmp::Reverse(standing.rate.passed));
    standings
}
