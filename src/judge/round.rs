//! A round of judging: an ordinary run, kept inside the run that it judges, with a trial for each judgment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use minijinja::context;

use super::layout;
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::operation::{Definition, FileStore, HarnessJob, OperationName};
use crate::experiment::plan::{Cases, Plan, Planned, Purpose, Trial, name_trials};
use crate::experiment::request::{PLAIN_REQUEST, Request};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::record::{JUDGING_FOLDER, Run, TrialFolder};
use crate::trials::answer_schema::answer_hash;
use crate::util::error::{Error, IoContext, Result};
use crate::util::hash::{digest, hex};
use crate::util::random::Random;
use crate::util::template::render;
use crate::util::tree::Tree;
use crate::workspace::Task;

/// The parameter of a round's case that says what it is about.
pub(super) const SUBJECT: &str = "subject";

/// The phrasing of the request for the second pass over a trial's criteria.
const WITH_TRANSCRIPT: &str = "with-transcript";

/// What a judge is asked for one of its jobs, and the file in which it is to answer.
fn definition(job: HarnessJob) -> Definition {
    let (template, output) = match job {
        HarnessJob::DeriveSteps => (include_str!("../../templates/judge/steps.md"), "steps.json"),
        HarnessJob::JudgePair => (include_str!("../../templates/judge/pair.md"), "verdict.json"),
        _ => (include_str!("../../templates/judge/verdict.md"), "verdict.json"),
    };
    let adherence = job == HarnessJob::JudgeAdherence;
    let mut requests =
        BTreeMap::from([(PLAIN_REQUEST.into(), render(template, context! { adherence, transcript => adherence }))]);
    if job == HarnessJob::JudgeCriteria {
        requests.insert(WITH_TRANSCRIPT.into(), render(template, context! { adherence, transcript => true }));
    }
    Definition { requests, inputs: Vec::new(), outputs: vec![output.into()], ..Definition::default() }
}

/// One judgment that is wanted.
#[derive(Clone)]
pub struct JudgmentRequest {
    pub job: HarnessJob,
    /// The judged trial's id, those of a pair, or the skill's hash.
    pub subject: String,
    /// Its case in a round. It changes with anything that the judgment rests on.
    pub id: String,
    /// Whether it puts to the judge, with the transcript, the criteria that the blind pass left open.
    pub is_second_pass: bool,
}

impl JudgmentRequest {
    /// `grounds` are all that the judgment rests on.
    pub fn new(job: HarnessJob, subject: &str, grounds: &[&str]) -> Self {
        let id = hex(&digest([&[job.name(), subject], grounds].concat())[..12]);
        Self { job, subject: subject.into(), id, is_second_pass: false }
    }

    pub fn for_second_pass(trial_id: &str, grounds: &[&str]) -> Self {
        Self { is_second_pass: true, ..Self::new(HarnessJob::JudgeCriteria, trial_id, grounds) }
    }

    /// What a reviewer's label on the same work is known by. No file of the run has it, so it leads to no arm.
    pub fn review_id(&self) -> String {
        hex(&digest(["review", &self.id])[..12])
    }

    /// What its trial in a round asks, which tells the two passes apart.
    pub fn phrasing(&self) -> Request {
        Request::Task(if self.is_second_pass { WITH_TRANSCRIPT } else { PLAIN_REQUEST }.into())
    }

    pub fn for_steps(skill_hash: &str) -> Self {
        Self::new(HarnessJob::DeriveSteps, skill_hash, &[])
    }
}

pub struct Round {
    pub run: Run,
    cases: Cases,
    /// The trials about each subject, by index.
    subjects: BTreeMap<String, Vec<usize>>,
}

/// What a round of this judge records as its suite. `suite` gives the agent and the limits.
pub fn suite_for(judge: &str, suite: Suite) -> Suite {
    let operations = HarnessJob::JUDGING.map(OperationName::from).into();
    Suite { name: judge.into(), operations, modes: vec![Variant::NONE], ..suite }
}

/// The rounds' folders by their numbers, which start at 1.
fn folders(run: &Path) -> Result<BTreeMap<usize, PathBuf>> {
    let mut folders = BTreeMap::new();
    for entry in std::fs::read_dir(run).cannot("read", run)?.flatten() {
        if let Some(number) = entry.file_name().to_str().and_then(round_number)
            && entry.path().join(MANIFEST_FILE).exists()
        {
            folders.insert(number, entry.path());
        }
    }
    Ok(folders)
}

fn round_number(folder_name: &str) -> Option<usize> {
    match folder_name.strip_prefix(JUDGING_FOLDER)? {
        "" => Some(1),
        suffix => suffix.strip_prefix('-')?.parse().ok(),
    }
}

pub fn next_folder(run: &Path) -> Result<PathBuf> {
    let suffix = folders(run)?.keys().last().map(|last| format!("-{}", last + 1)).unwrap_or_default();
    Ok(run.join(format!("{JUDGING_FOLDER}{suffix}")))
}

impl Round {
    pub fn all(run: &Path) -> Result<Vec<Self>> {
        let mut rounds = Vec::new();
        for folder in folders(run)?.values() {
            let remedy = format!(". Or remove {}, and judge again", folder.display());
            rounds.push(Self::open(folder).map_err(|error| error.followed_by(remedy))?);
        }
        Ok(rounds)
    }

    fn open(folder: &Path) -> Result<Self> {
        let run = Run::open(folder)?;
        if run.purpose() != Purpose::Judging {
            return Err(Error::input(format!("{} was not made by `judge`; move it", folder.display())));
        }
        let cases = run.cases()?;
        let mut subjects: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, trial) in run.trials().iter().enumerate() {
            let subject = Task::bare(trial, &cases)?.parameter(SUBJECT);
            subjects.entry(subject.unwrap_or_default().to_owned()).or_default().push(index);
        }
        Ok(Self { run, cases, subjects })
    }

    pub fn judge(&self) -> &str {
        &self.run.manifest.plan.suite.name
    }

    pub fn has(&self, job: HarnessJob) -> bool {
        self.run.trials().iter().any(|trial| trial.arm.operation == job.into())
    }

    /// Its trials of the same job and subject, in either pass and whatever state the subject was in.
    pub fn about(&self, request: &JudgmentRequest) -> impl Iterator<Item = &Trial> {
        let trials = self.subjects.get(&request.subject).into_iter().flatten().map(|&index| &self.run.trials()[index]);
        trials.filter(|trial| trial.arm.operation == request.job.into())
    }

    /// What the judge wrote for `request`, and the files that it was shown. An answer that has been edited is none.
    pub fn answer(&self, request: &JudgmentRequest) -> Option<(Vec<u8>, &Tree)> {
        let trial =
            self.about(request).find(|trial| trial.cases == [&*request.id] && self.run.settled(trial).is_some())?;
        Some((self.unedited_answer(trial)?, Task::bare(trial, &self.cases).ok()?.unprepared_files()))
    }

    /// A round of an earlier release has no hashes, and its answers are taken as they are.
    fn unedited_answer(&self, trial: &Trial) -> Option<Vec<u8>> {
        let answer = self.run.left_file(trial, &Task::bare(trial, &self.cases).ok()?.answer_name(0))?;
        match &self.run.settled(trial)?.answer_hash {
            Some(hash) if *hash != answer_hash(&answer) => None,
            _ => Some(answer),
        }
    }

    /// The judgments whose saved answers have been changed or removed, each by its folder within the judged run.
    pub fn edited(&self) -> Vec<String> {
        let has_hash = |trial: &&Trial| self.run.settled(trial).is_some_and(|row| row.answer_hash.is_some());
        let edited = self.run.trials().iter().filter(has_hash).filter(|trial| self.unedited_answer(trial).is_none());
        let round = self.run.folder.file_name().unwrap_or_default();
        edited.map(|trial| TrialFolder::new(round.as_ref(), trial).path().display().to_string()).collect()
    }

    /// Whether any of its judgments has a file that could not be rendered.
    pub fn lacks_pictures(&self) -> bool {
        self.cases.store.trees.values().any(|staged| !layout::not_rendered(staged).is_empty())
    }

    /// The ids of the requests that it has yet to answer.
    pub fn pending(&self) -> Vec<&str> {
        self.run.pending().into_iter().flat_map(|trial| &trial.cases).map(String::as_str).collect()
    }

    pub fn into_planned(self) -> Planned {
        Planned::new(self.run.manifest.plan, self.cases)
    }
}

/// A new round. Its order and its ids owe nothing to the judged run's.
pub fn plan(suite: &Suite, requests: Vec<(JudgmentRequest, Tree)>) -> Planned {
    let mut store = FileStore::default();
    let jobs = BTreeSet::from_iter(requests.iter().map(|(request, _)| request.job).chain(HarnessJob::JUDGING));
    store.definitions.extend(jobs.into_iter().map(|job| (job.into(), definition(job))));
    let suite = suite.portable();
    let mut cases = Vec::new();
    let mut trials = Vec::new();
    for (request, files) in requests {
        let phrasing = request.phrasing();
        let JudgmentRequest { job, subject, id, .. } = request;
        let arm = Arm { agent: suite.agents.first().cloned(), request: phrasing, ..Arm::new(job, Variant::NONE) };
        trials.push(Trial::new(arm, 1, vec![id.clone()]));
        let parameters = [(SUBJECT.into(), subject)].into();
        cases.push(Case { parameters, files: Some(store.add(files)), ..Case::new(id, job.into()) });
    }
    trials.sort_by(|a, b| a.cases.cmp(&b.cases));
    Random::new(suite.seed, &format!("order for {}", suite.name)).shuffle(&mut trials);
    name_trials(&mut trials, suite.seed);
    Planned::new(Plan::new(suite, trials), Cases::new(cases, store))
}
