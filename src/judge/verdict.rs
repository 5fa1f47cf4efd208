//! What a judge is asked, and what is accepted as its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::experiment::operation::HarnessJob;
use crate::grading::judgment::{Citation, Finding, Question, QuestionKind};
use crate::grading::kinds::criteria::Criteria;
use crate::trials::answer_schema;
use crate::util::encoding::decode_lossy;
use crate::util::text::single_spaced;
use crate::util::tree::Tree;
use crate::workspace::Task;

pub const QUESTIONS_FILE: &str = "questions.json";
/// Holds all that the judged agent made.
pub const ANSWER_FOLDER: &str = "answer";
const NOT_APPLICABLE: &str = "not-applicable";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Questions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_output: Option<String>,
    pub questions: Vec<Question>,
}

impl Questions {
    pub fn of(criteria: &Criteria) -> Self {
        let Criteria { expected_output, assertions, rubric } = criteria;
        let mut this = Self { expected_output: expected_output.clone(), questions: Vec::new() };
        let alone = expected_output.iter().filter(|_| assertions.is_empty());
        let alone = alone.map(|text| format!("The result fits this description: {text}"));
        assertions.iter().cloned().chain(alone).for_each(|text| _ = this.add(QuestionKind::Assertion, text));
        for one in rubric {
            let question = this.add(QuestionKind::Rubric, one.question.clone());
            (question.name, question.levels) = (Some(one.name.clone()), one.levels.clone());
        }
        this
    }

    fn add(&mut self, kind: QuestionKind, text: String) -> &mut Question {
        let index = self.questions.len();
        self.questions.push(Question {
            id: format!("q{}", index + 1),
            kind,
            text,
            name: None,
            levels: BTreeMap::new(),
        });
        &mut self.questions[index]
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("questions are JSON") + "\n"
    }
}

impl Citation {
    /// The path of its file, if that was staged and holds the quotation. Only spacing may differ.
    fn found_in<'a>(&self, staged: &'a Tree) -> Option<&'a str> {
        let is_named = |path: &str| {
            let before =
                self.file.strip_suffix(path).or(self.file.strip_suffix(path.strip_suffix(".txt").unwrap_or(path)));
            before
                .is_some_and(|before| ["", "./"].contains(&before) || before.starts_with('/') && before.ends_with('/'))
        };
        let named = || staged.iter().filter(|(path, _)| is_named(path)).max_by_key(|(path, _)| path.len());
        let (path, file) = staged.get_key_value(&self.file).or_else(named)?;
        let is_there = |quote: &String| single_spaced(&decode_lossy(&file.bytes)).contains(&single_spaced(quote));
        self.quote.as_ref().is_none_or(is_there).then_some(path)
    }
}

/// The citations that hold, and those that do not.
fn sift(citations: Option<Vec<Citation>>, staged: &Tree) -> (Vec<Citation>, Vec<Citation>) {
    let (mut found, mut rejected) = (Vec::new(), Vec::new());
    for mut citation in citations.into_iter().flatten() {
        citation.quote = citation.quote.filter(|quote| !quote.trim().is_empty());
        match citation.found_in(staged) {
            Some(path) => found.push(Citation { file: path.into(), ..citation }),
            None => rejected.push(citation),
        }
    }
    (found, rejected)
}

/// One finding for each question in `staged`, the files that the judge was given.
pub fn read(answer: &[u8], staged: &Tree) -> Result<Vec<Finding>, String> {
    #[derive(Deserialize)]
    struct Verdict {
        answers: Vec<Answer>,
    }
    #[derive(Deserialize)]
    struct Answer {
        id: String,
        reason: String,
        evidence: Option<Vec<Citation>>,
        verdict: Value,
    }
    let Questions { questions, .. } =
        answer_schema::json(&staged.get(QUESTIONS_FILE).ok_or("has no questions")?.bytes)?;
    let Verdict { mut answers } = answer_schema::json(answer)?;
    let mut finding = |question: Question| {
        let id = question.id.clone();
        let index = answers.iter().position(|answer| answer.id == id).ok_or(format!("does not answer {id}"))?;
        let Answer { reason, evidence, verdict, .. } = answers.remove(index);
        // Models often put "4" or "true" in quotes.
        let verdict = verdict.as_str().and_then(|text| text.parse().ok()).unwrap_or(verdict);
        let (fits, allowed) = match question.kind {
            QuestionKind::Rubric => {
                (verdict.as_f64().is_some_and(|n| [1.0, 2.0, 3.0, 4.0, 5.0].contains(&n)), "1, 2, 3, 4 or 5")
            }
            QuestionKind::ConditionalStep if verdict == NOT_APPLICABLE => (true, ""),
            _ => (verdict.is_boolean(), "true or false"),
        };
        let (evidence, rejected) = sift(evidence, staged);
        let finding = Finding { question, verdict, reason, evidence, rejected };
        let in_answer = |citation: &Citation| citation.file.split('/').next() == Some(ANSWER_FOLDER);
        if !fits {
            Err(format!("gives {id} the verdict {}, and not {allowed}", finding.verdict))
        } else if finding.reason.trim().is_empty() {
            Err(format!("gives no reason for {id}"))
        } else if !finding.rejected.is_empty() && !finding.evidence.iter().any(|found| found.quote.is_some()) {
            Err(format!("rests {id} on evidence that is not in {}", finding.rejected[0].file))
        } else if finding.share() > Some(0.0) && !finding.evidence.iter().any(in_answer) {
            Err(format!("gives credit for {id} with no evidence from the answer"))
        } else {
            Ok(finding)
        }
    };
    let findings = questions.into_iter().map(&mut finding).collect::<Result<_, _>>()?;
    answers.first().map_or(Ok(findings), |extra| Err(format!("answers {:?} twice, or unasked", extra.id)))
}

/// The steps that a judge found in the skill in `staged`, as questions.
pub fn read_steps(answer: &[u8], staged: &Tree) -> Result<Questions, String> {
    #[derive(Deserialize)]
    struct Steps {
        steps: Vec<Step>,
    }
    #[derive(Deserialize)]
    struct Step {
        step: String,
        conditional: bool,
        evidence: Option<Vec<Citation>>,
    }
    let mut questions = Questions::default();
    for (number, Step { step, conditional, evidence }) in (1..).zip(answer_schema::json::<Steps>(answer)?.steps) {
        if step.trim().is_empty() || questions.questions.iter().any(|earlier| earlier.text == step) {
            return Err(format!("has a step {number} that is empty or a repeat"));
        } else if !sift(evidence, staged).0.iter().any(|found| found.quote.is_some()) {
            return Err(format!("quotes nothing that is in the skill for step {number}"));
        }
        questions.add(if conditional { QuestionKind::ConditionalStep } else { QuestionKind::Step }, step);
    }
    // Otherwise an agent that did nothing might have nothing to fail.
    let any_certain = questions.questions.iter().any(|question| question.kind == QuestionKind::Step);
    if any_certain { Ok(questions) } else { Err("has no step that always applies".into()) }
}

/// The validator for a round of judging.
pub fn validate(task: &Task, answer: &[u8]) -> Result<(), String> {
    if task.trial.arm.operation == HarnessJob::DeriveSteps.into() {
        read_steps(answer, task.fixture()).map(drop)
    } else {
        read(answer, task.fixture()).map(drop)
    }
}
