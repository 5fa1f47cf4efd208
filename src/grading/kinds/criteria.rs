//! Assertions and rubrics, which are put to a model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::grading::{GraderKind, Score, Source, Work};

/// What only a judge can score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// A good result, in prose.
    pub expected_output: Option<String>,
    pub assertions: Vec<String>,
    pub rubric: Vec<Rubric>,
}

/// A question that is answered from 1, the worst, to 5.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub name: String,
    pub question: String,
    /// What some of the scores mean, by `"1"` to `"5"`.
    #[serde(default)]
    pub levels: BTreeMap<String, String>,
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl GraderKind for Criteria {
    const IS_CASE_KEY: bool = false;
    const SOURCE: Source = Source::Model;

    /// There are no scores when the trial ends. `judge` asks for them later and keeps them in a run of its own, so
    /// that several judges can score one trial.
    fn grade(&self, _work: &Work) -> Vec<Score> {
        Vec::new()
    }
}
