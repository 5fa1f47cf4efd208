//! How far one judge has come with one run, and what it has still to be asked.

mod stage;

use std::collections::BTreeMap;
use std::path::Path;

use super::answers::Answers;
use super::round::{JudgmentRequest, Round};
use super::transcript::transcript;
use super::{Pair, Questions, SavedWork, verdict};
use crate::experiment::cases::Case;
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::grading::judgment::{Finding, Question};
use crate::grading::kinds::criteria::Criteria;
use crate::grading::{Criterion, Score, Source};
use crate::record::trajectory::Trajectory;
use crate::record::{Run, wire};
use crate::util::error::Result;
use crate::workspace::Task;

pub struct JudgingStatus<'a> {
    run: &'a Run,
    cases: &'a Cases,
    answers: Answers<'a>,
    /// The skills to which transcripts are held, by their hashes.
    skills: BTreeMap<&'a str, HeldSkill<'a>>,
    pub items: Vec<Item<'a>>,
    pub pairs: Vec<Pair<'a>>,
}

/// What a judge can be asked for, beyond each case's criteria. Once it has been, that stays on.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    /// To hold transcripts to the skill's steps.
    pub adherence: bool,
    /// To choose between two arms' work.
    pub pairwise: bool,
}

struct HeldSkill<'a> {
    /// One of the trials that are held to it.
    trial: &'a Trial,
    /// The variant that has it.
    mode: Variant,
    /// `None` until the judge has derived them.
    steps: Option<Questions>,
}

/// What every judgment of one trial rests on.
struct Grounds {
    /// The case, as the run stores it.
    case: String,
    work: SavedWork,
    work_hash: String,
}

impl Grounds {
    fn blind_request(&self, trial: &Trial) -> JudgmentRequest {
        // The empty texts stand where a request for adherence has its transcript and its steps.
        JudgmentRequest::new(HarnessJob::JudgeCriteria, &trial.id, &[&self.case, &self.work_hash, "", ""])
    }
}

/// One trial's criteria, or its adherence.
#[derive(Clone)]
pub struct Item<'a> {
    pub trial: &'a Trial,
    pub job: HarnessJob,
    /// Empty while there are no steps.
    pub questions: Questions,
    /// What each question is about, and how much it counts.
    pub criteria: Vec<Criterion>,
    pub state: State,
    /// Failed attempts to judge it.
    pub faults: usize,
    /// Whether the work names the skill, and so may give its arm away.
    pub names_skill: bool,
    /// What a reviewer's labels know it by. It is empty if it is of adherence, or the trial has not ended.
    pub review_id: String,
}

#[derive(Clone)]
pub enum State {
    /// The trial has not ended.
    Pending,
    /// There is no whole transcript.
    Unknown,
    /// The judge has not yet derived the skill's steps.
    AwaitingSteps,
    /// A judge is to be `asked` these questions. `changed` says that it has judged this trial before, when the work was
    /// different.
    Wanted {
        request: JudgmentRequest,
        asked: Questions,
        changed: bool,
    },
    /// It produced nothing. That gets the lowest scores and no judge, who might find "says nothing false" true of it.
    Nothing(Vec<Score>),
    Judged(Vec<Score>),
}

impl<'a> Item<'a> {
    fn pending(trial: &'a Trial, job: HarnessJob, questions: Questions, criteria: Vec<Criterion>) -> Self {
        let review_id = String::new();
        Self { trial, job, questions, criteria, state: State::Pending, faults: 0, names_skill: false, review_id }
    }

    /// One for each question, once it has been scored.
    pub fn scores(&self) -> Option<&[Score]> {
        match &self.state {
            State::Nothing(scores) | State::Judged(scores) => Some(scores),
            _ => None,
        }
    }

    pub(super) fn scores_of(&self, findings: Vec<Finding>) -> Vec<Score> {
        let pairs = findings.into_iter().zip(&self.criteria);
        pairs
            .map(|(finding, criterion)| Score { with_skill_only: criterion.with_skill_only, ..finding.into_score() })
            .collect()
    }

    /// Whether a judge has still to score a trial that has ended.
    pub fn is_unjudged(&self) -> bool {
        matches!(self.state, State::AwaitingSteps | State::Wanted { .. })
    }
}

impl<'a> JudgingStatus<'a> {
    pub fn new(run: &'a Run, cases: &'a Cases, rounds: &'a [Round], judge: &str, extras: Extras) -> Result<Self> {
        let answers = Answers::of(judge, rounds);
        let adherence = extras.adherence || answers.has(HarnessJob::DeriveSteps);
        let pairwise = extras.pairwise || answers.has(HarnessJob::JudgePair);
        let pairs = if pairwise { Pair::all(run, cases, &answers)? } else { Vec::new() };
        let mut status = Self { run, cases, answers, skills: BTreeMap::new(), items: Vec::new(), pairs };
        let skipped = run.skipped();
        for trial in run.trials() {
            if trial.arm.role() == Role::Negative || skipped.contains(&*trial.id) {
                continue;
            }
            let task = Task::bare(trial, cases)?;
            if let Some(criteria) = task.case().and_then(Case::criteria) {
                status.add_criteria(&task, criteria)?;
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
            let steps = self.answers.first(&JudgmentRequest::for_steps(hash), 0, verdict::read_steps);
            self.skills.insert(hash, HeldSkill { trial, mode, steps });
        }
        let steps = self.skills[hash.as_str()].steps.clone();
        let questions = steps.clone().unwrap_or_default();
        let criteria = questions.questions.iter().map(|step| Criterion::plain(&step.text)).collect();
        let mut item = Item::pending(trial, HarnessJob::JudgeAdherence, questions, criteria);
        if let Some(grounds) = self.grounds(task, &mut item)? {
            item.state = match (self.transcript(trial)?, steps) {
                (None, _) => State::Unknown,
                (Some(_), None) => State::AwaitingSteps,
                (Some(transcript), Some(steps)) => {
                    // Steps are a model's work too, and can be derived again if they are lost.
                    let texts = [&*grounds.case, &grounds.work_hash, &transcript, &steps.to_json()];
                    let request = JudgmentRequest::new(item.job, &trial.id, &texts);
                    match self.answers.first(&request, grounds.work.not_rendered(), verdict::read) {
                        Some(findings) => State::Judged(item.scores_of(findings)),
                        None => self.want(request, steps),
                    }
                }
            };
        }
        self.items.push(item);
        Ok(())
    }

    fn add_criteria(&mut self, task: &Task<'a>, criteria: &Criteria) -> Result<()> {
        let listed = task.cases[0].criteria_by(Source::Model);
        let mut item = Item::pending(task.trial, HarnessJob::JudgeCriteria, Questions::of(criteria), listed);
        if let Some(grounds) = self.grounds(task, &mut item)? {
            item.review_id = grounds.blind_request(task.trial).review_id();
            item.state = self.state_of_criteria(&item, criteria, &grounds)?;
        }
        self.items.push(item);
        Ok(())
    }

    /// Criteria are judged blind. Those that this leaves open are then judged with the transcript, if there is one.
    fn state_of_criteria(&self, item: &Item, criteria: &Criteria, grounds: &Grounds) -> Result<State> {
        let Item { trial, questions, .. } = item;
        let Grounds { case, work, work_hash } = grounds;
        let request = grounds.blind_request(trial);
        let answered = self.answers.first(&request, work.not_rendered(), verdict::read);
        let for_each_question = |finding: fn(Question, &str) -> Finding, reason| {
            questions.questions.iter().map(|question| finding(question.clone(), reason)).collect()
        };
        if work.is_nothing()
            && self.answers.attempts(&request).all(|(round, attempt)| round.settled(attempt).is_none())
            && !self.has_lost_reply(trial, work)?
        {
            let lowest = for_each_question(Finding::lowest, "The trial left no file and no reply.");
            return Ok(State::Nothing(item.scores_of(lowest)));
        }

        let blind = Questions::for_blind_pass(criteria);
        let mut findings: Vec<_> = for_each_question(Finding::cannot_tell, "There is no whole transcript.");
        match answered {
            Some(answered) => replace_findings(&mut findings, answered),
            None if blind.questions.is_empty() => {}
            None => return Ok(self.want(request, blind)),
        }

        let open = questions.only(|index| findings[index].is_undecided());
        if !open.questions.is_empty()
            && let Some(transcript) = self.transcript(trial)?
        {
            let request = JudgmentRequest::for_second_pass(&trial.id, &[case, work_hash, &transcript, &open.to_json()]);
            match self.answers.first(&request, work.not_rendered(), verdict::read) {
                Some(answered) => replace_findings(&mut findings, answered),
                None => return Ok(self.want(request, open)),
            }
        }
        Ok(State::Judged(item.scores_of(findings)))
    }

    fn want(&self, request: JudgmentRequest, asked: Questions) -> State {
        let phrasing = request.phrasing();
        let changed = self
            .answers
            .attempts(&request)
            .any(|(round, attempt)| attempt.arm.request == phrasing && round.settled(attempt).is_some());
        State::Wanted { request, asked, changed }
    }

    /// `None` if the trial has not ended. Otherwise `item` learns its faults, and whether the work names the skill.
    fn grounds(&self, task: &Task, item: &mut Item) -> Result<Option<Grounds>> {
        let Some(row) = self.run.settled(task.trial) else { return Ok(None) };
        let work = SavedWork::read(self.run, task, row)?;
        let any_request = JudgmentRequest::new(item.job, &task.trial.id, &[]);
        item.faults = self.answers.attempts(&any_request).map(|(round, attempt)| round.faults(attempt)).sum();
        item.names_skill = work.mentions(&task.definition.skill_name);
        Ok(Some(Grounds { case: wire::cases::row(task.cases[0]), work_hash: work.hash(), work }))
    }

    /// The transcript as a judge is shown it, if it is whole.
    fn transcript(&self, trial: &Trial) -> Result<Option<String>> {
        let trajectory = self.run.trial_folder(trial).trajectory()?;
        let has_user = Task::bare(trial, self.cases)?.setting().user.is_some();
        Ok(trajectory.filter(Trajectory::is_whole).map(|whole| transcript(&whole, has_user)))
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
        let of_pairs = self.pairs.iter().flat_map(Pair::wanted).map(|(_, request)| request.clone());
        self.wanted_of_items().into_iter().chain(of_pairs).collect()
    }

    fn wanted_of_items(&self) -> Vec<JudgmentRequest> {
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
}

/// Puts each of `answered` in place of the finding on the same question.
fn replace_findings(findings: &mut [Finding], answered: Vec<Finding>) {
    for answer in answered {
        if let Some(finding) = findings.iter_mut().find(|finding| finding.question.id == answer.question.id) {
            *finding = answer;
        }
    }
}

/// Whether the judge of the finished `round` has questions left for a pass with the transcript, in the `judged` run.
pub fn wants_second_pass(judged: &Path, round: &Run) -> Result<bool> {
    let run = Run::open(judged)?;
    let cases = run.cases()?;
    let rounds = Round::all(judged)?;
    let status = JudgingStatus::new(&run, &cases, &rounds, &round.manifest.plan.suite.name, Extras::default())?;
    Ok(status.wanted().iter().any(|request| request.is_second_pass))
}
