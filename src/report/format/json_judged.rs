//! The JSON report's `judged` and `reviewed`.

use serde::Serialize;

use super::json::JsonComparison;
use super::json_effect::MODEL_LABELLED;
use crate::grading::Measure;
use crate::report::comparison::Comparison;
use crate::report::judged::preference::{PairResult, Preference};
use crate::report::judged::reviewed::Reviewed;
use crate::report::judged::{Agreement, ArmScore, Counts, Disagreement, Fault, Judged, Judgment};
use crate::report::key::Series;

#[derive(Serialize)]
pub struct JsonJudged<'a> {
    label: &'static str,
    scores: Vec<JsonJudgedScore<'a>>,
    differences: Vec<JsonJudgedComparison<'a>>,
    judgments: &'a [Judgment],
    faults: &'a [Fault],
    #[serde(flatten)]
    pairs: Option<JsonPairs<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    edited: &'a [String],
}

#[derive(Serialize)]
struct JsonPairs<'a> {
    preferences: Vec<Preference>,
    pairs: &'a [PairResult],
}

impl<'a> JsonPairs<'a> {
    fn new(pairs: &'a [PairResult]) -> Option<Self> {
        (!pairs.is_empty()).then(|| Self { preferences: Preference::all(pairs), pairs })
    }
}

#[derive(Serialize)]
pub struct JsonReviewed<'a> {
    agreements: &'a [Agreement],
    disagreements: &'a [Disagreement],
    scores: Vec<JsonJudgedScore<'a>>,
    judgments: &'a [Judgment],
    #[serde(flatten)]
    pairs: Option<JsonPairs<'a>>,
}

impl<'a> JsonReviewed<'a> {
    pub fn new(reviewed: &'a Reviewed) -> Self {
        Self {
            agreements: &reviewed.agreements,
            disagreements: &reviewed.disagreements,
            scores: reviewed.scores.iter().map(JsonJudgedScore::new).collect(),
            judgments: &reviewed.judgments,
            pairs: JsonPairs::new(&reviewed.pairs),
        }
    }
}

impl<'a> JsonJudged<'a> {
    pub fn new(judged: &'a Judged) -> Self {
        Self {
            label: MODEL_LABELLED,
            scores: judged.scores.iter().map(JsonJudgedScore::new).collect(),
            differences: judged
                .comparisons
                .iter()
                .map(|comparison| JsonJudgedComparison::new(comparison, judged))
                .collect(),
            judgments: &judged.judgments,
            faults: &judged.faults,
            pairs: JsonPairs::new(&judged.pairs),
            edited: &judged.edited,
        }
    }
}

#[derive(Serialize)]
struct JsonJudgedScore<'a> {
    judge: &'a str,
    #[serde(flatten)]
    measure: JsonMeasure<'a>,
    #[serde(flatten)]
    arm: &'a Series,
    blind: bool,
    mean: Option<f64>,
    interval: Option<[f64; 2]>,
    cases: usize,
    trials: Counts,
}

impl<'a> JsonJudgedScore<'a> {
    fn new(score: &'a ArmScore) -> Self {
        Self {
            judge: &score.judge,
            measure: JsonMeasure::new(&score.measure),
            arm: &score.arm,
            blind: score.blind,
            mean: score.mean,
            interval: score.interval,
            cases: score.cases,
            trials: score.trials,
        }
    }
}

#[derive(Serialize)]
struct JsonJudgedComparison<'a> {
    judge: Option<&'a str>,
    #[serde(flatten)]
    measure: JsonMeasure<'a>,
    #[serde(flatten)]
    figures: JsonComparison<'a>,
    blind: bool,
    complete: bool,
}

impl<'a> JsonJudgedComparison<'a> {
    fn new(comparison: &'a Comparison, judged: &Judged) -> Self {
        Self {
            judge: comparison.judge.as_deref(),
            measure: JsonMeasure::new(&comparison.measure),
            figures: JsonComparison::new(comparison),
            blind: judged.is_blind_to(comparison),
            complete: comparison.complete,
        }
    }
}

/// A measure is named in `measure`, and a rubric's question in `rubric`.
#[derive(Serialize)]
#[serde(untagged)]
enum JsonMeasure<'a> {
    Rubric { measure: &'static str, rubric: &'a str },
    Other { measure: &'a Measure },
}

impl<'a> JsonMeasure<'a> {
    fn new(measure: &'a Measure) -> Self {
        match measure {
            Measure::Rubric(name) => Self::Rubric { measure: "rubric", rubric: name },
            measure => Self::Other { measure },
        }
    }
}
