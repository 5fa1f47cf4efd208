//! A built-in operation's grader: its reference. The right answer is never stored, but worked out when it is needed.

use serde::{Deserialize, Serialize};

use crate::contract::{ContractError, Operation, reference};
use crate::grading::comparison::AnswerComparison;
use crate::grading::diagnosis::{Cause, diagnose};
use crate::grading::{Criterion, GraderKind, Score, Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference(pub Operation);

impl GraderKind for Reference {
    const IS_CASE_KEY: bool = false;
    const READS_REPLY: bool = false;
    const EXPECTS_ANSWER: bool = true;

    fn expected_answer(&self, input: &[u8]) -> Option<Result<String, ContractError>> {
        Some(reference(self.0, input))
    }

    fn criteria(&self) -> Vec<Criterion> {
        vec![Criterion::plain("the answer is exact")]
    }

    fn grade(&self, work: &Work) -> Vec<Score> {
        let expected = reference(self.0, work.input).expect("planned cases are valid");
        let comparison = AnswerComparison::of(&expected, work, |answer| {
            let mut causes = Vec::new();
            // Only here can this be told. An author's answer may be one word, which any output could hold by chance.
            if work.ran_program && work.tool_results.iter().any(|result| result.contains(expected.trim_end())) {
                causes.push(Cause::Miscopied);
            }
            causes.extend(diagnose(self.0, work.input, &expected, answer));
            causes
        });
        vec![comparison.into_score()]
    }
}
