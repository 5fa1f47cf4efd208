//! The tables that commands show before and during a run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::cell::{Cell, Failures};
use super::cost::Cost;
use super::data::{Data, Entry};
use super::key::{Key, Setting};
use super::labels::Labels;
use super::measure::observations;
use super::stats::rate::{Observation, Rate, by_case};
use super::table::{Table, UNKNOWN, fraction, known, percent_interval};
use crate::experiment::plan::{Cases, Plan, Trial};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::grading::Measure;
use crate::record::Run;

/// A row for each arm that has cases.
pub fn mode_table(run: &Run) -> Table {
    let data = Data::of_run(run);
    let labels = data.labels();
    let mut columns = vec![data.pass_word(), "95% interval"];
    columns.extend(Failures::COLUMNS);
    columns.extend(["pending", "faults", "median s"]);
    let cells: Vec<_> = data.arms.iter().map(|(key, entries)| Cell::new(key, entries)).collect();
    let shows_unfinished = cells.iter().any(|cell| cell.endings.unfinished().is_some());
    if shows_unfinished {
        columns.push("did not finish");
    }
    let mut table = Table::new(labels.arm_header(columns));
    for cell in &cells {
        let interval = known(cell.pass_rate().known(), |rate| percent_interval(rate.interval));
        let seconds = known(cell.cost(Cost::Seconds), |spread| Cost::Seconds.show(spread.median));
        let mut row = vec![cell.pass_rate_text(fraction), interval];
        row.extend(cell.failures.counts());
        row.extend([cell.trials.pending.to_string(), cell.trials.faults.to_string(), seconds]);
        if shows_unfinished {
            row.push(cell.endings.unfinished().unwrap_or("0".into()));
        }
        table.row(labels.arm_row(&cell.key, row));
    }
    table
}

/// What one row of `case_table` is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CaseRow<'a> {
    setting: &'a Setting,
    size: Option<usize>,
    id: &'a str,
}

/// Passes out of graded attempts, for each case and mode.
pub fn case_table(run: &Run) -> Table {
    let data = Data::of_run(run);
    let mut rows: BTreeMap<CaseRow, BTreeMap<Variant, String>> = BTreeMap::new();
    for (key, entries) in &data.arms {
        let totals = by_case(&observations(&Measure::Pass, entries));
        for entry in entries {
            for (case, id) in entry.cases.iter().zip(&entry.trial.cases) {
                let text = match totals.get(case) {
                    Some(attempts) => format!("{}/{}", attempts.passed, attempts.total),
                    None => why_not_graded(entry).to_owned(),
                };
                rows.entry(CaseRow { setting: &key.setting, size: key.size, id }).or_default().insert(key.mode, text);
            }
        }
    }

    let labels = data.labels();
    let modes: BTreeSet<_> = data.arms.keys().map(|key| key.mode).collect();
    let mut columns = vec!["case"];
    columns.extend(modes.iter().map(|mode| mode.name()));
    let mut table = Table::new(labels.header(columns));
    for (case, mut texts) in rows {
        let mut row = vec![case.id.to_owned()];
        row.extend(modes.iter().map(|mode| texts.remove(mode).unwrap_or(UNKNOWN.into())));
        table.row(labels.row(case.setting, row));
    }
    table
}

fn why_not_graded(entry: &Entry) -> &'static str {
    if entry.skipped {
        "skipped"
    } else if entry.is_scored() {
        "ungraded"
    } else {
        "pending"
    }
}

/// The size of each arm, and the lower bound that it would reach if every graded case passed.
pub fn plan_table(plan: &Plan, cases: &Cases) -> Table {
    let mut arms: BTreeMap<Key, Vec<&Trial>> = BTreeMap::new();
    let mut negatives: BTreeMap<Key, Vec<&Trial>> = BTreeMap::new();
    for trial in &plan.trials {
        let key = Key::new(&trial.arm, None, cases.store.steps_before(trial.arm.operation));
        let group = if trial.arm.role() == Role::Negative { &mut negatives } else { &mut arms };
        group.entry(key).or_default().push(trial);
    }

    let labels = Labels::new(arms.keys().chain(negatives.keys()).map(|key| &key.setting));
    let mut table = Table::new(labels.arm_header(["trials", "cases", "best lower bound"]));
    for (key, trials) in arms.iter().chain(&negatives) {
        let case_ids: HashSet<_> = trials.iter().flat_map(|trial| &trial.cases).collect();
        let best = best_possible_rate(trials, cases);
        let bound = known(best.known(), |rate| format!("{:.0}%", (rate.interval[0] * 100.0).floor()));
        table.row(labels.arm_row(key, [trials.len().to_string(), case_ids.len().to_string(), bound]));
    }
    table
}

/// The rate that `trials` would have if every graded case passed.
fn best_possible_rate(trials: &[&Trial], cases: &Cases) -> Rate {
    let mut case_numbers = HashMap::new();
    let mut passes = Vec::new();
    for (index, trial) in trials.iter().enumerate().filter(|(_, trial)| is_graded(trial, cases)) {
        for id in &trial.cases {
            let next = case_numbers.len();
            let case = *case_numbers.entry(id).or_insert(next);
            passes.push(Observation { case, trial: index, value: 1.0 });
        }
    }
    Rate::of(passes)
}

fn is_graded(trial: &Trial, cases: &Cases) -> bool {
    trial.arm.role() != Role::Negative && cases.of(trial).is_ok_and(|cases| cases.iter().any(|case| case.is_graded()))
}
