//! What the two agents write. A file that cannot be read is a fault; a case that cannot is only rejected.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::case::DraftedCase;
use super::is_review;
use crate::trials::answer_schema;
use crate::util::named::named_enum;
use crate::util::text::clip;
use crate::workspace::Task;

pub const DRAFT_FILE: &str = "draft.json";
pub const REVIEW_FILE: &str = "review.json";

const MOST_CASES: usize = 200;
/// A case that has one of these counts on something that a model may not put in a suite.
const FORBIDDEN_KEYS: [&str; 11] = [
    "check",
    "check_files",
    "solution",
    "reference",
    "generator",
    "expected",
    "input",
    "parameters",
    "fixture",
    "repository",
    "commit",
];

/// The validator for a run that drafts a suite.
pub fn validate(task: &Task, answer: &[u8]) -> Result<(), String> {
    if is_review(&task.trial.arm) {
        let draft = task.received.get(DRAFT_FILE).map(|file| &*file.bytes).unwrap_or_default();
        read_reviews(answer, draft)?;
    } else {
        read_draft(answer)?;
    }
    Ok(())
}

/// A case as the model wrote it, with what could be made of it.
pub struct DraftEntry {
    pub id: String,
    pub json: Box<RawValue>,
    /// The error is why it cannot be used.
    pub case: Result<DraftedCase, String>,
}

pub fn read_draft(answer: &[u8]) -> Result<Vec<DraftEntry>, String> {
    #[derive(Deserialize)]
    struct Draft {
        cases: Vec<Box<RawValue>>,
    }
    let Draft { cases } = answer_schema::json(answer)?;
    if !(1..=MOST_CASES).contains(&cases.len()) {
        return Err(format!("has {} cases", cases.len()));
    }

    let mut entries: Vec<DraftEntry> = Vec::new();
    for (number, json) in (1..).zip(cases) {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
        let Some(id) = fields.get("id").and_then(|id| read_id(id)) else {
            return Err(format!("has no `id` in case {number}"));
        };
        if entries.iter().any(|earlier| earlier.id == id) {
            return Err(format!("has the id {id:?} twice"));
        }
        let is_set = |key: &&str| fields.get(*key).is_some_and(|value| value.get() != "null");
        let case = match FORBIDDEN_KEYS.into_iter().find(is_set) {
            Some(key) => Err(format!("it has `{key}`, which only an author may write")),
            None => DraftedCase::read(json.get()),
        };
        entries.push(DraftEntry { id, json, case });
    }

    if let Err(problem) = &entries[0].case
        && entries.iter().all(|entry| entry.case.is_err())
    {
        return Err(format!("has no usable case; the first is refused because {problem}"));
    }
    Ok(entries)
}

/// An id is a whole number, or a string that is not blank.
fn read_id(json: &RawValue) -> Option<String> {
    if let Ok(number) = json.get().parse::<u64>() {
        return Some(number.to_string());
    }
    serde_json::from_str::<String>(json.get()).ok().filter(|id| !id.trim().is_empty())
}

named_enum! {
    pub enum Verdict {
        Keep,
        Incoherent,
        Leaking,
    }
}

/// What the reviewer says of one case.
pub struct CaseReview {
    pub verdict: Verdict,
    pub reason: String,
}

/// The review of each case of `draft`, in the draft's order.
pub fn read_reviews(answer: &[u8], draft: &[u8]) -> Result<Vec<CaseReview>, String> {
    #[derive(Deserialize)]
    struct Review {
        reviews: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        id: Box<RawValue>,
        verdict: String,
        reason: Option<String>,
    }
    let cases = read_draft(draft).map_err(|problem| format!("is of a {DRAFT_FILE} that {problem}"))?;
    let Review { reviews: entries } = answer_schema::json(answer)?;

    let mut reviews = Vec::new();
    for DraftEntry { id, .. } in &cases {
        let matching: Vec<_> = entries.iter().filter(|entry| read_id(&entry.id).as_ref() == Some(id)).collect();
        let [entry] = matching[..] else { return Err(format!("has {} entries for {id:?}", matching.len())) };
        let verdict = entry.verdict.trim().to_lowercase().parse().map_err(|problem| format!("has an {problem}"))?;
        let reason = entry.reason.as_deref().unwrap_or_default().trim();
        if reason.is_empty() {
            return Err(format!("has no reason for {id:?}"));
        }
        reviews.push(CaseReview { verdict, reason: clip(reason, 1000) });
    }
    if entries.len() != reviews.len() {
        return Err("has an entry for an unknown case".into());
    }
    Ok(reviews)
}
