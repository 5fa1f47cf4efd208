//! Whether a new run is worse than an old one.

mod pass_rates;
mod scores;

use std::collections::BTreeSet;

use super::data::conditions::sentence;
use super::data::{Data, Entry};
use super::missing::Missing;
use super::table::Table;
use super::warning::trials;
use crate::record::{EndedBy, Run};
use crate::util::error::Result;
use crate::util::text::{count, visible};
use pass_rates::{Change, Finding, changes, count_findings, dropped_cases, table};
use scores::compare_scores;

/// The places of the two runs in the list that `compare` is given.
const OLD_RUN: usize = 0;
const NEW_RUN: usize = 1;

pub struct RegressionCheck {
    /// Sentences on the conditions that differ, and then any warnings. They come before the table.
    pub preface: Vec<String>,
    pub table: Table,
    /// The changes in all of an author's criteria, under a line that says whose scores they are and whether they count.
    pub scores: Option<(String, Table)>,
    pub regressions: usize,
    /// Trials of which the check can say nothing.
    pub ungraded: usize,
    /// Why finding no regression would prove nothing. The check passes only if there is no such reason.
    pub gaps: Vec<String>,
}

/// Holds the second run to the first. Judged scores count if that is asked for, or if `eval` made both runs.
pub fn compare(runs: &[Run; 2], counts_judged: bool) -> Result<RegressionCheck> {
    let data = Data::gather_apart(runs)?;
    let fall = fall(&data);
    let changes = changes(&data, fall);
    let scores = compare_scores(&data, &fall.to_string())?;
    let are_from_eval = runs.iter().all(|run| run.manifest.plan.evaluation.is_some());
    let counts_scores = scores.is_some() && (counts_judged || are_from_eval);
    let mut check = RegressionCheck {
        preface: preface(&data),
        table: table(&changes),
        scores: None,
        regressions: count_findings(&changes, Finding::Regression),
        ungraded: data.arms.values().flatten().filter(|entry| entry.ungraded() > 0).count(),
        gaps: gaps(runs, &data, &changes, counts_scores),
    };
    if let Some(missing) = Missing::in_entries(data.all()) {
        let gaps =
            vec![format!("the skill's own programs failed for want of {}; supply that, and run again", missing.list())];
        return Ok(RegressionCheck { regressions: 0, gaps, ..check });
    }
    let Some(scores) = scores else { return Ok(check) };
    let mut heading = match &scores.judge {
        Some(judge) => format!("On these cases, with scores model-labelled by {}", visible(judge)),
        None if counts_scores => "On these cases, with every criterion".to_owned(),
        None => return Ok(check),
    };
    if counts_scores {
        check.ungraded = 0;
        check.gaps.extend(scores.gaps);
        check.gaps.extend(data.name_cases(&unmatched_cases(&data)).map(|cases| {
            format!("the new run lacks {cases}, or has other criteria there; run the old skill on the new suite")
        }));
        if fall == Finding::Regression {
            check.regressions += scores.falls;
        } else if scores.falls > 0 {
            check.gaps.push("the fall may be due to the conditions; run both under the same".into());
        }
    } else {
        heading += " (these count only with --judged)";
    }
    check.scores = Some((heading + ":", scores.table));
    Ok(check)
}

/// The old run's tasks that a judge was not asked the same about in the new one.
fn unmatched_cases(data: &Data) -> BTreeSet<usize> {
    let tasks_of = |run| -> BTreeSet<usize> {
        let entries = data.all().filter(|entry| entry.run_index == run && entry.trial.arm.is_task());
        entries.flat_map(|entry| entry.cases.iter().copied()).collect()
    };
    &(&tasks_of(OLD_RUN) - &tasks_of(NEW_RUN)) | &data.changed_graders.criteria
}

/// What a significant fall is taken for.
fn fall(data: &Data) -> Finding {
    let lacks_dependency = Missing::in_entries(data.all()).is_some();
    if lacks_dependency || changes_of_the_world(data).is_some() { Finding::Confounded } else { Finding::Regression }
}

fn preface(data: &Data) -> Vec<String> {
    let name_runs = |places: &[usize]| {
        String::from(match places {
            [OLD_RUN] => "the old run",
            [NEW_RUN] => "the new run",
            _ => "both",
        })
    };
    let mut lines = Vec::from_iter(trials::missing_dependencies(data).map(|text| visible(&text)));
    lines.extend(data.conditions.differences.iter().map(|difference| sentence(difference, name_runs)));
    if changes_of_the_world(data).is_some() {
        lines.push("A change of sandbox, limits or environment can cause a fall, or hide one.".into());
    }
    let warnings = [
        trials::shortcomings,
        trials::relayed,
        trials::refusals,
        trials::unrecorded_endings,
        trials::other_models,
        trials::several_models,
    ];
    for warning in warnings.iter().filter_map(|warning| warning(data)) {
        lines.push(format!("warning: {}", visible(&warning)));
    }
    lines
}

/// The names of the conditions that keep a fall from being laid on the skill or the agent, unless there are none.
fn changes_of_the_world(data: &Data) -> Option<String> {
    let differences = data.conditions.differences.iter();
    let of_the_world =
        differences.filter(|difference| difference.kind.is_of_the_world() && difference.is_between_sides());
    let names: Vec<_> = of_the_world.map(|difference| difference.name.as_str()).collect();
    if names.is_empty() { None } else { Some(visible(&names.join(", "))) }
}

/// With `counts_scores`, the exact test on these cases makes up for pass rates that are absent or too few.
fn gaps(runs: &[Run], data: &Data, changes: &[Change], counts_scores: bool) -> Vec<String> {
    let mut gaps = Vec::new();
    if !counts_scores && changes.iter().all(|change| change.difference.is_none()) {
        gaps.push("the runs have no scored case in common".to_owned());
    }
    if count_findings(changes, Finding::Confounded) > 0
        && let Some(names) = changes_of_the_world(data)
    {
        gaps.push(format!("the fall may be due to {names}, and not to the skill; run both under the same conditions"));
    }
    // A looser check would hide a fall, and a stricter one feign it.
    if let Some(cases) = data.name_cases(&data.changed_graders.programs) {
        gaps.push(format!(
            "the runs gave {cases} different expected answers or checks; run the old skill on the new suite"
        ));
    }
    let unfinished = data.count(may_still_change);
    if unfinished > 0 {
        gaps.push(format!("{} pending or not known to have ended; finish both runs", count(unfinished, "trial")));
    }
    let unmatched = count_findings(changes, Finding::NotComparable);
    if unmatched > 0 {
        let arms = count(unmatched, "old arm");
        gaps.push(format!("{arms} without a scored case in common with the new run; use the same suite and seed"));
    }
    let weak = changes.iter().filter(|change| change.is_whole_arm && change.finding == Finding::TooFewCases).count();
    if weak > 0 && !counts_scores {
        let arms = count(weak, "arm");
        gaps.push(format!("{arms} with too few cases to show even a total collapse; run more fresh cases"));
    }
    // Removing or rewording the cases that now fail would hide a fall.
    if let Some(cases) = data.name_cases(&dropped_cases(changes)) {
        gaps.push(format!("the new run has no score for {cases}; use the same cases in both"));
    }
    for run in runs {
        if run.manifest.plan.part_of.as_ref().is_some_and(|whole| whole.trials != run.trials()) {
            gaps.push(format!("{} is only a shard; merge first", run.folder.display()));
        }
    }
    gaps
}

fn may_still_change(entry: &Entry) -> bool {
    entry.is_pending() || entry.row.is_some_and(|row| row.ended_by == EndedBy::Answer)
}
