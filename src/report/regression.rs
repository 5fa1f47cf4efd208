//! Whether a new run is worse than an old one.

use std::collections::{BTreeMap, BTreeSet};

use super::data::{Data, Entry, scores};
use super::key::{Labels, Series, size_name};
use super::table::{Table, UNKNOWN, fraction, p_value, points, points_interval};
use crate::record::{EndedBy, Run};
use crate::report::stats::ALPHA;
use crate::report::stats::paired::{Difference, holm};
use crate::report::stats::rate::{Observation, Rate};
use crate::util::error::Result;
use crate::util::text::count;

pub struct RegressionCheck {
    pub table: Table,
    pub regressions: usize,
    /// Trials of which the gate can say nothing.
    pub ungraded: usize,
    /// Why finding no regression would prove nothing. The gate passes only if there is no such reason.
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    AllSizes,
    Size(Option<usize>),
}

/// The old run's scores and the new run's.
type Sides = [Vec<Observation>; 2];

pub fn compare(runs: &[Run; 2]) -> Result<RegressionCheck> {
    let data = Data::gather_apart(runs)?;
    let arms = arms(&data);
    let differences: Vec<_> = arms.values().map(|[old, new]| Difference::of(new, old)).collect();
    let p_values: Vec<_> = differences.iter().flatten().map(Difference::p_worse).collect();
    let mut adjusted = holm(&p_values).into_iter();

    let labels = Labels::new(arms.keys().map(|(series, _)| &series.setting));
    let columns = ["mode", "size", "old", "new", "shared cases", "change", "95% interval", "adjusted p", "finding"];
    let mut table = Table::new(labels.header(columns));
    let (mut regressions, mut unmatched, mut weak) = (0, 0, 0);
    for (((series, scope), sides), difference) in arms.iter().zip(differences) {
        let mut row = vec![series.mode.to_string(), scope.name()];
        row.extend(sides.iter().map(|scores| fraction(Rate::of(scores.iter().copied()))));
        let Some((difference, p)) = difference.and_then(|difference| Some((difference, adjusted.next()?))) else {
            let lost = !sides[0].is_empty();
            unmatched += usize::from(lost);
            row.extend(
                ["0", UNKNOWN, UNKNOWN, UNKNOWN, if lost { "not comparable" } else { "only new" }].map(String::from),
            );
            table.row(labels.row(&series.setting, row));
            continue;
        };
        let widest = *scope == Scope::AllSizes || !arms.contains_key(&(series.clone(), Scope::AllSizes));
        let finding = if p <= ALPHA {
            regressions += 1;
            "REGRESSION"
        } else if can_fail(sides, p_values.len()) {
            "no regression found"
        } else {
            weak += usize::from(widest);
            "too few cases"
        };
        row.extend([difference.cases.to_string(), points(difference.value), points_interval(difference.interval())]);
        row.extend([p_value(p), finding.into()]);
        table.row(labels.row(&series.setting, row));
    }
    let ungraded = data.arms.values().flatten().filter(|entry| entry.ungraded() > 0).count();
    let mut gaps = gaps(&data, p_values.len(), unmatched, weak);
    gaps.extend(dropped_cases(&data, arms.values()));
    let is_part = |run: &&Run| run.manifest.plan.part_of.as_ref().is_some_and(|whole| whole.trials != run.trials());
    gaps.extend(
        runs.iter().filter(is_part).map(|run| format!("{} is only a shard; merge first", run.folder.display())),
    );
    Ok(RegressionCheck { table, regressions, ungraded, gaps })
}

impl Scope {
    fn name(self) -> String {
        match self {
            Self::AllSizes => "all".into(),
            Self::Size(size) => size_name(size),
        }
    }
}

/// Each arm at each size, and over all sizes if it has several.
fn arms(data: &Data) -> BTreeMap<(Series, Scope), Sides> {
    // If each run has one agent, a change of agent or model is what is being tested.
    let agents: BTreeSet<_> = (data.arms.iter())
        .flat_map(|(key, entries)| entries.iter().map(|entry| (entry.source, &key.setting.agent, &key.setting.model)))
        .collect();
    let one_each = agents.iter().map(|(source, ..)| *source).eq([0, 1]);
    let mut series: BTreeMap<Series, BTreeMap<Scope, Sides>> = BTreeMap::new();
    for (key, entries) in &data.arms {
        let setting = if one_each { key.setting.without_agent() } else { key.setting.clone() };
        let scopes = series.entry(Series { setting, mode: key.mode }).or_default();
        for scope in [Scope::AllSizes, Scope::Size(key.size)] {
            let sides = scopes.entry(scope).or_default();
            entries.iter().for_each(|entry| sides[entry.source].extend(scores([entry])));
        }
    }
    let mut arms = BTreeMap::new();
    for (series, mut scopes) in series {
        if scopes.len() == 2 {
            scopes.remove(&Scope::AllSizes);
        }
        scopes.retain(|_, sides| sides.iter().any(|scores| !scores.is_empty()));
        arms.extend(scopes.into_iter().map(|(scope, sides)| ((series.clone(), scope), sides)));
    }
    arms
}

/// Removing or rewording the cases that now fail would hide a fall.
fn dropped_cases<'a>(data: &Data, arms: impl Iterator<Item = &'a Sides>) -> Option<String> {
    let cases = |scores: &[Observation]| BTreeSet::from_iter(scores.iter().map(|score| score.case));
    let pairs = arms.map(|[old, new]| (cases(old), cases(new)));
    let dropped = pairs.filter(|(old, new)| !old.is_disjoint(new)).flat_map(|(old, new)| &old - &new).collect();
    data.name_cases(&dropped).map(|cases| format!("the new run has no score for {cases}; use the same cases in both"))
}

/// Whether there are cases enough for a fall from all exact to none to be significant among `tests`.
fn can_fail([old, new]: &Sides, tests: usize) -> bool {
    let all = |scores: &[Observation], passed| {
        scores.iter().map(|&score| Observation { passed, ..score }).collect::<Vec<_>>()
    };
    Difference::of(&all(new, false), &all(old, true)).is_some_and(|collapse| collapse.p_worse() * tests as f64 <= ALPHA)
}

fn gaps(data: &Data, tests: usize, unmatched: usize, weak: usize) -> Vec<String> {
    let open = |entry: &&Entry| entry.is_pending() || entry.row.is_some_and(|row| row.ended_by == EndedBy::Answer);
    let gaps = [
        (data.all().filter(open).count(), "trial", "pending or not known to have ended; finish both runs"),
        (unmatched, "old arm", "without a scored case in common with the new run; use the same suite and seed"),
        (weak, "arm", "with too few cases to show even a total collapse; run more fresh cases"),
    ];
    let found = gaps.into_iter().filter(|(number, ..)| *number > 0);
    let nothing = (tests == 0).then(|| "the runs have no scored case in common".to_owned());
    // A looser check would hide a fall, and a stricter one feign it.
    let moved = data.name_cases(&data.graded_differently).map(|cases| {
        format!("the runs gave {cases} different expected answers or checks; run the old skill on the new suite")
    });
    nothing
        .into_iter()
        .chain(moved)
        .chain(found.map(|(number, noun, text)| format!("{} {text}", count(number, noun))))
        .collect()
}
