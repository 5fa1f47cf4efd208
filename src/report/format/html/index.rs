//! Every arm, case and trial, in few enough bytes that the page has them all.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::links::{Links, Names};
use super::scores::Marks;
use super::terms::mode_label;
use crate::contract::grade::Grade;
use crate::experiment::request::Role;
use crate::grading::Measure;
use crate::report::Report;
use crate::report::cell::Failures;
use crate::report::cost::Cost;
use crate::report::data::Entry;
use crate::report::endings::{Endings, FAULT, RETRIED};
use crate::report::key::Key;
use crate::report::measure::holds;
use crate::report::selection::Outcome;
use crate::report::steps::lapses;
use crate::report::table::bounds_text;
use crate::report::warning::trials::was_not_loaded;
use crate::util::text::{count, visible};

#[derive(Default, Serialize)]
pub struct Index {
    arms: Vec<ListedArm>,
    cases: Vec<ListedCase>,
    /// The texts of all that trials have as `causes`.
    causes: Vec<String>,
    pub trials: Vec<ListedTrial>,
    #[serde(skip)]
    places_of_causes: HashMap<String, usize>,
    /// By a case's number in the report, or by the name of a request that has no case.
    #[serde(skip)]
    places_of_cases: HashMap<(Option<usize>, String), usize>,
    /// By an entry's number.
    #[serde(skip)]
    causes_from_pairs: HashMap<usize, Vec<String>>,
    #[serde(skip)]
    case_names: Names,
}

#[derive(Serialize)]
struct ListedArm {
    mode: String,
    /// What tells it from the other arms of its mode. It is empty if there are none.
    setting: String,
}

#[derive(Serialize)]
struct ListedCase {
    id: String,
    /// What an address calls it, which no other case shares.
    name: String,
    operation: String,
    /// What it is there to show, unless that is the work.
    role: Option<&'static str>,
}

#[derive(Serialize)]
pub struct ListedTrial {
    name: String,
    pub arm: usize,
    repeat: usize,
    /// For each of its cases.
    results: Vec<ListedResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<String>,
    #[serde(skip)]
    pub entry: usize,
}

#[derive(Serialize)]
struct ListedResult {
    case: usize,
    result: Outcome,
    causes: BTreeSet<usize>,
}

impl ListedTrial {
    pub fn has_failed(&self) -> bool {
        self.results.iter().any(|result| result.result == Outcome::Failed)
    }
}

impl Index {
    pub fn of(report: &Report, marks: &Marks, links: &Links) -> Self {
        let mut index = Self::default();
        let labels = report.data.labels_with_negatives();
        for pair in report.all_pairs() {
            index.causes_from_pairs.entry(pair.entries[0]).or_default().extend(pair.causes());
        }
        for (arm, key) in links.arms.iter().enumerate() {
            let mut setting = Vec::from_iter(key.size.map(|size| count(size, "item")));
            if links.arms.iter().any(|other| other.setting != key.setting) {
                setting.push(labels.plain_name(&key.setting));
            }
            index.arms.push(ListedArm { mode: visible(mode_label(key.mode)), setting: visible(&setting.join(", ")) });
            for entry in report.data.arms.get(*key).or(report.data.negatives.get(*key)).into_iter().flatten() {
                let results = (0..entry.cases.len().max(1)).map(|case| index.result(key, entry, case, marks)).collect();
                index.trials.push(ListedTrial {
                    name: links.trial_name(entry.number).into(),
                    arm,
                    repeat: entry.trial.repeat,
                    results,
                    score: marks.score(entry).map(bounds_text),
                    seconds: entry.row.and_then(|row| Cost::Seconds.of(row)).map(|seconds| Cost::Seconds.show(seconds)),
                    entry: entry.number,
                });
            }
        }
        index
    }

    /// The words of the link to the trials that failed, unless none did.
    pub fn failures(&self, links: &Links) -> Option<String> {
        let failed: Vec<_> = self.trials.iter().filter(|trial| trial.has_failed()).collect();
        let of_baselines = failed.iter().filter(|trial| !links.arms[trial.arm].mode.has_skill()).count();
        let which = match of_baselines {
            0 => String::new(),
            _ if of_baselines == failed.len() => ", all without the skill".into(),
            _ => format!(", {of_baselines} of them without the skill"),
        };
        (!failed.is_empty()).then(|| format!("See the {} that failed{which}", failed.len()))
    }

    /// For the entry's case at `position`. A built-in negative request has no case, and stands as one.
    fn result(&mut self, key: &Key, entry: &Entry, position: usize, marks: &Marks) -> ListedResult {
        let arm = &entry.trial.arm;
        let id = entry.trial.cases.get(position).map_or(arm.request.name(), String::as_str);
        let number = entry.cases.get(position).copied();
        let request = if number.is_some() { String::new() } else { format!("{} {id}", arm.operation) };
        let case = *self.places_of_cases.entry((number, request)).or_insert_with(|| {
            let role = match arm.role() {
                Role::Task => None,
                Role::Trigger => Some("should load the skill"),
                Role::Negative => Some("should not load the skill"),
            };
            let operation = visible(key.setting.operation.name());
            self.cases.push(ListedCase { id: visible(id), name: self.case_names.unique(id), operation, role });
            self.cases.len() - 1
        });

        let (result, mut causes) = outcome(entry, position, marks);
        causes.extend(causes_of_trial(entry));
        causes.extend(marks.remarks(entry));
        causes.extend(self.causes_from_pairs.get(&entry.number).cloned().unwrap_or_default());
        let mut place_of = |cause: String| {
            *self.places_of_causes.entry(cause).or_insert_with_key(|cause| {
                self.causes.push(visible(cause));
                self.causes.len() - 1
            })
        };
        ListedResult { case, result, causes: causes.into_iter().map(&mut place_of).collect() }
    }
}

/// What became of the entry's case at `position`, and why if it did not pass.
fn outcome(entry: &Entry, position: usize, marks: &Marks) -> (Outcome, Vec<String>) {
    let Some(row) = entry.row else {
        return (if entry.skipped { Outcome::Skipped } else { Outcome::Pending }, Vec::new());
    };
    if !row.missing().is_empty() {
        return (Outcome::Unknown, vec!["a dependency was missing".into()]);
    }
    let result = match (entry.trial.arm.role(), holds(&Measure::SkillLoaded, entry)) {
        (Role::Task, _) => row.cases.get(position),
        (Role::Trigger, Some(true)) | (Role::Negative, Some(false)) => return (Outcome::Passed, Vec::new()),
        (Role::Trigger, Some(false)) => return (Outcome::Failed, vec![NOT_LOADED.into()]),
        (Role::Negative, Some(true)) => return (Outcome::Failed, vec!["the skill was loaded needlessly".into()]),
        (Role::Trigger | Role::Negative, None) => return (Outcome::Unknown, Vec::new()),
    };
    let Some(result) = result else { return (Outcome::Ungraded, Vec::new()) };

    let grade = result.grade();
    let mut causes =
        Vec::from_iter(Failures::column_for(grade, entry).map(|column| Failures::COLUMNS[column].to_owned()));
    causes.extend(result.causes().iter().map(ToString::to_string));
    let (by_marks, failed) = marks.outcome(entry, &result.id);
    causes.extend(failed);
    let outcome = match by_marks {
        _ if grade.is_failure() => Outcome::Failed,
        Some(outcome) => outcome,
        None if grade == Grade::Ungraded => Outcome::Ungraded,
        None => Outcome::Passed,
    };
    (outcome, causes)
}

const NOT_LOADED: &str = "the skill was not loaded";

/// What was out of the ordinary in the whole trial, in the words that the tables have for it.
fn causes_of_trial(entry: &Entry) -> Vec<String> {
    let endings = Endings::of([entry]);
    let mut causes: Vec<_> = endings.counts.keys().map(ToString::to_string).collect();
    let flags = [
        (!entry.faults.is_empty(), FAULT),
        (endings.retries > 0, RETRIED),
        (was_not_loaded(entry), NOT_LOADED),
        (entry.followed_mode() == Some(false), "did not follow its mode"),
        (entry.was_not_reached(), "an earlier step failed"),
    ];
    causes.extend(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, cause)| cause.to_owned()));
    causes.extend(lapses(entry));
    causes
}
