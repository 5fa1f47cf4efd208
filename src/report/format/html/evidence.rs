//! The work, the scores and the transcripts of as many trials as fit the page.

use std::collections::{BTreeMap, HashMap, hash_map};

use serde::Serialize;

use super::index::{Index, ListedTrial};
use super::links::Links;
use super::scores::{Marks, ShownScore};
use super::transcript::{self, Part};
use crate::experiment::plan::Cases;
use crate::grading::judgment::SIDES;
use crate::judge::SavedWork;
use crate::record::Row;
use crate::report::Report;
use crate::report::cost::Cost;
use crate::report::data::Entry;
use crate::report::endings::{shortened, why_unfinished};
use crate::report::judged::preference::PairResult;
use crate::report::page::gallery::Gallery;
use crate::report::page::tasks::Tasks;
use crate::report::page::work::{Presenter, Room, ShownWork};
use crate::report::page::{excerpt, json_length};
use crate::trials::flow::task_as_given;
use crate::util::diff::diff;
use crate::util::error::Result;
use crate::util::text::{count, visible};
use crate::workspace::Task;

/// The bytes of text in one page, and those of pictures.
const TEXT_BUDGET: usize = 16 << 20;
const PICTURE_BUDGET: usize = 32 << 20;
/// Each trial may take an even share of the room for pictures that is left, or else this much.
const LEAST_SHARE: usize = 1 << 20;
const ROOM: Room = Room { files: 30, characters: 20_000 };

#[derive(Default, Serialize)]
pub struct Evidence {
    /// By a trial's name. One that is absent had no room.
    details: BTreeMap<String, Details>,
    tasks: Tasks,
    pictures: Gallery,
    #[serde(skip)]
    bytes_of_details: usize,
    #[serde(skip)]
    trials_left_out: usize,
}

#[derive(Default, Serialize)]
struct Details {
    /// Each is a heading and its text.
    facts: Vec<(String, String)>,
    task: Option<usize>,
    work: Option<ShownWork>,
    scores: Vec<ShownScore>,
    diffs: Vec<Diff>,
    /// Those in which it is the arm's trial.
    pairs: Vec<ShownPair>,
    transcript: Vec<Part>,
}

#[derive(Serialize)]
struct Diff {
    case: String,
    text: String,
}

#[derive(Serialize)]
struct ShownPair {
    by: String,
    /// The name of the other trial.
    other: String,
    result: String,
    reasons: Vec<String>,
}

impl Evidence {
    pub fn gather(report: &Report, marks: &Marks, links: &Links, index: &Index) -> Result<Self> {
        let entries: HashMap<_, _> = report.data.all().map(|entry| (entry.number, entry)).collect();
        let mut pairs: HashMap<usize, Vec<ShownPair>> = HashMap::new();
        for pair in report.all_pairs() {
            if !pair.findings.is_empty() {
                pairs.entry(pair.entries[0]).or_default().push(ShownPair::new(pair, links));
            }
        }

        let mut evidence = Self::default();
        let mut cases_by_run = HashMap::new();
        let trials = by_priority(&index.trials);
        for (done, trial) in trials.iter().enumerate() {
            let entry = entries[&trial.entry];
            if evidence.bytes_of_details + evidence.tasks.bytes() >= TEXT_BUDGET {
                evidence.trials_left_out += usize::from(entry.is_scored());
                continue;
            }
            let cases = match cases_by_run.entry(entry.run_index) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(place) => place.insert(entry.run.cases()?),
            };
            let used = evidence.pictures.bytes();
            let share = (PICTURE_BUDGET - used) / (trials.len() - done);
            evidence.pictures.limit = PICTURE_BUDGET.min(used + share.max(LEAST_SHARE));

            let mut details = Details { facts: facts(entry, report), ..Details::default() };
            if let Some(row) = entry.row {
                details.scores = marks.shown(entry);
                details.pairs = pairs.remove(&entry.number).unwrap_or_default();
                // The figures need none of a trial's files, so damage to those is shown and does not stop the report.
                if let Err(error) = evidence.add_files(entry, row, cases, &mut details) {
                    let folder = entry.run.folder.display().to_string();
                    details.facts.push(("Not shown".into(), visible(&error.to_string().replace(&folder, "RUN"))));
                }
            }
            evidence.bytes_of_details += json_length(&details);
            evidence.details.insert(links.trial_name(entry.number).into(), details);
        }
        Ok(evidence)
    }

    fn add_files(&mut self, entry: &Entry, row: &Row, cases: &Cases, details: &mut Details) -> Result<()> {
        let task = task_as_given(entry.run, cases, entry.trial)?;
        details.diffs = diffs(entry, &task);
        let saved = SavedWork::read(entry.run, &task, row)?;
        let mut presenter = Presenter::of_trial(entry.run, entry.trial, &mut self.pictures, ROOM);
        let work = details.work.insert(presenter.work(&saved)?);
        details.task = Some(self.tasks.add(presenter.task(&task, &saved)?));

        let folder = entry.run.trial_folder(entry.trial);
        if let Some(trajectory) = folder.trajectory_of_at_most(transcript::LARGEST_FILE)? {
            details.transcript = transcript::parts(&trajectory);
            let last_reply = Some(excerpt(&trajectory.last_reply(), ROOM.characters)).filter(|reply| !reply.is_empty());
            work.reply = work.reply.take().or(last_reply);
        }
        Ok(())
    }

    /// Sentences on what the page had no room for.
    pub fn left_out(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.trials_left_out > 0 {
            sentences.push(format!(
                "For size, this page leaves out the work, scores and transcripts of {}. Every trial is in the figures and \
                 in the list, and those that failed were kept first.",
                count(self.trials_left_out, "trial")
            ));
        }
        if !self.pictures.left_out.is_empty() {
            sentences
                .push(format!("For size, this page leaves out {}.", count(self.pictures.left_out.len(), "picture")));
        }
        sentences
    }
}

/// Failures come first, and the arms take turns.
fn by_priority(trials: &[ListedTrial]) -> Vec<&ListedTrial> {
    let mut turns: HashMap<_, usize> = HashMap::new();
    let mut ordered = Vec::from_iter(trials);
    ordered.sort_by_cached_key(|trial| {
        let turn = turns.entry((trial.arm, trial.has_failed())).or_default();
        *turn += 1;
        (!trial.has_failed(), *turn)
    });
    ordered
}

impl ShownPair {
    fn new(pair: &PairResult, links: &Links) -> Self {
        let modes = [pair.arm.mode, pair.against];
        let mut reasons = Vec::new();
        for (first, finding) in pair.findings.iter().enumerate().filter(|(_, finding)| !finding.reason.is_empty()) {
            let [a, b] = SIDES;
            // A reviewer's note may speak of the sides in either order, and is given as it is.
            let key = if pair.findings.len() > 1 {
                format!("With {} as {a} and {} as {b}: ", modes[first], modes[1 - first])
            } else {
                String::new()
            };
            reasons.push(excerpt(&(key + &finding.reason), ROOM.characters));
        }
        Self {
            by: visible(&pair.by),
            other: links.trial_name(pair.entries[1]).into(),
            result: visible(&pair.words()),
            reasons,
        }
    }
}

/// For each answer that failed, its diff, or else its first difference.
fn diffs(entry: &Entry, task: &Task) -> Vec<Diff> {
    let mut diffs = Vec::new();
    for (index, (case, result)) in task.cases.iter().zip(entry.results()).enumerate() {
        if !result.had_answer() || result.answer().is_some_and(|answer| answer.grade.is_pass()) {
            continue;
        }
        let text = match (entry.run.left_file(entry.trial, &task.answer_name(index)), case.expected()) {
            (Some(answer), Some(Ok(expected))) => Some(diff(expected.as_bytes(), &answer)),
            _ => result.difference().map(visible),
        };
        diffs.extend(text.map(|text| Diff { case: visible(&case.id), text }));
    }
    diffs
}

/// What the trial cost and how it went.
fn facts(entry: &Entry, report: &Report) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    let mut add = |heading: &str, text: String| facts.push((heading.to_owned(), excerpt(&text, 1000)));
    if report.data.runs.len() > 1 {
        add("Run", format!("number {} of those given", entry.run_index + 1));
    }
    for reason in entry.faults.iter().filter_map(|fault| fault.fault_reason()) {
        add("An attempt that was not scored", shortened(reason));
    }
    if let Some(row) = entry.row {
        for &cost in Cost::ALL {
            if let Some(spent) = cost.of(row) {
                add(cost.heading(), if cost == Cost::ToolCalls { spent.to_string() } else { cost.show(spent) });
            }
        }
        let texts = [
            ("Ending", why_unfinished(row)),
            ("Model", row.model.clone()),
            ("Also answered by", Some(row.other_models.join(", "))),
            (
                "Skills loaded",
                entry.audit().map(|audit| Vec::from_iter(audit.loads.iter().map(|load| &*load.skill)).join(", ")),
            ),
            ("Method", entry.audit().and_then(|audit| audit.method).map(|method| method.to_string())),
            ("Missing", Some(row.missing().join(", "))),
            ("Its own account, self-reported", row.self_reported.clone()),
            ("Not kept", Some(row.left_out.join(", "))),
        ];
        for (heading, text) in texts {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                add(heading, text);
            }
        }
    }
    facts
}
