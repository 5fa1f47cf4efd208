//! What a judge is asked about one trial, as `questions.json` in its workspace has it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::grading::Score;
use crate::grading::judgment::{Finding, Question, QuestionKind};
use crate::grading::kinds::criteria::Criteria;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Questions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_output: Option<String>,
    pub questions: Vec<Question>,
}

impl Questions {
    pub fn of(criteria: &Criteria) -> Self {
        let Criteria { expected_output, assertions, rubric } = criteria;
        let mut questions = Self { expected_output: expected_output.clone(), questions: Vec::new() };
        for assertion in assertions {
            questions.add(QuestionKind::Assertion, assertion.clone());
        }
        // Beside assertions, the description of a good result is only background.
        if assertions.is_empty()
            && let Some(description) = expected_output
        {
            questions.add(QuestionKind::Assertion, format!("The result fits this description: {description}"));
        }
        for entry in rubric {
            let question = questions.add(QuestionKind::Rubric, entry.question.clone());
            question.name = Some(entry.name.clone());
            question.levels = entry.levels.clone();
        }
        questions
    }

    pub(super) fn add(&mut self, kind: QuestionKind, text: String) -> &mut Question {
        let id = format!("q{}", self.questions.len() + 1);
        self.questions.push_mut(Question { id, kind, text, name: None, levels: BTreeMap::new() })
    }

    /// The worst score on each question, all for one reason.
    pub fn lowest_scores(&self, reason: &str) -> Vec<Score> {
        self.questions.iter().map(|question| Finding::lowest(question.clone(), reason).into_score()).collect()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("questions are JSON") + "\n"
    }
}
