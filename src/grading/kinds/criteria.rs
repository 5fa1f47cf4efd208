//! Assertions and rubrics, which are put to a model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::grading::criterion::{default_weight, is_default_weight};
use crate::grading::{Criterion, GraderKind, Score, Source, Work};

/// What only a judge can score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// A good result, in prose.
    pub expected_output: Option<String>,
    pub assertions: Vec<Statement>,
    pub rubric: Vec<Rubric>,
}

/// An assertion in prose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredStatement", from = "StoredStatement")]
pub struct Statement {
    pub text: String,
    pub weight: f64,
    /// Whether it is shown and not scored.
    pub with_skill_only: bool,
    /// Whether it is about how the agent worked, so that only the pass with the transcript is asked.
    pub needs_transcript: bool,
}

/// A statement with no settings is its text alone, so that the hashes of earlier releases' cases still hold.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredStatement {
    Plain(String),
    WithSettings { text: String, weight: f64, with_skill_only: bool, needs_transcript: bool },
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
    #[serde(default = "default_weight", skip_serializing_if = "is_default_weight")]
    pub weight: f64,
    /// Whether it is shown and not scored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_skill_only: bool,
}

impl Statement {
    /// One that is judged blind, and scored with the default weight.
    pub fn new(text: String) -> Self {
        Self { text, weight: default_weight(), with_skill_only: false, needs_transcript: false }
    }
}

impl From<Statement> for StoredStatement {
    fn from(statement: Statement) -> Self {
        let Statement { text, weight, with_skill_only, needs_transcript } = statement;
        if is_default_weight(&weight) && !with_skill_only && !needs_transcript {
            Self::Plain(text)
        } else {
            Self::WithSettings { text, weight, with_skill_only, needs_transcript }
        }
    }
}

impl From<StoredStatement> for Statement {
    fn from(stored: StoredStatement) -> Self {
        match stored {
            StoredStatement::Plain(text) => Self::new(text),
            StoredStatement::WithSettings { text, weight, with_skill_only, needs_transcript } => {
                Self { text, weight, with_skill_only, needs_transcript }
            }
        }
    }
}

impl Rubric {
    /// One that is scored with the default weight.
    pub fn new(name: String, question: String, levels: BTreeMap<String, String>) -> Self {
        Self { name, question, levels, weight: default_weight(), with_skill_only: false }
    }
}

impl Criteria {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The assertions that a judge is asked about. Beside one that is scored, the description of a good result is only
    /// background. Without any, it is an assertion itself.
    pub fn statements(&self) -> Vec<Statement> {
        let mut statements = self.assertions.clone();
        if statements.iter().all(|statement| statement.with_skill_only)
            && let Some(description) = &self.expected_output
        {
            statements.push(Statement::new(format!("The result fits this description: {description}")));
        }
        statements
    }

    pub fn assertion_texts(&self) -> impl Iterator<Item = &String> {
        self.assertions.iter().map(|statement| &statement.text)
    }
}

impl GraderKind for Criteria {
    const IS_CASE_KEY: bool = false;
    const SOURCE: Source = Source::Model;

    fn criteria(&self) -> Vec<Criterion> {
        let mut criteria = Vec::new();
        for Statement { text, weight, with_skill_only, .. } in self.statements() {
            criteria.push(Criterion { weight, with_skill_only, ..Criterion::plain(text) });
        }
        for &Rubric { ref name, weight, with_skill_only, .. } in &self.rubric {
            criteria.push(Criterion { weight, with_skill_only, ..Criterion::plain(name) });
        }
        criteria
    }

    /// There are no scores when the trial ends. `judge` asks for them later and keeps them in a run of its own, so
    /// that several judges can score one trial.
    fn grade(&self, _work: &Work) -> Vec<Score> {
        Vec::new()
    }
}
