//! An answer that the author wrote down, or that the suite's `reference` command printed when the case was loaded.

use serde::{Deserialize, Serialize};

use crate::contract::ContractError;
use crate::grading::comparison::AnswerComparison;
use crate::grading::diagnosis::diagnose_form;
use crate::grading::{Criterion, GraderKind, Score, Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expected(pub String);

impl GraderKind for Expected {
    const IS_CASE_KEY: bool = false;
    const READS_REPLY: bool = false;
    const EXPECTS_ANSWER: bool = true;

    fn expected_answer(&self, _input: &[u8]) -> Option<Result<String, ContractError>> {
        Some(Ok(self.0.clone()))
    }

    fn criteria(&self) -> Vec<Criterion> {
        vec![Criterion::plain("the answer is exact")]
    }

    fn grade(&self, work: &Work) -> Vec<Score> {
        let comparison = AnswerComparison::of(&self.0, work, |answer| diagnose_form(&self.0, answer));
        vec![comparison.into_score()]
    }
}
