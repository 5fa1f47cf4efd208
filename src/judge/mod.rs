//! Has a model score what no program can check. `docs/judge.md` describes it.

pub mod judging;
pub mod round;
pub mod verdict;
pub(crate) mod workspace;

use std::collections::{BTreeMap, HashSet};

use crate::experiment::cases::Case;
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::grading::Score;
use crate::grading::judgment::Finding;
use crate::process::programs::Programs;
use crate::record::{Row, Run, wire};
use crate::util::error::{Error, Result};
use crate::util::tree::Tree;
use crate::workspace::Task;
use round::{JudgmentRequest, Round};
use verdict::Questions;
use workspace::Work;

/// How far one judge has come with one run.
pub struct JudgingStatus<'a> {
    run: &'a Run,
    cases: &'a Cases,
    rounds: Vec<&'a Round>,
    /// By the skill's hash: the steps, once they are derived.
    steps: BTreeMap<&'a str, Skill<'a>>,
    pub items: Vec<Item<'a>>,
}

struct Skill<'a> {
    /// A trial that is held to it, and the mode that has it.
    trial: &'a Trial,
    mode: Variant,
    steps: Option<Questions>,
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
    AwaitingSteps,
    /// `changed` if it was judged in another state.
    Wanted {
        ask: JudgmentRequest,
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
    /// Adherence is on it if it is asked for now, or ever was of this judge.
    pub fn new(run: &'a Run, cases: &'a Cases, rounds: &'a [Round], judge: &str, adherence: bool) -> Result<Self> {
        let rounds: Vec<_> = rounds.iter().filter(|round| round.judge() == judge).collect();
        let adherence = adherence || rounds.iter().any(|round| round.has(HarnessJob::DeriveSteps));
        let mut this = Self { run, cases, rounds, steps: BTreeMap::new(), items: Vec::new() };
        let skipped = run.skipped();
        for trial in
            run.trials().iter().filter(|trial| trial.arm.role() != Role::Negative && !skipped.contains(&*trial.id))
        {
            let task = Task::bare(trial, cases)?;
            if let Some(criteria) = task.case().and_then(Case::criteria) {
                this.add(&task, HarnessJob::JudgeCriteria, Some(Questions::of(criteria)))?;
            }
            // A baseline is held to the author's skill, which shows what agents do without being told.
            let mode = if trial.arm.mode.has_skill() { trial.arm.mode } else { Variant::SKILL };
            let hash = run.manifest.hashes.skills.get(&format!("{mode}/{}", task.definition.skill_name));
            if let Some(hash) =
                hash.filter(|_| adherence && trial.arm.role() != Role::Trigger && !task.cases.is_empty())
            {
                if !this.steps.contains_key(hash.as_str()) {
                    let steps =
                        this.answer(&JudgmentRequest::new(HarnessJob::DeriveSteps, hash, &[]), verdict::read_steps);
                    this.steps.insert(hash, Skill { trial, mode, steps });
                }
                this.add(&task, HarnessJob::JudgeAdherence, this.steps[hash.as_str()].steps.clone())?;
            }
        }
        Ok(this)
    }

    /// The first answer that can be read stands, so that to judge again changes no score.
    fn answer<T>(&self, ask: &JudgmentRequest, read: fn(&[u8], &Tree) -> std::result::Result<T, String>) -> Option<T> {
        self.rounds.iter().filter_map(|round| round.answer(ask)).find_map(|(answer, shown)| read(&answer, shown).ok())
    }

    fn add(&mut self, task: &Task<'a>, job: HarnessJob, questions: Option<Questions>) -> Result<()> {
        let (trial, has_questions) = (task.trial, questions.is_some());
        let questions = questions.unwrap_or_default();
        let mut item = Item { trial, job, questions, state: State::Pending, faults: 0, names_skill: false };
        if let Some(row) = self.run.settled(trial) {
            let (work, transcript) = self.grounds(trial, row, job)?;
            let case = wire::cases::row(task.cases[0]);
            // Steps are a model's work too, and can be derived again if they are lost.
            let steps = if job == HarnessJob::JudgeAdherence { item.questions.to_json() } else { String::new() };
            let ask = JudgmentRequest::new(
                job,
                &trial.id,
                &[&case, &work.hash(), transcript.as_deref().unwrap_or(""), &steps],
            );
            let mut changed = false;
            for (run, earlier) in self.rounds.iter().flat_map(|round| round.about(&ask).map(|one| (&round.run, one))) {
                item.faults += run.faults(earlier);
                changed |= run.settled(earlier).is_some();
            }
            item.names_skill = work.mentions(&task.definition.skill_name);
            item.state = if job == HarnessJob::JudgeAdherence && transcript.is_none() {
                State::Unknown
            } else if !has_questions {
                State::AwaitingSteps
            } else if let Some(findings) = self.answer(&ask, verdict::read) {
                State::Judged(findings.into_iter().map(Finding::into_score).collect())
            } else if job == HarnessJob::JudgeCriteria
                && work.is_nothing()
                && !changed
                && !self.has_lost_reply(trial, &work)?
            {
                let lowest = |question| Finding::lowest(question, "The trial left no file and no reply.").into_score();
                State::Nothing(item.questions.questions.iter().cloned().map(lowest).collect())
            } else {
                State::Wanted { ask, changed }
            };
        }
        self.items.push(item);
        Ok(())
    }

    /// The work, and for adherence the transcript if it is whole.
    fn grounds(&self, trial: &Trial, row: &Row, job: HarnessJob) -> Result<(Work, Option<String>)> {
        let trajectory =
            (job == HarnessJob::JudgeAdherence).then(|| self.run.trial_folder(trial).trajectory()).transpose()?;
        let whole = trajectory.flatten().filter(|trajectory| !trajectory.is_partial() && !trajectory.is_damaged());
        Ok((Work::read(self.run, trial, row)?, whole.as_ref().map(workspace::transcript)))
    }

    fn has_lost_reply(&self, trial: &Trial, work: &Work) -> Result<bool> {
        let trajectory = (!work.has_reply()).then(|| self.run.trial_folder(trial).trajectory()).transpose()?;
        Ok(trajectory.flatten().is_some_and(|trajectory| !trajectory.last_reply().is_empty()))
    }

    /// The judgments that can be made now.
    pub fn wanted(&self) -> Vec<JudgmentRequest> {
        let of_trials = self.items.iter().filter_map(|item| match &item.state {
            State::Wanted { ask, .. } => Some(ask.clone()),
            _ => None,
        });
        // No steps are derived while no transcript waits for them.
        let any_waits = self.items.iter().any(|item| matches!(item.state, State::AwaitingSteps));
        let underived = self.steps.iter().filter(|(_, skill)| any_waits && skill.steps.is_none());
        of_trials.chain(underived.map(|(hash, _)| JudgmentRequest::new(HarnessJob::DeriveSteps, hash, &[]))).collect()
    }

    /// What is wanted, less the ids in `skip`, each with its workspace's files.
    pub fn stage(&self, skip: &HashSet<String>, programs: &Programs) -> Result<Vec<(JudgmentRequest, Tree)>> {
        let items: BTreeMap<_, _> = self.items.iter().map(|item| ((item.job, &*item.trial.id), item)).collect();
        let files = |ask: &JudgmentRequest| {
            let Some(Item { trial, questions, .. }) = items.get(&(ask.job, &*ask.subject)) else {
                return self.skill_files(&ask.subject, programs);
            };
            let row = self.run.settled(trial).expect("only a trial that has ended is wanted");
            let (work, transcript) = self.grounds(trial, row, ask.job)?;
            if ask.job == HarnessJob::JudgeCriteria && (work.is_nothing() || self.has_lost_reply(trial, &work)?) {
                let folder = self.run.trial_folder(trial).files();
                return Err(Error::damaged_run(format!(
                    "what the agent left is gone from {}; restore it",
                    folder.display()
                )));
            }
            workspace::of_trial(self.run, self.cases, trial, questions, &work, transcript.as_deref())
        };
        let asks = self.wanted().into_iter().filter(|ask| !skip.contains(&ask.id));
        asks.map(|ask| files(&ask).map(|files| (ask, files))).collect()
    }

    fn skill_files(&self, hash: &str, programs: &Programs) -> Result<Tree> {
        let Skill { trial, mode, .. } = self.steps[hash];
        let skill = crate::experiment::skills::of(&self.cases.store, trial.arm.operation, mode, programs)?;
        let changed =
            || Error::input(format!("the {mode} skill has changed since the run; use the build that made it"));
        Ok(workspace::inert("skill", &skill.filter(|skill| skill.files.hash() == hash).ok_or_else(changed)?.files))
    }
}
