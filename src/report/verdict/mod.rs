//! Which packaging to ship.

mod cheapest;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Options;
use super::cell::Cell;
use super::comparison::Comparison;
use super::key::{Factor, Setting};
use super::table::{fraction_with_interval, percent, points, points_interval};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;
use crate::util::text::count;
use cheapest::cheapest;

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

/// A verdict for each setting. Its fixed cases and its generated ones get one each.
pub fn verdicts(cells: &[Cell], comparisons: &[Comparison], options: Options) -> Vec<Verdict> {
    let mut contests = BTreeMap::new();
    for cell in cells {
        let setting = &cell.key.setting;
        if !cell.key.mode.has_skill() || setting.request.has_role(Role::Trigger) {
            continue;
        }
        let sized = cell.key.size.is_some();
        let contest =
            contests.entry((setting, sized)).or_insert(Contest { setting, sized, rungs: BTreeMap::new(), options });
        contest.rungs.entry(cell.key.size).or_default().push(cell);
    }

    let mut verdicts = Vec::new();
    for contest in contests.values() {
        let mut verdict = contest.decide();
        verdict.text += &lift_sentences(&verdict, comparisons);
        verdicts.push(verdict);
    }
    verdicts
}

/// The cells among which one verdict chooses.
struct Contest<'a> {
    setting: &'a Setting,
    sized: bool,
    /// The cells at each size, rising. Within a size the most portable comes first.
    rungs: BTreeMap<Option<usize>, Vec<&'a Cell>>,
    options: Options,
}

impl<'a> Contest<'a> {
    fn decide(&self) -> Verdict {
        let cleared = self.survivors(|cell| cell.pass_rate().interval[0] >= self.options.min_pass);
        if cleared.is_empty() { self.undecided() } else { self.ship(&cleared) }
    }

    /// For each size in turn, the cells whose mode meets `test` there and at every smaller size, while there are any.
    fn survivors(&self, test: impl Fn(&Cell) -> bool) -> Vec<Vec<&'a Cell>> {
        let mut alive: BTreeSet<_> = self.rungs.values().flatten().map(|cell| cell.key.mode).collect();
        let mut by_size = Vec::new();
        for cells in self.rungs.values() {
            let mut left = cells.clone();
            left.retain(|cell| alive.contains(&cell.key.mode) && test(cell));
            if left.is_empty() {
                break;
            }
            alive = left.iter().map(|cell| cell.key.mode).collect();
            by_size.push(left);
        }
        by_size
    }

    /// `cleared` has the cells that clear the bar, at one size or more.
    fn ship(&self, cleared: &[Vec<&Cell>]) -> Verdict {
        let choices: Vec<_> = cleared.iter().map(|cells| cheapest(cells, self.options.margin)).collect();
        let mut advice = Vec::new();
        for stretch in choices.chunk_by(|a, b| a.cell.key.mode == b.cell.key.mode) {
            let largest = stretch[stretch.len() - 1].cell;
            advice.push(format!("{}{}", largest.key.mode, up_to(largest)));
        }

        let last = &choices[choices.len() - 1];
        let key = &last.cell.key;
        let subject = match key.size {
            Some(size) => format!("At size {size}, {}", key.mode),
            None => "It".into(),
        };
        let mut text = format!(
            "Ship {}. {subject} passed {}, which clears {}; {}.",
            advice.join(", then "),
            fraction_with_interval(last.cell.pass_rate()),
            percent(self.options.min_pass),
            last.reason,
        );
        if let Some(&next_rung) = self.rungs.keys().nth(cleared.len())
            && let Some(size) = next_rung
        {
            text += &format!(" None is shown to hold through size {size}.");
        }
        if let Some(caveat) = choices.iter().rev().find_map(|choice| caveat(choice.cell)) {
            text += &caveat;
        }
        Verdict { mode: Some(key.mode), up_to_size: key.size, ..self.verdict(Finding::Ship, text) }
    }

    /// The verdict when nothing clears the bar at the smallest size.
    fn undecided(&self) -> Verdict {
        let min_pass = self.options.min_pass;
        let on_course = self.survivors(|cell| cell.pass_rate().needed_to_clear(min_pass).is_some());
        let first_graded = self.rungs.values().find(|cells| cells.iter().any(|cell| cell.is_graded()));
        let Some(contenders) = on_course.last().or(first_graded) else { return self.no_data() };

        let best_rate = contenders.iter().filter_map(|cell| cell.pass_rate().value()).fold(0.0, f64::max);
        let mut tied = contenders.clone();
        tied.retain(|cell| cell.pass_rate().value() == Some(best_rate));
        let leader = cheapest(&tied, self.options.margin).cell;
        let mode = leader.key.mode;
        let bar = percent(min_pass);
        if contenders.iter().all(|cell| cell.pass_rate().interval[1] < min_pass) {
            let text = format!("No packaging reaches {bar}. The best is {}.", standing(leader));
            return self.verdict(Finding::NoneReliable, text);
        }

        let leader_cells = on_course.iter().flatten().filter(|cell| cell.key.mode == mode);
        let needed = leader_cells.filter_map(|cell| cell.pass_rate().needed_to_clear(min_pass));
        let further_trials = needed.reduce(usize::saturating_add);
        let mut text = format!("Not enough evidence. The provisional leader is {}", standing(leader));
        if tied.len() > 1 {
            text += &format!(", level with {}", count(tied.len() - 1, "other"));
        }
        text += &match further_trials {
            Some(trials) => format!(
                ". If its rate holds, {} of it on fresh cases would clear {bar}{}.",
                count(trials, "more trial"),
                up_to(leader)
            ),
            None if best_rate > min_pass => ". Smaller sizes have not been scored yet.".into(),
            None => format!(". At that rate no number of trials would clear {bar}."),
        };
        text += &caveat(leader).unwrap_or_default();
        let up_to_size = if further_trials.is_some() { leader.key.size } else { None };
        Verdict { mode: Some(mode), up_to_size, further_trials, ..self.verdict(Finding::Provisional, text) }
    }

    fn no_data(&self) -> Verdict {
        let text = if self.rungs.values().flatten().any(|cell| cell.ungraded > 0) {
            "No pass rate: no case that has ended has an expected answer or a check. Assertions and rubrics are \
             scored by `judge`."
        } else {
            "No trial has been scored yet."
        };
        self.verdict(Finding::NoData, text.into())
    }

    /// A verdict that names no mode.
    fn verdict(&self, finding: Finding, text: String) -> Verdict {
        let setting = self.setting.clone();
        Verdict { setting, sized: self.sized, finding, mode: None, up_to_size: None, further_trials: None, text }
    }
}

fn standing(cell: &Cell) -> String {
    let at_size = cell.key.size.map(|size| format!(" at size {size}")).unwrap_or_default();
    format!("{}, which passed {}{at_size}", cell.key.mode, fraction_with_interval(cell.pass_rate()))
}

fn up_to(cell: &Cell) -> String {
    cell.key.size.map(|size| format!(" up to size {size}")).unwrap_or_default()
}

/// What must be said of advice that rests on trials which may not have used the packaging.
fn caveat(cell: &Cell) -> Option<String> {
    let followed = cell.when_followed.map_or(0, |rate| rate.total);
    let total = cell.pass_rate().total;
    let mode = cell.key.mode;
    if followed == total {
        None
    } else if mode == Variant::DOC_ONLY {
        Some(" Not every doc-only trial is known to have worked by hand.".into())
    } else if cell.trials.audited > 0 {
        Some(format!(" Only {followed} of {total} {mode} answers are known to come from its program."))
    } else {
        None
    }
}

/// An author's skill can clear the bar and add nothing, so its verdict also says how it stands to doing without.
fn lift_sentences(verdict: &Verdict, comparisons: &[Comparison]) -> String {
    let mut text = String::new();
    if verdict.setting.operation.built_in().is_some() {
        return text;
    }
    for comparison in comparisons.iter().filter(|comparison| comparison.arm.setting == verdict.setting) {
        let mode = comparison.arm.mode;
        let against = comparison.against.mode;
        let is_contender = mode == Variant::SKILL || Some(mode) == verdict.mode;
        let is_yardstick = comparison.is_lift() || against == Variant::PREVIOUS;
        if comparison.factor == Factor::Mode && is_contender && is_yardstick {
            text += &format!(
                " Against {against}, {mode} is {}: {} points ({}) on {}.",
                comparison.finding(),
                points(comparison.difference),
                points_interval(comparison.interval),
                count(comparison.cases, "case"),
            );
        }
    }
    text
}
