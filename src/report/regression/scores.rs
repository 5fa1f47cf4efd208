//! Holds a new run to an old one on all of an author's criteria, a judge's included, by the exact test on these cases.

use std::collections::{BTreeSet, HashSet};

use super::pass_rates::compares_agents;
use super::{NEW_RUN, OLD_RUN};
use crate::report::data::Data;
use crate::report::effect::marks::{MarkedTrial, mark};
use crate::report::effect::pairs::{OtherModel, Pairs, Sensitivity};
use crate::report::judged::Judged;
use crate::report::key::Series;
use crate::report::labels::Labels;
use crate::report::stats::small_suite::{Decision, Rule};
use crate::report::table::{Table, known, points, points_interval, whole_percent};
use crate::util::error::Result;
use crate::util::text::count;

pub struct ScoreChanges {
    pub table: Table,
    /// The label of the judge whose scores are in it, if any are.
    pub judge: Option<String>,
    pub falls: usize,
    /// Why finding no fall would prove nothing.
    pub gaps: Vec<String>,
}

/// `None` if the runs share no case of an author's that has scores.
pub fn compare_scores(data: &Data, fall: &str) -> Result<Option<ScoreChanges>> {
    let judged = Judged::of(data)?;
    let judge = judged.as_ref().and_then(|judged| judge_of_both(judged, data));
    let marked = mark(data, judged.as_ref(), judge)?;
    let ignores_agents = compares_agents(data);
    let series_of = |trial: &MarkedTrial| {
        let Series { setting, mode } = &trial.series;
        Series { setting: if ignores_agents { setting.without_agent() } else { setting.clone() }, mode: *mode }
    };

    let mut arms = Vec::new();
    for cases in marked.values() {
        let all: BTreeSet<_> = cases.iter().flat_map(|case| &case.trials).map(series_of).collect();
        for series in all.into_iter().filter(|series| series.mode.is_contender()) {
            let is_of = |run, trial: &MarkedTrial| trial.entry.run_index == run && series_of(trial) == series;
            let pairs =
                Pairs::of(cases, &|trial| is_of(NEW_RUN, trial), &|trial| is_of(OLD_RUN, trial), OtherModel::IsAllowed);
            if !pairs.by_case.is_empty() {
                arms.push((series, pairs));
            }
        }
    }
    if arms.is_empty() {
        return Ok(None);
    }

    let labels = Labels::new(arms.iter().map(|(series, _)| &series.setting));
    let columns = ["mode", "old", "new", "shared cases", "rounds", "change", "95% interval", "finding"];
    let is_judged = arms.iter().any(|(_, pairs)| pairs.basis.is_judged);
    let judge = if is_judged { judge.map(String::from) } else { None };
    let mut changes = ScoreChanges { table: Table::new(labels.header(columns)), judge, falls: 0, gaps: Vec::new() };
    let rule = Rule { comparisons: arms.len(), margin: 0.0 };
    for (series, pairs) in &arms {
        let look = pairs.look(rule);
        let name = format!("{}, {}", labels.name(&series.setting), series.mode);
        let gap = if look.decision == Decision::Hurts { None } else { gap(pairs, rule) };
        let gap = gap.map(|problem| format!("{name} {problem}"));
        let finding = match look.decision {
            Decision::Hurts => fall,
            _ if gap.is_some() => "cannot tell",
            _ => "no regression found",
        };
        changes.falls += usize::from(look.decision == Decision::Hurts);
        changes.gaps.extend(gap);
        let means = pairs.means();
        let row = [
            series.mode.to_string(),
            known(means, |[_, old]| whole_percent(old)),
            known(means, |[new, _]| whole_percent(new)),
            pairs.basis.cases.to_string(),
            pairs.basis.rounds.to_string(),
            known(means, |[new, old]| points(new - old)),
            points_interval(look.interval),
            finding.to_owned(),
        ];
        changes.table.row(labels.row(&series.setting, row));
    }
    Ok(Some(changes))
}

/// The label of the first judge that has scored both runs, or else of the first of all.
fn judge_of_both<'a>(judged: &'a Judged, data: &Data) -> Option<&'a str> {
    let of_old_run: HashSet<_> =
        data.all().filter(|entry| entry.run_index == OLD_RUN).map(|entry| entry.number).collect();
    let has_scored_both = |label: &&str| {
        let own = judged.judgments.iter().filter(|judgment| judgment.judge == *label);
        own.map(|judgment| of_old_run.contains(&judgment.entry)).collect::<BTreeSet<_>>().len() == 2
    };
    let mut labels = judged.judges.iter().map(|judge| judge.label.as_str());
    labels.clone().find(has_scored_both).or(labels.next())
}

fn gap(pairs: &Pairs, rule: Rule) -> Option<String> {
    if pairs.basis.awaited > 0 || pairs.basis.lacks_judge {
        return Some("has trials without a judge's score; have one judge finish both runs".into());
    }
    match pairs.sensitivity(rule) {
        Sensitivity::Enough => None,
        Sensitivity::HarmMayBeHidden => Some("has so many unknown scores that they could hide a fall".into()),
        Sensitivity::TooFewTrials => {
            let rounds = count(pairs.basis.rounds, "round");
            Some(format!("has {rounds}, too few to show even a total collapse; pass more --trials"))
        }
    }
}
