//! What each part of a skill earns, from the arms that lack it. Each of those is held against the whole skill alone.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Maker;
use super::loads::{LoadCount, Loads};
use super::marks::MarkedTrial;
use super::pairs::{OtherModel, Pairs, score_alone};
use crate::experiment::plan::{Question, Screening};
use crate::experiment::skills::parts::Part;
use crate::experiment::variant::Variant;
use crate::report::Missing;
use crate::report::key::Series;
use crate::report::stats::small_suite::{Bounds, Decision, Rule};
use crate::report::table::bounds_text;
use crate::util::named::named_enum;
use crate::util::text::{clip, count, some_of};

/// A difference that would be shown at this level is worth following up, though it is no finding. It is just over a
/// tenth, to take in a single case that differs in each of three rounds.
const LEVEL_OF_A_HINT: f64 = 0.101;

named_enum! {
    pub enum PartFinding {
        /// The skill is shown to do worse without it.
        Earns,
        /// The skill is shown to do better without it.
        Harms,
        /// The scores differed, by too little or too seldom to be shown.
        MayMatter,
        NoEffectSeen,
        /// It has no scores yet, or the skill was never loaded.
        NotMeasured,
    }
}

#[derive(Serialize)]
pub struct Ablation {
    #[serde(flatten)]
    pub series: Series,
    pub whole_score: Option<Bounds>,
    pub is_model_labelled: bool,
    /// Every finding and interval is corrected for this number, which is that of the parts.
    pub comparisons: usize,
    pub parts: Vec<PartEffect>,
    /// Every removal that was tried, by its variant.
    pub removals: BTreeMap<Variant, Removal>,
    pub trials: usize,
    /// What as many rounds would have taken for the whole skill and for each part alone.
    pub trials_without_groups: usize,
    pub loads: LoadCount,
    pub text: Vec<String>,
}

#[derive(Serialize)]
pub struct PartEffect {
    /// It is counted from 1, as in the variants' names.
    pub number: usize,
    #[serde(flatten)]
    pub part: Part,
    pub finding: PartFinding,
    /// The removal whose figures stand for it.
    pub removed_in: Variant,
}

#[derive(Clone, Copy, Serialize)]
pub struct Removal {
    pub parts: usize,
    pub rounds: usize,
    /// The whole skill's score less this variant's.
    pub earns: Option<f64>,
    pub interval: [f64; 2],
    /// Whether the scores differ by the margin or more, or with some consistency.
    pub has_hint: bool,
    /// Whether the interval leaves out zero, or lies within the margin.
    pub is_decided: bool,
}

impl Removal {
    fn finding(&self) -> PartFinding {
        match self.interval {
            _ if self.earns.is_none() => PartFinding::NotMeasured,
            [low, _] if low > 0.0 && self.parts == 1 => PartFinding::Earns,
            [_, high] if high < 0.0 && self.parts == 1 => PartFinding::Harms,
            _ if self.has_hint => PartFinding::MayMatter,
            _ => PartFinding::NoEffectSeen,
        }
    }

    /// The most that its parts may earn, in whole points.
    pub fn largest_effect(&self) -> usize {
        (self.interval[1] * 100.0).ceil() as usize
    }
}

impl Maker<'_> {
    /// `None` unless the report is of a run of `eval --ablate`.
    pub(super) fn ablation(&self) -> Option<Ablation> {
        let (key, entries) = self.data.arms.iter().find(|(key, _)| key.mode == Variant::SKILL)?;
        let evaluation = entries[0].run.manifest.plan.evaluation.as_ref()?;
        let Question::WhatToCut(screening) = &evaluation.question else { return None };
        let series = self.data.whole_arm(key);
        let cases = self.cases_of(&series.setting);
        let margin = self.options.lift_margin.unwrap_or(evaluation.lift_margin);
        let rule = Rule { comparisons: screening.parts.len(), margin };
        let is_whole = |trial: &MarkedTrial| trial.series.mode == Variant::SKILL;

        let tried = self.data.arms.keys().map(|key| key.mode).filter(|mode| mode.is_ablated());
        let mut removals = BTreeMap::new();
        let mut is_judged = false;
        for variant in BTreeSet::from_iter(tried.chain(screening.groups.iter().copied())) {
            let pairs = Pairs::of(cases, &is_whole, &|trial| trial.series.mode == variant, OtherModel::IsUnknown);
            is_judged |= pairs.basis.is_judged;
            removals.insert(variant, removal(&pairs, variant.removed_parts(screening.parts.len()).len(), rule));
        }

        let loads = Loads::of(self.data, &series).on_tasks;
        let lacks_a_dependency = Missing::in_entries(self.data.all()).is_some();
        let can_tell = !lacks_a_dependency && (loads.total == 0 || loads.loaded > 0);
        let of_whole = cases.iter().flat_map(|case| &case.trials).filter(|trial| is_whole(trial)).count();
        let mut ablation = Ablation {
            series,
            whole_score: score_alone(cases, &is_whole),
            is_model_labelled: is_judged,
            comparisons: rule.comparisons,
            parts: part_effects(screening, &removals, can_tell),
            removals,
            trials: self.data.all().filter(|entry| entry.attempt().is_some()).count(),
            trials_without_groups: of_whole * (screening.parts.len() + 1),
            loads,
            text: Vec::new(),
        };
        ablation.text = ablation.sentences(margin);
        Some(ablation)
    }
}

fn removal(pairs: &Pairs, parts: usize, rule: Rule) -> Removal {
    let look = pairs.look(rule);
    let earns = pairs.means().map(|[whole, without]| whole - without);
    let has_hint = earns.is_some_and(|earns| {
        let [low, high] = rule.look_at_level(&pairs.by_case, LEVEL_OF_A_HINT).interval;
        earns.abs() >= rule.margin || low > 0.0 || high < 0.0
    });
    let is_decided = look.decision != Decision::Undecided;
    Removal { parts, rounds: pairs.basis.rounds, earns, interval: look.interval, has_hint, is_decided }
}

fn part_effects(screening: &Screening, removals: &BTreeMap<Variant, Removal>, can_tell: bool) -> Vec<PartEffect> {
    let mut effects = Vec::new();
    for &group in &screening.groups {
        for index in group.removed_parts(screening.parts.len()) {
            let finding = if can_tell { removals[&group].finding() } else { PartFinding::NotMeasured };
            effects.push(PartEffect {
                number: index + 1,
                part: screening.parts[index].clone(),
                finding,
                removed_in: group,
            });
        }
    }
    effects.sort_by_key(|effect| effect.number);
    effects
}

impl Ablation {
    pub fn with_finding(&self, finding: PartFinding) -> Vec<&PartEffect> {
        self.parts.iter().filter(|effect| effect.finding == finding).collect()
    }

    fn sentences(&self, margin: f64) -> Vec<String> {
        if self.loads.total > 0 && self.loads.loaded == 0 {
            let remedy = "reword its description, or pass --prompting forced";
            return vec![format!("The skill was never loaded, so nothing can be said of its parts; {remedy}.")];
        }
        let label = if self.is_model_labelled { " (model-labelled)" } else { "" };
        let parts = count(self.parts.len(), "part");
        let mut sentences = vec![match self.whole_score {
            Some(score) => {
                format!("The whole skill scored {}{label} on these cases, and has {parts}.", bounds_text(score))
            }
            None => format!("The skill has {parts}, and nothing has been scored."),
        }];
        for (finding, lead) in [
            (PartFinding::Earns, "It is shown to do worse without"),
            (PartFinding::Harms, "It is shown to do better without"),
            (PartFinding::MayMatter, "The scores differed, though not enough to be shown, without"),
        ] {
            let names: Vec<_> = self.with_finding(finding).iter().map(|effect| clip(&effect.part.name, 60)).collect();
            if !names.is_empty() {
                sentences.push(format!("{lead}: {}.", some_of(&names)));
            }
        }
        sentences.extend(self.on_the_idle(margin));
        sentences.extend(self.on_parts_that_cover_for_each_other());
        if self.with_finding(PartFinding::NoEffectSeen).len() == self.parts.len() {
            sentences.push("No part showed an effect, so see with `eval` whether the skill helps at all.".into());
        }
        sentences.push(format!(
            "Findings and intervals are corrected for {}. This took {}, where each part alone would take up to {}.",
            count(self.comparisons, "comparison"),
            count(self.trials, "trial"),
            self.trials_without_groups
        ));
        sentences
    }

    fn on_the_idle(&self, margin: f64) -> Option<String> {
        let idle = self.with_finding(PartFinding::NoEffectSeen);
        let groups: BTreeSet<_> = idle.iter().map(|effect| effect.removed_in).collect();
        let largest = groups.iter().map(|group| self.removals[group].largest_effect()).max()?;
        let tokens: u64 = idle.iter().filter_map(|effect| effect.part.tokens).sum();
        let (how, each) = match groups.len() {
            _ if idle.len() == 1 => (String::new(), "it"),
            1 => (", removed all at once".into(), "them together"),
            groups => (format!(", removed in {groups} groups"), "any one group"),
        };
        let doubt = if largest as f64 > margin * 100.0 { ", so run more --trials or cases before you cut" } else { "" };
        Some(format!(
            "No effect was seen of {} of an estimated {tokens} tokens{how}. The data still allows {each} to earn up to {}{doubt}.",
            count(idle.len(), "part"),
            count(largest, "point")
        ))
    }

    /// A group can matter though none of its parts does, if each says what another does.
    fn on_parts_that_cover_for_each_other(&self) -> Option<String> {
        let is_idle = |index: &usize| self.parts[*index].finding == PartFinding::NoEffectSeen;
        let unexplained = self.removals.iter().filter(|(variant, removal)| {
            let lost = removal.has_hint && removal.earns.is_some_and(|earns| earns > 0.0);
            lost && variant.removed_parts(self.parts.len()).iter().all(is_idle)
        });
        let (variant, removal) = unexplained.min_by_key(|(_, removal)| removal.parts)?;
        Some(format!(
            "Yet the score fell by {} in {} as {variant}. That is chance, or those parts cover for each other; do not cut them all.",
            count((removal.earns? * 100.0).round() as usize, "point"),
            count(removal.rounds, "round")
        ))
    }
}
