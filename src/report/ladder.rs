//! The figures that need several sizes: break points and crossovers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cost::Cost;
use super::data::{Data, Entry, scores};
use super::key::Series;
use crate::experiment::variant::Variant;
use crate::record::TimingSource;
use crate::report::stats::break_point::break_point;
use crate::report::stats::crossover::{Pair, crossover};
use crate::report::stats::rate::Rate;
use crate::report::stats::{Crossing, mean};

#[derive(Debug, Serialize)]
pub struct BreakPoint {
    #[serde(flatten)]
    pub series: Series,
    /// The pass rate that is fallen through.
    pub level: f64,
    /// Whether the trials that ran out of room are left out, so that only getting it wrong counts.
    pub excludes_out_of_room: bool,
    #[serde(flatten)]
    pub crossing: Crossing,
}

/// Where a mode that ships code becomes cheaper than doc-only.
#[derive(Debug, Serialize)]
pub struct Crossover {
    #[serde(flatten)]
    pub series: Series,
    pub measure: Cost,
    #[serde(flatten)]
    pub crossing: Crossing,
}

type Ladder<'a> = BTreeMap<usize, &'a [Entry<'a>]>;

fn ladders<'a>(data: &'a Data) -> BTreeMap<Series, Ladder<'a>> {
    let mut ladders: BTreeMap<_, Ladder> = BTreeMap::new();
    for (key, entries) in &data.arms {
        if let Some(size) = key.size {
            ladders.entry(key.series()).or_default().insert(size, entries);
        }
    }
    ladders
}

pub fn break_points(data: &Data, min_pass: f64) -> Vec<BreakPoint> {
    let mut found = Vec::new();
    for (series, ladder) in ladders(data) {
        let fit = |level: f64, excludes_out_of_room: bool| {
            let counts = |entry: &&Entry| !(excludes_out_of_room && entry.out_of_room());
            let rates: Vec<_> =
                ladder.iter().map(|(&size, entries)| (size, Rate::of(scores(entries.iter().filter(counts))))).collect();
            let crossing = break_point(&rates, level)?;
            Some(BreakPoint { series: series.clone(), level, excludes_out_of_room, crossing })
        };
        found.extend(fit(0.5, false));
        if ladder.values().copied().flatten().any(Entry::out_of_room) {
            found.extend(fit(0.5, true));
        }
        if min_pass != 0.5 {
            found.extend(fit(min_pass, false).filter(|point| point.crossing.interval != [None, None]));
        }
    }
    found
}

pub fn crossovers(data: &Data) -> Vec<Crossover> {
    let ladders = ladders(data);
    let mut found = Vec::new();
    for (series, code) in
        ladders.iter().filter(|(series, _)| series.mode.has_skill() && series.mode != Variant::DOC_ONLY)
    {
        let Some(prose) = ladders.get(&Series { mode: Variant::DOC_ONLY, ..series.clone() }) else { continue };
        for measure in [Cost::Seconds, Cost::Tokens] {
            let rungs: Vec<_> =
                code.iter().filter_map(|(size, code)| Some((*size, pairs(measure, prose.get(size)?, code)))).collect();
            found.extend(crossover(&rungs).map(|crossing| Crossover { series: series.clone(), measure, crossing }));
        }
    }
    found
}

fn pairs(measure: Cost, prose: &[Entry], code: &[Entry]) -> Vec<Pair> {
    let code = costs(measure, code);
    costs(measure, prose)
        .into_iter()
        .filter_map(|(cases, prose)| Some(Pair { prose, code: *code.get(&cases)? }))
        .collect()
}

/// The typical cost of solving each set of cases, by clock. Giving up is cheap, so failed trials are left out,
/// as are those known to have used another method than their mode's.
fn costs<'a>(measure: Cost, entries: &'a [Entry]) -> BTreeMap<(&'a [usize], Option<TimingSource>), f64> {
    let mut logarithms: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.grades().all(|(_, grade)| grade.is_equivalent_or_better())) {
        let Some(row) = entry.row.filter(|row| row.followed_mode != Some(false)) else { continue };
        let clock = row.timing.filter(|_| measure == Cost::Seconds).map(|timing| timing.source);
        if let Some(cost) = measure.of(row).filter(|cost| *cost > 0.0 && clock != Some(TimingSource::Imported)) {
            logarithms.entry((&entry.cases[..], clock)).or_default().push(cost.ln());
        }
    }
    logarithms.into_iter().map(|(cases, logarithms)| (cases, mean(logarithms).exp())).collect()
}
