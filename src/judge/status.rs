//! How far one judge has come with one run, and what it has still to be asked.

use std::collections::{BTreeMap, HashSet};

use super::round::{JudgmentRequest, Round};
use super::workspace::{self, SavedWork};
use super::{Questions, verdict};
use crate::experiment::cases::Case;
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::request::Role;
use crate::experiment::skills;
use crate::experiment::variant::Variant;
use crate::grading::Score;
use crate::grading::judgment::Finding;
use crate::process::programs::Programs;
use crate::record::{Row, Run, wire};
use crate::util::error::{Error, Result};
use crate::util::tree::Tree;
use crate::workspace::Task;

pub struct JudgingStatus<'a> {
    run: &'a Run,
    cases: &'a Cases,
    /// This judge's rounds, oldest first.
    rounds: Vec<&'a Round>,
    /// The skills to which transcripts are held, by their hashes.
    skills: BTreeMap<&'a str, HeldSkill<'a>>,
    pub items: Vec<Item<'a>>,
}

struct HeldSkill<'a> {
    /// One of the trials that are held to it.
    trial: &'a Trial,
    /// The variant that has it.
    mode: Variant,
    /// `None` until the judge has derived them.
    steps: Option<Questions>,
}

/// What a judgment of one trial rests on.
struct Grounds {
    work: SavedWork,
    /// Only for adherence, and only if it is whole.
    transcript: Option<String>,
}

/// One trial's criteria, or its adherence.
pub struct Item<'a> {
    pub trial: &'a Trial,
    pub job: HarnessJob,
    /// Empty while there are no steps.
    pub questions: Questions,
    pub state: State,
    /// Failed attempts to judge it.
    pub faults: usize,
    /// Whether the work names the skill, and so may give its arm away.
    pub names_skill: bool,
}

pub enum State {
    /// The trial has not ended.
    Pending,
    /// There is no whole transcript.
    Unknown,
    /// The judge has not yet derived the skill's steps.
    AwaitingSteps,
    /// A judge is to be asked. `changed` says that it has judged this trial before, when the work was different.
    Wanted {
        request: JudgmentRequest,
        changed: bool,
    },
    /// It produced nothing. That gets the lowest scores and no judge, who might find "says nothing false" true of it.
    Nothing(Vec<Score>),
    Judged(Vec<Score>),
}

impl Item<'_> {
    /// One for each question, once it has been scored.
    pub fn scores(&self) -> Option<&[Score]> {
        match &self.state {
            State::Nothing(scores) | State::Judged(scores) => Some(scores),
            _ => None,
        }
    }

    /// Whether a judge has still to score a trial that has ended.
    pub fn is_unjudged(&self) -> bool {
        matches!(self.state, State::AwaitingSteps | State::Wanted { .. })
    }
}

impl<'a> JudgingStatus<'a> {
    /// Adherence counts if it is asked for now, or ever was of this judge.
    pub fn new(run: &'a Run, cases: &'a Cases, rounds: &'a [Round], judge: &str, adherence: bool) -> Result<Self> {
        let rounds: Vec<_> = rounds.iter().filter(|round| round.judge() == judge).collect();
        let adherence = adherence || rounds.iter().any(|round| round.has(HarnessJob::DeriveSteps));
        let mut status = Self { run, cases, rounds, skills: BTreeMap::new(), items: Vec::new() };
        let skipped = run.skipped();
        for trial in run.trials() {
            if trial.arm.role() == Role::Negative || skipped.contains(&*trial.id) {
                continue;
            }
            let task = Task::bare(trial, cases)?;
            if let Some(criteria) = task.case().and_then(Case::criteria) {
                status.add_item(&task, HarnessJob::JudgeCriteria, Some(Questions::of(criteria)))?;
            }
            if adherence && trial.arm.is_task() && !task.cases.is_empty() {
                status.add_adherence(&task)?;
            }
        }
        Ok(status)
    }

    fn add_adherence(&mut self, task: &Task<'a>) -> Result<()> {
        let trial = task.trial;
        // A baseline is held to the author's skill, which shows what agents do without being told.
        let mode = if trial.arm.mode.has_skill() { trial.arm.mode } else { Variant::SKILL };
        let name = format!("{mode}/{}", task.definition.skill_name);
        let Some(hash) = self.run.manifest.hashes.skills.get(&name) else { return Ok(()) };
        if !self.skills.contains_key(hash.as_str()) {
            let steps = self.first_answer(&JudgmentRequest::for_steps(hash), verdict::read_steps);
            self.skills.insert(hash, HeldSkill { trial, mode, steps });
        }
        let steps = self.skills[hash.as_str()].steps.clone();
        self.add_item(task, HarnessJob::JudgeAdherence, steps)
    }

    /// The first answer that can be read stands, so that to judge again changes no score.
    fn first_answer<T>(
        &self,
        request: &JudgmentRequest,
        read: fn(&[u8], &Tree) -> std::result::Result<T, String>,
    ) -> Option<T> {
        let mut answers = self.rounds.iter().filter_map(|round| round.answer(request));
        answers.find_map(|(answer, shown)| read(&answer, shown).ok())
    }

    /// `questions` is `None` while the steps for adherence have not been derived.
    fn add_item(&mut self, task: &Task<'a>, job: HarnessJob, questions: Option<Questions>) -> Result<()> {
        let trial = task.trial;
        let has_questions = questions.is_some();
        let questions = questions.unwrap_or_default();
        let mut item = Item { trial, job, questions, state: State::Pending, faults: 0, names_skill: false };
        let Some(row) = self.run.settled(trial) else {
            self.items.push(item);
            return Ok(());
        };

        let Grounds { work, transcript } = self.grounds(trial, row, job)?;
        let is_adherence = job == HarnessJob::JudgeAdherence;
        let case = wire::cases::row(task.cases[0]);
        // Steps are a model's work too, and can be derived again if they are lost.
        let steps = if is_adherence { item.questions.to_json() } else { String::new() };
        let request =
            JudgmentRequest::new(job, &trial.id, &[&case, &work.hash(), transcript.as_deref().unwrap_or(""), &steps]);

        let mut was_judged_before = false;
        for round in &self.rounds {
            for attempt in round.about(&request) {
                item.faults += round.run.faults(attempt);
                was_judged_before |= round.run.settled(attempt).is_some();
            }
        }
        item.names_skill = work.mentions(&task.definition.skill_name);
        item.state = if is_adherence && transcript.is_none() {
            State::Unknown
        } else if !has_questions {
            State::AwaitingSteps
        } else if let Some(findings) = self.first_answer(&request, verdict::read) {
            State::Judged(findings.into_iter().map(Finding::into_score).collect())
        } else if !is_adherence && work.is_nothing() && !was_judged_before && !self.has_lost_reply(trial, &work)? {
            State::Nothing(item.questions.lowest_scores("The trial left no file and no reply."))
        } else {
            State::Wanted { request, changed: was_judged_before }
        };
        self.items.push(item);
        Ok(())
    }

    fn grounds(&self, trial: &Trial, row: &Row, job: HarnessJob) -> Result<Grounds> {
        let mut transcript = None;
        if job == HarnessJob::JudgeAdherence
            && let Some(trajectory) = self.run.trial_folder(trial).trajectory()?
            && !trajectory.is_partial()
            && !trajectory.is_damaged()
        {
            transcript = Some(workspace::transcript(&trajectory));
        }
        Ok(Grounds { work: SavedWork::read(self.run, trial, row)?, transcript })
    }

    /// Whether the transcript ends with a reply that is no longer among the trial's files.
    fn has_lost_reply(&self, trial: &Trial, work: &SavedWork) -> Result<bool> {
        if work.has_reply() {
            return Ok(false);
        }
        let trajectory = self.run.trial_folder(trial).trajectory()?;
        Ok(trajectory.is_some_and(|trajectory| !trajectory.last_reply().is_empty()))
    }

    /// The judgments that can be made now.
    pub fn wanted(&self) -> Vec<JudgmentRequest> {
        let mut wanted = Vec::new();
        for item in &self.items {
            if let State::Wanted { request, .. } = &item.state {
                wanted.push(request.clone());
            }
        }
        // No steps are derived while no transcript waits for them.
        if self.items.iter().any(|item| matches!(item.state, State::AwaitingSteps)) {
            let underived = self.skills.iter().filter(|(_, skill)| skill.steps.is_none());
            wanted.extend(underived.map(|(hash, _)| JudgmentRequest::for_steps(hash)));
        }
        wanted
    }

    /// What is wanted, less the ids in `skip`, each with its workspace's files.
    pub fn stage(&self, skip: &HashSet<String>, programs: &Programs) -> Result<Vec<(JudgmentRequest, Tree)>> {
        let items: BTreeMap<_, _> = self.items.iter().map(|item| ((item.job, &*item.trial.id), item)).collect();
        let mut staged = Vec::new();
        for request in self.wanted() {
            if skip.contains(&request.id) {
                continue;
            }
            let files = match request.job {
                HarnessJob::DeriveSteps => self.skill_files(&request.subject, programs)?,
                job => self.trial_files(items[&(job, request.subject.as_str())])?,
            };
            staged.push((request, files));
        }
        Ok(staged)
    }

    fn trial_files(&self, item: &Item) -> Result<Tree> {
        let row = self.run.settled(item.trial).expect("only a trial that has ended is wanted");
        let Grounds { work, transcript } = self.grounds(item.trial, row, item.job)?;
        if item.job == HarnessJob::JudgeCriteria && (work.is_nothing() || self.has_lost_reply(item.trial, &work)?) {
            let folder = self.run.trial_folder(item.trial).files();
            return Err(Error::damaged_run(format!(
                "what the agent left is gone from {}; restore it",
                folder.display()
            )));
        }
        workspace::of_trial(self.run, self.cases, item.trial, &item.questions, &work, transcript.as_deref())
    }

    fn skill_files(&self, hash: &str, programs: &Programs) -> Result<Tree> {
        let HeldSkill { trial, mode, .. } = self.skills[hash];
        match skills::of(&self.cases.store, trial.arm.operation, mode, programs)? {
            Some(skill) if skill.files.hash() == hash => Ok(workspace::inert("skill", &skill.files)),
            _ => Err(Error::environment(format!(
                "the {mode} skill has changed since the run; use the build that made it"
            ))),
        }
    }
}
