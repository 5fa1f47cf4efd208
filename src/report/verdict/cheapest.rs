//! The choice, by cost, among variants that all do well enough.

use std::collections::BTreeSet;

use crate::record::TimingSource;
use crate::report::cell::Cell;
use crate::report::cost::{Cost, Spread};
use crate::report::table::percent;

pub struct Choice<'a> {
    pub cell: &'a Cell,
    /// Why it was chosen, in words that follow "which clears 80%;".
    pub reason: String,
}

/// The most portable of the cheapest. There is at least one cell, and the most portable comes first.
pub fn cheapest<'a>(cells: &[&'a Cell], margin: f64) -> Choice<'a> {
    if let [only] = cells {
        return Choice { cell: only, reason: "no other packaging does".into() };
    }
    let rivals = format!("of the {} that do", cells.len());
    let preferred = if cells[0].key.mode.is_packaging() { "the most portable" } else { "the newer" };
    let Some((cost, spreads)) = deciding_cost(cells) else {
        return Choice { cell: cells[0], reason: format!("{rivals} it is {preferred}, as no cost can be compared") };
    };

    let least = spreads.iter().min_by(|a, b| a.median.total_cmp(&b.median)).unwrap_or(&spreads[0]);
    let is_close = |spread: &Spread| spread.median <= least.median * (1.0 + margin);
    let index = spreads.iter().position(|spread| is_close(spread) || may_cost_no_more(spread, least)).unwrap_or(0);
    let chosen = &spreads[index];
    let rank = if chosen.median == least.median {
        "the cheapest".into()
    } else if is_close(chosen) {
        format!("{preferred} within {} of the cheapest", percent(margin))
    } else {
        format!("{preferred} that is not shown to cost more than the cheapest")
    };
    let median = cost.show_with_unit(chosen.median);
    Choice { cell: cells[index], reason: format!("{rivals} it is {rank} (median {median})") }
}

/// Whether the interval of its median reaches down to that of the least one.
fn may_cost_no_more(spread: &Spread, least: &Spread) -> bool {
    match (spread.median_interval, least.median_interval) {
        (Some([low, _]), Some([_, least_high])) => low <= least_high,
        _ => false,
    }
}

/// The first cost that can be compared, with its spread in each cell.
fn deciding_cost(cells: &[&Cell]) -> Option<(Cost, Vec<Spread>)> {
    Cost::DECIDING.into_iter().find_map(|cost| Some((cost, comparable_spreads(cells, cost)?)))
}

/// The spread of each cell, if at least half of its trials reported the cost, all on one clock.
pub fn comparable_spreads(cells: &[&Cell], cost: Cost) -> Option<Vec<Spread>> {
    let clocks: BTreeSet<_> = cells.iter().flat_map(|cell| &cell.timing_sources).collect();
    if cost == Cost::Seconds && (clocks.len() > 1 || clocks.contains(&TimingSource::Imported)) {
        return None;
    }
    let mut spreads = Vec::new();
    for cell in cells {
        let spread = cell.cost(cost)?;
        if 2 * spread.reported < cell.trials.attempted() {
            return None;
        }
        spreads.push(spread);
    }
    // A model that is free of charge has a price of zero, which tells nothing apart.
    spreads.iter().any(|spread| spread.median > 0.0).then_some(spreads)
}
