//! How each arm's pass rate changed between two runs.

use std::collections::{BTreeMap, BTreeSet};

use super::{NEW_RUN, OLD_RUN};
use crate::grading::Measure;
use crate::report::data::{Data, Entry};
use crate::report::endings::Endings;
use crate::report::key::Series;
use crate::report::labels::{Labels, size_name};
use crate::report::measure::observations;
use crate::report::stats::ALPHA;
use crate::report::stats::paired::{Difference, holm};
use crate::report::stats::rate::{Observation, Rate};
use crate::report::table::{Table, UNKNOWN, fraction, p_value, points, points_interval};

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
pub enum Finding {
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
pub struct Change<'a> {
    series: Series,
    scope: Scope,
    /// Whether no other row takes this one in.
    pub is_whole_arm: bool,
    sides: Sides<'a>,
    /// The new run less the old one. `None` if they share no case.
    pub difference: Option<Difference>,
    p_adjusted: f64,
    pub finding: Finding,
}

/// `fall` is what a significant fall is taken for.
pub fn changes<'a>(data: &'a Data, fall: Finding) -> Vec<Change<'a>> {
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
    test_for_falls(&mut changes, fall);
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

pub fn count_findings(changes: &[Change], finding: Finding) -> usize {
    changes.iter().filter(|change| change.finding == finding).count()
}

pub fn table(changes: &[Change]) -> Table {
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

/// The cases that only the old run scored, in the arms that can be compared.
pub fn dropped_cases(changes: &[Change]) -> BTreeSet<usize> {
    let cases_of = |side: &[Observation]| -> BTreeSet<_> { side.iter().map(|observation| observation.case).collect() };
    let mut dropped = BTreeSet::new();
    for change in changes.iter().filter(|change| change.difference.is_some()) {
        dropped.extend(cases_of(&change.sides.old).difference(&cases_of(&change.sides.new)));
    }
    dropped
}

/// If each run has one agent, a change of agent or model is what is being tested.
pub fn compares_agents(data: &Data) -> bool {
    count_agents(data, OLD_RUN) == 1 && count_agents(data, NEW_RUN) == 1
}
