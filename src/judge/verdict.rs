//! What is accepted as a judge's answer.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Questions;
use super::layout::{self, ANSWER_FOLDER, CONTENTS_FILE, QUESTIONS_FILE, TRANSCRIPT_FILE, side_folder};
use crate::experiment::operation::HarnessJob;
use crate::grading::judgment::{CANNOT_TELL, Citation, Finding, Question, QuestionKind, SIDES, TIE};
use crate::record::renderings::ArtifactKind;
use crate::trials::answer_schema;
use crate::util::encoding::decode_lossy;
use crate::util::text::single_spaced;
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

const NOT_SEEN: &str =
    "It rests on a file that could not be rendered, which is no fault of the agent's. The judge said:";

/// The validator for a round of judging.
pub fn validate(task: &Task, answer: &[u8]) -> Result<(), String> {
    if task.trial.arm.operation == HarnessJob::DeriveSteps.into() {
        read_steps(answer, task.fixture()).map(drop)
    } else {
        read(answer, task.fixture()).map(drop)
    }
}

/// One answer in `verdict.json`, as the judge wrote it.
#[derive(Deserialize)]
struct Answer {
    id: String,
    reason: String,
    evidence: Option<Vec<Citation>>,
    verdict: Value,
}

/// One finding for each question in `staged`, the files that the judge was given.
pub fn read(answer: &[u8], staged: &Tree) -> Result<Vec<Finding>, String> {
    #[derive(Deserialize)]
    struct Verdict {
        answers: Vec<Answer>,
    }

    let asked = staged.get(QUESTIONS_FILE).ok_or("has no questions")?;
    let Questions { questions, .. } = answer_schema::json(&asked.bytes)?;
    let Verdict { mut answers } = answer_schema::json(answer)?;
    // The source of a page can be read without a renderer.
    let mut unseen = layout::not_rendered(staged);
    unseen.retain(|path| ArtifactKind::of(path) != Some(ArtifactKind::Markup));
    let mut findings = Vec::new();
    for question in questions {
        let Some(index) = answers.iter().position(|answer| answer.id == question.id) else {
            return Err(format!("does not answer {}", question.id));
        };
        findings.push(accept(question, answers.remove(index), staged, &unseen)?);
    }
    match answers.first() {
        Some(extra) => Err(format!("answers {:?} twice, or unasked", extra.id)),
        None => Ok(findings),
    }
}

/// The answer as a finding, if its verdict fits the question and rests on what is really in the files. `unseen` has
/// the paths of those that the judge could not read.
fn accept(question: Question, answer: Answer, staged: &Tree, unseen: &[String]) -> Result<Finding, String> {
    let Answer { id, reason, evidence, verdict } = answer;
    let verdict = as_meant(verdict);
    if let Some(allowed) = question.kind.allowed_instead(&verdict) {
        return Err(format!("gives {id} the verdict {verdict}, and not {allowed}"));
    }
    if reason.trim().is_empty() {
        return Err(format!("gives no reason for {id}"));
    }
    let citations = Citations::sort(evidence, staged);
    let is_unseen = verdict != CANNOT_TELL && citations.rest_on_what_was_not_rendered(unseen);
    let (verdict, reason) =
        if is_unseen { (CANNOT_TELL.into(), format!("{NOT_SEEN} {reason}")) } else { (verdict, reason) };
    if let Some(first) = citations.rejected.first()
        && !citations.has_quotation()
        && verdict != CANNOT_TELL
    {
        return Err(format!("rests {id} on evidence that is not in {}", first.file));
    }

    let blind = !staged.contains_key(&format!("{ANSWER_FOLDER}/{TRANSCRIPT_FILE}"));
    let Citations { found: evidence, rejected } = citations;
    let finding = Finding { question, verdict, reason, evidence, rejected, blind, overridden: None };
    let cites = |folder: &str| finding.evidence.iter().any(|citation| Path::new(&citation.file).starts_with(folder));
    match finding.share() {
        Some(_) if finding.question.kind == QuestionKind::Preference => {
            if let Some(side) = (0..SIDES.len()).find(|side| !cites(&side_folder(*side))) {
                return Err(format!("decides {id} with no evidence from {}", side_folder(side)));
            }
        }
        Some(share) if share > 0.0 && !cites(ANSWER_FOLDER) => {
            return Err(format!("gives credit for {id} with no evidence from the answer"));
        }
        _ => {}
    }
    Ok(finding)
}

/// Models often put "4" or "true" in quotes, and have several ways to write that they cannot tell.
fn as_meant(verdict: Value) -> Value {
    let Some(text) = verdict.as_str() else { return verdict };
    if text.trim().replace([' ', '_'], "-").eq_ignore_ascii_case(CANNOT_TELL) {
        return CANNOT_TELL.into();
    }
    match SIDES.into_iter().chain([TIE]).find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
        Some(choice) => choice.into(),
        None => text.parse().unwrap_or(verdict),
    }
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

    let Steps { steps } = answer_schema::json(answer)?;
    let mut questions = Questions::default();
    for (number, Step { step, conditional, evidence }) in (1..).zip(steps) {
        if step.trim().is_empty() || questions.questions.iter().any(|earlier| earlier.text == step) {
            return Err(format!("has a step {number} that is empty or a repeat"));
        }
        if !Citations::sort(evidence, staged).has_quotation() {
            return Err(format!("quotes nothing that is in the skill for step {number}"));
        }
        questions.add(if conditional { QuestionKind::ConditionalStep } else { QuestionKind::Step }, step);
    }
    // Otherwise an agent that did nothing might have nothing to fail.
    if !questions.questions.iter().any(|question| question.kind == QuestionKind::Step) {
        return Err("has no step that always applies".into());
    }
    Ok(questions)
}

/// A judge's citations, parted by whether they are true of the files that it was given.
#[derive(Default)]
struct Citations {
    found: Vec<Citation>,
    rejected: Vec<Citation>,
}

impl Citations {
    fn sort(written: Option<Vec<Citation>>, staged: &Tree) -> Self {
        let mut citations = Self::default();
        for mut citation in written.unwrap_or_default() {
            citation.quote = citation.quote.filter(|quote| !quote.trim().is_empty());
            match cited_file(&citation, staged) {
                Some(path) => citations.found.push(Citation { file: path.into(), ..citation }),
                None => citations.rejected.push(citation),
            }
        }
        citations
    }

    /// Whether the judge was kept from seeing a file, and cites nothing else of the work. The agent's reply is only
    /// its word for what a file holds.
    fn rest_on_what_was_not_rendered(&self, unseen: &[String]) -> bool {
        let cites_unseen = self.found.iter().chain(&self.rejected).any(|citation| unseen.contains(&citation.file));
        let is_of_seen_work = |Citation { file, .. }: &Citation| {
            let is_hearsay = file.ends_with(CONTENTS_FILE) || (cites_unseen && file.ends_with(layout::REPLY));
            Path::new(file).starts_with(ANSWER_FOLDER) && !unseen.contains(file) && !is_hearsay
        };
        !unseen.is_empty() && !self.found.iter().any(is_of_seen_work)
    }

    fn has_quotation(&self) -> bool {
        self.found.iter().any(|citation| citation.quote.is_some())
    }
}

/// The path of the citation's file, if that was staged and holds the quotation, as it is or as it was rendered. Only
/// spacing may differ.
fn cited_file<'a>(citation: &Citation, staged: &'a Tree) -> Option<&'a str> {
    let behind_links = staged.resolve(&citation.file).unwrap_or_default();
    let (path, file) = staged.get_key_value(&behind_links).or_else(|| {
        staged.iter().filter(|(path, _)| is_name_for(&citation.file, path)).max_by_key(|(path, _)| path.len())
    })?;
    let Some(quote) = &citation.quote else { return Some(path) };
    let rendered = layout::text_path_of(path).and_then(|text| staged.get(&text));
    let holds_quote = |file: &File| single_spaced(&decode_lossy(&file.bytes)).contains(&single_spaced(quote));
    (holds_quote(file) || rendered.is_some_and(holds_quote)).then_some(path)
}

/// A judge may give a file's absolute path, start it with `./`, or leave off the `.txt` that staging added.
fn is_name_for(written: &str, path: &str) -> bool {
    let without_txt = path.strip_suffix(".txt").unwrap_or(path);
    let Some(before) = written.strip_suffix(path).or(written.strip_suffix(without_txt)) else { return false };
    before.is_empty() || before == "./" || (before.starts_with('/') && before.ends_with('/'))
}
