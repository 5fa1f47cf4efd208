//! What a verdict says of its leader, beyond the finding. Each function gives whole sentences.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use crate::experiment::variant::Variant;
use crate::report::cell::Cell;
use crate::report::comparison::Comparison;
use crate::report::endings::Endings;
use crate::report::key::Factor;
use crate::report::table::{fraction, fraction_with_interval, points, points_interval};
use crate::util::text::count;

/// `cells` are the leader's, at each size. Unless it passed everything, one size alone does not tell how it did.
pub fn by_size(cells: &[&Cell]) -> Option<String> {
    let mut rates = Vec::new();
    for cell in cells.iter().filter(|cell| cell.is_graded()) {
        rates.push(format!("{} at {}", fraction(cell.pass_rate()), cell.key.size?));
    }
    let has_failures = cells.iter().any(|cell| cell.pass_rate().passed < cell.pass_rate().total);
    (has_failures && rates.len() > 1).then(|| format!("By size, {} passed {}.", cells[0].key.mode, rates.join(", ")))
}

/// What must be said of advice that rests on trials which may not have used the packaging.
pub fn method(cell: &Cell) -> Option<String> {
    let followed = cell.when_followed.map_or(0, |rate| rate.total);
    let total = cell.pass_rate().total;
    let mode = cell.key.mode;
    if followed == total {
        None
    } else if mode == Variant::DOC_ONLY {
        Some("Not every doc-only trial is known to have worked by hand.".into())
    } else if cell.trials.audited > 0 {
        Some(format!("Only {followed} of {total} {mode} answers are known to come from its program."))
    } else {
        None
    }
}

/// The leader's trials that have no score, and those that have one but did not finish.
pub fn endings(leader: &Cell, evidence: &Evidence) -> Vec<String> {
    let mode = leader.key.mode;
    let series = leader.key.series();
    let is_of_the_contest = |size: Option<usize>| size.is_some() == leader.key.size.is_some();
    let entries = evidence.entries(&series, is_of_the_contest);
    let mut sentences = Vec::new();

    let pending: Vec<_> = entries.iter().filter(|entry| entry.is_pending() && entry.has_graded_cases).collect();
    if !pending.is_empty() {
        let after_faults = match pending.iter().filter(|entry| !entry.faults.is_empty()).count() {
            0 => String::new(),
            faulted => format!(", {faulted} after a fault"),
        };
        sentences.push(format!(
            "There is no score for {} of {mode}{after_faults}; were those to fail, it would have passed {} in all.",
            count(pending.len(), "trial"),
            fraction_with_interval(evidence.answers(&series, is_of_the_contest).at_worst())
        ));
    }
    let elsewhere = evidence.given_to_other_models(&series, is_of_the_contest).len();
    if elsewhere > 0 {
        sentences.push(format!("This leaves out {} of {mode} that another model answered.", count(elsewhere, "trial")));
    }
    if let Some(unfinished) = Endings::of(entries).unfinished() {
        sentences.push(format!("Not every trial of {mode} finished ({unfinished})."));
    }
    sentences
}

/// An author's skill can clear the bar and add nothing, so its verdict also says how it stands to doing without. Any
/// verdict says so where another mode is shown to be better than its leader.
pub fn differences(leader: &Cell, evidence: &Evidence) -> Vec<String> {
    let series = leader.key.series();
    let is_authors = series.setting.operation.built_in().is_none();
    let mut sentences = Vec::new();
    for comparison in evidence.comparisons {
        if comparison.factor != Factor::Mode || comparison.arm.setting != series.setting {
            continue;
        }
        let is_contender = [Variant::SKILL, series.mode].contains(&comparison.arm.mode);
        let is_yardstick = comparison.is_lift() || comparison.against.mode == Variant::PREVIOUS;
        if (is_authors && is_contender && is_yardstick) || comparison.loser() == Some(&series) {
            sentences.push(difference(comparison, evidence));
        }
    }
    sentences
}

fn difference(comparison: &Comparison, evidence: &Evidence) -> String {
    let sizes: BTreeSet<_> =
        evidence.entries(&comparison.arm, |_| true).iter().map(|entry| entry.trial.arm.size).collect();
    format!(
        "Against {}, {} is {}: {} points ({}) on {}{}{}.",
        comparison.against.mode,
        comparison.arm.mode,
        comparison.finding(),
        points(comparison.difference),
        points_interval(comparison.interval),
        count(comparison.cases, "case"),
        if sizes.len() > 1 { " of all sizes" } else { "" },
        comparison.caution().map(|caution| format!(", but {caution}")).unwrap_or_default(),
    )
}
