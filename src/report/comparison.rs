//! Paired differences, on any measure, between arms that differ in one factor. Lift over a baseline is one of them.

use std::collections::{BTreeMap, BTreeSet};

use super::data::{Data, Entry};
use super::endings::Endings;
use super::key::{Factor, Level, Series};
use super::measure::{Scale, observations};
use super::stats::ALPHA;
use super::stats::paired::{Difference, holm};
use super::stats::rate::Observation;
use crate::grading::Measure;

/// What every arm scored on one measure.
pub struct MeasuredArms {
    pub measure: Measure,
    /// The judge that gave the scores, unless programs did.
    pub judge: Option<String>,
    pub samples: BTreeMap<Series, Sample>,
}

impl MeasuredArms {
    pub fn by_programs(measure: Measure, data: &Data) -> Self {
        let mut samples = BTreeMap::new();
        for (series, entries) in data.series() {
            let observations = observations(&measure, entries);
            samples.insert(series, Sample { observations, questions: BTreeMap::new(), lacks_scores: false });
        }
        Self { measure, judge: None, samples }
    }
}

/// What one arm scored on one measure.
pub struct Sample {
    pub observations: Vec<Observation>,
    /// What a judge was asked about each case. Arms are paired only on the cases where this is the same.
    pub questions: BTreeMap<usize, BTreeSet<String>>,
    /// Whether a judge has left a trial that has ended without a score.
    pub lacks_scores: bool,
}

impl Sample {
    /// `None` if the two have no case to be paired on.
    fn less(&self, other: &Self) -> Option<Difference> {
        let was_asked_alike = |case| self.questions.get(&case) == other.questions.get(&case);
        let mut paired = self.observations.clone();
        paired.retain(|observation| was_asked_alike(observation.case));
        Difference::of(&paired, &other.observations)
    }
}

#[derive(Debug)]
pub struct Comparison {
    pub measure: Measure,
    /// The judge that gave the scores, unless programs did.
    pub judge: Option<String>,
    pub arm: Series,
    pub against: Series,
    /// The factor in which they differ.
    pub factor: Factor,
    pub cases: usize,
    /// On the measure's `Scale`, as is the interval.
    pub difference: f64,
    pub interval: [f64; 2],
    /// Corrected for all the comparisons that were made together.
    pub p_adjusted: f64,
    /// Whether neither arm lacks a score. If one does, nothing is significant.
    pub complete: bool,
    /// Each side's trials that did not finish, on the cases that both have.
    pub unfinished: Endings,
    pub unfinished_against: Endings,
    /// The conditions in which the two arms' runs differ, any of which may be the cause in place of `factor`.
    pub confounded_by: Vec<String>,
}

impl Comparison {
    pub fn is_significant(&self) -> bool {
        self.complete && self.p_adjusted <= ALPHA
    }

    pub fn is_lift(&self) -> bool {
        self.arm.mode.has_skill() && !self.against.mode.has_skill()
    }

    /// The arm that is shown to be the worse, if either is.
    pub fn loser(&self) -> Option<&Series> {
        self.is_significant().then_some(if self.difference < 0.0 { &self.arm } else { &self.against })
    }

    /// Whether the arm is shown to be worse, and for no other reason than its factor.
    pub fn shows_harm(&self) -> bool {
        self.loser() == Some(&self.arm) && self.confounded_by.is_empty()
    }

    /// Whether the arm is shown to be better than one that always got to the end, under the same conditions.
    pub fn shows_gain(&self) -> bool {
        let has_other_cause = !self.confounded_by.is_empty() || self.unfinished_against.unfinished().is_some();
        self.loser() == Some(&self.against) && !has_other_cause
    }

    /// What else may lie behind it, if anything may.
    pub fn caution(&self) -> Option<String> {
        let mut cautions = Vec::new();
        for (side, endings) in [("it", &self.unfinished), ("the other arm", &self.unfinished_against)] {
            if let Some(endings) = endings.unfinished() {
                cautions.push(format!("{side} did not always finish ({endings})"));
            }
        }
        if !self.confounded_by.is_empty() {
            cautions.push(format!("their runs differ in {}", self.confounded_by.join(", ")));
        }
        if cautions.is_empty() { None } else { Some(cautions.join(", and ")) }
    }

    /// What it shows, in words.
    pub fn finding(&self) -> String {
        if !self.complete {
            return "incomplete".into();
        }
        if !self.is_significant() {
            return "not shown to differ".into();
        }
        let direction = if self.difference > 0.0 { "better" } else { "worse" };
        if self.judge.is_some() { format!("judged {direction}") } else { direction.into() }
    }
}

/// Compares the arms that differ in one factor, on each measure of `family`. Holm's correction is for all of them.
pub fn compare(family: &[MeasuredArms], data: &Data) -> Vec<Comparison> {
    let entries = data.series();
    let mut comparisons = Vec::new();
    let mut p_values = Vec::new();
    for measured in family {
        let scale = Scale::of(&measured.measure);
        let sides: Vec<_> =
            measured.samples.iter().map(|(series, sample)| Side::new(series, sample, &entries[series])).collect();
        for arm in &sides {
            for against in &sides {
                let Some(factor) = differing_factor(arm, against) else { continue };
                let Some(difference) = arm.sample.less(against.sample) else { continue };
                p_values.push(difference.p_value());
                comparisons.push(Comparison {
                    measure: measured.measure.clone(),
                    judge: measured.judge.clone(),
                    arm: arm.series.clone(),
                    against: against.series.clone(),
                    factor,
                    cases: difference.cases,
                    difference: scale.difference(difference.value),
                    interval: difference.interval().map(|end| scale.difference(end)),
                    // It is set below, when all the p-values are known.
                    p_adjusted: 1.0,
                    complete: !arm.sample.lacks_scores && !against.sample.lacks_scores,
                    unfinished: arm.unfinished_beside(against),
                    unfinished_against: against.unfinished_beside(arm),
                    confounded_by: data.conditions.confounders(&arm.runs, &against.runs),
                });
            }
        }
    }
    for (comparison, p_adjusted) in comparisons.iter_mut().zip(holm(&p_values)) {
        comparison.p_adjusted = p_adjusted;
    }
    comparisons
}

/// One side of a comparison. Its levels are written out once, because it meets every other arm.
struct Side<'a> {
    series: &'a Series,
    levels: Vec<Level>,
    sample: &'a Sample,
    unfinished: Vec<&'a Entry<'a>>,
    /// The places of the runs that scored its trials.
    runs: BTreeSet<usize>,
}

impl<'a> Side<'a> {
    fn new(series: &'a Series, sample: &'a Sample, entries: &[&'a Entry<'a>]) -> Self {
        let unfinished = entries.iter().copied().filter(|entry| entry.is_unfinished()).collect();
        let runs = entries.iter().filter(|entry| entry.is_scored()).map(|entry| entry.run_index).collect();
        Self { series, levels: series.setting.levels(), sample, unfinished, runs }
    }

    /// Its trials that did not finish, on cases that both sides scored.
    fn unfinished_beside(&self, other: &Self) -> Endings {
        if self.unfinished.is_empty() {
            return Endings::default();
        }
        let cases = |side: &Self| BTreeSet::from_iter(side.sample.observations.iter().map(|scored| scored.case));
        let shared = &cases(self) & &cases(other);
        let is_shared = |entry: &&Entry| entry.cases.iter().any(|case| shared.contains(case));
        Endings::of(self.unfinished.iter().copied().filter(is_shared))
    }
}

/// The one factor in which the two differ, if `arm` is to be held against `against`.
fn differing_factor(arm: &Side, against: &Side) -> Option<Factor> {
    if !is_held_against(arm.series, against.series) {
        return None;
    }
    if arm.series.mode == against.series.mode {
        return only_difference(&arm.levels, &against.levels);
    }
    let is_lift = arm.series.mode.has_skill() && !against.series.mode.has_skill();
    let is_same_setting = if is_lift {
        arm.series.setting.of_baselines().contains(&against.series.setting)
    } else {
        against.series.setting == arm.series.setting
    };
    is_same_setting.then_some(Factor::Mode)
}

/// Each pair is compared one way round only.
fn is_held_against(arm: &Series, against: &Series) -> bool {
    if arm.mode == against.mode {
        arm > against && !arm.mode.is_ablated()
    } else {
        arm.mode.is_held_against(against.mode)
    }
}

fn only_difference(levels: &[Level], other_levels: &[Level]) -> Option<Factor> {
    let mut differing = levels.iter().zip(other_levels).filter(|(level, other)| level.name != other.name);
    match (differing.next(), differing.next()) {
        (Some((level, _)), None) => Some(level.factor),
        _ => None,
    }
}
