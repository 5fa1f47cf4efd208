//! Holds an answer's bytes to the right ones. Every grader that knows the right answer does it this way.

use super::diagnosis::Cause;
use super::{Evidence, Measure, Score, Work};
use crate::contract::grade::{Grade, grade};
use crate::util::diff::first_difference;

#[derive(Clone, Debug, PartialEq)]
pub struct AnswerComparison {
    pub grade: Grade,
    /// Why the answer is not exact.
    pub causes: Vec<Cause>,
    /// Where it first parts from the right answer.
    pub difference: Option<String>,
}

impl AnswerComparison {
    /// A grade with nothing more to say about it.
    pub fn bare(grade: Grade) -> Self {
        Self { grade, causes: Vec::new(), difference: None }
    }

    /// Compares the work's answer with `expected`. `diagnose` is asked about an answer that is there and is not exact.
    pub fn of(expected: &str, work: &Work, diagnose: impl FnOnce(&[u8]) -> Vec<Cause>) -> Self {
        let Some(answer) = work.answer else {
            return Self { causes: vec![Cause::NoAnswer], ..Self::bare(Grade::Missing) };
        };
        match grade(expected, Some(answer)) {
            Grade::Exact | Grade::Equivalent if work.answer_bytes_lost => Self::bare(Grade::Equivalent),
            Grade::Exact => Self::bare(Grade::Exact),
            grade => Self {
                grade,
                causes: diagnose(answer),
                difference: Some(first_difference(expected.as_bytes(), answer)),
            },
        }
    }

    pub fn into_score(self) -> Score {
        Score::by_program(Measure::Pass, Some(self.grade.is_pass()), Evidence::Answer(self))
    }
}
