//! What a judge is asked about one trial, as `questions.json` in its workspace has it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::grading::judgment::{Question, QuestionKind};
use crate::grading::kinds::criteria::Criteria;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Questions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_output: Option<String>,
    /// For a pair, the criteria that each side is held to alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub what_matters: Vec<String>,
    pub questions: Vec<Question>,
}

impl Questions {
    pub fn of(criteria: &Criteria) -> Self {
        let mut questions = Self { expected_output: criteria.expected_output.clone(), ..Self::default() };
        for statement in criteria.statements() {
            questions.add(QuestionKind::Assertion, statement.text);
        }
        for entry in &criteria.rubric {
            let question = questions.add(QuestionKind::Rubric, entry.question.clone());
            question.name = Some(entry.name.clone());
            question.levels = entry.levels.clone();
        }
        questions
    }

    /// Those that can be answered from the work alone.
    pub fn for_blind_pass(criteria: &Criteria) -> Self {
        let statements = criteria.statements();
        Self::of(criteria).only(|index| !statements.get(index).is_some_and(|statement| statement.needs_transcript))
    }

    /// No question yet, but the criteria to bear in mind. One that only the skill could meet would be unfair.
    pub fn in_view_of(criteria: &Criteria) -> Self {
        let fair = criteria.assertions.iter().filter(|one| !one.with_skill_only && !one.needs_transcript);
        let rubric = criteria.rubric.iter().filter(|entry| !entry.with_skill_only).map(|entry| &entry.question);
        Self {
            expected_output: criteria.expected_output.clone(),
            what_matters: fair.map(|statement| &statement.text).chain(rubric).cloned().collect(),
            questions: Vec::new(),
        }
    }

    /// The one question about a pair.
    pub fn of_pair(criteria: Option<&Criteria>) -> Self {
        let mut questions = criteria.map(Self::in_view_of).unwrap_or_default();
        questions.add(QuestionKind::Preference, "Whose work serves the request better?".into());
        questions
    }

    pub(super) fn add(&mut self, kind: QuestionKind, text: String) -> &mut Question {
        let id = format!("q{}", self.questions.len() + 1);
        self.questions.push_mut(Question { id, kind, text, name: None, levels: BTreeMap::new() })
    }

    /// The same, with only the questions that `is_asked`. They keep their ids.
    pub(super) fn only(&self, is_asked: impl Fn(usize) -> bool) -> Self {
        let asked = self.questions.iter().enumerate().filter(|(index, _)| is_asked(*index));
        let questions = asked.map(|(_, question)| question.clone()).collect();
        Self { questions, ..self.clone() }
    }

    /// Replaces every text that an author or a model wrote.
    pub fn edit_texts(&mut self, edit: impl Fn(&str) -> String) {
        let mut texts: Vec<&mut String> = self.expected_output.iter_mut().chain(&mut self.what_matters).collect();
        for Question { text, name, levels, .. } in &mut self.questions {
            texts.extend([text].into_iter().chain(name).chain(levels.values_mut()));
        }
        for text in texts {
            *text = edit(text);
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("questions are JSON") + "\n"
    }
}
