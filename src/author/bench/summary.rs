//! What `bench` shows.

use super::{BenchResults, Mechanism, PreparedSkill, Trace};
use crate::report::stats::quantile;
use crate::report::table::{Table, UNKNOWN, bytes};
use crate::util::text::visible;

const DIFFS_PER_PACKAGING: usize = 3;

pub fn table(results: &BenchResults) -> Table {
    let mut table = Table::new(["operation", "mode", "passed", "median ms", "middle half", "peak memory", "package"]);
    for skill in &results.skills {
        let traces = results.traces_of(skill);
        let milliseconds: Vec<f64> = traces.iter().map(|trace| trace.seconds * 1000.0).collect();
        let peak_bytes = traces.iter().map(|trace| trace.peak_bytes).max();
        table.row([
            skill.operation.to_string(),
            skill.packaging.to_string(),
            passed_text(skill, &traces),
            or_unknown(quantile(&milliseconds, 0.5).map(|median| format!("{median:.1}"))),
            or_unknown(middle_half(&milliseconds)),
            or_unknown(peak_bytes.map(bytes)),
            or_unknown(skill.size.map(bytes)),
        ]);
    }
    table
}

fn passed_text(skill: &PreparedSkill, traces: &[&Trace]) -> String {
    match skill.mechanism {
        Ok(Mechanism::Program(_)) => {
            let passed = traces.iter().filter(|trace| trace.passed).count();
            format!("{passed}/{}", traces.len())
        }
        Ok(Mechanism::NeedsAgent) if skill.operation.built_in().is_none() => "needs an agent".into(),
        Ok(Mechanism::NeedsAgent) => "needs an agent (example ok)".into(),
        Err(_) => "FAILED, see below".into(),
    }
}

fn middle_half(values: &[f64]) -> Option<String> {
    let low = quantile(values, 0.25)?;
    let high = quantile(values, 0.75)?;
    Some(format!("{low:.1}-{high:.1}"))
}

fn or_unknown(figure: Option<String>) -> String {
    figure.unwrap_or(UNKNOWN.into())
}

/// Each packaging that could not be checked, with the remedy.
pub fn problems(skills: &[PreparedSkill]) -> Vec<String> {
    let mut problems = Vec::new();
    for skill in skills {
        if let Err(error) = &skill.mechanism {
            problems.push(format!("{}: {error}", label(skill)));
        }
    }
    problems
}

/// The problems, then the first few mismatches of each packaging.
pub fn failures(results: &BenchResults) -> Vec<String> {
    let mut failures = problems(&results.skills);
    for skill in &results.skills {
        let label = label(skill);
        let mut mismatches = 0;
        for trace in results.traces_of(skill) {
            let Some(mismatch) = &trace.mismatch else { continue };
            mismatches += 1;
            if mismatches <= DIFFS_PER_PACKAGING {
                failures.push(format!("{label}, case {}: {mismatch}", visible(&trace.case)));
            }
        }
        if mismatches > DIFFS_PER_PACKAGING {
            failures.push(format!("{label}: {} more mismatches are in the traces", mismatches - DIFFS_PER_PACKAGING));
        }
    }
    failures
}

fn label(skill: &PreparedSkill) -> String {
    format!("{} {}", skill.operation, skill.packaging)
}
