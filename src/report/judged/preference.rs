//! Which of two arms' work a judge or a reviewer preferred.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Entries;
use crate::experiment::variant::Variant;
use crate::grading::judgment::Finding;
use crate::judge::{Pair, PairState};
use crate::report::key::Series;
use crate::report::stats::rate::{Observation, by_case, mean_of_cases};
use crate::report::stats::wilson;

const EVEN: f64 = 0.5;

/// What one judge or reviewer made of one pair.
#[derive(Serialize)]
pub struct PairResult {
    pub by: String,
    pub case: String,
    pub arm: Series,
    pub against: Variant,
    /// The ids of the arm's trial and of the other.
    pub trials: [String; 2],
    /// 1 if the arm's work was preferred, 0 if the other's was, and a half if neither's was.
    pub share: Option<f64>,
    /// Whether the judge's verdict changed with the order, which makes it a tie.
    pub depends_on_order: bool,
    /// The first has the arm's work as A. A judge's second has it as B.
    pub findings: Vec<Finding>,
    /// The numbers of the trials' entries, and that of their case.
    #[serde(skip)]
    pub entries: [usize; 2],
    #[serde(skip)]
    pub case_number: usize,
}

impl PairResult {
    pub(super) fn of_judge(judge: &str, pair: &Pair, entries: &Entries) -> Option<Self> {
        let mut result = Self::unjudged(judge, pair, entries)?;
        if let PairState::Judged(findings) = &pair.state {
            if let [Some(shown_first), Some(of_the_other)] = findings.each_ref().map(Finding::share) {
                result.depends_on_order = shown_first != 1.0 - of_the_other;
                result.share = Some(if result.depends_on_order { EVEN } else { shown_first });
            }
            result.findings = findings.to_vec();
        }
        Some(result)
    }

    pub(super) fn of_reviewer(reviewer: &str, choice: Option<Finding>, pair: &Pair, entries: &Entries) -> Option<Self> {
        let mut result = Self::unjudged(reviewer, pair, entries)?;
        if let Some(finding) = choice {
            result.share = finding.share();
            result.findings.push(finding);
        }
        Some(result)
    }

    fn unjudged(by: &str, pair: &Pair, entries: &Entries) -> Option<Self> {
        let (key, entry) = entries.get(pair.trials[0].id.as_str())?;
        let (other_key, other) = entries.get(pair.trials[1].id.as_str())?;
        Some(Self {
            by: by.into(),
            case: entry.trial.cases[0].clone(),
            arm: key.series(),
            against: other_key.mode,
            trials: pair.trials.map(|trial| trial.id.clone()),
            share: if let PairState::Walkover(share) = pair.state { Some(share) } else { None },
            depends_on_order: false,
            findings: Vec::new(),
            entries: [entry.number, other.number],
            case_number: entry.cases[0],
        })
    }

    /// What the arm's trial can be found by. There is one for each column of the table that counts the pair.
    pub fn causes(&self) -> Vec<String> {
        let headings: &[&str] = match self.share {
            None => &["unknown"],
            _ if self.depends_on_order => &["tied", "tied by order"],
            Some(EVEN) => &["tied"],
            Some(share) if share > EVEN => &["better"],
            Some(_) => &["worse"],
        };
        headings.iter().map(|heading| pair_cause(heading, self.against, &self.by)).collect()
    }

    /// The result in a few words, such as `skill is better`.
    pub fn words(&self) -> String {
        match self.share {
            None => "not known".into(),
            _ if self.depends_on_order => "it depended on the order".into(),
            Some(EVEN) => "a tie".into(),
            Some(share) => format!("{} is better", if share > EVEN { self.arm.mode } else { self.against }),
        }
    }
}

pub fn pair_cause(heading: &str, against: Variant, by: &str) -> String {
    format!("against {against}, by {by}: {heading}")
}

/// One judge's or reviewer's pairs of two arms, added up.
#[derive(Serialize)]
pub struct Preference {
    pub by: String,
    #[serde(flatten)]
    pub arm: Series,
    pub against: Variant,
    pub better: usize,
    pub tied: usize,
    pub worse: usize,
    /// These are among the tied.
    pub depend_on_order: usize,
    /// The pairs that have not been judged, or could not be.
    pub unknown: usize,
    /// With a tie as a half, and each case weighing the same.
    pub share: Option<f64>,
    /// As for a judged score: Wilson's over the cases, with unknown pairs as lost at one end and as won at the other.
    pub interval: [f64; 2],
    pub cases: usize,
}

impl Preference {
    pub fn all(results: &[PairResult]) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<&PairResult>> = BTreeMap::new();
        for result in results {
            groups.entry((&result.by, &result.arm, result.against)).or_default().push(result);
        }
        groups.values().map(|group| Self::of(group)).collect()
    }

    fn of(results: &[&PairResult]) -> Self {
        let observations = |unknown: Option<f64>| {
            let observe = |result: &&PairResult| {
                Some(Observation {
                    case: result.case_number,
                    trial: result.entries[0],
                    value: result.share.or(unknown)?,
                })
            };
            Vec::from_iter(results.iter().filter_map(observe))
        };
        let cases = by_case(&observations(Some(0.0))).len();
        let interval_if =
            |unknown| wilson(mean_of_cases(&observations(Some(unknown))).unwrap_or(unknown), cases as f64);
        let with_share = |share| results.iter().filter(|result| result.share == share).count();
        Self {
            by: results[0].by.clone(),
            arm: results[0].arm.clone(),
            against: results[0].against,
            better: with_share(Some(1.0)),
            tied: with_share(Some(EVEN)),
            worse: with_share(Some(0.0)),
            depend_on_order: results.iter().filter(|result| result.depends_on_order).count(),
            unknown: with_share(None),
            share: mean_of_cases(&observations(None)),
            interval: [interval_if(0.0)[0], interval_if(1.0)[1]],
            cases,
        }
    }
}
