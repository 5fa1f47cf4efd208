//! What speaks against shipping a variant, whatever its pass rate.

use super::evidence::{Answers, Evidence};
use crate::experiment::arm::{Delivery, Prompting};
use crate::experiment::request::{Request, Role};
use crate::experiment::variant::Variant;
use crate::grading::Measure;
use crate::record::finding::Method;
use crate::report::cell::Cell;
use crate::report::comparison::Comparison;
use crate::report::data::Entry;
use crate::report::discovery::for_any_request;
use crate::report::key::{Key, Requests, Series, Setting};
use crate::report::measure::{observations, rate};
use crate::report::stats::paired::Difference;
use crate::report::stats::rate::{Observation, Rate};
use crate::report::stats::small_suite::Decision;
use crate::report::table::{fraction_with_interval, points, points_interval};
use crate::report::warning::trials::ended_before_any_load;
use crate::util::named::named_enum;
use crate::util::text::count;

/// A skill that is shown to be used rightly less often than this is in doubt.
pub const USE_BAR: f64 = 0.8;
/// So is one that was seen to do so no more often than this. If that is shown too, it is decisive.
const HALF: f64 = 0.5;

named_enum! {
    pub enum Ground {
        /// It does worse than a baseline, or than its previous version.
        Worse,
        /// Its passes came without it.
        NotLoaded,
        /// Its passes came without the program that it ships.
        ProgramUnused,
        MissedTriggers,
        FalseActivation,
        /// Trials that have no score could change the verdict.
        Unscored,
    }
}

#[derive(Clone, Debug)]
pub struct Objection {
    pub ground: Ground,
    /// Whether it is established. One that is not leaves the verdict open.
    pub is_decisive: bool,
    /// A whole sentence, which names the variant.
    pub text: String,
}

impl Evidence<'_> {
    /// The objections to shipping the cell's variant for cases up to its size.
    pub fn objections(&self, cell: &Cell) -> Vec<Objection> {
        let series = cell.key.series();
        let mut objections = Vec::new();
        for yardstick in yardsticks(&series) {
            objections.extend(self.worse_than(&yardstick, &cell.key));
        }
        objections.extend(self.judged_worse(&cell.key));
        objections.extend(self.not_loaded(&series));
        objections.extend(self.program_unused(&series));
        objections.extend(self.missed_triggers(&series));
        objections.extend(self.false_activation(&series));
        if cell.pass_rate().interval[0] >= self.min_pass && self.could_be_overturned(&cell.key) {
            let text = format!("The trials that have no score could overturn what {} has shown.", cell.key.mode);
            objections.push(Objection { ground: Ground::Unscored, is_decisive: false, text });
        }
        objections
    }

    /// The two arms' answers at the key's size, and at all sizes but the larger ones. So neither a gain at one size
    /// nor the smallness of each hides a loss.
    fn paired_answers(&self, key: &Key, yardstick: &Series) -> [[Answers; 2]; 2] {
        let is_not_larger = |size: Option<usize>| key.size.is_none() || size <= key.size;
        [
            [&key.series(), yardstick].map(|series| self.answers(series, |size| size == key.size)),
            [&key.series(), yardstick].map(|series| self.answers(series, is_not_larger)),
        ]
    }

    fn worse_than(&self, yardstick: &Series, key: &Key) -> Option<Objection> {
        let pairs = self.paired_answers(key, yardstick);
        let loss = pairs.iter().find_map(|[own, theirs]| loss(&own.scored, &theirs.scored))?;
        let mode = key.mode;
        let other = yardstick.mode;
        let is_decisive = self.comparison(&key.series(), other).is_some_and(Comparison::shows_harm);
        let text = if !is_decisive {
            let figures = format!("{} points ({})", points(loss.value), points_interval(loss.interval()));
            format!("{mode} may hurt: on {} it is at {figures} against {other}.", count(loss.cases, "case"))
        } else if other.has_skill() {
            format!("{mode} hurts: the {other} version is better.")
        } else {
            format!("{mode} hurts: the baseline {other} is better.")
        };
        Some(Objection { ground: Ground::Worse, is_decisive, text })
    }

    fn comparison(&self, series: &Series, against: Variant) -> Option<&Comparison> {
        self.comparisons.iter().find(|comparison| comparison.arm == *series && comparison.against.mode == against)
    }

    /// Passes do not make up for work that a judge is shown to find worse.
    fn judged_worse(&self, key: &Key) -> Option<Objection> {
        let mut effects = self.effects.of_arm(self.data.whole_arm(key));
        let effect = effects.find(|effect| effect.judge.is_some() && effect.decision == Decision::Hurts)?;
        let text = format!("With its model-labelled scores, {} does worse than {}.", key.mode, effect.other_side());
        Some(Objection { ground: Ground::Worse, is_decisive: true, text })
    }

    /// Passes say nothing of a skill that was not used, unless it is shown that they are fewer without it.
    fn not_loaded(&self, series: &Series) -> Option<Objection> {
        if self.comparison(series, Variant::NONE).is_some_and(Comparison::shows_gain) {
            return None;
        }
        let mut uses = Vec::new();
        for entry in self.entries(series, |_| true) {
            for load in observations(&Measure::SkillLoaded, [entry]) {
                uses.push(if ran_its_code(entry) { Observation { value: 1.0, ..load } } else { load });
            }
        }
        let used = Rate::of(uses);
        let text = format!(
            "{} was loaded in {} of its trials, so the results say little of it.",
            series.mode,
            fraction_with_interval(used)
        );
        objection_to_use(Ground::NotLoaded, used.value()?, used.interval[1], text)
    }

    /// An agent may work round a program that is broken. Prose that is met with code has still done its job.
    fn program_unused(&self, series: &Series) -> Option<Objection> {
        if series.mode == Variant::DOC_ONLY {
            return None;
        }
        let mut runs = Vec::new();
        for entry in self.entries(series, |_| true) {
            if let Some(has_run) = entry.followed_mode()
                && let Some(&case) = entry.cases.first()
            {
                runs.push(Observation { case, trial: entry.number, value: f64::from(has_run) });
            }
        }
        let used = Rate::of(runs);
        let text = format!("The program of {} worked in {} of its trials.", series.mode, fraction_with_interval(used));
        objection_to_use(Ground::ProgramUnused, used.value()?, used.interval[1], text)
    }

    fn missed_triggers(&self, series: &Series) -> Option<Objection> {
        let recall = rate(&Measure::SkillLoaded, self.entries(&loading_tests(series, Request::TriggerCases), |_| true));
        let text = format!(
            "{} was loaded on {} of the requests that should load it.",
            series.mode,
            fraction_with_interval(recall)
        );
        objection_to_use(Ground::MissedTriggers, recall.value()?, recall.interval[1], text)
    }

    fn false_activation(&self, series: &Series) -> Option<Objection> {
        let loads = *self.false_activations.get(&for_any_request(&loading_tests(series, Request::NegativeCases)))?;
        let text = format!(
            "{} was loaded on {} of the requests that should not load it.",
            series.mode,
            fraction_with_interval(loads)
        );
        objection_to_use(Ground::FalseActivation, 1.0 - loads.value()?, 1.0 - loads.interval[0], text)
    }

    /// Whether it would not be shipped, were all that is still awaited to go against it. Nothing is known of the
    /// trials of a missing shard.
    fn could_be_overturned(&self, key: &Key) -> bool {
        if self.data.partial_plan.is_some() {
            return true;
        }
        let series = key.series();
        let could_miss_the_bar = self.answers(&series, |size| size == key.size).at_worst().interval[0] < self.min_pass;
        let mut pairs = yardsticks(&series).into_iter().flat_map(|yardstick| self.paired_answers(key, &yardstick));
        let could_be_worse = pairs.any(|[own, theirs]| {
            let awaits_any = !own.awaited.is_empty() || !theirs.awaited.is_empty();
            awaits_any
                && loss(&own.scored, &theirs.scored).is_none()
                && loss(&own.with_awaited_at(0.0), &theirs.with_awaited_at(1.0)).is_some()
        });
        let awaits_loading_tests = [Role::Trigger, Role::Negative].iter().any(|&role| self.awaits_half(&series, role));
        could_miss_the_bar || could_be_worse || awaits_loading_tests
    }

    /// Whether at least half of the arm's trials of this role are pending, or ended too early to tell anything.
    fn awaits_half(&self, series: &Series, role: Role) -> bool {
        let own = &series.setting;
        let mut planned = 0;
        let mut pending = 0;
        for (Key { setting, mode, .. }, entries) in self.data.arms.iter().chain(&self.data.negatives) {
            let is_same_skill = *mode == series.mode && setting.operation == own.operation;
            if is_same_skill && setting.agent.name == own.agent.name && setting.request.has_role(role) {
                planned += entries.len();
                pending += entries.iter().filter(|entry| entry.is_pending() || ended_before_any_load(entry)).count();
            }
        }
        pending > 0 && 2 * pending >= planned
    }
}

/// The arms that a variant must not do worse than: the baselines, and the previous version of an author's skill.
fn yardsticks(series: &Series) -> Vec<Series> {
    let mut yardsticks = Vec::new();
    for setting in series.setting.of_baselines() {
        yardsticks.extend([Variant::NONE, Variant::IN_PROMPT].map(|mode| Series { setting: setting.clone(), mode }));
    }
    if series.mode == Variant::SKILL {
        yardsticks.push(Series { mode: Variant::PREVIOUS, ..series.clone() });
    }
    yardsticks
}

/// The difference, if all of its interval is under zero. No correction is made, lest more arms hide a loss.
fn loss(own: &[Observation], theirs: &[Observation]) -> Option<Difference> {
    Difference::of(own, theirs).filter(|difference| difference.interval()[1] < 0.0)
}

/// An agent may find a skill's program without reading its instructions.
fn ran_its_code(entry: &Entry) -> bool {
    let method = entry.audit().and_then(|audit| audit.method);
    matches!(method, Some(Method::ShippedProgram | Method::BlockVerbatim | Method::BlockAltered))
}

/// The arm that tests only when the skill of `series` loads.
fn loading_tests(series: &Series, request: Request) -> Series {
    let setting = Setting {
        request: Requests::Only(request),
        prompting: Prompting::Default,
        delivery: Delivery::Files,
        batch: 1,
        ..series.setting.clone()
    };
    Series { setting, mode: series.mode }
}

/// `seen` is the share of trials in which the skill was used or left alone as it should, and `at_most` its upper bound.
fn objection_to_use(ground: Ground, seen: f64, at_most: f64, text: String) -> Option<Objection> {
    (seen <= HALF || at_most < USE_BAR).then_some(Objection { ground, is_decisive: at_most < HALF, text })
}
