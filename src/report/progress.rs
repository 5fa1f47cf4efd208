//! The tables that commands show before and during a run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::cell::Cell;
use super::cost::Cost;
use super::data::{Data, scores};
use super::key::{Key, Labels, size_name};
use super::table::{Table, UNKNOWN, fraction, known, percent_interval};
use crate::experiment::plan::{Cases, Plan, Trial};
use crate::experiment::request::Role;
use crate::record::Run;
use crate::report::stats::rate::{Observation, Rate, by_case};

/// A row for each arm that has cases.
pub fn mode_table(run: &Run) -> Table {
    let data = Data::of_run(run);
    let labels = data.labels();
    let grades = [data.pass_word(), "95% interval", "equivalent", "wrong", "missing", "out of room"];
    let mut table =
        Table::new(labels.header(["size", "mode"].into_iter().chain(grades).chain(["pending", "faults", "median s"])));
    for (key, entries) in &data.arms {
        let cell = Cell::new(key, entries);
        let Cell { rate, failures, trials, .. } = &cell;
        let exact = [cell.rate_text(fraction), known(rate.known(), |rate| percent_interval(rate.interval))];
        let counts = [
            failures.equivalent,
            failures.wrong,
            failures.missing,
            failures.out_of_room,
            trials.pending,
            trials.faults,
        ];
        let seconds = known(cell.cost(Cost::Seconds), |spread| Cost::Seconds.show(spread.median));
        let figures = exact.into_iter().chain(counts.map(|count| count.to_string())).chain([seconds]);
        table.row(labels.row(&key.setting, [size_name(key.size), key.mode.to_string()].into_iter().chain(figures)));
    }
    table
}

/// Passes out of graded attempts, for each case and mode.
pub fn case_table(run: &Run) -> Table {
    let data = Data::of_run(run);
    let mut cases: BTreeMap<_, BTreeMap<_, String>> = BTreeMap::new();
    for (key, entries) in &data.arms {
        let counts = by_case(&scores(entries));
        for entry in entries {
            for (case, id) in entry.cases.iter().zip(&entry.trial.cases) {
                let unscored = if entry.skipped {
                    "skipped"
                } else if entry.row.is_some() {
                    "ungraded"
                } else {
                    "pending"
                };
                let text = counts.get(case).map_or(unscored.into(), |(exact, scored)| format!("{exact}/{scored}"));
                cases.entry((&key.setting, key.size, id)).or_default().insert(key.mode, text);
            }
        }
    }
    let labels = data.labels();
    let modes: BTreeSet<_> = data.arms.keys().map(|key| key.mode).collect();
    let mut table = Table::new(labels.header(["case"].into_iter().chain(modes.iter().map(|mode| mode.name()))));
    for ((setting, _, id), mut texts) in cases {
        let cells = modes.iter().map(|mode| texts.remove(mode).unwrap_or(UNKNOWN.into()));
        table.row(labels.row(setting, [id.clone()].into_iter().chain(cells)));
    }
    table
}

/// The size of each arm, and the lower bound that it would reach if every graded case passed.
pub fn plan_table(plan: &Plan, cases: &Cases) -> Table {
    let mut arms: BTreeMap<_, Vec<&Trial>> = BTreeMap::new();
    for trial in &plan.trials {
        arms.entry((
            trial.arm.role() == Role::Negative,
            Key::new(&trial.arm, None, cases.store.steps_before(trial.arm.operation)),
        ))
        .or_default()
        .push(trial);
    }
    let labels = Labels::new(arms.keys().map(|(_, key)| &key.setting));
    let mut table = Table::new(labels.header(["size", "mode", "trials", "cases", "best lower bound"]));
    for ((_, key), trials) in &arms {
        let mut numbers = HashMap::new();
        let mut scores = Vec::new();
        let is_graded = |trial: &Trial| {
            trial.arm.role() != Role::Negative
                && cases.of(trial).is_ok_and(|cases| cases.iter().any(|case| case.is_graded()))
        };
        for (trial, id) in trials.iter().enumerate().flat_map(|(at, trial)| trial.cases.iter().map(move |id| (at, id)))
        {
            let next = numbers.len();
            let case = *numbers.entry(id).or_insert(next);
            scores.extend(is_graded(trials[trial]).then_some(Observation { case, trial, passed: true }));
        }
        let bound = known(Rate::of(scores).known(), |rate| format!("{:.0}%", (rate.interval[0] * 100.0).floor()));
        let counts = [trials.len().to_string(), numbers.len().to_string(), bound];
        table.row(labels.row(&key.setting, [size_name(key.size), key.mode.to_string()].into_iter().chain(counts)));
    }
    table
}
