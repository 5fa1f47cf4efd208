//! Whether agents load the right skill, and leave it alone when they should.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::data::{Data, Entry, scores};
use super::key::Series;
use crate::record::finding::Audit;
use crate::report::stats::rate::{Observation, Rate};

/// A rate is null if no trial could show it.
#[derive(Debug, Serialize)]
pub struct Discovery {
    #[serde(flatten)]
    pub series: Series,
    /// Exact answers, over all sizes.
    pub accuracy: Option<Rate>,
    /// Trials that loaded any skill.
    pub load_rate: Option<Rate>,
    /// Trials that loaded the right skill.
    pub recall: Option<Rate>,
    /// Loads that were of the right skill.
    pub precision: Option<Rate>,
    /// Trials of the negative requests in which a skill was loaded.
    pub false_activation: Option<Rate>,
}

/// The audit of a trial whose loads are known.
pub fn loads<'a>(entry: &Entry<'a>) -> Option<&'a Audit> {
    entry.row?.audit.as_ref().filter(|audit| audit.skill_loaded.is_some() || !audit.loads.is_empty())
}

pub fn loaded_any(audit: &Audit) -> bool {
    audit.skill_loaded == Some(true) || !audit.loads.is_empty()
}

pub fn discovery(data: &Data) -> Vec<Discovery> {
    let negatives = false_activations(data);
    let mut series = data.series();
    let served: Vec<_> = series.keys().map(for_any_request).collect();
    series.extend(negatives.keys().filter(|key| !served.contains(key)).map(|key| (key.clone(), Vec::new())));
    series.retain(|series, _| series.mode.has_skill());
    let several_libraries =
        series.keys().zip(series.keys().skip(1)).any(|(a, b)| a.setting.library != b.setting.library);
    let all = series.into_iter().map(|(series, entries)| {
        let false_activation = negatives.get(&for_any_request(&series)).and_then(|rate| rate.known());
        Discovery::new(series, &entries, false_activation)
    });
    all.filter(|row| several_libraries || row.load_rate.or(row.false_activation).is_some()).collect()
}

impl Discovery {
    fn new(series: Series, entries: &[&Entry], false_activation: Option<Rate>) -> Self {
        let rate = |outcomes: fn(&Audit) -> Vec<bool>| {
            let of_entry = |entry: &&Entry| {
                let (case, trial) = (entry.cases.iter().copied().min().unwrap_or(0), entry.number);
                loads(entry).map(outcomes).into_iter().flatten().map(move |passed| Observation { case, trial, passed })
            };
            Rate::of(entries.iter().flat_map(of_entry)).known()
        };
        Self {
            series,
            accuracy: Rate::of(scores(entries.iter().copied())).known(),
            load_rate: rate(|audit| vec![loaded_any(audit)]),
            recall: rate(|audit| audit.skill_loaded.into_iter().collect()),
            precision: rate(|audit| audit.loads.iter().map(|load| load.right).collect()),
            false_activation,
        }
    }
}

/// Negative requests have their own wording and no cases, so they stand beside every phrasing and batch.
fn for_any_request(series: &Series) -> Series {
    let mut series = series.clone();
    (series.setting.request, series.setting.batch) = ("any".into(), 1);
    series
}

/// A negative request plays the part of a case: its repeats are related.
fn false_activations(data: &Data) -> BTreeMap<Series, Rate> {
    let mut requests = HashMap::new();
    let mut scores: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, entries) in &data.negatives {
        let score = |entry: &Entry| {
            let next = requests.len();
            let case = *requests.entry((&key.setting.request, entry.cases.clone())).or_insert(next);
            Some(Observation { case, trial: entry.number, passed: loaded_any(loads(entry)?) })
        };
        scores.entry(for_any_request(&key.series())).or_default().extend(entries.iter().filter_map(score));
    }
    scores.into_iter().map(|(series, scores)| (series, Rate::of(scores))).collect()
}
