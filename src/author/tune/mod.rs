//! `tune`: has a model propose descriptions, chooses one on training queries, and tries that on queries held out.
//!
//! Each stage is an ordinary run in a folder of its own, and follows from those before it, so the same command resumes.

mod description;
mod proposals;
mod queries;
mod results;
pub mod summary;

use std::path::Path;

use super::run_series::RunSeries;
use crate::load::other_skills::OtherSkills;
use crate::record::Manifest;
use crate::trials::run::Ended;
use crate::util::error::{Error, Result};
pub use description::Edit;
use queries::Split;
pub use queries::{Queries, find_rivals};
pub use results::HeldOut;
use results::Scores;

const HELD_OUT_FOLDER: &str = "held-out";

/// How much is tried.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many times the model is asked.
    pub rounds: usize,
    /// How many descriptions it is asked for each time.
    pub candidates: usize,
    /// Repeats of each training query with each description.
    pub training_trials: usize,
    /// Repeats of each held-out query.
    pub held_out_trials: usize,
}

pub struct Tuned {
    /// Every description on the training queries. The original is first.
    pub training: Vec<Scores>,
    pub ending: TuneEnding,
}

pub enum TuneEnding {
    /// A run did not finish, for this reason.
    Stopped(String),
    NoFailures,
    NoBetterCandidate,
    /// The winner is at this place in `training`.
    Tried(usize, Box<HeldOut>),
}

pub struct Tuner<'a> {
    pub queries: &'a Queries,
    pub effort: Effort,
    pub series: RunSeries<'a>,
    pub out: &'a Path,
}

/// What a stage gave, or why it was stopped.
type Stage<T> = Result<std::result::Result<T, String>>;

impl Tuner<'_> {
    pub fn tune(mut self) -> Result<Tuned> {
        self.refuse_another_version()?;
        let mut training = Vec::new();
        let ending = self.run_stages(&mut training)?.unwrap_or_else(TuneEnding::Stopped);
        Ok(Tuned { training, ending })
    }

    fn run_stages(&mut self, training: &mut Vec<Scores>) -> Stage<TuneEnding> {
        let original = self.queries.skill.description.clone();
        let mut untried = vec![original.clone()];
        for round in 0..=self.effort.rounds {
            if round > 0 {
                match self.propose(round, training)? {
                    Ok(candidates) => untried = candidates,
                    Err(reason) => return Ok(Err(reason)),
                }
            }
            if untried.is_empty() {
                continue;
            }
            match self.measure(&format!("training-{round}"), Split::Training, &untried)? {
                Ok(scores) => training.extend(scores),
                Err(reason) => return Ok(Err(reason)),
            }
            if !training[best(training)].has_failures() {
                break;
            }
        }

        let winner = best(training);
        if winner == 0 {
            return Ok(Ok(if training[0].has_failures() {
                TuneEnding::NoBetterCandidate
            } else {
                TuneEnding::NoFailures
            }));
        }
        let finalists = [original, training[winner].description.clone()];
        self.refuse_second_look(&finalists)?;
        let scores = self.measure(HELD_OUT_FOLDER, Split::HeldOut, &finalists)?;
        Ok(scores.map(|scores| TuneEnding::Tried(winner, HeldOut::of(scores).into())))
    }

    fn refuse_another_version(&self) -> Result<()> {
        let Ok(saved) = Manifest::read(&self.out.join("training-0")) else { return Ok(()) };
        let today = self.queries.skill.files.hash();
        if saved.hashes.skills.values().any(|hash| *hash == today) {
            return Ok(());
        }
        let out = self.out.display();
        Err(Error::input(format!(
            "the skill has changed since it was tuned in {out}; to tune it again, choose another --out"
        )))
    }

    /// To try one winner after another until one passes would make the held-out queries training ones.
    fn refuse_second_look(&self, finalists: &[String]) -> Result<()> {
        let Ok(saved) = Manifest::read(&self.out.join(HELD_OUT_FOLDER)) else { return Ok(()) };
        let (wanted, _) = self.queries.plan(Split::HeldOut, finalists, self.effort.held_out_trials)?;
        if saved.plan.suite.modes == wanted.plan.suite.modes && saved.plan.suite.trials == wanted.plan.suite.trials {
            return Ok(());
        }
        Err(Error::input(format!(
            "the held-out queries are tried once, and {} has tried them with another winner or other --trials; repeat \
             that command, or add new queries",
            self.out.display()
        )))
    }

    fn measure(&mut self, name: &str, split: Split, descriptions: &[String]) -> Stage<Vec<Scores>> {
        let repeats = if split == Split::Training { self.effort.training_trials } else { self.effort.held_out_trials };
        let (planned, variants) = self.queries.plan(split, descriptions, repeats)?;
        let rivals = OtherSkills::of_rivals(self.queries.rivals.clone());
        let ended = self.series.measure(planned, rivals, self.queries.bad_cases, &self.out.join(name))?;
        if let Some(reason) = why_unfinished(&ended) {
            return Ok(Err(reason));
        }
        let scores = descriptions.iter().zip(variants).map(|(text, variant)| Scores::of(&ended.run, variant, text));
        scores.collect::<Result<_>>().map(Ok)
    }

    /// The descriptions that have not been tried yet, of those that the model gives.
    fn propose(&mut self, round: usize, training: &[Scores]) -> Stage<Vec<String>> {
        let errand = proposals::errand(self.queries, training, self.effort.candidates);
        let ended = self.series.ask(errand, &self.out.join(format!("proposals-{round}")))?;
        if let Some(reason) = why_unfinished(&ended) {
            return Ok(Err(reason));
        }
        let mut candidates = proposals::read(&ended.run)?;
        candidates.retain(|candidate| training.iter().all(|tried| tried.description != *candidate));
        candidates.truncate(self.effort.candidates);
        Ok(Ok(candidates))
    }
}

fn why_unfinished(ended: &Ended) -> Option<String> {
    if ended.run.pending().is_empty() { None } else { Some(ended.stopped.clone().unwrap_or_default()) }
}

/// The place of the description that was right most often. A candidate has to beat the original, and of two that tie
/// the shorter wins, since it is paid for in every request.
fn best(training: &[Scores]) -> usize {
    let mut best = 0;
    for (place, scores) in training.iter().enumerate() {
        let leader = &training[best];
        let is_shorter = best > 0 && scores.description.len() < leader.description.len();
        if scores.right() > leader.right() || (scores.right() == leader.right() && is_shorter) {
            best = place;
        }
    }
    best
}
