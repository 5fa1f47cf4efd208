//! A question that is put to a judge, and its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Evidence, Measure, Score, Source};
use crate::util::named::named_enum;

/// The verdict of a judge that the files leave in doubt.
pub const CANNOT_TELL: &str = "cannot-tell";

named_enum! {
    pub enum QuestionKind {
        Assertion,
        Rubric,
        Step,
        /// A step that the skill asks for only in some cases.
        ConditionalStep,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub kind: QuestionKind,
    pub text: String,
    /// A rubric's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub levels: BTreeMap<String, String>,
}

impl Question {
    pub fn measure(&self) -> Measure {
        match self.kind {
            QuestionKind::Assertion => Measure::Assertions,
            QuestionKind::Rubric => Measure::Rubric(self.name.clone().unwrap_or_default()),
            QuestionKind::Step | QuestionKind::ConditionalStep => Measure::Adherence,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub file: String,
    /// Null cites the whole file: an image, or a text that lacks something.
    pub quote: Option<String>,
}

/// A question with its answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub question: Question,
    /// True or false, 1 to 5, `cannot-tell` or `not-applicable`.
    pub verdict: Value,
    pub reason: String,
    pub evidence: Vec<Citation>,
    /// Cited, but not in the file.
    pub rejected: Vec<Citation>,
    /// False if the judge saw the transcript, which shows the arm.
    pub blind: bool,
}

impl Finding {
    pub fn lowest(question: Question, reason: &str) -> Self {
        let verdict = if question.kind == QuestionKind::Rubric { 1.into() } else { false.into() };
        Self { question, verdict, reason: reason.into(), evidence: Vec::new(), rejected: Vec::new(), blind: true }
    }

    pub fn cannot_tell(question: Question, reason: &str) -> Self {
        Self { verdict: CANNOT_TELL.into(), ..Self::lowest(question, reason) }
    }

    /// Whether it has a true value that is not known. A step that did not apply has no value at all.
    pub fn is_undecided(&self) -> bool {
        self.verdict == CANNOT_TELL
    }

    pub fn into_score(self) -> Score {
        Score {
            measure: self.question.measure(),
            value: self.share(),
            source: Source::Model,
            evidence: Evidence::Judgment(self.into()),
            with_skill_only: false,
        }
    }

    /// From 0, the worst, to 1. A step that did not apply has none, nor has what the judge could not tell.
    pub fn share(&self) -> Option<f64> {
        match &self.verdict {
            Value::Bool(holds) => Some(f64::from(*holds)),
            Value::Number(level) => level.as_f64().map(|level| (level - 1.0) / 4.0),
            _ => None,
        }
    }
}
