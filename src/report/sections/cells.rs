//! The tables of each arm's figures.

use std::collections::BTreeMap;

use super::Section;
use crate::grading::Measure;
use crate::report::Report;
use crate::report::cell::{Chance, Failures};
use crate::report::cost::Cost;
use crate::report::endings::FAULT;
use crate::report::labels::Labels;
use crate::report::selection::{Narrowing, Outcome, Selection};
use crate::report::steps::StepCounts;
use crate::report::table::{Table, fraction_with_interval, known, percent_interval, shown_if};

pub fn pass_rates(report: &Report, labels: &Labels) -> Section {
    let has_checks = report.data.has_checks;
    let shows_ungraded = report.cells.iter().any(|cell| cell.ungraded > 0);
    // Beside checks it would only repeat the pass rate.
    let shows_equivalent = !has_checks || report.cells.iter().any(|cell| cell.failures.equivalent > 0);

    let passed = report.data.pass_word();
    let followed = format!("{passed} when mode followed");
    let columns = [passed, "equivalent or better", &followed, "ungraded", "trials", "pending", "skipped", "faults"];
    let mut table = Table::new(labels.arm_header(columns));
    table.narrow("pending", Narrowing::Outcome(Outcome::Pending));
    table.narrow("skipped", Narrowing::Outcome(Outcome::Skipped));
    table.narrow("faults", Narrowing::Cause(FAULT.into()));
    for cell in &report.cells {
        let row = [
            cell.pass_rate_text(fraction_with_interval),
            shown_if(shows_equivalent, fraction_with_interval(cell.rates.on(&Measure::Equivalent))),
            known(cell.when_followed, fraction_with_interval),
            shown_if(shows_ungraded, cell.ungraded),
            cell.trials.scored.to_string(),
            cell.trials.pending.to_string(),
            cell.trials.skipped.to_string(),
            cell.trials.faults.to_string(),
        ];
        table.row_of(&cell.key, labels.arm_row(&cell.key, row));
    }
    let note = if has_checks {
        "Cases, with 95% intervals. A case passes by its check, or by an exact answer."
    } else {
        "Answers, with 95% intervals. Only an exact answer passes."
    };
    Section { id: "rates", title: "Pass rates", note, table }
}

pub fn costs(report: &Report, labels: &Labels) -> Section {
    let columns = ["in", "median", "95% interval", "95th percentile", "per correct", "reported"];
    let mut table = Table::new(labels.arm_header(columns));
    for cell in &report.cells {
        for &cost in Cost::ALL {
            let Some(spread) = cell.cost(cost) else { continue };
            let row = [
                cost.unit().to_owned(),
                cost.show(spread.median),
                known(spread.median_interval, |[low, high]| format!("{} to {}", cost.show(low), cost.show(high))),
                cost.show(spread.p95),
                known(spread.per_correct, |spent| cost.show(spent)),
                format!("{}/{}", spread.reported, cell.trials.attempted()),
            ];
            table.row_of(&cell.key, labels.arm_row(&cell.key, row));
        }
    }
    let note = "For one trial, passed or not. Per correct is all that was spent, over the passes.";
    Section { id: "costs", title: "Costs", note, table }
}

pub fn repeats(report: &Report, labels: &Labels) -> Section {
    let show = |chance: &Chance| format!("{:.2} ({})", chance.estimate, percent_interval(chance.interval));
    let mut table = Table::new(labels.arm_header(["k", "pass@k", "pass^k"]));
    for cell in &report.cells {
        if let Some(repeats) = &cell.repeats {
            let row = [repeats.k.to_string(), show(&repeats.pass_at_k), show(&repeats.pass_all_k)];
            table.row_of(&cell.key, labels.arm_row(&cell.key, row));
        }
    }
    let note = "The chance that any of k attempts at a case passes, and that all do.";
    Section { id: "repeats", title: "Repeats", note, table }
}

pub fn declared_steps(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.arm_header(["step"].into_iter().chain(StepCounts::COLUMNS)));
    for cell in &report.cells {
        for (name, step) in &cell.steps {
            let counts = step.counts().map(|count| count.to_string());
            table.row_of(&cell.key, labels.arm_row(&cell.key, [name.clone()].into_iter().chain(counts)));
        }
    }
    let note = "Trials that have a transcript, by what became of each step. No pass rate depends on this.";
    Section { id: "steps", title: "Declared steps", note, table }
}

pub fn failures(report: &Report, labels: &Labels) -> Section {
    let mut table = Table::new(labels.arm_header(Failures::COLUMNS));
    for heading in Failures::COLUMNS {
        table.narrow(heading, Narrowing::Cause(heading.into()));
    }
    for cell in &report.cells {
        let rate = cell.pass_rate();
        if rate.passed < rate.total {
            table.row_of(&cell.key, labels.arm_row(&cell.key, cell.failures.counts()));
        }
    }
    let note = "Cases that did not pass. A failed check is wrong. Out of room means that tokens or context ran out.";
    Section { id: "failures", title: "Failures", note, table }
}

pub fn causes(report: &Report, labels: &Labels) -> Section {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for cell in &report.cells {
        for (cause, count) in &cell.causes {
            *counts.entry((cell.key.series(), cause)).or_default() += count;
        }
    }
    let mut table = Table::new(labels.header(["mode", "cause", "answers"]));
    for ((series, cause), count) in counts {
        let row = [series.mode.to_string(), cause.to_string(), count.to_string()];
        table.row_of(Selection::from(&series).with_cause(cause), labels.row(&series.setting, row));
    }
    Section { id: "causes", title: "Failure causes", note: "Over all sizes. An answer may have several.", table }
}
