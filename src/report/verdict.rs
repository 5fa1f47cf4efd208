//! Which packaging to ship.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Options;
use super::cell::Cell;
use super::comparison::Comparison;
use super::cost::{Cost, Spread};
use super::key::Setting;
use super::table::{fraction_with_interval, percent, points, points_interval};
use crate::experiment::request::Request;
use crate::experiment::variant::Variant;
use crate::record::TimingSource;
use crate::util::named::named_enum;
use crate::util::text::count;

named_enum! {
    pub enum Finding {
        /// A packaging's lower bound clears the bar.
        Ship,
        /// There is a leader, but too little evidence.
        Provisional,
        /// Every packaging's upper bound is under the bar.
        NoneReliable,
        NoData,
    }
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub setting: Setting,
    /// Whether it is about generated sizes, not a dataset's cases.
    pub sized: bool,
    pub finding: Finding,
    /// The packaging to ship for the largest size that any clears, or the provisional leader.
    pub mode: Option<Variant>,
    pub up_to_size: Option<usize>,
    /// What the provisional leader needs, on fresh cases, if its rate holds.
    pub further_trials: Option<usize>,
    pub text: String,
}

/// The packagings' cells at each size, rising. Within a size the most portable comes first.
type Rungs<'a> = BTreeMap<Option<usize>, Vec<&'a Cell>>;

pub fn verdicts(cells: &[Cell], comparisons: &[Comparison], options: Options) -> Vec<Verdict> {
    let mut contests: BTreeMap<_, Rungs> = BTreeMap::new();
    for cell in cells
        .iter()
        .filter(|cell| cell.key.mode.has_skill() && cell.key.setting.request != Request::TriggerCases.name())
    {
        let rungs = contests.entry((&cell.key.setting, cell.key.size.is_some())).or_default();
        rungs.entry(cell.key.size).or_default().push(cell);
    }
    let decide = |((setting, sized), rungs): ((&Setting, bool), Rungs)| {
        let no_data = Verdict {
            setting: setting.clone(),
            sized,
            finding: Finding::NoData,
            mode: None,
            up_to_size: None,
            further_trials: None,
            text: if rungs.values().flatten().any(|cell| cell.ungraded > 0) {
                "No pass rate: no case that has ended has an expected answer or a check. Assertions and rubrics are scored by `judge`.".into()
            } else {
                "No trial has been scored yet.".into()
            },
        };
        let cleared = survivors(&rungs, |cell| cell.rate.interval[0] >= options.min_pass);
        if cleared.is_empty() { undecided(no_data, &rungs, options) } else { ship(no_data, &cleared, &rungs, options) }
    };
    let with_lifts =
        |verdict: Verdict| Verdict { text: verdict.text.clone() + &lifts(&verdict, comparisons), ..verdict };
    contests.into_iter().map(decide).map(with_lifts).collect()
}

/// An author's skill can clear the bar and add nothing, so its verdict also says how it stands to doing without.
fn lifts(verdict: &Verdict, comparisons: &[Comparison]) -> String {
    let is_about = |pair: &&Comparison| {
        let is_contender = pair.arm.mode == Variant::SKILL || Some(pair.arm.mode) == verdict.mode;
        let is_yardstick = pair.factor == "mode" && (pair.is_lift() || pair.against.mode == Variant::PREVIOUS);
        verdict.setting.operation.built_in().is_none()
            && pair.arm.setting == verdict.setting
            && is_contender
            && is_yardstick
    };
    let sentence = |pair: &Comparison| {
        let (arm, against, finding) = (pair.arm.mode, pair.against.mode, pair.finding());
        let (size, interval, cases) =
            (points(pair.difference), points_interval(pair.interval), count(pair.cases, "case"));
        format!(" Against {against}, {arm} is {finding}: {size} points ({interval}) on {cases}.")
    };
    comparisons.iter().filter(is_about).map(sentence).collect()
}

/// For each size in turn, the cells whose mode meets `test` there and at every smaller size, while there are any.
fn survivors<'a>(rungs: &Rungs<'a>, test: impl Fn(&Cell) -> bool) -> Vec<Vec<&'a Cell>> {
    let mut alive = rungs.values().flatten().map(|cell| cell.key.mode).collect::<BTreeSet<_>>();
    let survive = |cells: &Vec<&'a Cell>| {
        let left: Vec<_> = cells.iter().copied().filter(|cell| alive.contains(&cell.key.mode) && test(cell)).collect();
        alive = left.iter().map(|cell| cell.key.mode).collect();
        left
    };
    rungs.values().map(survive).take_while(|left| !left.is_empty()).collect()
}

/// The costs of each cell, if at least half of its trials reported the measure, all on one clock.
fn spreads(cells: &[&Cell], measure: Cost) -> Option<Vec<Spread>> {
    let clocks: BTreeSet<_> = cells.iter().flat_map(|cell| &cell.timing_sources).collect();
    if measure == Cost::Seconds && (clocks.len() > 1 || clocks.contains(&TimingSource::Imported)) {
        return None;
    }
    let spread = |cell: &&Cell| cell.cost(measure).filter(|cost| 2 * cost.reported >= cell.trials.attempted());
    let spreads: Vec<_> = cells.iter().map(spread).collect::<Option<_>>()?;
    // A model that is free of charge has a price of zero, which tells nothing apart.
    spreads.iter().any(|spread| spread.median > 0.0).then_some(spreads)
}

/// The most portable of the cheapest, and the reason. There is at least one cell.
fn cheapest<'a>(cells: &[&'a Cell], margin: f64) -> (&'a Cell, String) {
    if let [only] = cells {
        return (only, "no other packaging does".into());
    }
    let rivals = format!("of the {} that do", cells.len());
    let first = if cells[0].key.mode.is_packaging() { "the most portable" } else { "the newer" };
    let mut measures = [Cost::CostUsd, Cost::Tokens, Cost::Seconds].into_iter();
    let Some((measure, costs)) = measures.find_map(|measure| Some((measure, spreads(cells, measure)?))) else {
        return (cells[0], format!("{rivals} it is {first}, as no cost can be compared"));
    };
    let least = costs.iter().min_by(|a, b| a.median.total_cmp(&b.median)).unwrap_or(&costs[0]);
    let close = |cost: &Spread| cost.median <= least.median * (1.0 + margin);
    let overlaps = |cost: &Spread| cost.median_interval.zip(least.median_interval).is_some_and(|(a, b)| a[0] <= b[1]);
    let chosen = costs.iter().position(|cost| close(cost) || overlaps(cost)).unwrap_or(0);
    let rank = match &costs[chosen] {
        cost if cost.median == least.median => "the cheapest".into(),
        cost if close(cost) => format!("{first} within {} of the cheapest", percent(margin)),
        _ => format!("{first} that is not shown to cost more than the cheapest"),
    };
    (cells[chosen], format!("{rivals} it is {rank} (median {} {})", measure.show(costs[chosen].median), measure.unit()))
}

fn ship(verdict: Verdict, cleared: &[Vec<&Cell>], rungs: &Rungs, options: Options) -> Verdict {
    let choices: Vec<_> = cleared.iter().map(|cells| cheapest(cells, options.margin)).collect();
    let stretches = choices.chunk_by(|(a, _), (b, _)| a.key.mode == b.key.mode).filter_map(<[_]>::last);
    let advice: Vec<_> = stretches.map(|(cell, _)| format!("{}{}", cell.key.mode, up_to(cell))).collect();
    let (last, reason) = &choices[choices.len() - 1];
    let mut text = format!(
        "Ship {}. {} passed {}, which clears {}; {reason}.",
        advice.join(", then "),
        last.key.size.map_or("It".into(), |size| format!("At size {size}, {}", last.key.mode)),
        fraction_with_interval(last.rate),
        percent(options.min_pass),
    );
    if let Some(Some(size)) = rungs.keys().nth(cleared.len()) {
        text += &format!(" None is shown to hold through size {size}.");
    }
    text += &caveat(choices.iter().map(|(cell, _)| *cell));
    Verdict { finding: Finding::Ship, mode: Some(last.key.mode), up_to_size: last.key.size, text, ..verdict }
}

fn undecided(verdict: Verdict, rungs: &Rungs, options: Options) -> Verdict {
    let bar = percent(options.min_pass);
    let on_course = survivors(rungs, |cell| cell.rate.needed_to_clear(options.min_pass).is_some());
    let scored = |cells: &&Vec<&Cell>| cells.iter().any(|cell| cell.rate.total > 0);
    let Some(field) = on_course.last().or(rungs.values().find(scored)) else { return verdict };
    let best = field.iter().filter_map(|cell| cell.rate.value()).fold(0.0, f64::max);
    let level: Vec<_> = field.iter().copied().filter(|cell| cell.rate.value() == Some(best)).collect();
    let (leader, _) = cheapest(&level, options.margin);
    let mode = leader.key.mode;
    let at_size = leader.key.size.map(|size| format!(" at size {size}")).unwrap_or_default();
    let standing = format!("{mode}, which passed {}{at_size}", fraction_with_interval(leader.rate));
    if field.iter().all(|cell| cell.rate.interval[1] < options.min_pass) {
        let text = format!("No packaging reaches {bar}. The best is {standing}.");
        return Verdict { finding: Finding::NoneReliable, text, ..verdict };
    }
    let own = on_course.iter().flatten().filter(|cell| cell.key.mode == mode);
    let further_trials =
        own.filter_map(|cell| cell.rate.needed_to_clear(options.min_pass)).reduce(usize::saturating_add);
    let outlook = match further_trials {
        Some(trials) => format!(
            "If its rate holds, {} of it on fresh cases would clear {bar}{}.",
            count(trials, "more trial"),
            up_to(leader)
        ),
        None if best > options.min_pass => "Smaller sizes have not been scored yet.".into(),
        None => format!("At that rate no number of trials would clear {bar}."),
    };
    let tie = if level.len() > 1 { format!(", level with {}", count(level.len() - 1, "other")) } else { String::new() };
    let text = format!("Not enough evidence. The provisional leader is {standing}{tie}. {outlook}{}", caveat([leader]));
    let up_to_size = further_trials.and(leader.key.size);
    Verdict { finding: Finding::Provisional, mode: Some(mode), up_to_size, further_trials, text, ..verdict }
}

fn up_to(cell: &Cell) -> String {
    cell.key.size.map(|size| format!(" up to size {size}")).unwrap_or_default()
}

/// What must be said of advice that rests on trials which may not have used the packaging.
fn caveat<'a>(chosen: impl IntoIterator<Item = &'a Cell>) -> String {
    let doubt = |cell: &Cell| {
        let (followed, total, mode) = (cell.when_followed.map_or(0, |rate| rate.total), cell.rate.total, cell.key.mode);
        match mode {
            _ if followed == total => None,
            Variant::DOC_ONLY => Some(" Not every doc-only trial is known to have worked by hand.".into()),
            _ => (cell.trials.audited > 0)
                .then(|| format!(" Only {followed} of {total} {mode} answers are known to come from its program.")),
        }
    };
    chosen.into_iter().filter_map(doubt).last().unwrap_or_default()
}
