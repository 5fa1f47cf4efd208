//! How often a judge said what a reviewer said. It goes by the judge's own verdicts, overridden or not.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::preference::PairResult;
use super::{Judged, Judgment};
use crate::grading::judgment::{Finding, QuestionKind, share_of, verdict_words};
use crate::report::data::Data;
use crate::report::key::Series;
use crate::report::stats::rate::{Observation, Rate};

/// The step from one of a rubric's scores to the next, as a share.
const ONE_LEVEL: f64 = 0.25;

#[derive(Serialize)]
pub struct Agreement {
    pub judge: String,
    pub reviewer: String,
    pub kind: QuestionKind,
    /// Of the questions that both answered. Those of one case count as one observation.
    pub same: Rate,
    /// For a rubric.
    pub within_one: Option<Rate>,
    /// The rate at which they would agree if each gave its verdicts as often as it did, at random.
    pub by_chance: Option<f64>,
    /// The questions that are in no rate, because only the judge decided them, or only the reviewer. A judge whose
    /// choice changed with the order has decided nothing.
    pub judge_alone: usize,
    pub reviewer_alone: usize,
}

#[derive(Serialize)]
pub struct Disagreement {
    pub judge: String,
    pub reviewer: String,
    pub trial: String,
    pub case: String,
    pub arm: Series,
    pub question: String,
    pub judge_said: String,
    pub reason: String,
    pub reviewer_said: String,
    pub note: String,
    /// Whether the reviewer's verdict counts in place of the judge's.
    pub overrides: bool,
    #[serde(skip)]
    pub entry: usize,
}

/// One question that both were asked, with the judge's share and the reviewer's.
struct Both {
    case: usize,
    entry: usize,
    shares: [Option<f64>; 2],
}

impl Both {
    fn distance(&self) -> Option<f64> {
        Some((self.shares[0]? - self.shares[1]?).abs())
    }
}

/// `marked` and `chosen` are the reviewers'.
pub fn compare(
    judged: &Judged,
    marked: &[Judgment],
    chosen: &[PairResult],
    data: &Data,
) -> (Vec<Agreement>, Vec<Disagreement>) {
    let mut answered: BTreeMap<(&str, &str, QuestionKind), Vec<Both>> = BTreeMap::new();
    let mut disagreements = Vec::new();

    let case_of: HashMap<_, _> = data.all().filter_map(|entry| Some((entry.number, *entry.cases.first()?))).collect();
    let mut marked_by_entry: HashMap<usize, Vec<&Judgment>> = HashMap::new();
    for review in marked {
        marked_by_entry.entry(review.entry).or_default().push(review);
    }
    for judgment in judged.judgments.iter().filter(|judgment| judgment.was_asked && !judgment.is_of_adherence()) {
        for review in marked_by_entry.get(&judgment.entry).into_iter().flatten() {
            for (finding, mark) in judgment.findings.iter().zip(&review.findings) {
                if mark.verdict.is_null() {
                    continue;
                }
                let shares = [share_of(&finding.verdict), mark.share()];
                let both = Both { case: case_of[&judgment.entry], entry: judgment.entry, shares };
                if both.distance() > Some(0.0) {
                    disagreements.push(Disagreement::on_question(judgment, finding, &review.judge, mark));
                }
                answered.entry((&judgment.judge, &review.judge, finding.question.kind)).or_default().push(both);
            }
        }
    }

    for choice in chosen.iter().filter(|choice| choice.findings.iter().any(|mark| !mark.verdict.is_null())) {
        for result in
            judged.pairs.iter().filter(|result| result.entries == choice.entries && !result.findings.is_empty())
        {
            let shares = [result.share.filter(|_| !result.depends_on_order), choice.share];
            let both = Both { case: result.case_number, entry: result.entries[0], shares };
            if both.distance() > Some(0.0) {
                disagreements.push(Disagreement::on_pair(result, choice));
            }
            answered.entry((&result.by, &choice.by, QuestionKind::Preference)).or_default().push(both);
        }
    }

    let agreements =
        answered.into_iter().map(|((judge, reviewer, kind), both)| Agreement::of(judge, reviewer, kind, &both));
    (agreements.collect(), disagreements)
}

impl Agreement {
    fn of(judge: &str, reviewer: &str, kind: QuestionKind, asked: &[Both]) -> Self {
        let answered: Vec<_> = asked.iter().filter(|both| both.distance().is_some()).collect();
        let within = |distance: f64| {
            let value = |both: &Both| f64::from(both.distance() <= Some(distance));
            Rate::of(answered.iter().map(|both| Observation { case: both.case, trial: both.entry, value: value(both) }))
        };
        let how_often = |side: usize, share: f64| {
            answered.iter().filter(|both| both.shares[side] == Some(share)).count() as f64 / answered.len() as f64
        };
        let alone = |side: usize| asked.iter().filter(|both| both.shares[side].is_some()).count() - answered.len();
        let levels = (0..=4).map(|level| f64::from(level) * ONE_LEVEL);
        Self {
            judge: judge.into(),
            reviewer: reviewer.into(),
            kind,
            same: within(0.0),
            within_one: (kind == QuestionKind::Rubric).then(|| within(ONE_LEVEL)),
            by_chance: (!answered.is_empty())
                .then(|| levels.map(|share| how_often(0, share) * how_often(1, share)).sum()),
            judge_alone: alone(0),
            reviewer_alone: alone(1),
        }
    }
}

impl Disagreement {
    fn on_question(judgment: &Judgment, finding: &Finding, reviewer: &str, mark: &Finding) -> Self {
        Self {
            judge: judgment.judge.clone(),
            reviewer: reviewer.into(),
            trial: judgment.trial.clone(),
            case: judgment.case.clone(),
            arm: judgment.arm.clone(),
            question: finding.question.name.as_ref().unwrap_or(&finding.question.text).clone(),
            judge_said: verdict_words(&finding.verdict),
            reason: finding.reason.clone(),
            reviewer_said: verdict_words(&mark.verdict),
            note: mark.reason.clone(),
            overrides: finding.overridden.as_ref().is_some_and(|by| by.label() == reviewer),
            entry: judgment.entry,
        }
    }

    fn on_pair(result: &PairResult, choice: &PairResult) -> Self {
        Self {
            judge: result.by.clone(),
            reviewer: choice.by.clone(),
            trial: result.trials[0].clone(),
            case: result.case.clone(),
            arm: result.arm.clone(),
            question: format!("Which is better, {} or {}?", result.arm.mode, result.against),
            judge_said: result.words(),
            reason: result.findings[0].reason.clone(),
            reviewer_said: choice.words(),
            note: choice.findings[0].reason.clone(),
            overrides: false,
            entry: result.entries[0],
        }
    }
}
