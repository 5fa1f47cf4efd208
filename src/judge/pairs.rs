//! Two arms' work on one case, which a judge sees side by side, once in each order.

use std::collections::BTreeMap;

use super::answers::Answers;
use super::round::JudgmentRequest;
use super::{Questions, SavedWork, verdict, workspace};
use crate::experiment::arm::{Arm, Library, Prompting};
use crate::experiment::cases::Case;
use crate::experiment::operation::HarnessJob;
use crate::experiment::plan::{Cases, Trial};
use crate::grading::judgment::Finding;
use crate::record::{Run, wire};
use crate::util::error::Result;
use crate::util::tree::Tree;
use crate::workspace::Task;

pub struct Pair<'a> {
    /// The first is of the arm that reports hold against the other.
    pub trials: [&'a Trial; 2],
    pub questions: Questions,
    /// What a reviewer's label knows it by. It changes with the work.
    pub review_id: String,
    pub state: PairState,
}

pub enum PairState {
    /// The judgments that are still to be made, each with the index of the trial that it shows first.
    Wanted(Vec<(usize, JudgmentRequest)>),
    /// A side that produced nothing loses, with no judge asked. This is the first trial's share.
    Walkover(f64),
    /// With the first trial shown first, and with it shown second.
    Judged(Box<[Finding; 2]>),
}

impl<'a> Pair<'a> {
    /// Every two trials that have ended, are of one case and round, and differ in their mode alone.
    pub(super) fn all(run: &'a Run, cases: &Cases, answers: &Answers) -> Result<Vec<Self>> {
        let mut groups: BTreeMap<_, Vec<&Trial>> = BTreeMap::new();
        for trial in run.trials().iter().filter(|trial| run.settled(trial).is_some()) {
            if trial.arm.is_task() && Task::bare(trial, cases)?.is_open_ended() {
                groups.entry((trial.arm.operation, &trial.cases, trial.repeat)).or_default().push(trial);
            }
        }
        let mut pairs = Vec::new();
        for group in groups.values() {
            for trial in group {
                for other in group.iter().filter(|other| is_held_against(&trial.arm, &other.arm)) {
                    pairs.push(Self::new(run, cases, [trial, other], answers)?);
                }
            }
        }
        Ok(pairs)
    }

    fn new(run: &Run, cases: &Cases, trials: [&'a Trial; 2], answers: &Answers) -> Result<Self> {
        let case = Task::bare(trials[0], cases)?.cases[0];
        let works = works(run, cases, trials)?;
        let hashes = works.each_ref().map(SavedWork::hash);
        let stored_case = wire::cases::row(case);
        let requests = [[0, 1], [1, 0]].map(|[first, second]| {
            let subject = format!("{} {}", trials[first].id, trials[second].id);
            JudgmentRequest::new(HarnessJob::JudgePair, &subject, &[&stored_case, &hashes[first], &hashes[second]])
        });
        let review_id = requests[0].review_id();

        let not_rendered = works.iter().map(SavedWork::not_rendered).sum();
        let findings = requests.each_ref().map(|request| answers.first(request, not_rendered, verdict::read)?.pop());
        let state = match (works.each_ref().map(SavedWork::is_nothing), findings) {
            ([true, true], _) => PairState::Walkover(0.5),
            ([true, false], _) => PairState::Walkover(0.0),
            ([false, true], _) => PairState::Walkover(1.0),
            (_, [Some(first), Some(second)]) => PairState::Judged(Box::new([first, second])),
            (_, findings) => PairState::Wanted(
                requests.into_iter().enumerate().filter(|(first, _)| findings[*first].is_none()).collect(),
            ),
        };
        Ok(Self { trials, questions: Questions::of_pair(Case::criteria(case)), review_id, state })
    }

    pub fn wanted(&self) -> &[(usize, JudgmentRequest)] {
        if let PairState::Wanted(requests) = &self.state { requests } else { &[] }
    }

    /// The index of the trial that a reviewer is shown first. It is as good as random, and always the same.
    pub fn first_for_reviewer(&self) -> usize {
        usize::from(self.review_id.ends_with(['0', '1', '2', '3', '4', '5', '6', '7']))
    }

    /// The judge's workspace, with the trial at index `first` as A.
    pub(super) fn files(&self, run: &Run, cases: &Cases, first: usize) -> Result<Tree> {
        let works = works(run, cases, self.trials)?;
        let sides = [first, 1 - first].map(|side| (self.trials[side], &works[side]));
        workspace::of_pair(run, cases, sides, &self.questions)
    }
}

fn works(run: &Run, cases: &Cases, trials: [&Trial; 2]) -> Result<[SavedWork; 2]> {
    let read = |trial| SavedWork::read(run, &Task::bare(trial, cases)?, run.settled(trial).expect("it has ended"));
    Ok([read(trials[0])?, read(trials[1])?])
}

/// A baseline is told nothing of a skill, and need not have the others of its library.
fn is_held_against(arm: &Arm, other: &Arm) -> bool {
    let alike = Arm { mode: other.mode, ..arm.clone() };
    let is_same_but_for_mode = if arm.mode.has_skill() && !other.mode.has_skill() {
        let library = if other.library == Library::Alone { Library::Alone } else { arm.library };
        *other == Arm { prompting: Prompting::Default, host: arm.host.for_baseline(), library, ..alike }
    } else {
        *other == alike
    };
    is_same_but_for_mode && arm.mode.is_held_against(other.mode)
}
