//! What reviewers said on the review page. Their scores are made as a judge's are.

use std::collections::{BTreeSet, HashSet};

use super::agreement::{self, Agreement, Disagreement};
use super::preference::PairResult;
use super::{ArmScore, Gathered, Judged, Judgment, Scored, entries_by_trial_id};
use crate::judge::JudgingStatus;
use crate::record::reviews::Reviews;
use crate::report::data::Data;
use crate::util::error::Result;

/// In its lists, a reviewer stands where a judge would.
pub struct Reviewed {
    pub scores: Vec<ArmScore>,
    pub judgments: Vec<Judgment>,
    pub pairs: Vec<PairResult>,
    pub agreements: Vec<Agreement>,
    pub disagreements: Vec<Disagreement>,
    /// The labels on work that has changed since, which do not count.
    pub outdated: usize,
}

impl Reviewed {
    /// `None` if no run has been reviewed.
    pub fn of(data: &Data, judged: Option<&Judged>) -> Result<Option<Self>> {
        let reviews_by_run: Vec<_> = data.runs.iter().map(|run| Reviews::read(&run.folder)).collect::<Result<_>>()?;
        let marks = reviews_by_run.iter().flat_map(Reviews::all);
        let reviewers: BTreeSet<_> = marks.map(|(_, mark)| mark.label()).collect();
        if reviewers.is_empty() {
            return Ok(None);
        }

        let mut gathered = Gathered::default();
        let mut pairs = Vec::new();
        let mut outdated = 0;
        for (run, reviews) in data.runs.iter().zip(&reviews_by_run) {
            let cases = run.cases()?;
            let entries = entries_by_trial_id(data, run);
            let status = JudgingStatus::for_review(run, &cases)?;
            for reviewer in &reviewers {
                for item in &status.items {
                    gathered.add(reviewer, &item.as_marked_by(reviewer, reviews), &entries);
                }
                for pair in &status.pairs {
                    pairs.extend(PairResult::of_reviewer(reviewer, pair.choice_of(reviewer, reviews), pair, &entries));
                }
            }
            let of_pairs = status.pairs.iter().map(|pair| pair.review_id.as_str());
            let ids: HashSet<_> = status.items.iter().map(|item| item.review_id.as_str()).chain(of_pairs).collect();
            outdated += reviews.all().filter(|(item, _)| !ids.contains(item)).count();
        }

        // A reviewer who only marked trials has no row for pairs, and the other way round.
        let Scored { mut scores, mut judgments, .. } = gathered.finish();
        judgments.retain(|judgment| judgment.was_asked);
        scores.retain(|score| judgments.iter().any(|judgment| judgment.judge == score.judge));
        let choosers: HashSet<_> =
            pairs.iter().filter(|pair| !pair.findings.is_empty()).map(|pair| pair.by.clone()).collect();
        pairs.retain(|pair| choosers.contains(&pair.by));

        let (agreements, disagreements) = match judged {
            Some(judged) => agreement::compare(judged, &judgments, &pairs, data),
            None => Default::default(),
        };
        Ok(Some(Self { scores, judgments, pairs, agreements, disagreements, outdated }))
    }
}
