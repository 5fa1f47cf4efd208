//! Has a reviewer label a run's work, blind, on a page, and takes the labels back. `docs/guides/judge.md` describes it.
//!
//! This file finds what there is to review. `page.rs` writes the page, and `import.rs` reads what it saves.

mod import;
mod page;

use std::path::Path;

use super::draft::{self, ACCEPT_QUESTION, DraftedCase};
use crate::experiment::cases::Case;
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::plan::{Cases, Purpose, Trial};
use crate::grading::judgment::{Question, QuestionKind};
use crate::grading::kinds::criteria::Criteria;
use crate::judge::{JudgingStatus, Questions};
use crate::record::Run;
use crate::record::history::runs_meant_by;
use crate::util::error::{Error, Result};
use crate::workspace::Task;
pub use import::{Imported, import};
pub use page::{Written, page};

/// A run whose work can be reviewed, or a draft's.
pub struct Reviewable {
    pub run: Run,
    pub cases: Cases,
}

/// One screen of the page.
struct Item<'a> {
    /// It is a hash, so the order of the ids owes nothing to the run's.
    id: String,
    of: &'a Reviewable,
    questions: Questions,
    subject: Subject<'a>,
}

enum Subject<'a> {
    /// One trial to mark, or two to choose between, in the order in which they are shown.
    Work(Vec<&'a Trial>),
    Drafted(DraftedCase),
}

impl Reviewable {
    /// The runs that a user means by `folder`, which may be that of `eval` or of a drafted suite.
    pub fn open_all(folder: &Path) -> Result<Vec<Self>> {
        let drafting = folder.join(draft::RUN_FOLDER);
        let folders = if drafting.join(MANIFEST_FILE).exists() { vec![drafting] } else { runs_meant_by(folder)? };
        let mut all = Vec::new();
        for folder in folders {
            let run = Run::open(&folder)?;
            let problem = match run.purpose() {
                Purpose::Measuring => None,
                Purpose::Drafting if run.pending().is_empty() => None,
                Purpose::Drafting => Some("is a draft that has not ended; finish it first"),
                Purpose::Judging => Some("is a round of judging; give the run that holds it"),
                Purpose::Assisting => Some("has no work to review; give a run of your cases, or a drafted suite"),
            };
            if let Some(problem) = problem {
                return Err(Error::input(format!("{} {problem}", folder.display())));
            }
            all.push(Self { cases: run.cases()?, run });
        }
        Ok(all)
    }

    pub fn is_draft(&self) -> bool {
        self.run.purpose() == Purpose::Drafting
    }

    fn items(&self) -> Result<Vec<Item<'_>>> {
        let item = |id: &str, questions, subject| Item { id: id.into(), of: self, questions, subject };
        let mut items = Vec::new();
        if self.is_draft() {
            for candidate in draft::candidates(&self.run)? {
                let questions = whether_to_accept(&candidate.case.criteria);
                items.push(item(&candidate.review_id, questions, Subject::Drafted(candidate.case)));
            }
            return Ok(items);
        }

        let status = JudgingStatus::for_review(&self.run, &self.cases)?;
        for judged in status.items_to_review() {
            // A transcript would show the arm, so what can be told only from one is not asked.
            let criteria = Task::bare(judged.trial, &self.cases)?.case().and_then(Case::criteria);
            if let Some(questions) = criteria.map(Questions::for_blind_pass).filter(|blind| !blind.questions.is_empty())
            {
                items.push(item(&judged.review_id, questions, Subject::Work(vec![judged.trial])));
            }
        }
        for pair in status.pairs_to_review() {
            let first = pair.first_for_reviewer();
            let sides = vec![pair.trials[first], pair.trials[1 - first]];
            items.push(item(&pair.review_id, pair.questions.clone(), Subject::Work(sides)));
        }
        Ok(items)
    }
}

fn all_items(runs: &[Reviewable]) -> Result<Vec<Item<'_>>> {
    let mut items = Vec::new();
    for run in runs {
        items.extend(run.items()?);
    }
    items.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(items)
}

fn whether_to_accept(criteria: &Criteria) -> Questions {
    let question = Question {
        id: ACCEPT_QUESTION.into(),
        kind: QuestionKind::Assertion,
        text: "Should this case be in the suite?".into(),
        name: None,
        levels: Default::default(),
    };
    Questions { questions: vec![question], ..Questions::in_view_of(criteria) }
}
