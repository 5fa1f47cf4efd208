//! Adds the file that the review page saves to the runs that it is about.

use std::collections::HashMap;
use std::path::Path;

use super::{Item, Reviewable, Subject, all_items};
use crate::author::draft;
use crate::grading::Source;
use crate::record::reviews::{Label, Review};
use crate::util::error::{Error, Result};
use crate::util::text::single_spaced;
use crate::util::user_file::{USER_FORMAT_VERSION, read_json};

pub struct Imported {
    pub reviewer: String,
    pub labels: usize,
    /// The labels on work that these runs do not have, or no longer have.
    pub unknown: usize,
}

/// `reviewer` takes the place of the name in the file. A file with a bad label is refused before anything changes.
pub fn import(runs: &[Reviewable], file: &Path, reviewer: Option<&str>, overrides: bool) -> Result<Imported> {
    let refuse = |problem: String| Error::input(format!("{}: {problem}", file.display()));
    let saved: Review =
        read_json(file).map_err(|error| error.followed_by(". Give the file that the review page saved"))?;
    let reviewer = single_spaced(reviewer.unwrap_or(&saved.reviewer));
    if reviewer.is_empty() {
        return Err(refuse("it names no reviewer; pass --reviewer NAME".into()));
    }
    if saved.by == Source::Program {
        return Err(refuse("`by` must be \"person\" or \"model\"".into()));
    }

    let items = all_items(runs)?;
    let items: HashMap<_, _> = items.iter().map(|item| (item.id.as_str(), item)).collect();
    let mut by_run: HashMap<&Path, Vec<Label>> = HashMap::new();
    let mut unknown = 0;
    for (number, label) in (1..).zip(saved.labels) {
        let Some(item) = items.get(label.item.as_str()) else {
            unknown += 1;
            continue;
        };
        let label = checked(label, item).map_err(|problem| refuse(format!("label {number} {problem}")))?;
        by_run.entry(&item.of.run.folder).or_default().push(label);
    }
    let labels = by_run.values().map(Vec::len).sum();
    if labels == 0 {
        let problem = match unknown {
            0 => "it has no labels; answer some questions on the page, and save again",
            _ => "none of its labels is on this run's work; give the run that the page was made from",
        };
        return Err(refuse(problem.into()));
    }

    for of in runs {
        let Some(labels) = by_run.remove(&*of.run.folder) else { continue };
        let review =
            Review { format_version: USER_FORMAT_VERSION, reviewer: reviewer.clone(), by: saved.by, overrides, labels };
        if Review::all(&of.run.folder)?.last() == Some(&review) {
            continue;
        }
        if of.is_draft() { draft::add_review(&of.run, &review)? } else { review.add_to(&of.run.folder)? }
    }
    Ok(Imported { reviewer, labels, unknown })
}

/// The label as the run keeps it. The error follows the label's number in a sentence.
fn checked(label: Label, item: &Item) -> std::result::Result<Label, String> {
    let Some(question) = item.questions.questions.iter().find(|question| question.id == label.question) else {
        return Err(format!("answers {:?}, which was not asked; remove it", label.question));
    };
    if let Some(allowed) = question.kind.allowed_instead(&label.verdict).filter(|_| !label.verdict.is_null()) {
        return Err(format!("has the verdict {}; make it {allowed}", label.verdict));
    }
    let trials = match &item.subject {
        Subject::Work(trials) => trials.iter().map(|trial| trial.id.clone()).collect(),
        Subject::Drafted(_) => Vec::new(),
    };
    Ok(Label { trials, ..label })
}
