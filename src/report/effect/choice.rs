//! Which of an author's packagings to ship: the cheapest that is not shown to be worse than the best, on these cases.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::marks::{MarkedCase, MarkedTrial};
use super::pairs::{OtherModel, Pairs, score_alone};
use super::{Effect, Maker};
use crate::experiment::arm::Arm;
use crate::experiment::plan::Question;
use crate::experiment::variant::Variant;
use crate::report::cost::Cost;
use crate::report::key::{Series, Setting};
use crate::report::stats::mean;
use crate::report::stats::small_suite::{Bounds, Decision, Rule};
use crate::report::table::{bounds_text, percent};
use crate::util::text::count;

#[derive(Serialize)]
pub struct Choice {
    #[serde(flatten)]
    pub setting: Setting,
    /// The one that is chosen, unless something speaks against it.
    pub ship: Option<Variant>,
    /// The cheapest that is not shown to be worse than the best.
    pub chosen: Variant,
    pub best: Variant,
    /// The cost that decided, if any could be compared.
    pub cost: Option<Cost>,
    /// Every two packagings make one, since it is the data that picks the best.
    pub comparisons: usize,
    /// How far under any other packaging the chosen one may score, at 95%.
    pub largest_loss: f64,
    /// Whether that is more than the margin.
    pub is_provisional: bool,
    pub is_model_labelled: bool,
    /// From the most portable to the least.
    pub packagings: Vec<Standing>,
    pub text: String,
    /// The start of that text, which says what to do.
    #[serde(skip)]
    pub advice: String,
    /// The sentences that say why, and not how sure it is.
    #[serde(skip)]
    pub grounds: Vec<String>,
    /// The arms of each comparison that more rounds could still tighten.
    #[serde(skip)]
    pub open: Vec<BTreeSet<Arm>>,
}

#[derive(Serialize)]
pub struct Standing {
    pub mode: Variant,
    pub model_written: bool,
    pub score: Bounds,
    /// Its score less the best one's, on the trials that both have, with the interval.
    pub against_best: Option<(f64, [f64; 2])>,
    pub is_shown_worse: bool,
    pub against_no_skill: Decision,
    /// The mean for a task, of each cost that all of its trials reported.
    pub costs: BTreeMap<Cost, f64>,
}

impl Maker<'_> {
    /// One for each setting in which `eval --packagings` has scored several. `effects` are this judge's.
    pub(super) fn choices(&self, effects: &[Effect]) -> Vec<Choice> {
        let is_asked = self.data.runs.iter().any(|run| run.manifest.plan.question() == Some(&Question::WhichPackaging));
        let is_entered =
            |effect: &&Effect| is_asked && effect.series.mode.is_packaging() && effect.against == Variant::NONE;
        let entered: Vec<_> = effects.iter().filter(is_entered).collect();
        let fields: Vec<_> = entered.chunk_by(|a, b| a.series.setting == b.series.setting).collect();
        let comparisons = fields.iter().map(|field| field.len() * (field.len() - 1) / 2).sum();

        // A packaging that lacks a dependency or a score could be the best, so nothing is chosen without it.
        let can_choose = |field: &[&Effect]| field.len() > 1 && field.iter().all(|effect| effect.lift.is_some());
        let choose = |field: &[&Effect]| {
            let rule = Rule { comparisons, margin: field[0].rule.margin };
            Field { maker: self, cases: self.cases_of(&field[0].series.setting), effects: field, rule }.choose()
        };
        fields.into_iter().filter(|field| can_choose(field)).map(choose).collect()
    }
}

/// Why the packaging that would be chosen is not to be shipped. Each part is a sentence.
struct Objection {
    advice: &'static str,
    reason: String,
}

/// The packagings of one setting, each by its effect against no skill.
struct Field<'a> {
    maker: &'a Maker<'a>,
    cases: &'a [MarkedCase<'a>],
    effects: &'a [&'a Effect],
    rule: Rule,
}

impl Field<'_> {
    fn series(&self, mode: Variant) -> Series {
        Series { mode, ..self.effects[0].series.clone() }
    }

    fn pairs(&self, mode: Variant, against: Variant) -> Pairs<'_> {
        let [own, other] = [mode, against].map(|mode| self.series(mode));
        Pairs::of(self.cases, &|trial| trial.series == own, &|trial| trial.series == other, OtherModel::IsUnknown)
    }

    fn choose(&self) -> Choice {
        let mut packagings: Vec<_> = self.effects.iter().map(|effect| self.standing(effect)).collect();
        let by_score = |a: &&Standing, b: &&Standing| a.score.worst.total_cmp(&b.score.worst);
        let best = packagings.iter().rev().max_by(by_score).expect("there are several").mode;
        for standing in packagings.iter_mut().filter(|standing| standing.mode != best) {
            let pairs = self.pairs(standing.mode, best);
            let look = pairs.look(self.rule);
            standing.against_best = pairs.means().map(|[own, other]| (own - other, look.interval));
            standing.is_shown_worse = look.decision == Decision::Hurts;
        }

        let left: Vec<_> = packagings.iter().filter(|standing| !standing.is_shown_worse).collect();
        let (chosen, cost) = cheapest(&left, self.maker.options.margin);
        let mut largest_loss: f64 = 0.0;
        let mut open = Vec::new();
        for other in packagings.iter().filter(|other| other.mode != chosen.mode) {
            let pairs = self.pairs(chosen.mode, other.mode);
            let loss = -pairs.look(self.rule).interval[0];
            largest_loss = largest_loss.max(loss);
            if loss > self.rule.margin {
                open.push(pairs.arms());
            }
        }

        let objection = self.objection(chosen, best);
        let mut choice = Choice {
            setting: self.effects[0].series.setting.clone(),
            ship: objection.is_none().then_some(chosen.mode),
            chosen: chosen.mode,
            best,
            cost,
            comparisons: self.rule.comparisons,
            largest_loss: largest_loss + 0.0,
            is_provisional: !open.is_empty(),
            is_model_labelled: self.effects[0].judge.is_some(),
            packagings: Vec::new(),
            text: String::new(),
            advice: String::new(),
            grounds: Vec::new(),
            open,
        };
        let doubt = if choice.is_provisional { ", provisionally" } else { "" };
        let advice = match &objection {
            Some(Objection { advice, reason }) => format!("{advice} {reason}"),
            None => format!("Ship {}{doubt}.", chosen.mode),
        };
        let [standing, risk, remarks] = self.sentences(&choice, chosen, &packagings);
        choice.text = format!("{advice} {}", [&standing[..], &risk, &remarks].concat().join(" "));
        let why_not = objection.map(|objection| objection.reason);
        choice.grounds = why_not.into_iter().chain(standing).chain(remarks).collect();
        Choice { packagings, advice, ..choice }
    }

    /// Why the chosen one is not to be shipped. On few trials, even the worst is not shown to be worse than the best.
    fn objection(&self, chosen: &Standing, best: Variant) -> Option<Objection> {
        let (none, too_early) = ("Ship none.", "It is too early to choose.");
        let (advice, reason) = if chosen.against_no_skill == Decision::Hurts {
            (none, "that does worse than no skill".into())
        } else if self.effects.iter().any(|effect| effect.basis.awaited > 0) {
            (too_early, "some trials have no score yet".into())
        } else if chosen.against_best.is_some_and(|(lead, _)| -lead > self.rule.margin) {
            (too_early, format!("{best} scored far more"))
        } else if chosen.score.best == 0.0 {
            (none, "that scored nothing".into())
        } else {
            return None;
        };
        Some(Objection { advice, reason: format!("The choice would be {}, but {reason}.", chosen.mode) })
    }

    fn standing(&self, effect: &Effect) -> Standing {
        let is_own = |trial: &MarkedTrial| trial.series == effect.series;
        let definitions = || self.maker.data.definitions_of(effect.series.setting.operation);
        let costs = Cost::ALL.iter().filter_map(|&cost| Some((cost, mean_cost(cost, self.cases, &is_own)?)));
        Standing {
            mode: effect.series.mode,
            model_written: definitions().any(|definition| definition.model_written.contains(&effect.series.mode)),
            score: score_alone(self.cases, &is_own).unwrap_or(Bounds::UNKNOWN),
            against_best: None,
            is_shown_worse: false,
            against_no_skill: effect.decision,
            costs: costs.collect(),
        }
    }

    /// Sentences on where the chosen one stands, on what may be lost by it, and on all else.
    fn sentences(&self, choice: &Choice, chosen: &Standing, all: &[Standing]) -> [Vec<String>; 3] {
        let label = if choice.is_model_labelled { " (model-labelled)" } else { "" };
        let rank =
            match all.iter().find(|standing| standing.mode == choice.best && standing.score.worst > chosen.score.worst)
            {
                Some(best) => format!("against {} for the best, {}", bounds_text(best.score), best.mode),
                None => "and none scored more".into(),
            };
        let standing = vec![
            self.reason(choice, chosen, all),
            format!("On these cases it scored {}{label}, {rank}.", bounds_text(chosen.score)),
        ];

        let mut risk = vec![format!(
            "The largest loss that the data still allows is {} (95%, corrected for {}).",
            count((choice.largest_loss * 100.0).ceil() as usize, "point"),
            count(choice.comparisons, "comparison")
        )];
        if choice.is_provisional {
            risk.push("That is more than --lift-margin; more --trials or more cases would narrow it.".into());
        }

        let mut remarks = Vec::new();
        if matches!(chosen.against_no_skill, Decision::Undecided | Decision::NoDifference) {
            remarks.push("It is not shown to do better than no skill.".into());
        }
        if chosen.model_written {
            remarks.push("A model wrote it, so read it first.".into());
        }
        [standing, risk, remarks]
    }

    fn reason(&self, choice: &Choice, chosen: &Standing, all: &[Standing]) -> String {
        let left: Vec<_> = all.iter().filter(|standing| !standing.is_shown_worse).collect();
        if left.len() == 1 {
            return "Every other packaging is shown to be worse.".into();
        }
        let among = format!("Of the {} that are not shown to be worse than the best, it is", left.len());
        let Some(cost) = choice.cost else { return format!("{among} the most portable, as no cost can be compared.") };
        let own = chosen.costs[&cost];
        let rank = if left.iter().any(|other| other.costs[&cost] < own) {
            format!("the most portable within {} of the cheapest", percent(self.maker.options.margin))
        } else {
            "the cheapest".into()
        };
        format!("{among} {rank}, at {} a task.", cost.show_with_unit(own))
    }
}

/// Each case weighs the same. `None` unless every trial reported the cost.
fn mean_cost(cost: Cost, cases: &[MarkedCase], is_own: &dyn Fn(&MarkedTrial) -> bool) -> Option<f64> {
    let mut of_cases = Vec::new();
    for case in cases {
        let attempts = case.trials.iter().filter(|trial| is_own(trial)).filter_map(|trial| trial.entry.attempt());
        let spent: Vec<_> = attempts.map(|row| cost.of(row)).collect::<Option<_>>()?;
        if !spent.is_empty() {
            of_cases.push(mean(spent));
        }
    }
    if of_cases.is_empty() { None } else { Some(mean(of_cases)) }
}

/// The first of those that cost within `margin` of the least, and the cost that was compared.
fn cheapest<'a>(left: &[&'a Standing], margin: f64) -> (&'a Standing, Option<Cost>) {
    for cost in Cost::DECIDING {
        let Some(costs) = left.iter().map(|one| one.costs.get(&cost).copied()).collect::<Option<Vec<_>>>() else {
            continue;
        };
        // A model that is free of charge has a price of zero, which tells nothing apart.
        if costs.iter().any(|spent| *spent > 0.0) {
            let least = costs.iter().copied().fold(f64::INFINITY, f64::min);
            let first = costs.iter().position(|spent| *spent <= least * (1.0 + margin)).unwrap_or(0);
            return (left[first], Some(cost));
        }
    }
    (left[0], None)
}
