//! Decides which of the drafted cases go into the suite.

use std::collections::HashMap;
use std::path::Path;

use super::answers::{CaseReview, DraftEntry};
use super::case::DraftedCase;
use super::leaks::LeakDetector;
use super::passages::Words;
use super::rejection::{RejectedCase, Rejection, RejectionKind};
use super::scratch_suite::ScratchSuite;
use super::suite_text::KeptCase;
use super::{ARTIFACT_FOLDER, ARTIFACT_PARAMETER, TASKS_PARAMETER};
use crate::author::lint::Secrets;
use crate::experiment::skills::Skill;
use crate::record::reviews::Reviews;
use crate::util::hash::{digest, hex};
use crate::util::tree::Tree;
use crate::workspace::Task;

const LONGEST_ID: usize = 48;
/// The id of the one question that a reviewer is asked about a case.
pub const ACCEPT_QUESTION: &str = "accept";

/// A case that the program's checks allow, whatever the model's review said of it.
pub struct Candidate {
    /// What a reviewer's label knows it by.
    pub review_id: String,
    pub case: DraftedCase,
}

/// Sorts the cases of one or more drafts into those that are kept and those that are rejected.
pub struct CaseSelector<'a> {
    skill: &'a Skill,
    leak_detector: LeakDetector<'a>,
    scratch_suite: &'a ScratchSuite,
    labels: &'a Reviews,
    kept_ids: HashMap<RequestKey, String>,
    pub candidates: Vec<Candidate>,
    pub kept: Vec<KeptCase>,
    pub rejected: Vec<RejectedCase>,
}

impl<'a> CaseSelector<'a> {
    pub fn new(skill: &'a Skill, scratch_suite: &'a ScratchSuite, labels: &'a Reviews) -> Self {
        Self {
            skill,
            leak_detector: LeakDetector::new(skill),
            scratch_suite,
            labels,
            kept_ids: HashMap::new(),
            candidates: Vec::new(),
            kept: Vec::new(),
            rejected: Vec::new(),
        }
    }

    /// Keeps the cases of one draft that pass both the program's checks and the review, whose trial `task` is. A label
    /// from the review page takes the place of that review, and of the limit on the number of cases.
    pub fn add_draft(&mut self, task: &Task, entries: Vec<DraftEntry>, reviews: Vec<CaseReview>) {
        let artifact = task.parameter(ARTIFACT_PARAMETER).map(str::to_owned);
        let mut artifact_files = task.fixture().clone();
        artifact_files.retain(|path, _| Path::new(path).starts_with(ARTIFACT_FOLDER));
        let mut quota = Quota::of(task);

        for (entry, review) in entries.into_iter().zip(reviews) {
            let checked = match entry.case {
                Ok(case) => {
                    let candidate = KeptCase { id: self.free_id(&entry.id), artifact: artifact.clone(), case };
                    self.check(&candidate, &artifact_files).map(|()| candidate)
                }
                Err(problem) => Err(Rejection::by_program(RejectionKind::Unusable, &problem)),
            };
            let review_id = hex(&digest([&task.trial.id, entry.json.get()])[..12]);
            let label = self.labels.on(&review_id, ACCEPT_QUESTION).iter().rfind(|mark| mark.verdict.is_boolean());
            let by_review = Rejection::by_review(review);
            let mut has_place = false;
            if let Ok(KeptCase { case, .. }) = &checked {
                // A label must not let in a surplus case that no one has asked for.
                has_place = by_review.is_none() && quota.take_place_for(case);
                self.candidates.push(Candidate { review_id, case: case.clone() });
            }
            let reasons = match (checked, by_review) {
                (Ok(candidate), _) if label.map_or(has_place, |mark| mark.verdict == true) => {
                    self.keep(candidate);
                    continue;
                }
                (Ok(_), by_review) if let Some(mark) = label => {
                    by_review.into_iter().chain([Rejection::by_reviewer(mark)]).collect()
                }
                (Ok(_), None) => vec![Rejection::by_program(RejectionKind::Surplus, "it is more than was asked for")],
                (Ok(_), Some(by_review)) => vec![by_review],
                (Err(by_program), None) => vec![by_program],
                (Err(by_program), Some(by_review)) => vec![by_program, by_review],
            };
            self.rejected.push(RejectedCase { id: entry.id, artifact: artifact.clone(), reasons, case: entry.json });
        }
    }

    fn keep(&mut self, kept: KeptCase) {
        self.kept_ids.insert(RequestKey::of(&kept.case), kept.id.clone());
        self.kept.push(kept);
    }

    /// The error is the first reason that a program can find to leave the case out.
    fn check(&self, candidate: &KeptCase, artifact_files: &Tree) -> Result<(), Rejection> {
        let reject = |kind, reason: String| Err(Rejection::by_program(kind, &reason));
        if let Some(leak) = self.leak_detector.first_leak(&candidate.case, artifact_files) {
            return reject(RejectionKind::Leaking, leak);
        }
        if let Some(earlier) = self.kept_ids.get(&RequestKey::of(&candidate.case)) {
            return reject(RejectionKind::Surplus, format!("it is the same request as {earlier}"));
        }
        let loaded = match self.scratch_suite.load(std::slice::from_ref(candidate)) {
            Ok(loaded) => loaded,
            Err(problem) => return reject(RejectionKind::Unusable, format!("it would not load: {problem}")),
        };
        if let Some(leak) = Secrets::of_cases(&loaded.cases, &loaded.store).leaks(self.skill).first() {
            let reason = format!("its expected_output is in the skill, at {}:{}", leak.file.display(), leak.line);
            return reject(RejectionKind::Leaking, reason);
        }
        Ok(())
    }

    /// A short, plain id that no kept case has.
    fn free_id(&self, drafted_id: &str) -> String {
        let slug: String = Words::of(drafted_id).joined().replace(' ', "-").chars().take(LONGEST_ID).collect();
        let stem = if slug.is_empty() { "case" } else { slug.trim_end_matches('-') };
        let mut id = stem.to_owned();
        let mut number = 1;
        while self.kept.iter().any(|kept| kept.id == id) {
            number += 1;
            id = format!("{stem}-{number}");
        }
        id
    }
}

/// What an agent gets of a case. Two cases with the same key are the same request.
#[derive(PartialEq, Eq, Hash)]
struct RequestKey {
    prompt_words: String,
    files_hash: String,
}

impl RequestKey {
    fn of(case: &DraftedCase) -> Self {
        Self { prompt_words: Words::of(&case.prompt).joined(), files_hash: case.tree().hash() }
    }
}

/// How many more cases may be kept from one draft.
struct Quota {
    tasks: usize,
    negatives: usize,
}

impl Quota {
    fn of(task: &Task) -> Self {
        let tasks = task.parameter(TASKS_PARAMETER).and_then(|number| number.parse().ok()).unwrap_or_default();
        // Several requests for one artifact would be counted as so many independent cases.
        let negatives = if task.parameter(ARTIFACT_PARAMETER).is_some() { 0 } else { tasks };
        Self { tasks, negatives }
    }

    /// Returns whether a place was left.
    fn take_place_for(&mut self, case: &DraftedCase) -> bool {
        let places = if case.is_negative { &mut self.negatives } else { &mut self.tasks };
        if *places == 0 {
            return false;
        }
        *places -= 1;
        true
    }
}
