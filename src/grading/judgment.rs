//! A question that is put to a judge, and its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Evidence, Measure, Score, Source};
use crate::util::named::named_enum;

/// The verdict of a judge that the files leave in doubt.
pub const CANNOT_TELL: &str = "cannot-tell";
/// The verdict on a step whose condition did not arise.
const NOT_APPLICABLE: &str = "not-applicable";
/// What the two sides of a pair are called, in the order in which they are shown. Each is a verdict, as is `TIE`.
pub const SIDES: [&str; 2] = ["A", "B"];
pub const TIE: &str = "tie";

named_enum! {
    pub enum QuestionKind {
        Assertion,
        Rubric,
        Step,
        /// A step that the skill asks for only in some cases.
        ConditionalStep,
        /// Which of two trials did the better work.
        Preference,
    }
}

impl QuestionKind {
    /// The verdicts that a question of this kind takes, if `verdict` is none of them.
    pub fn allowed_instead(self, verdict: &Value) -> Option<&'static str> {
        let is_level = verdict.as_f64().is_some_and(|level| [1.0, 2.0, 3.0, 4.0, 5.0].contains(&level));
        match self {
            _ if verdict == CANNOT_TELL => None,
            Self::Rubric if is_level => None,
            Self::Rubric => Some("1, 2, 3, 4 or 5"),
            Self::Preference if verdict == TIE || SIDES.iter().any(|side| verdict == side) => None,
            Self::Preference => Some(r#""A", "B" or "tie""#),
            Self::ConditionalStep if verdict == NOT_APPLICABLE => None,
            _ if verdict.is_boolean() => None,
            _ => Some("true or false"),
        }
    }
}

/// A verdict from 0, the worst, to 1. Of a pair, it is the share of the side that was shown first. A step that did not
/// apply has none, nor has what could not be told.
pub fn share_of(verdict: &Value) -> Option<f64> {
    match verdict {
        Value::Bool(holds) => Some(f64::from(*holds)),
        Value::Number(level) => level.as_f64().map(|level| (level - 1.0) / 4.0),
        _ if verdict == SIDES[0] => Some(1.0),
        _ if verdict == SIDES[1] => Some(0.0),
        _ if verdict == TIE => Some(0.5),
        _ => None,
    }
}

/// A verdict as people are shown it.
pub fn verdict_words(verdict: &Value) -> String {
    match verdict {
        Value::Number(level) => format!("{} of 5", level.as_f64().unwrap_or_default()),
        Value::String(words) => words.replace('-', " "),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// What one reviewer said on one question.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReviewersMark {
    pub reviewer: String,
    pub by: Source,
    /// It is null if there is only a note.
    pub verdict: Value,
    pub note: String,
    /// Whether it is to take the place of a judge's verdict.
    pub overrides: bool,
}

impl ReviewersMark {
    /// The reviewer's name, which must never make a model's labels pass for a person's.
    pub fn label(&self) -> String {
        if self.by == Source::Person { self.reviewer.clone() } else { format!("{} (a model)", self.reviewer) }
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
            QuestionKind::Preference => Measure::Preference,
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
    /// True or false, 1 to 5, `cannot-tell` or `not-applicable`. It is null where a reviewer gave none.
    pub verdict: Value,
    pub reason: String,
    pub evidence: Vec<Citation>,
    /// Cited, but not in the file.
    pub rejected: Vec<Citation>,
    /// False if the judge saw the transcript, which shows the arm.
    pub blind: bool,
    /// The reviewer's mark that counts in place of `verdict`, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overridden: Option<ReviewersMark>,
}

impl Finding {
    pub fn lowest(question: Question, reason: &str) -> Self {
        let verdict = if question.kind == QuestionKind::Rubric { 1.into() } else { false.into() };
        let reason = reason.into();
        Self { question, verdict, reason, evidence: Vec::new(), rejected: Vec::new(), blind: true, overridden: None }
    }

    pub fn cannot_tell(question: Question, reason: &str) -> Self {
        Self { verdict: CANNOT_TELL.into(), ..Self::lowest(question, reason) }
    }

    /// Whether it has a true value that is not known. A step that did not apply has no value at all.
    pub fn is_undecided(&self) -> bool {
        self.counted_verdict() == CANNOT_TELL || self.counted_verdict().is_null()
    }

    pub fn into_score(self) -> Score {
        Score {
            measure: self.question.measure(),
            value: self.share(),
            source: self.overridden.as_ref().map_or(Source::Model, |mark| mark.by),
            evidence: Evidence::Judgment(self.into()),
            with_skill_only: false,
        }
    }

    /// Gives the verdict on a pair as it would be with the sides the other way round.
    pub fn swap_sides(&mut self) {
        if let Some(side) = SIDES.iter().position(|side| self.verdict == *side) {
            self.verdict = SIDES[1 - side].into();
        }
    }

    /// The judge's, unless a reviewer has overridden it.
    pub fn counted_verdict(&self) -> &Value {
        self.overridden.as_ref().map_or(&self.verdict, |mark| &mark.verdict)
    }

    pub fn share(&self) -> Option<f64> {
        share_of(self.counted_verdict())
    }
}
