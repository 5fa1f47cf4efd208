//! Whether a new run is worse than an old one.

mod scores;

use std::collections::{BTreeMap, BTreeSet};

use super::data::conditions::sentence;
use super::data::{Data, Entry};
use super::endings::Endings;
use super::key::Series;
use super::labels::{Labels, size_name};
use super::measure::observations;
use super::missing::Missing;
use super::stats::ALPHA;
use super::stats::paired::{Difference, holm};
use super::stats::rate::{Observation, Rate};
use super::table::{Table, UNKNOWN, fraction, p_value, points, points_interval};
use super::warning::trials;
use crate::grading::Measure;
use crate::record::{EndedBy, Run};
use crate::util::error::Result;
use crate::util::text::{count, visible};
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
    let changes = changes(&data);
    let fall = fall(&data);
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

/// If each run has one agent, a change of agent or model is what is being tested.
fn compares_agents(data: &Data) -> bool {
    count_agents(data, OLD_RUN) == 1 && count_agents(data, NEW_RUN) == 1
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    AllSizes,
    Size(Option<usize>),
}

impl Scope {
    fn name(self) -> String {
        match self {
            Self::AllSizes => "all".into(),
            Self::Size(size) => size_name(size),
        }
    }
}

/// What each run scored on `Measure::Pass`.
#[derive(Default)]
struct Sides<'a> {
    old: Vec<Observation>,
    new: Vec<Observation>,
    /// Those of both runs.
    entries: Vec<&'a Entry<'a>>,
}

impl<'a> Sides<'a> {
    fn add(&mut self, entry: &'a Entry<'a>) {
        self.entries.push(entry);
        let side = if entry.run_index == OLD_RUN { &mut self.old } else { &mut self.new };
        side.extend(observations(&Measure::Pass, [entry]));
    }

    /// How the scored trials that did not finish ended, in the old run and in the new.
    fn unfinished(&self) -> [Option<String>; 2] {
        let of_run = |run| Endings::of(self.entries.iter().copied().filter(|entry| entry.run_index == run));
        [OLD_RUN, NEW_RUN].map(|run| of_run(run).unfinished())
    }

    fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    /// Whether there are cases enough for a fall from all passes to none to be significant among `tests`.
    fn could_show_a_collapse(&self, tests: usize) -> bool {
        let all_at = |side: &[Observation], value| -> Vec<_> {
            side.iter().map(|&observation| Observation { value, ..observation }).collect()
        };
        let collapse = Difference::of(&all_at(&self.new, 0.0), &all_at(&self.old, 1.0));
        collapse.is_some_and(|collapse| collapse.p_worse() * tests as f64 <= ALPHA)
    }
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Finding {
    #[strum(to_string = "REGRESSION")]
    Regression,
    /// It fell, but the sandbox, a limit or the environment may be the cause.
    #[strum(to_string = "fell, under other conditions")]
    Confounded,
    #[strum(to_string = "no regression found")]
    NoRegression,
    #[strum(to_string = "too few cases")]
    TooFewCases,
    /// The old run has scores, but none on a case that the new run has.
    #[strum(to_string = "not comparable")]
    NotComparable,
    #[strum(to_string = "only new")]
    OnlyNew,
}

/// How one arm changed, at one size or over all of them. It is a row of the table.
struct Change<'a> {
    series: Series,
    scope: Scope,
    /// Whether no other row takes this one in.
    is_whole_arm: bool,
    sides: Sides<'a>,
    /// The new run less the old one. `None` if they share no case.
    difference: Option<Difference>,
    p_adjusted: f64,
    finding: Finding,
}

fn changes<'a>(data: &'a Data) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for (series, scopes) in arms(data) {
        let has_several_sizes = scopes.contains_key(&Scope::AllSizes);
        for (scope, sides) in scopes {
            changes.push(Change {
                series: series.clone(),
                scope,
                is_whole_arm: scope == Scope::AllSizes || !has_several_sizes,
                difference: Difference::of(&sides.new, &sides.old),
                // These two stand only if there is no difference to test.
                p_adjusted: 1.0,
                finding: if sides.old.is_empty() { Finding::OnlyNew } else { Finding::NotComparable },
                sides,
            });
        }
    }
    test_for_falls(&mut changes, fall(data));
    changes
}

/// Gives each change that has a difference its p-value, corrected for all of them, and its finding. That is `fall`
/// where it is significantly worse.
fn test_for_falls(changes: &mut [Change], fall: Finding) {
    let differences = changes.iter().filter_map(|change| change.difference.as_ref());
    let p_values: Vec<_> = differences.map(Difference::p_worse).collect();
    let tested = changes.iter_mut().filter(|change| change.difference.is_some());
    for (change, p_adjusted) in tested.zip(holm(&p_values)) {
        change.p_adjusted = p_adjusted;
        change.finding = if p_adjusted <= ALPHA {
            fall
        } else if change.sides.could_show_a_collapse(p_values.len()) {
            Finding::NoRegression
        } else {
            Finding::TooFewCases
        };
    }
}

/// The scores of each arm at each size, and over all sizes if it has several.
fn arms<'a>(data: &'a Data) -> BTreeMap<Series, BTreeMap<Scope, Sides<'a>>> {
    let ignores_agents = compares_agents(data);
    let mut arms: BTreeMap<Series, BTreeMap<Scope, Sides>> = BTreeMap::new();
    for (key, entries) in &data.arms {
        let setting = if ignores_agents { key.setting.without_agent() } else { key.setting.clone() };
        let scopes = arms.entry(Series { setting, mode: key.mode }).or_default();
        for scope in [Scope::AllSizes, Scope::Size(key.size)] {
            let sides = scopes.entry(scope).or_default();
            for entry in entries.iter().filter(|entry| !entry.is_from_history()) {
                sides.add(entry);
            }
        }
    }
    for scopes in arms.values_mut() {
        let sizes = scopes.len() - 1;
        if sizes == 1 {
            scopes.remove(&Scope::AllSizes);
        }
        scopes.retain(|_, sides| !sides.is_empty());
    }
    arms
}

fn count_agents(data: &Data, run_index: usize) -> usize {
    let arms = data.arms.iter().filter(|(_, entries)| entries.iter().any(|entry| entry.run_index == run_index));
    let agents: BTreeSet<_> = arms.map(|(key, _)| &key.setting.agent).collect();
    agents.len()
}

fn count_findings(changes: &[Change], finding: Finding) -> usize {
    changes.iter().filter(|change| change.finding == finding).count()
}

fn table(changes: &[Change]) -> Table {
    let labels = Labels::new(changes.iter().map(|change| &change.series.setting));
    let mut columns =
        vec!["mode", "size", "old", "new", "shared cases", "change", "95% interval", "adjusted p", "finding"];
    let shows_unfinished = changes.iter().any(|change| change.sides.unfinished() != [None, None]);
    if shows_unfinished {
        columns.extend(["old did not finish", "new did not finish"]);
    }
    let mut table = Table::new(labels.header(columns));
    for change in changes {
        let mut row = vec![change.series.mode.to_string(), change.scope.name()];
        for side in [&change.sides.old, &change.sides.new] {
            row.push(fraction(Rate::of(side.iter().copied())));
        }
        row.extend(match &change.difference {
            Some(difference) => [
                difference.cases.to_string(),
                points(difference.value),
                points_interval(difference.interval()),
                p_value(change.p_adjusted),
            ],
            None => ["0", UNKNOWN, UNKNOWN, UNKNOWN].map(String::from),
        });
        row.push(change.finding.to_string());
        if shows_unfinished {
            row.extend(change.sides.unfinished().map(|endings| endings.unwrap_or("0".into())));
        }
        table.row(labels.row(&change.series.setting, row));
    }
    table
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

/// The cases that only the old run scored, in the arms that can be compared.
fn dropped_cases(changes: &[Change]) -> BTreeSet<usize> {
    let cases_of = |side: &[Observation]| -> BTreeSet<_> { side.iter().map(|observation| observation.case).collect() };
    let mut dropped = BTreeSet::new();
    for change in changes.iter().filter(|change| change.difference.is_some()) {
        dropped.extend(cases_of(&change.sides.old).difference(&cases_of(&change.sides.new)));
    }
    dropped
}
