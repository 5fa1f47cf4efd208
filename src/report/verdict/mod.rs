//! Which packaging to ship.
//!
//! This file decides, from what `evidence.rs` gathers. `objection.rs` finds what speaks against a variant, and
//! `cheapest.rs` chooses among the rest.

mod cheapest;
mod evidence;
mod objection;
mod remarks;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Options;
use super::cell::Cell;
use super::comparison::Comparison;
use super::data::Data;
use super::effect::{Effect, Effects};
use super::key::{Key, Setting};
use super::missing::Missing;
use super::table::{fraction_with_interval, percent, whole_percent};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;
use crate::util::text::count;
use cheapest::cheapest;
pub use cheapest::comparable_spreads;
use evidence::Evidence;
use objection::Objection;
pub use objection::{Ground, USE_BAR};

named_enum! {
    pub enum Finding {
        /// A packaging's lower bound clears the bar, and nothing speaks against it.
        Ship,
        /// There is a leader, but too little evidence.
        Provisional,
        /// Every packaging that could reach the bar has a decisive objection.
        NotRecommended,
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
    /// What speaks against each packaging, for those that have anything.
    pub objections: BTreeMap<Variant, BTreeSet<Ground>>,
    /// The baseline that passed more than the leader, if one did.
    pub baseline_ahead: Option<Variant>,
    pub text: String,
    /// `mode`, and any that are level with it.
    #[serde(skip)]
    pub leaders: Vec<Variant>,
    /// The objections to the packaging that it is about, as sentences.
    #[serde(skip)]
    pub doubts: Vec<String>,
}

/// A verdict for each setting. Its fixed cases and its generated ones get one each.
pub fn verdicts(
    data: &Data,
    cells: &[Cell],
    comparisons: &[Comparison],
    effects: &Effects,
    options: Options,
) -> Vec<Verdict> {
    let evidence = &Evidence::new(data, comparisons, effects, options.min_pass);
    let mut rungs_by_contest: BTreeMap<_, Rungs> = BTreeMap::new();
    for cell in cells {
        let setting = &cell.key.setting;
        let could_be_shipped =
            cell.key.mode.has_skill() && !cell.key.mode.is_ablated() && !data.arms[&cell.key][0].is_from_history();
        if could_be_shipped && !setting.request.has_role(Role::Trigger) {
            let rungs = rungs_by_contest.entry((setting, cell.key.size.is_some())).or_default();
            rungs.entry(cell.key.size).or_default().push(cell);
        }
    }

    let mut verdicts = Vec::new();
    for ((setting, sized), rungs) in rungs_by_contest {
        let objections = rungs.values().flatten().map(|cell| (&cell.key, evidence.objections(cell))).collect();
        verdicts.push(Contest { setting, sized, rungs, objections, all_cells: cells, evidence, options }.decide());
    }
    verdicts
}

/// The cells at each size, rising. Within a size the most portable comes first.
type Rungs<'a> = BTreeMap<Option<usize>, Vec<&'a Cell>>;

/// The cells among which one verdict chooses.
struct Contest<'a> {
    setting: &'a Setting,
    sized: bool,
    rungs: Rungs<'a>,
    /// It has every cell of the rungs.
    objections: BTreeMap<&'a Key, Vec<Objection>>,
    /// Those of the whole report, among which are the baselines'.
    all_cells: &'a [Cell],
    evidence: &'a Evidence<'a>,
    options: Options,
}

impl<'a> Contest<'a> {
    fn decide(&self) -> Verdict {
        let entries = self.rungs.values().flatten().flat_map(|cell| &self.evidence.data.arms[&cell.key]);
        if let Some(missing) = Missing::in_entries(entries) {
            return self.verdict(Finding::NoData, &[format!("There is no verdict, for want of {}.", missing.list())]);
        }
        let cleared = self.survivors(|cell| self.clears(cell) && self.objections[&cell.key].is_empty());
        if !cleared.is_empty() {
            return self.ship(&cleared);
        }
        let Some(first_graded) = self.rungs.values().find(|cells| cells.iter().any(|cell| cell.is_graded())) else {
            return self.no_data();
        };
        let mut hopeful = first_graded.clone();
        hopeful.retain(|cell| self.could_reach_the_bar(cell));
        if hopeful.is_empty() {
            return self.none_reliable(self.best_over_all_sizes(first_graded)[0]);
        }
        if hopeful.iter().all(|cell| self.is_ruled_out(cell)) {
            return self.not_recommended(self.best_over_all_sizes(&hopeful)[0]);
        }
        self.provisional(first_graded)
    }

    fn clears(&self, cell: &Cell) -> bool {
        cell.pass_rate().interval[0] >= self.options.min_pass
    }

    /// Whether its upper bound reaches the bar, now or if its pending trials were to pass.
    fn could_reach_the_bar(&self, cell: &Cell) -> bool {
        let at_best = self.evidence.answers(&cell.key.series(), |size| size == cell.key.size).at_best();
        cell.pass_rate().interval[1].max(at_best.interval[1]) >= self.options.min_pass
    }

    fn is_ruled_out(&self, cell: &Cell) -> bool {
        self.objections[&cell.key].iter().any(|objection| objection.is_decisive)
    }

    fn cells_of(&self, mode: Variant) -> Vec<&'a Cell> {
        self.rungs.values().flatten().copied().filter(|cell| cell.key.mode == mode).collect()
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

    /// Those of `cells` whose modes did best, with each size weighing the same.
    fn best_over_all_sizes(&self, cells: &[&'a Cell]) -> Vec<&'a Cell> {
        self.best(cells, |cell| self.cells_of(cell.key.mode).iter().filter_map(|cell| cell.pass_rate().value()).sum())
    }

    /// Those of `cells` that score highest, with the one to prefer first. One that has no grade comes last.
    fn best(&self, cells: &[&'a Cell], score: impl Fn(&Cell) -> f64) -> Vec<&'a Cell> {
        let score = |cell: &Cell| if cell.is_graded() { score(cell) } else { -1.0 };
        let highest = cells.iter().map(|cell| score(cell)).fold(f64::MIN, f64::max);
        let mut tied = cells.to_vec();
        tied.retain(|cell| score(cell) == highest);
        let preferred = cheapest(&tied, self.options.margin).cell.key.mode;
        tied.sort_by_key(|cell| cell.key.mode != preferred);
        tied
    }

    /// `cleared` has the cells that may be shipped, at one size or more.
    fn ship(&self, cleared: &[Vec<&'a Cell>]) -> Verdict {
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
        let has_rival_set_aside =
            self.rungs[&key.size].iter().filter(|cell| self.clears(cell)).count() > cleared[cleared.len() - 1].len();
        let mut sentences = vec![format!(
            "Ship {}. {subject} passed {}, which clears {}{}; {}.",
            advice.join(", then "),
            fraction_with_interval(last.cell.pass_rate()),
            percent(self.options.min_pass),
            if has_rival_set_aside { " with nothing against it" } else { "" },
            last.reason,
        )];
        if let Some(baseline) = self.baseline_ahead(last.cell) {
            sentences.push(format!("The baseline {} passed more: {}.", baseline.key.mode, rate_text(baseline)));
        }
        if let Some(&next_rung) = self.rungs.keys().nth(cleared.len())
            && let Some(size) = next_rung
        {
            sentences.push(format!("None is shown to hold through size {size}."));
        }
        sentences.extend(choices.iter().rev().find_map(|choice| remarks::method(choice.cell)));
        let verdict = self.about(last.cell, Finding::Ship, sentences);
        Verdict { mode: Some(key.mode), leaders: vec![key.mode], up_to_size: key.size, ..verdict }
    }

    fn none_reliable(&self, leader: &'a Cell) -> Verdict {
        let opening = format!("No packaging reaches {}{}.", percent(self.options.min_pass), at_size(leader));
        let standing = self.standing("The best of them is", leader);
        self.about(leader, Finding::NoneReliable, vec![opening, format!("{standing}.")])
    }

    fn not_recommended(&self, leader: &'a Cell) -> Verdict {
        let mut sentences = vec![format!("Not recommended: {}, which passed {}.", leader.key.mode, rate_text(leader))];
        sentences.extend(remarks::method(leader));
        self.about(leader, Finding::NotRecommended, sentences)
    }

    /// `first_graded` has the cells at the smallest size that has a grade. Not all of them are ruled out.
    fn provisional(&self, first_graded: &[&'a Cell]) -> Verdict {
        let min_pass = self.options.min_pass;
        let on_course =
            self.survivors(|cell| cell.pass_rate().needed_to_clear(min_pass).is_some() && !self.is_ruled_out(cell));
        let tied = match on_course.last() {
            Some(cells) => self.best(cells, |cell| cell.pass_rate().value().unwrap_or(0.0)),
            None => {
                let mut contenders = first_graded.to_vec();
                contenders.retain(|cell| !self.is_ruled_out(cell));
                self.best_over_all_sizes(&contenders)
            }
        };
        let leader = tied[0];
        let mode = leader.key.mode;
        let mut standing = self.standing("The provisional leader is", leader);
        if tied.len() > 1 {
            standing += &format!(", level with {}", count(tied.len() - 1, "other"));
        }
        // An author's skill has had its answer on these cases, and this is about the bar.
        let opening = if mode.is_packaging() || self.effects().is_empty() {
            "Not enough evidence.".to_owned()
        } else {
            format!("A pass rate of {} on cases like these is not shown.", percent(min_pass))
        };
        let mut sentences = vec![format!("{opening} {standing}.")];

        let leader_cells = on_course.iter().flatten().filter(|cell| cell.key.mode == mode);
        let needed = leader_cells.filter_map(|cell| cell.pass_rate().needed_to_clear(min_pass));
        let needed = needed.reduce(usize::saturating_add);
        sentences.extend(self.outlook(leader, needed));
        sentences.extend(remarks::method(leader));

        let further_trials = needed.filter(|trials| *trials > 0);
        let up_to_size = if further_trials.is_some() { leader.key.size } else { None };
        let leaders = tied.iter().map(|cell| cell.key.mode).collect();
        let verdict = self.about(leader, Finding::Provisional, sentences);
        Verdict { mode: Some(mode), leaders, up_to_size, further_trials, ..verdict }
    }

    /// What it would take for the provisional leader to clear the bar. `needed` is the number of further trials.
    fn outlook(&self, leader: &Cell, needed: Option<usize>) -> Option<String> {
        let bar = percent(self.options.min_pass);
        Some(match needed {
            // It clears the bar already, and an objection says what holds it back.
            Some(0) => return None,
            Some(trials) => format!(
                "If its rate holds, {} of it on fresh cases would clear {bar}{}.",
                count(trials, "more trial"),
                up_to(leader)
            ),
            None if leader.pass_rate().value()? > self.options.min_pass => {
                "Smaller sizes have not been scored yet.".into()
            }
            None => format!("At that rate no number of trials would clear {bar}{}.", at_size(leader)),
        })
    }

    /// What is known of whether each of its variants helps.
    fn effects(&self) -> Vec<&Effect> {
        let arms: BTreeSet<_> =
            self.rungs.values().flatten().map(|cell| self.evidence.data.whole_arm(&cell.key)).collect();
        arms.into_iter().flat_map(|series| self.evidence.effects.of_arm(series)).collect()
    }

    fn why_no_effect(&self) -> String {
        let Some(cell) = self.rungs.values().flatten().find(|cell| cell.ungraded > 0) else {
            return "No trial has been scored yet.".into();
        };
        let judged = self.evidence.effects.judged.as_ref();
        match judged.and_then(|judged| judged.of_arm(&self.evidence.data.whole_arm(&cell.key))) {
            Some(score) => format!(
                "{} scored {} (model-labelled). Whether it helps takes a baseline, which `skillgauge eval` runs.",
                cell.key.mode,
                whole_percent(score)
            ),
            None => "No program grades these cases. `skillgauge eval` has a judge score any assertions that they have."
                .into(),
        }
    }

    fn no_data(&self) -> Verdict {
        let mut sentences: Vec<_> = self.effects().into_iter().map(Effect::text).collect();
        if sentences.is_empty() {
            sentences.push(self.why_no_effect());
        }
        self.add_objections(&mut sentences, self.rungs.values().flatten().copied());
        self.verdict(Finding::NoData, &sentences)
    }

    /// The cell of the baseline that passed the most of such cases, if that is more than `leader` did.
    fn baseline_ahead(&self, leader: &Cell) -> Option<&'a Cell> {
        let settings = self.setting.of_baselines();
        let rate = |cell: &Cell| cell.pass_rate().value().unwrap_or(0.0);
        let baselines = self.all_cells.iter().filter(|cell| {
            !cell.key.mode.has_skill() && cell.key.size == leader.key.size && settings.contains(&cell.key.setting)
        });
        baselines.filter(|cell| rate(cell) > rate(leader)).max_by(|a, b| rate(a).total_cmp(&rate(b)))
    }

    /// Names the leader after `title`. One that is behind a baseline gets no title.
    fn standing(&self, title: &str, leader: &Cell) -> String {
        let own = format!("{}, which passed {}", leader.key.mode, rate_text(leader));
        match self.baseline_ahead(leader) {
            Some(baseline) => {
                format!("The baseline {} passed {}, more than {own}", baseline.key.mode, rate_text(baseline))
            }
            None => format!("{title} {own}"),
        }
    }

    /// Adds the objections to `cells`. Each ground is given once for a mode, from the first cell that has it.
    fn add_objections(&self, sentences: &mut Vec<String>, cells: impl Iterator<Item = &'a Cell>) {
        let mut given = BTreeSet::new();
        for cell in cells {
            let objections = &self.objections[&cell.key];
            let new = objections.iter().filter(|objection| !given.contains(&(cell.key.mode, objection.ground)));
            sentences.extend(new.map(|objection| objection.text.clone()));
            given.extend(objections.iter().map(|objection| (cell.key.mode, objection.ground)));
        }
    }

    /// A verdict that goes on from `sentences` with all else that bears on its leader, and with what holds back
    /// any other packaging that did as well or clears the bar.
    fn about(&self, leader: &'a Cell, finding: Finding, mut sentences: Vec<String>) -> Verdict {
        let own_cells = self.cells_of(leader.key.mode);
        let rivals = self.rungs[&leader.key.size].iter();
        let as_good = rivals.filter(|cell| cell.pass_rate().value() >= leader.pass_rate().value());
        let clearing = self.rungs.values().flatten().filter(|cell| self.clears(cell));
        self.add_objections(&mut sentences, [&leader].into_iter().chain(as_good).chain(clearing).copied());
        sentences.extend(remarks::by_size(&own_cells));
        sentences.extend(remarks::endings(leader, self.evidence));
        sentences.extend(remarks::differences(leader, self.evidence));
        let baseline_ahead = self.baseline_ahead(leader).map(|cell| cell.key.mode);
        let mut doubts = Vec::new();
        self.add_objections(&mut doubts, own_cells.into_iter());
        Verdict { baseline_ahead, doubts, ..self.verdict(finding, &sentences) }
    }

    /// A verdict that names no mode.
    fn verdict(&self, finding: Finding, sentences: &[String]) -> Verdict {
        let mut objections: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (key, of_cell) in &self.objections {
            for objection in of_cell {
                objections.entry(key.mode).or_default().insert(objection.ground);
            }
        }
        Verdict {
            setting: self.setting.clone(),
            sized: self.sized,
            finding,
            mode: None,
            up_to_size: None,
            further_trials: None,
            objections,
            baseline_ahead: None,
            text: sentences.join(" "),
            leaders: Vec::new(),
            doubts: Vec::new(),
        }
    }
}

fn rate_text(cell: &Cell) -> String {
    if cell.is_graded() { fraction_with_interval(cell.pass_rate()) + &at_size(cell) } else { "nothing yet".into() }
}

fn at_size(cell: &Cell) -> String {
    cell.key.size.map(|size| format!(" at size {size}")).unwrap_or_default()
}

fn up_to(cell: &Cell) -> String {
    cell.key.size.map(|size| format!(" up to size {size}")).unwrap_or_default()
}
