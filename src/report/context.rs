//! How large each arm's prompts grew.

use serde::Serialize;

use super::data::Data;
use super::key::Key;
use super::stats::quantile;
use crate::experiment::operation::Tool;
use crate::record::PeakContext;

/// The largest prompts of one arm's trials, in tokens. Each figure is a median.
#[derive(Serialize)]
pub struct Peak {
    #[serde(flatten)]
    pub key: Key,
    /// Those whose server counted their prompts.
    pub trials: usize,
    pub median: f64,
    /// It is there if the arm was offered `unload_skill`.
    pub unloading: Option<Unloading>,
}

#[derive(Serialize)]
pub struct Unloading {
    /// Those that unloaded a skill.
    pub trials: usize,
    /// Of all the arm's trials, had every skill been left in.
    pub estimated_median_without: f64,
}

pub fn peaks(data: &Data) -> Vec<Peak> {
    let mut peaks = Vec::new();
    for (key, entries) in data.arms.iter().filter(|(_, entries)| entries[0].trial.arm.is_task()) {
        let known: Vec<PeakContext> = entries.iter().filter_map(|entry| entry.row?.peak_context).collect();
        let median = |tokens: fn(&PeakContext) -> u64| {
            quantile(&Vec::from_iter(known.iter().map(|peak| tokens(peak) as f64)), 0.5)
        };
        let Some(with_unloading) = median(|peak| peak.tokens) else { continue };

        let is_offered =
            data.definitions_of(key.setting.operation).any(|definition| definition.allows(Tool::UnloadSkill));
        let mut unloading = None;
        if is_offered && key.mode.has_skill() {
            unloading = median(|peak| peak.without_unloading.unwrap_or(peak.tokens)).map(|without| Unloading {
                trials: known.iter().filter(|peak| peak.without_unloading.is_some()).count(),
                estimated_median_without: without,
            });
        }
        peaks.push(Peak { key: key.clone(), trials: known.len(), median: with_unloading, unloading });
    }
    peaks
}
