//! Whether agents load the right skill, and leave it alone when they should.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::data::Data;
use super::key::{Requests, Series, Setting};
use super::measure::{Rates, observations};
use super::stats::rate::{Observation, Rate};
use crate::grading::Measure;

/// The measures on which an arm has a rate here, in the order of the table's columns. The last two are known as
/// recall and precision.
pub const MEASURES: &[Measure] = &[Measure::Pass, Measure::AnyLoad, Measure::SkillLoaded, Measure::RightLoad];

/// How one arm with a skill did over all sizes.
#[derive(Debug)]
pub struct Discovery {
    pub series: Series,
    rates: Rates,
    /// The rate at which the negative requests loaded its skill, if a trial could show it.
    pub false_activation: Option<Rate>,
}

impl Discovery {
    /// `None` if no trial could show it.
    pub fn rate(&self, measure: &Measure) -> Option<Rate> {
        self.rates.on(measure).known()
    }

    fn knows_of_loads(&self) -> bool {
        self.rate(&Measure::AnyLoad).is_some() || self.false_activation.is_some()
    }
}

pub fn discovery(data: &Data) -> Vec<Discovery> {
    let false_activations = false_activations(data);
    let mut arms = data.series();
    // Negative requests that have no arm to stand beside get a row to themselves.
    let served: BTreeSet<_> = arms.keys().map(for_any_request).collect();
    for series in false_activations.keys().filter(|series| !served.contains(series)) {
        arms.insert(series.clone(), Vec::new());
    }

    let mut rows = Vec::new();
    for (series, entries) in arms.into_iter().filter(|(series, _)| series.mode.has_skill()) {
        let false_activation = false_activations.get(&for_any_request(&series)).and_then(|rate| rate.known());
        rows.push(Discovery { series, rates: Rates::of(MEASURES, entries.iter().copied()), false_activation });
    }
    // With several libraries, the pass rates are worth showing even where no load is known.
    let libraries: BTreeSet<_> = rows.iter().map(|row| row.series.setting.library).collect();
    if libraries.len() < 2 {
        rows.retain(Discovery::knows_of_loads);
    }
    rows
}

/// Negative requests have their own wording and no cases, so they stand beside every phrasing and batch.
pub fn for_any_request(series: &Series) -> Series {
    let setting = Setting { request: Requests::Any, batch: 1, ..series.setting.clone() };
    Series { setting, mode: series.mode }
}

/// A negative request plays the part of a case: its repeats are related.
pub fn false_activations(data: &Data) -> BTreeMap<Series, Rate> {
    let mut request_numbers = HashMap::new();
    let mut loads: BTreeMap<Series, Vec<Observation>> = BTreeMap::new();
    for (key, entries) in &data.negatives {
        let loads_of_series = loads.entry(for_any_request(&key.series())).or_default();
        for entry in entries {
            let next = request_numbers.len();
            let case = *request_numbers.entry((&entry.trial.arm.request, &entry.cases)).or_insert(next);
            for observation in observations(&Measure::SkillLoaded, [entry]) {
                loads_of_series.push(Observation { case, ..observation });
            }
        }
    }
    loads.into_iter().map(|(series, loads)| (series, Rate::of(loads))).collect()
}
