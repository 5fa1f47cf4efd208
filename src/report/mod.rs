//! Reports, which are pure functions of a saved run.

pub mod table;

use std::collections::{BTreeMap, BTreeSet};

use crate::grade::Grade;
use crate::plan::Trial;
use crate::record::Run;
use crate::stats::{quantile, wilson};
use table::{Table, UNKNOWN, percent_interval};

/// A row for each arm.
pub fn mode_table(run: &Run) -> Table {
    let mut arms: BTreeMap<_, Vec<&Trial>> = BTreeMap::new();
    run.trials().iter().for_each(|trial| arms.entry(&trial.arm).or_default().push(trial));
    let mut table = Table::new([
        "operation",
        "size",
        "mode",
        "exact",
        "95% interval",
        "equivalent",
        "wrong",
        "missing",
        "pending",
        "faults",
        "median s",
    ]);
    for (arm, trials) in arms {
        let rows: Vec<_> = trials.iter().filter_map(|trial| run.scored(trial)).collect();
        let results: Vec<_> = rows.iter().flat_map(|row| &row.cases).collect();
        let count = |grade| results.iter().filter(|result| result.grade == grade).count();
        // Repeats of a case are not independent, so only distinct cases narrow the interval.
        let distinct = results.iter().map(|result| &result.id).collect::<BTreeSet<_>>().len();
        let interval =
            (distinct > 0).then(|| wilson(count(Grade::Exact) as f64 / results.len() as f64, distinct as f64));
        let seconds: Vec<_> = rows.iter().filter_map(|row| Some(row.timing?.seconds)).collect();
        table.row([
            arm.operation.to_string(),
            arm.size.map_or("fixed".into(), |size| size.to_string()),
            arm.mode.to_string(),
            format!("{}/{}", count(Grade::Exact), results.len()),
            interval.map_or(UNKNOWN.into(), percent_interval),
            count(Grade::Equivalent).to_string(),
            count(Grade::Wrong).to_string(),
            count(Grade::Missing).to_string(),
            (trials.len() - rows.len()).to_string(),
            trials.iter().map(|trial| run.faults(trial)).sum::<usize>().to_string(),
            quantile(&seconds, 0.5).map_or(UNKNOWN.into(), |median| format!("{median:.1}")),
        ]);
    }
    table
}

/// Exact answers out of scored ones, for each case and mode.
pub fn case_table(run: &Run) -> Table {
    let modes = &run.manifest.plan.suite.modes;
    let mut cases: BTreeMap<_, BTreeMap<_, (usize, usize)>> = BTreeMap::new();
    for trial in run.trials() {
        for (index, id) in trial.cases.iter().enumerate() {
            let (exact, scored) =
                cases.entry((trial.arm.operation, trial.arm.size, id)).or_default().entry(trial.arm.mode).or_default();
            if let Some(row) = run.scored(trial) {
                *exact += usize::from(row.cases[index].grade == Grade::Exact);
                *scored += 1;
            }
        }
    }
    let mut table = Table::new(["operation", "case"].into_iter().chain(modes.iter().map(|mode| mode.name())));
    for ((operation, _, id), counts) in cases {
        let cell = |mode| match counts.get(mode) {
            Some((exact, scored @ 1..)) => format!("{exact}/{scored}"),
            _ => "pending".to_owned(),
        };
        table.row([operation.to_string(), id.clone()].into_iter().chain(modes.iter().map(cell)));
    }
    table
}
