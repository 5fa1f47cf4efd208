//! Reviewers' marks on the work that a judge scores: as scores of their own, and in place of the judge's.

use super::{Extras, Item, JudgingStatus, Pair, PairState, State};
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::Cases;
use crate::grading::judgment::{Finding, Question, ReviewersMark, share_of};
use crate::record::Run;
use crate::record::reviews::Reviews;
use crate::util::error::Result;

impl<'a> JudgingStatus<'a> {
    /// All that there is to score or to compare in the run, as if no judge had seen it.
    pub fn for_review(run: &'a Run, cases: &'a Cases) -> Result<Self> {
        Self::new(run, cases, &[], "", Extras { adherence: false, pairwise: true })
    }

    /// The trials that a reviewer is asked to mark. One that produced nothing has its scores already.
    pub fn items_to_review(&self) -> impl Iterator<Item = &Item<'a>> {
        let has_work = |item: &&Item| !matches!(item.state, State::Pending | State::Nothing(_));
        self.items.iter().filter(|item| item.job == HarnessJob::JudgeCriteria).filter(has_work)
    }

    pub fn pairs_to_review(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| !matches!(pair.state, PairState::Walkover(_)))
    }
}

impl Item<'_> {
    /// Puts marks in place of the judge's verdicts, where they differ and were imported to override. The latest wins.
    pub fn apply_overrides(&mut self, reviews: &Reviews) {
        let State::Judged(scores) = &self.state else { return };
        let mut findings: Vec<_> = scores.iter().filter_map(|score| score.evidence.judgment().cloned()).collect();
        for finding in &mut findings {
            let mut marks = reviews.on(&self.review_id, &finding.question.id).iter();
            let latest = marks.rfind(|mark| mark.overrides && share_of(&mark.verdict).is_some());
            finding.overridden = latest.filter(|mark| share_of(&mark.verdict) != finding.share()).cloned();
        }
        self.state = State::Judged(self.scores_of(findings));
    }

    /// The item as it would stand if this reviewer were its judge. It must be one that no judge has scored.
    pub fn as_marked_by(&self, reviewer: &str, reviews: &Reviews) -> Self {
        let mut item = self.clone();
        let questions = &self.questions.questions;
        let marks: Vec<_> =
            questions.iter().map(|question| reviews.by(reviewer, &self.review_id, &question.id)).collect();
        if marks.iter().any(Option::is_some) {
            let findings = questions.iter().zip(marks).map(|(question, mark)| as_finding(question, mark));
            item.state = State::Judged(self.scores_of(findings.collect()));
        }
        item
    }
}

impl Pair<'_> {
    /// What the reviewer said, with the first trial as A.
    pub fn choice_of(&self, reviewer: &str, reviews: &Reviews) -> Option<Finding> {
        let question = &self.questions.questions[0];
        let mut finding = as_finding(question, Some(reviews.by(reviewer, &self.review_id, &question.id)?));
        if self.first_for_reviewer() == 1 {
            finding.swap_sides();
        }
        Some(finding)
    }
}

/// Its verdict is null if the reviewer gave none.
fn as_finding(question: &Question, mark: Option<&ReviewersMark>) -> Finding {
    let verdict = mark.map(|mark| mark.verdict.clone()).unwrap_or_default();
    Finding { verdict, ..Finding::cannot_tell(question.clone(), mark.map_or("", |mark| &mark.note)) }
}
