//! Whether an author's skill helps: how it stands to no skill, and to its older versions, on the cases that were run.
//!
//! `contest.rs` chooses the arms, `marks.rs` gathers each trial's marks, `pairs.rs` pairs two arms' scores,
//! and `stats/small_suite` decides. `words.rs` says the result, `grid.rs` lays the marks out, and `loads.rs`
//! counts the loading of skills. `choice.rs` and `ablation.rs` answer the other two questions that `eval` can ask.

pub mod ablation;
pub mod choice;
mod contest;
pub mod grid;
pub mod judged;
pub mod loads;
pub mod marks;
pub mod pairs;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use super::Options;
use super::cost::Cost;
use super::data::Data;
use super::endings::Endings;
use super::judged::{JudgeName, Judged};
use super::key::{Series, Setting};
use super::labels::Labels;
use super::missing::Missing;
use super::stats::small_suite::{Bounds, Decision, Look, Rule};
use super::stats::{ALPHA, mean};
use crate::experiment::arm::Arm;
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::util::error::Result;
use ablation::Ablation;
use choice::Choice;
use contest::{Contest, contests};
use grid::Grid;
use judged::JudgedResults;
use loads::Loads;
use marks::{MarkedCase, MarkedCases, MarkedTrial};
use pairs::{Basis, OtherModel, Pairs, Sensitivity, score_alone};

/// A lift within this of zero is not worth having, unless the user says otherwise.
pub const DEFAULT_LIFT_MARGIN: f64 = 0.15;
/// No more rounds than this are proposed as a way to decide.
const MOST_PROPOSED_ROUNDS: usize = 25;

#[derive(Default)]
pub struct Effects {
    /// Those of one skill's arm are together, with the one against no skill first.
    pub list: Vec<Effect>,
    /// The marks of the first judge.
    pub grid: Grid,
    /// If there is a judge.
    pub judged: Option<JudgedResults>,
    /// These two go by the first judge too.
    pub choices: Vec<Choice>,
    pub ablation: Option<Ablation>,
}

#[derive(Debug)]
pub struct Effect {
    /// The skill's arm, in words that tell it from the report's others.
    pub subject: String,
    pub series: Series,
    pub against: Variant,
    pub decision: Decision,
    /// Its score and the other side's, on what is known of both.
    pub scores: Option<[f64; 2]>,
    pub lift: Option<f64>,
    pub interval: [f64; 2],
    pub rule: Rule,
    /// Its score on all that it was asked, in all of its trials.
    pub own_score: Option<Bounds>,
    /// The least and the most that the two scores can be, with what is unknown.
    pub score_bounds: Option<[Bounds; 2]>,
    pub basis: Basis,
    pub sensitivity: Sensitivity,
    /// Whether the author has cases that its run left out.
    pub has_skipped_cases: bool,
    /// The judge whose scores are in it, if any are.
    pub judge: Option<JudgeName>,
    /// Whether it is the first judge's, or needs none. Those are the ones that `eval` goes by.
    pub is_deciding: bool,
    /// Whether the other side is one that `no-regression` holds it to.
    pub is_against_yardstick: bool,
    /// The number that `eval` gave the other side, if that is an earlier version.
    pub version: Option<usize>,
    pub on_other_cases: Option<WiderClaim>,
    /// What a trial takes beyond one of the other side's, where all of them reported it.
    pub extra: BTreeMap<Cost, Option<f64>>,
    pub loads: Loads,
    /// How many of the other side's trials were reused, and when the oldest was made.
    pub reused: Option<(usize, String)>,
    /// How the other side's trials that did not finish ended.
    pub unfinished_against: Option<String>,
    /// What else differs between the sides. If anything does, nothing is decided.
    pub confounded_by: Vec<String>,
    /// What the skill's own programs lacked, on either side. If they lacked anything, it has no scores.
    pub missing: Option<Missing>,
    /// If it is undecided, the number of rounds in all that would decide it, were the scores to hold.
    pub rounds_needed: Option<usize>,
    /// The arms of both sides.
    pub arms: BTreeSet<Arm>,
}

/// The lift on cases like these, of which they are taken to be a sample.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct WiderClaim {
    pub interval: [f64; 2],
    pub shown: bool,
}

impl Effects {
    pub fn of(data: &Data, judged: Option<&Judged>, options: Options) -> Result<Self> {
        let mut effects = Self::default();
        if data.definitions.is_empty() {
            return Ok(effects);
        }
        let mut judges: Vec<_> = judged.iter().flat_map(|judged| &judged.judges).map(Some).collect();
        if judges.is_empty() {
            judges.push(None);
        }
        let contests = contests(data);
        let labels = &labels_of(contests.iter().map(|contest| &contest.series.setting));
        for (position, judge) in judges.into_iter().enumerate() {
            let marked = marks::mark(data, judged, judge.map(|judge| judge.label.as_str()))?;
            let maker = Maker { data, marked: &marked, judge, is_first_judge: position == 0, labels, options };
            let mut made = maker.effects(&contests);
            if position == 0 {
                effects.choices = maker.choices(&made);
                effects.ablation = maker.ablation();
                effects.grid = Grid::of(&marked, &made);
                effects.judged = judge.map(|judge| JudgedResults::of(&marked, &judge.label));
            } else {
                made.retain(|effect| effect.judge.is_some());
            }
            effects.list.extend(made);
        }
        Ok(effects)
    }

    pub fn labels(&self) -> Labels {
        labels_of(self.list.iter().map(|effect| &effect.series.setting))
    }

    pub fn is_about(&self, setting: &Setting) -> bool {
        self.list.iter().any(|effect| effect.series.setting == *setting)
    }

    /// The first judge's effects of an arm, as `Data::whole_arm` gives it.
    pub fn of_arm(&self, series: Series) -> impl Iterator<Item = &Effect> {
        self.list.iter().filter(move |effect| effect.is_deciding && effect.series == series)
    }
}

/// A skill that was only tested for loading is known by its name alone.
fn labels_of<'a>(settings: impl Iterator<Item = &'a Setting>) -> Labels {
    Labels::new(settings.filter(|setting| setting.request.has_role(Role::Task)))
}

/// Makes the effects of one judge.
struct Maker<'a> {
    data: &'a Data<'a>,
    marked: &'a MarkedCases<'a>,
    judge: Option<&'a JudgeName>,
    is_first_judge: bool,
    labels: &'a Labels,
    options: Options,
}

impl<'a> Maker<'a> {
    fn cases_of(&self, setting: &Setting) -> &'a [MarkedCase<'a>] {
        self.marked.get(&setting.operation).map_or(&[], Vec::as_slice)
    }

    fn effects(&self, contests: &[Contest]) -> Vec<Effect> {
        // A flow's step that has no grader only leads up to those that have.
        let has_criteria =
            |contest: &Contest| self.cases_of(&contest.series.setting).iter().any(|case| !case.lines.is_empty());
        let scored_runs: BTreeSet<_> =
            contests.iter().filter(|contest| has_criteria(contest)).map(|contest| contest.entry.run_index).collect();
        let kept: Vec<_> = contests
            .iter()
            .filter(|contest| has_criteria(contest) || !scored_runs.contains(&contest.entry.run_index))
            .collect();
        kept.iter().map(|contest| self.effect(contest, self.rule(contest, &kept))).collect()
    }

    /// The contests against one kind of arm share the chance of a false finding. A library's run counts those of
    /// the other skills too, whether or not they are in this report.
    fn rule(&self, contest: &Contest, all: &[&Contest]) -> Rule {
        let alike = all.iter().filter(|other| other.against.mode == contest.against.mode);
        let in_its_run = alike.clone().filter(|other| other.entry.run_index == contest.entry.run_index).count();
        let evaluation = contest.evaluation();
        let comparisons = match evaluation {
            Some(evaluation) if evaluation.skills_compared > 1 => in_its_run * evaluation.skills_compared,
            _ => alike.count(),
        };
        let margin = self.options.lift_margin.or(evaluation.map(|evaluation| evaluation.lift_margin));
        Rule { comparisons, margin: margin.unwrap_or(DEFAULT_LIFT_MARGIN) }
    }

    fn effect(&self, contest: &Contest, rule: Rule) -> Effect {
        let Contest { series, against, .. } = contest;
        let cases = self.cases_of(&series.setting);
        let is_own = |trial: &MarkedTrial| trial.series == *series;
        let is_other = |trial: &MarkedTrial| trial.series == *against;
        let trials = cases.iter().flat_map(|case| &case.trials).filter(|trial| is_own(trial) || is_other(trial));
        let missing = Missing::in_entries(trials.map(|trial| trial.entry));
        let cases = if missing.is_some() { &[] } else { cases };
        let pairs = Pairs::of(cases, &is_own, &is_other, OtherModel::IsUnknown);
        let basis = pairs.basis;
        let scores = pairs.means();
        let lift = scores.map(|[own, other]| own - other);
        let confounded_by = self.confounders(&pairs);
        let Look { decision, interval } = pairs.look(rule);
        let decision = if confounded_by.is_empty() { decision } else { Decision::Undecided };

        let could_go_on = decision == Decision::Undecided && basis.awaited == 0 && confounded_by.is_empty();
        let most_rounds = if could_go_on { MOST_PROPOSED_ROUNDS.max(basis.rounds + 10) } else { 0 };
        let others = pairs.entries.iter().map(|[_, other]| *other);
        let reused: Vec<_> = others.clone().filter_map(|entry| entry.row?.reused_from.as_ref()).collect();
        let evaluation = contest.evaluation();
        let is_against_yardstick = match evaluation {
            Some(evaluation) if series.mode == Variant::SKILL => evaluation.yardsticks.contains(&against.mode),
            _ => against.mode == Variant::NONE,
        };
        Effect {
            subject: self.subject(series),
            series: series.clone(),
            against: against.mode,
            decision,
            scores,
            lift,
            interval,
            rule,
            own_score: score_alone(cases, &is_own),
            score_bounds: pairs.mean_bounds(),
            basis,
            sensitivity: pairs.sensitivity(rule),
            has_skipped_cases: !contest.entry.run.manifest.plan.skipped_cases.is_empty(),
            judge: if basis.is_judged { self.judge.cloned() } else { None },
            is_deciding: self.is_first_judge,
            is_against_yardstick,
            version: evaluation.and_then(|evaluation| evaluation.earlier_versions.get(&against.mode).copied()),
            on_other_cases: wider_claim(&pairs, decision, interval, rule),
            extra: Cost::ALL.iter().map(|&cost| (cost, extra(cost, &pairs))).collect(),
            loads: Loads::of(self.data, series),
            reused: reused.iter().min().map(|oldest| (reused.len(), oldest.to_string())),
            unfinished_against: Endings::of(others).unfinished(),
            confounded_by,
            missing,
            rounds_needed: rule.rounds_to_decide(&pairs.by_case, basis.rounds, most_rounds),
            arms: pairs.arms(),
        }
    }

    fn subject(&self, series: &Series) -> String {
        let name = self.labels.name(&series.setting);
        if series.mode == Variant::SKILL { name } else { format!("{name} as {}", series.mode) }
    }

    fn confounders(&self, pairs: &Pairs) -> Vec<String> {
        let scored = |side: usize| pairs.entries.iter().map(move |pair| pair[side]).filter(|entry| entry.is_scored());
        let [runs, other_runs] = [0, 1].map(|side| scored(side).map(|entry| entry.run_index).collect());
        self.data.conditions.confounders(&runs, &other_runs)
    }
}

/// What does not hold of these cases is not claimed of others. So the interval takes in the one for these cases, which
/// alone allows for an early stop and for unknown marks.
fn wider_claim(pairs: &Pairs, decision: Decision, on_these_cases: [f64; 2], rule: Rule) -> Option<WiderClaim> {
    let difference = pairs.on_other_cases()?;
    let [low, high] = difference.interval();
    let interval = [low.min(on_these_cases[0]), high.max(on_these_cases[1])];
    let shown = match decision {
        Decision::Helps | Decision::Hurts => difference.p_value() <= ALPHA / rule.comparisons as f64,
        Decision::NoDifference => interval.iter().all(|end| end.abs() <= rule.margin),
        Decision::Undecided => false,
    };
    Some(WiderClaim { interval, shown })
}

fn extra(cost: Cost, pairs: &Pairs) -> Option<f64> {
    let attempts = pairs.entries.iter().filter_map(|[own, other]| own.attempt().zip(other.attempt()));
    let differences: Vec<_> =
        attempts.map(|(own, other)| Some(cost.of(own)? - cost.of(other)?)).collect::<Option<_>>()?;
    if differences.is_empty() { None } else { Some(mean(differences)) }
}

impl Effect {
    /// Whether no task loaded the skill, or, if it has none, no trigger.
    pub fn was_never_loaded(&self) -> bool {
        let loads = if self.loads.on_tasks.total > 0 { self.loads.on_tasks } else { self.loads.on_triggers };
        loads.total > 0 && loads.loaded == 0
    }
}
