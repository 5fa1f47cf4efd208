//! Two sides' trials of the same cases, paired by round, with each trial's marks made into one score.

use std::collections::BTreeSet;

use super::marks::{Line, Mark, MarkedCase, MarkedTrial};
use crate::experiment::arm::Arm;
use crate::grading::Source;
use crate::report::data::Entry;
use crate::report::stats::mean;
use crate::report::stats::paired::Difference;
use crate::report::stats::rate::{Observation, mean_of_cases};
use crate::report::stats::small_suite::{Bounds, Decision, Look, Pair, Rule};

/// Says whether a trial is one side's.
pub type Side<'a> = &'a dyn Fn(&MarkedTrial) -> bool;

/// What is to be made of a pair whose trials two different models answered.
#[derive(Clone, Copy, PartialEq)]
pub enum OtherModel {
    /// The pair says nothing of the skill.
    IsUnknown,
    /// The sides are runs, whose models may be just what is compared.
    IsAllowed,
}

#[derive(Default)]
pub struct Pairs<'a> {
    /// Those of each case that has any.
    pub by_case: Vec<Vec<Pair>>,
    /// The trials of each pair, and of the rounds in which nothing could be scored.
    pub entries: Vec<[&'a Entry<'a>; 2]>,
    /// Each side's scores on the criteria that are known of both trials of a pair.
    known: [Vec<Observation>; 2],
    pub basis: Basis,
}

/// What a comparison rests on, and what it lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Basis {
    pub cases: usize,
    /// The trials of each side.
    pub trials: usize,
    /// The fewest times that a scored case was tried on both sides.
    pub rounds: usize,
    /// The trials that have still to be run or judged.
    pub awaited: usize,
    /// The marks that could not be told.
    pub unknown: usize,
    /// The pairs whose trials two different models answered.
    pub of_two_models: usize,
    pub is_judged: bool,
    pub saw_transcripts: bool,
    /// Whether some criteria are left out, because the run has had no judge.
    pub lacks_judge: bool,
}

/// What it is worth that a comparison shows no harm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensitivity {
    Enough,
    /// Not even a fall from all to nothing would show.
    TooFewTrials,
    /// Harm would show, were all that is unknown to go against the skill.
    HarmMayBeHidden,
}

impl<'a> Pairs<'a> {
    pub fn of(cases: &[MarkedCase<'a>], arm: Side, against: Side, other_model: OtherModel) -> Self {
        let mut all = Self::default();
        let mut rounds = Vec::new();
        for (number, case) in cases.iter().enumerate() {
            let own = case.trials.iter().filter(|trial| arm(trial));
            let paired: Vec<_> = own.zip(case.trials.iter().filter(|trial| against(trial))).collect();
            let Some((first, _)) = paired.first() else { continue };
            all.basis.lacks_judge |= case.lines.iter().any(|line| line.lacks_judge);
            for line in case.lines.iter().filter(|line| line.is_scored()) {
                all.basis.is_judged |= line.source == Source::Model;
                all.basis.saw_transcripts |= line.saw_transcript;
            }
            let mut pairs = Vec::new();
            for (own, other) in &paired {
                all.entries.push([own.entry, other.entry]);
                pairs.extend(all.add_pair(number, &case.lines, [own, other], other_model));
            }
            if !pairs.is_empty() {
                all.basis.cases += first.entry.cases.len();
                all.basis.trials += pairs.len();
                all.by_case.push(pairs);
                rounds.push(paired.len());
            }
        }
        all.basis.rounds = rounds.into_iter().min().unwrap_or(0);
        all
    }

    /// What could be told of neither trial favours neither, and is left out. `None` if nothing is left.
    fn add_pair(
        &mut self,
        case: usize,
        lines: &[Line],
        trials: [&MarkedTrial; 2],
        other_model: OtherModel,
    ) -> Option<Pair> {
        let both = |at: usize| trials.map(|trial| trial.marks[at]);
        let scored: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].is_scored()).collect();
        for trial in trials {
            self.basis.awaited += usize::from(scored.iter().any(|&at| trial.marks[at] == Mark::Awaited));
            self.basis.unknown += scored.iter().filter(|&&at| trial.marks[at] == Mark::Unknown).count();
        }
        let [arm, against] = trials.map(|trial| score(lines, trial, |at| both(at) != [Mark::Unknown; 2]));
        let pair = Pair { arm: arm?, against: against? };
        if other_model == OtherModel::IsUnknown
            && let [Some(model), Some(other)] = trials.map(|trial| trial.entry.model())
            && model != other
        {
            self.basis.of_two_models += 1;
            return Some(Pair { arm: Bounds::UNKNOWN, against: Bounds::UNKNOWN });
        }
        for (side, trial) in trials.into_iter().enumerate() {
            if let Some(score) = score(lines, trial, |at| both(at).iter().all(|mark| mark.known().is_some())) {
                self.known[side].push(Observation { case, trial: trial.entry.number, value: score.worst });
            }
        }
        Some(pair)
    }

    /// Each side's mean on what is known of both, with each case weighing the same.
    pub fn means(&self) -> Option<[f64; 2]> {
        Some([mean_of_cases(&self.known[0])?, mean_of_cases(&self.known[1])?])
    }

    /// The least and the most that each side's mean can be.
    pub fn mean_bounds(&self) -> Option<[Bounds; 2]> {
        let of_side = |side: fn(&Pair) -> Bounds| {
            let of_cases = self.by_case.iter().filter_map(|pairs| mean_bounds(pairs.iter().map(side).collect()));
            mean_bounds(of_cases.collect())
        };
        Some([of_side(|pair| pair.arm)?, of_side(|pair| pair.against)?])
    }

    /// The interval takes in the lift that was seen, which leaves out what is known of only one side.
    pub fn look(&self, rule: Rule) -> Look {
        let Some([own, other]) = self.means() else {
            return Look { decision: Decision::Undecided, interval: [-1.0, 1.0] };
        };
        let Look { decision, interval: [low, high] } = rule.look(&self.by_case, self.basis.rounds);
        Look { decision, interval: [low.min(own - other), high.max(own - other)] }
    }

    /// The arms of both sides.
    pub fn arms(&self) -> BTreeSet<Arm> {
        self.entries.iter().flatten().map(|entry| entry.trial.arm.clone()).collect()
    }

    pub fn sensitivity(&self, rule: Rule) -> Sensitivity {
        let at_worst = |pair: &Pair| Pair { arm: pair.arm.worst.into(), against: pair.against.best.into() };
        let cases: Vec<_> = self.by_case.iter().map(|pairs| pairs.iter().map(at_worst).collect()).collect();
        if self.means().is_none() || rule.look(&cases, self.basis.rounds).decision == Decision::Hurts {
            Sensitivity::HarmMayBeHidden
        } else if rule.fewest_rounds(cases.len(), self.basis.rounds).is_none() {
            Sensitivity::TooFewTrials
        } else {
            Sensitivity::Enough
        }
    }

    /// The difference with the cases taken as a sample of others like them.
    pub fn on_other_cases(&self) -> Option<Difference> {
        Difference::of(&self.known[0], &self.known[1])
    }
}

/// The weighted share of the scored lines that `counts` picks by their places. `None` if there are none.
fn score(lines: &[Line], trial: &MarkedTrial, counts: impl Fn(usize) -> bool) -> Option<Bounds> {
    let mut total = 0.0;
    let mut won = 0.0;
    let mut open = 0.0;
    for (at, line) in lines.iter().enumerate().filter(|(at, line)| line.is_scored() && counts(*at)) {
        let weight = line.criterion.weight;
        total += weight;
        match trial.marks[at].known() {
            Some(value) => won += weight * value,
            None => open += weight,
        }
    }
    (total > 0.0).then(|| Bounds { worst: won / total, best: (won + open) / total })
}

/// One trial's score on all that it was asked.
pub fn score_of_trial(case: &MarkedCase, trial: &MarkedTrial) -> Option<Bounds> {
    score(&case.lines, trial, |_| true)
}

/// One side's mean over all of its trials, with each case weighing the same.
pub fn score_alone(cases: &[MarkedCase], side: Side) -> Option<Bounds> {
    let mut of_cases = Vec::new();
    for case in cases {
        let trials = case.trials.iter().filter(|trial| side(trial));
        of_cases.extend(mean_bounds(trials.filter_map(|trial| score_of_trial(case, trial)).collect()));
    }
    mean_bounds(of_cases)
}

fn mean_bounds(scores: Vec<Bounds>) -> Option<Bounds> {
    if scores.is_empty() {
        return None;
    }
    let worst = mean(scores.iter().map(|score| score.worst));
    Some(Bounds { worst, best: mean(scores.iter().map(|score| score.best)) })
}
