//! What `bench` shows.

use super::{Bench, Mechanism, PreparedSkill, Trace};
use crate::report::stats::quantile;
use crate::report::table::{Table, UNKNOWN, bytes};
use crate::util::text::visible;

const DIFFS_PER_PACKAGING: usize = 3;

fn traces<'a>(bench: &'a Bench, packaging: &PreparedSkill) -> Vec<&'a Trace> {
    bench.traces.iter().filter(|trace| (trace.operation, trace.mode) == (packaging.operation, packaging.mode)).collect()
}

pub fn table(bench: &Bench) -> Table {
    let mut table = Table::new(["operation", "mode", "passed", "median ms", "middle half", "peak memory", "package"]);
    for packaging in &bench.packagings {
        let traces = traces(bench, packaging);
        let passed = match packaging.mechanism {
            Ok(Mechanism::Program(_)) => {
                format!("{}/{}", traces.iter().filter(|trace| trace.passed).count(), traces.len())
            }
            Ok(Mechanism::NeedsAgent) if packaging.operation.built_in().is_none() => "needs an agent".into(),
            Ok(Mechanism::NeedsAgent) => "needs an agent (example ok)".into(),
            Err(_) => "FAILED, see below".into(),
        };
        let times: Vec<f64> = traces.iter().map(|trace| trace.seconds * 1000.0).collect();
        let shown = |figure: Option<String>| figure.unwrap_or(UNKNOWN.into());
        table.row([
            packaging.operation.to_string(),
            packaging.mode.to_string(),
            passed,
            shown(quantile(&times, 0.5).map(|median| format!("{median:.1}"))),
            shown(quantile(&times, 0.25).zip(quantile(&times, 0.75)).map(|(low, high)| format!("{low:.1}-{high:.1}"))),
            shown(traces.iter().map(|trace| trace.peak_bytes).max().map(bytes)),
            shown(packaging.size.map(bytes)),
        ]);
    }
    table
}

/// Each packaging that could not be checked, with the remedy.
pub fn problems(packagings: &[PreparedSkill]) -> Vec<String> {
    let problem = |one: &PreparedSkill| {
        one.mechanism.as_ref().err().map(|error| format!("{} {}: {error}", one.operation, one.mode))
    };
    packagings.iter().filter_map(problem).collect()
}

/// The problems, then the first few mismatches of each packaging.
pub fn failures(bench: &Bench) -> Vec<String> {
    let mut failures = problems(&bench.packagings);
    for packaging in &bench.packagings {
        let name = format!("{} {}", packaging.operation, packaging.mode);
        let failed: Vec<_> = traces(bench, packaging)
            .into_iter()
            .filter_map(|trace| Some((&trace.case, trace.mismatch.as_ref()?)))
            .collect();
        let shown = failed.iter().take(DIFFS_PER_PACKAGING);
        failures.extend(shown.map(|(case, mismatch)| format!("{name}, case {}: {mismatch}", visible(case))));
        if failed.len() > DIFFS_PER_PACKAGING {
            failures.push(format!("{name}: {} more mismatches are in the traces", failed.len() - DIFFS_PER_PACKAGING));
        }
    }
    failures
}
