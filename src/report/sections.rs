//! The tables that the terminal, Markdown and HTML reports share.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Report;
use super::cell::{Cell, Chance};
use super::comparison::Comparison;
use super::cost::Cost;
use super::key::{Labels, size_name};
use super::table::{
    Table, bytes, fraction_with_interval, known, p_value, percent, percent_interval, points, points_interval,
};
use crate::report::stats::{Crossing, Position};

#[derive(Serialize)]
pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    pub table: Table,
}

impl Section {
    pub fn to_text(&self) -> String {
        format!("{}\n{}\n\n{}", self.title.to_uppercase(), self.note, self.table.to_text())
    }
}

/// The sections that have something to show.
pub fn sections(report: &Report) -> Vec<Section> {
    let labels = &report.data.labels();
    let all = [
        rates(report, labels),
        break_points(report, labels),
        crossovers(report, labels),
        costs(report, labels),
        lifts(report, labels),
        differences(report, labels),
        repeats(report, labels),
        discovery(report, labels),
        failures(report, labels),
        causes(report, labels),
        leaderboard(report),
        packages(report),
    ];
    let shown = all.into_iter().filter(|section| !section.table.is_empty());
    let shown = shown.map(|section| Section { table: section.table.without_unknown_columns(), ..section });
    let judged = report.judged.iter().flat_map(|judged| judged.sections(labels));
    // With no pass rate, the judge's scores are the result.
    let is_graded = report.cells.iter().any(|cell| cell.rate.total > 0);
    if is_graded { shown.chain(judged).collect() } else { judged.chain(shown).collect() }
}

/// The rows that `figures` gives for each cell, after the cell's factors.
fn cell_table<Rows: IntoIterator<Item = Vec<String>>>(
    report: &Report,
    labels: &Labels,
    columns: &[&str],
    figures: impl Fn(&Cell) -> Rows,
) -> Table {
    let mut table = Table::new(labels.header(["size", "mode"].iter().chain(columns).copied()));
    for cell in &report.cells {
        for figures in figures(cell) {
            let arm = [size_name(cell.key.size), cell.key.mode.to_string()];
            table.row(labels.row(&cell.key.setting, arm.into_iter().chain(figures)));
        }
    }
    table
}

fn rates(report: &Report, labels: &Labels) -> Section {
    let word = report.data.pass_word();
    let followed = format!("{word} when mode followed");
    let any_ungraded = report.cells.iter().any(|cell| cell.ungraded > 0);
    // Beside checks it would only repeat the pass rate.
    let equivalents = word == "exact" || report.cells.iter().any(|cell| cell.failures.equivalent > 0);
    let columns = [word, "equivalent or better", &followed, "ungraded", "trials", "pending", "skipped", "faults"];
    let table = cell_table(report, labels, &columns, |cell| {
        let rates = [equivalents.then_some(cell.equivalent_or_better), cell.when_followed];
        let counts = [cell.trials.scored, cell.trials.pending, cell.trials.skipped, cell.trials.faults];
        let rates = rates.map(|rate| known(rate, fraction_with_interval));
        let ungraded = known(any_ungraded.then_some(cell.ungraded), |count| count.to_string());
        let first = [cell.rate_text(fraction_with_interval)];
        [first.into_iter().chain(rates).chain([ungraded]).chain(counts.map(|count| count.to_string())).collect()]
    });
    let note = match word {
        "exact" => "Answers, with 95% intervals. Only an exact answer passes.",
        _ => "Cases, with 95% intervals. A case passes by its check, or by an exact answer.",
    };
    Section { id: "rates", title: "Pass rates", note, table }
}

fn crossing(crossing: &Crossing) -> [String; 2] {
    let [smallest, largest] = crossing.sizes;
    let size = match (crossing.position, crossing.estimate) {
        (_, Some(size)) => format!("about {size:.0}"),
        (Position::Within, None) => format!("within {smallest} to {largest}"),
        (Position::Below, _) => format!("already at {smallest}"),
        (Position::Above, _) => format!("none up to {largest}"),
        (Position::Unclear, _) => "unclear".into(),
    };
    // Rounds outwards, but not for the last bits of a whole number.
    let [low, high] = crossing.interval;
    let interval = match (low.map(|low| (low + 1e-6).floor()), high.map(|high| (high - 1e-6).ceil())) {
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("above {low}"),
        (None, Some(high)) => format!("below {high}"),
        (None, None) => "not enough evidence".into(),
    };
    [size, interval]
}

fn break_points(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.header(["mode", "falls through", "counting", "size", "95% interval"]));
    for point in &report.break_points {
        let counting = if point.excludes_out_of_room { "trials that had room" } else { "all trials" };
        let what = [point.series.mode.to_string(), percent(point.level), counting.into()];
        table.row(labels.row(&point.series.setting, what.into_iter().chain(crossing(&point.crossing))));
    }
    let note = "The size at which the pass rate falls through a level.";
    Section { id: "break-points", title: "Break points", note, table }
}

fn crossovers(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.header(["mode", "in", "size", "95% bracket"]));
    for point in &report.crossovers {
        let what = [point.series.mode.to_string(), point.measure.unit().into()];
        table.row(labels.row(&point.series.setting, what.into_iter().chain(crossing(&point.crossing))));
    }
    let note = "The size past which the mode is cheaper than doc-only, on cases that both solved.";
    Section { id: "crossovers", title: "Crossovers", note, table }
}

fn costs(report: &Report, labels: &Labels) -> Section {
    let table = cell_table(
        report,
        labels,
        &["in", "median", "95% interval", "95th percentile", "per correct", "reported"],
        |cell| {
            let row = |&measure: &Cost| {
                let spread = cell.cost(measure)?;
                let show = |figure| measure.show(figure);
                let interval = known(spread.median_interval, |ends| ends.map(show).join(" to "));
                let mut row = vec![measure.unit().to_owned(), show(spread.median), interval, show(spread.p95)];
                row.extend([
                    known(spread.per_correct, show),
                    format!("{}/{}", spread.reported, cell.trials.attempted()),
                ]);
                Some(row)
            };
            Cost::ALL.iter().filter_map(row).collect::<Vec<_>>()
        },
    );
    let note = "For one trial, passed or not. Per correct is all that was spent, over the passes.";
    Section { id: "costs", title: "Costs", note, table }
}

fn comparison_table<'a>(comparisons: impl Iterator<Item = &'a Comparison>, labels: &Labels) -> Table {
    let columns = ["mode", "against", "cases", "points", "95% interval", "adjusted p", "finding"];
    let mut table = Table::new(labels.header(columns));
    for pair in comparisons {
        let row = [
            pair.arm.mode.to_string(),
            pair.against.level_of(pair.factor),
            pair.cases.to_string(),
            points(pair.difference),
            points_interval(pair.interval),
            p_value(pair.p_adjusted),
            pair.finding().into(),
        ];
        table.row(labels.row(&pair.arm.setting, row));
    }
    table
}

fn lifts(report: &Report, labels: &Labels) -> Section {
    let table = comparison_table(report.comparisons.iter().filter(|pair| pair.is_lift()), labels);
    let note = match report.data.definitions.values().flatten().all(|definition| definition.built_in.is_some()) {
        true => "Lift over in-prompt is what packaging adds. Lift over none is mostly the withheld specification.",
        false => {
            "Lift over none is all that the skill adds, with any rules that only it states. Lift over in-prompt is what packaging adds."
        }
    };
    Section { id: "lifts", title: "Lift over the baselines", note, table }
}

fn differences(report: &Report, labels: &Labels) -> Section {
    let table = comparison_table(report.comparisons.iter().filter(|pair| !pair.is_lift()), labels);
    let note = "Paired on shared cases of all sizes. The p-values are corrected for every comparison in this report, \
                and the intervals are not.";
    Section { id: "differences", title: "Differences between arms", note, table }
}

fn repeats(report: &Report, labels: &Labels) -> Section {
    let show = |chance: &Chance| format!("{:.2} ({})", chance.estimate, percent_interval(chance.interval));
    let table = cell_table(report, labels, &["k", "pass@k", "pass^k"], |cell| {
        cell.repeats
            .as_ref()
            .map(|repeats| vec![repeats.k.to_string(), show(&repeats.pass_at_k), show(&repeats.pass_all_k)])
    });
    let note = "The chance that any of k attempts at a case passes, and that all do.";
    Section { id: "repeats", title: "Repeats", note, table }
}

fn discovery(report: &Report, labels: &Labels) -> Section {
    let columns =
        ["mode", "other skills", report.data.pass_word(), "loaded any", "recall", "precision", "false activation"];
    let own = Labels::new(report.discovery.iter().map(|row| &row.series.setting));
    let labels = if report.discovery.iter().all(|row| row.accuracy.is_some()) { labels } else { &own };
    let mut table = Table::new(labels.header(columns));
    for row in &report.discovery {
        let arm = [row.series.mode.to_string(), row.series.setting.library.others().to_string()];
        let rates = [row.accuracy, row.load_rate, row.recall, row.precision, row.false_activation];
        table.row(
            labels
                .row(&row.series.setting, arm.into_iter().chain(rates.map(|rate| known(rate, fraction_with_interval)))),
        );
    }
    let note = "Loads are known only from transcripts. False activation is any load on a request that needs no skill.";
    Section { id: "discovery", title: "Finding the skill", note, table }
}

fn failures(report: &Report, labels: &Labels) -> Section {
    let table = cell_table(report, labels, &["equivalent", "wrong", "missing", "out of room"], |cell| {
        let counts = [cell.failures.equivalent, cell.failures.wrong, cell.failures.missing, cell.failures.out_of_room];
        (cell.rate.passed < cell.rate.total).then(|| counts.map(|count| count.to_string()).into())
    });
    let note = "Cases that did not pass. A failed check is wrong. Out of room means that tokens or context ran out.";
    Section { id: "failures", title: "Failures", note, table }
}

fn causes(report: &Report, labels: &Labels) -> Section {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for cell in &report.cells {
        for (cause, count) in &cell.causes {
            *counts.entry((&cell.key.setting, cell.key.mode, cause)).or_default() += count;
        }
    }
    let mut table = Table::new(labels.header(["mode", "cause", "answers"]));
    for ((setting, mode, cause), count) in counts {
        table.row(labels.row(setting, [mode.to_string(), cause.to_string(), count.to_string()]));
    }
    Section { id: "causes", title: "Failure causes", note: "Over all sizes. An answer may have several.", table }
}

fn leaderboard(report: &Report) -> Section {
    let mut table = Table::new(["agent", report.data.pass_word()]);
    for standing in &report.leaderboard {
        table.row([standing.name.clone(), fraction_with_interval(standing.rate)]);
    }
    let note = "On the packagings and cases that every agent ran. The order alone is no evidence of a difference.";
    Section { id: "leaderboard", title: "Agents", note, table }
}

fn packages(report: &Report) -> Section {
    let mut table = Table::new(["operation", "mode", "needs", "platforms", "package"]);
    for package in &report.packages {
        let texts = [Some(package.operation.name()), Some(package.mode.name()), package.needs, package.platforms];
        table.row(texts.map(|text| known(text, String::from)).into_iter().chain([known(package.bytes, bytes)]));
    }
    Section { id: "packages", title: "Packagings", note: "In the order that settles a tie.", table }
}
