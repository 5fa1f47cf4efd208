//! The tables of differences between arms.

use super::Section;
use crate::report::Report;
use crate::report::comparison::Comparison;
use crate::report::labels::Labels;
use crate::report::measure::Scale;
use crate::report::table::{Table, known, p_value, points, points_interval, tenths};

/// The headings of the columns that `figures` fills.
pub const COLUMNS: [&str; 6] = ["mode", "against", "cases", "points", "95% interval", "adjusted p"];

/// What every table shows of a comparison, whatever its measure.
pub fn figures(comparison: &Comparison) -> [String; 6] {
    let scale = Scale::of(&comparison.measure);
    let difference = match scale {
        Scale::Share => points(comparison.difference),
        Scale::OneToFive => format!("{:+.2}", comparison.difference),
    };
    let interval = match scale {
        Scale::Share => points_interval(comparison.interval),
        Scale::OneToFive => tenths(comparison.interval).map(|end| format!("{end:+.1}")).join(" to "),
    };
    [
        comparison.arm.mode.to_string(),
        comparison.against.level_of(comparison.factor),
        comparison.cases.to_string(),
        difference,
        interval,
        p_value(comparison.p_adjusted),
    ]
}

pub fn lifts(report: &Report, labels: &Labels) -> Section {
    let table = table(report.comparisons.iter().filter(|comparison| comparison.is_lift()), labels);
    let is_all_built_in = report.data.definitions.values().flatten().all(|definition| definition.built_in.is_some());
    let note = if is_all_built_in {
        "Lift over in-prompt is what packaging adds. Lift over none is mostly the withheld specification."
    } else {
        "What holds of other cases like these. Lift over none is all that the skill adds, with any rules that only it \
         states. Lift over in-prompt is what packaging adds."
    };
    Section { id: "lifts", title: "Lift over the baselines", note, table }
}

pub fn differences(report: &Report, labels: &Labels) -> Section {
    let table = table(report.comparisons.iter().filter(|comparison| !comparison.is_lift()), labels);
    let note = "Paired on shared cases of all sizes. The p-values are corrected for every comparison in this report, \
                and the intervals are not.";
    Section { id: "differences", title: "Differences between arms", note, table }
}

fn table<'a>(comparisons: impl Iterator<Item = &'a Comparison>, labels: &Labels) -> Table {
    let mut table = Table::new(labels.header(COLUMNS.into_iter().chain(["finding", "but"])));
    for comparison in comparisons {
        let row =
            figures(comparison).into_iter().chain([comparison.finding(), known(comparison.caution(), String::from)]);
        table.row_of(&comparison.arm, labels.row(&comparison.arm.setting, row));
    }
    table
}
