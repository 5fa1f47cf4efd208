//! The tables of break points and crossovers.

use super::Section;
use crate::report::Report;
use crate::report::labels::Labels;
use crate::report::stats::{Crossing, Position};
use crate::report::table::{Table, percent};

pub fn break_points(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.header(["mode", "falls through", "counting", "size", "95% interval"]));
    for point in &report.break_points {
        let counting = if point.excludes_out_of_room { "trials that had room" } else { "all trials" };
        let row = [
            point.series.mode.to_string(),
            percent(point.level),
            counting.into(),
            size_text(&point.crossing),
            interval_text(&point.crossing),
        ];
        table.row_of(&point.series, labels.row(&point.series.setting, row));
    }
    let note = "The size at which the pass rate falls through a level.";
    Section { id: "break-points", title: "Break points", note, table }
}

pub fn crossovers(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.header(["mode", "in", "size", "95% bracket"]));
    for point in &report.crossovers {
        let row = [
            point.series.mode.to_string(),
            point.cost.unit().into(),
            size_text(&point.crossing),
            interval_text(&point.crossing),
        ];
        table.row_of(&point.series, labels.row(&point.series.setting, row));
    }
    let note = "The size past which the mode is cheaper than doc-only, on cases that both solved.";
    Section { id: "crossovers", title: "Crossovers", note, table }
}

fn size_text(crossing: &Crossing) -> String {
    if let Some(size) = crossing.estimate {
        return format!("about {size:.0}");
    }
    let [smallest, largest] = crossing.sizes;
    match crossing.position {
        Position::Within => format!("within {smallest} to {largest}"),
        Position::Below => format!("already at {smallest}"),
        Position::Above => format!("none up to {largest}"),
        Position::Unclear => "unclear".into(),
    }
}

/// Rounds outwards, but not for the last bits of a whole number.
fn interval_text(crossing: &Crossing) -> String {
    let low = crossing.interval[0].map(|low| (low + 1e-6).floor());
    let high = crossing.interval[1].map(|high| (high - 1e-6).ceil());
    match (low, high) {
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("above {low}"),
        (None, Some(high)) => format!("below {high}"),
        (None, None) => "not enough evidence".into(),
    }
}
