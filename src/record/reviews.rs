//! `reviews.jsonl`: what reviewers have said of a run's work. Each import adds a row, and none is ever changed.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::{self, Journal};
use crate::grading::Source;
use crate::grading::judgment::ReviewersMark;
use crate::util::error::{Error, Result};
use crate::util::user_file::check_version;

const REVIEWS_FILE: &str = "reviews.jsonl";

/// What the review page saves, and with the fields that an import fills in, a row of the run's file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub format_version: u32,
    pub reviewer: String,
    /// A person, or a model that used the page.
    pub by: Source,
    /// Whether its labels take the place of a judge's.
    #[serde(default)]
    pub overrides: bool,
    pub labels: Vec<Label>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// A hash of what the reviewer was shown, which tells nothing of its arm.
    pub item: String,
    pub question: String,
    /// It is null if there is only a note.
    #[serde(default)]
    pub verdict: Value,
    #[serde(default)]
    pub note: String,
    /// The ids of the trials whose work that was.
    #[serde(default)]
    pub trials: Vec<String>,
}

/// Each reviewer's last word on each question.
#[derive(Default)]
pub struct Reviews {
    /// By the item and the question, with the latest last.
    marks: BTreeMap<(String, String), Vec<ReviewersMark>>,
}

impl Review {
    pub fn all(run: &Path) -> Result<Vec<Self>> {
        let path = run.join(REVIEWS_FILE);
        if !path.exists() {
            return Ok(Vec::new());
        }
        let mut reviews = Vec::new();
        for (line, row) in journal::read::<Value>(&path)? {
            let refuse = |problem: String| Error::at(path.display(), line, problem);
            check_version(row["format_version"].as_u64().map(|version| version as u32)).map_err(refuse)?;
            reviews
                .push(Self::deserialize(row).map_err(|error| refuse(format!("{error}; restore or remove the line")))?);
        }
        Ok(reviews)
    }

    pub fn add_to(&self, run: &Path) -> Result<()> {
        Journal::open(&run.join(REVIEWS_FILE))?.append(self)
    }
}

/// Adds to the run in `to` what reviewers have said of these `trials` in the run in `from`, unless it has that already.
pub fn bring_reviews(from: &Path, trials: &HashSet<&str>, to: &Path) -> Result<()> {
    let already_there = Review::all(to)?;
    for mut review in Review::all(from)? {
        review.labels.retain(|label| label.trials.iter().all(|trial| trials.contains(trial.as_str())));
        if !review.labels.is_empty() && !already_there.contains(&review) {
            review.add_to(to)?;
        }
    }
    Ok(())
}

impl Reviews {
    pub fn read(run: &Path) -> Result<Self> {
        Ok(Self::of(Review::all(run)?))
    }

    pub fn of(reviews: impl IntoIterator<Item = Review>) -> Self {
        let mut latest = Self::default();
        for Review { reviewer, by, overrides, labels, .. } in reviews {
            for Label { item, question, verdict, note, .. } in labels {
                let marks = latest.marks.entry((item, question)).or_default();
                // A note alone, as from another browser, takes back no verdict.
                if let Some(earlier) = marks.iter_mut().find(|mark| mark.reviewer == reviewer && verdict.is_null()) {
                    earlier.note = note;
                    continue;
                }
                marks.retain(|mark| mark.reviewer != reviewer);
                marks.push(ReviewersMark { reviewer: reviewer.clone(), by, verdict, note, overrides });
            }
        }
        latest
    }

    /// Every mark, with its item.
    pub fn all(&self) -> impl Iterator<Item = (&str, &ReviewersMark)> {
        self.marks.iter().flat_map(|((item, _), marks)| marks.iter().map(move |mark| (item.as_str(), mark)))
    }

    /// `reviewer` is as `ReviewersMark::label` gives it.
    pub fn by(&self, reviewer: &str, item: &str, question: &str) -> Option<&ReviewersMark> {
        self.on(item, question).iter().find(|mark| mark.label() == reviewer)
    }

    /// One for each reviewer who has answered the question or left a note on it, with the latest last.
    pub fn on(&self, item: &str, question: &str) -> &[ReviewersMark] {
        self.marks.get(&(item.to_owned(), question.to_owned())).map_or(&[], Vec::as_slice)
    }
}
