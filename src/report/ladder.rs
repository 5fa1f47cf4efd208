//! The figures that need several sizes: break points and crossovers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cost::Cost;
use super::data::{Data, Entry};
use super::key::Series;
use super::measure::rate;
use super::stats::break_point::break_point;
use super::stats::crossover::{Pair, crossover};
use super::stats::{Crossing, mean};
use crate::experiment::variant::Variant;
use crate::grading::Measure;
use crate::record::TimingSource;

/// The pass rate at which every ladder gets a break point.
const HALF: f64 = 0.5;

/// An arm's entries by size.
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

/// Where an arm's pass rate falls through a level.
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

/// Which trials a break point is fitted to.
#[derive(PartialEq)]
enum Counting {
    AllTrials,
    TrialsThatHadRoom,
}

impl BreakPoint {
    fn fit(series: &Series, ladder: &Ladder, level: f64, counting: Counting) -> Option<Self> {
        let excludes_out_of_room = counting == Counting::TrialsThatHadRoom;
        let mut rates = Vec::new();
        for (&size, entries) in ladder {
            let counted = entries.iter().filter(|entry| !(excludes_out_of_room && entry.is_out_of_room()));
            rates.push((size, rate(&Measure::Pass, counted)));
        }
        let crossing = break_point(&rates, level)?;
        Some(Self { series: series.clone(), level, excludes_out_of_room, crossing })
    }
}

pub fn break_points(data: &Data, min_pass: f64) -> Vec<BreakPoint> {
    let mut found = Vec::new();
    for (series, ladder) in ladders(data) {
        found.extend(BreakPoint::fit(&series, &ladder, HALF, Counting::AllTrials));
        if ladder.values().copied().flatten().any(Entry::is_out_of_room) {
            found.extend(BreakPoint::fit(&series, &ladder, HALF, Counting::TrialsThatHadRoom));
        }
        if min_pass != HALF
            && let Some(point) = BreakPoint::fit(&series, &ladder, min_pass, Counting::AllTrials)
            && point.crossing.interval != [None, None]
        {
            found.push(point);
        }
    }
    found
}

/// Where a mode that ships code becomes cheaper than doc-only.
#[derive(Debug, Serialize)]
pub struct Crossover {
    #[serde(flatten)]
    pub series: Series,
    #[serde(rename = "measure")]
    pub cost: Cost,
    #[serde(flatten)]
    pub crossing: Crossing,
}

pub fn crossovers(data: &Data) -> Vec<Crossover> {
    let ladders = ladders(data);
    let mut found = Vec::new();
    for (series, code) in &ladders {
        if !series.mode.has_skill() || series.mode == Variant::DOC_ONLY {
            continue;
        }
        let Some(prose) = ladders.get(&Series { mode: Variant::DOC_ONLY, ..series.clone() }) else { continue };
        for cost in [Cost::Seconds, Cost::Tokens] {
            if let Some(crossing) = crossover(&pairs_by_size(cost, prose, code)) {
                found.push(Crossover { series: series.clone(), cost, crossing });
            }
        }
    }
    found
}

/// For each size that both ladders have, what each paid for the work that both solved.
fn pairs_by_size(cost: Cost, prose: &Ladder, code: &Ladder) -> Vec<(usize, Vec<Pair>)> {
    let mut by_size = Vec::new();
    for (size, code_entries) in code {
        let Some(prose_entries) = prose.get(size) else { continue };
        let code_costs = typical_costs(cost, code_entries);
        let mut pairs = Vec::new();
        for (work, prose_cost) in typical_costs(cost, prose_entries) {
            if let Some(&code_cost) = code_costs.get(&work) {
                pairs.push(Pair { prose: prose_cost, code: code_cost });
            }
        }
        by_size.push((*size, pairs));
    }
    by_size
}

/// What two trials must share for their costs to be compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Work<'a> {
    cases: &'a [usize],
    /// How the time was taken. Other costs have no clock.
    clock: Option<TimingSource>,
}

/// The geometric mean of the cost of solving each set of cases. Giving up is cheap, so failed trials are left out,
/// as are those known to have used another method than their mode's.
fn typical_costs<'a>(cost: Cost, entries: &'a [Entry]) -> BTreeMap<Work<'a>, f64> {
    let mut logarithms: BTreeMap<Work, Vec<f64>> = BTreeMap::new();
    for entry in entries {
        let Some(row) = entry.row else { continue };
        let is_solved = entry.grades().all(|(_, grade)| grade.is_equivalent_or_better());
        if !is_solved || row.followed_mode == Some(false) {
            continue;
        }
        let clock = if cost == Cost::Seconds { row.timing.map(|timing| timing.source) } else { None };
        if let Some(spent) = cost.of(row)
            && spent > 0.0
            && clock != Some(TimingSource::Imported)
        {
            logarithms.entry(Work { cases: &entry.cases, clock }).or_default().push(spent.ln());
        }
    }
    logarithms.into_iter().map(|(work, logarithms)| (work, mean(logarithms).exp())).collect()
}
