//! A skill that is ready to be evaluated: one round of its trials, from which every round is made.

use std::collections::{BTreeMap, HashSet};

use super::screening;
use crate::experiment::arm::{Arm, Library};
use crate::experiment::plan::{Evaluation, Planned, Question, Screening, Trial};
use crate::experiment::size_limits::check_trials;
use crate::experiment::skills::Skill;
use crate::experiment::skills::parts::parts;
use crate::experiment::variant::Variant;
use crate::load::LoadedSuite;
use crate::load::other_skills::OtherSkills;
use crate::record::Run;
use crate::record::history::History;
use crate::util::error::{Error, Result};
use crate::util::random::Random;

/// What the user asks of `eval`, beyond the suite.
#[derive(Clone, Copy)]
pub struct Settings {
    pub most_rounds: usize,
    pub lift_margin: f64,
    pub fresh: bool,
    pub skills_compared: usize,
    pub aim: Aim,
}

/// Which question the user asks.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    WhetherItHelps,
    WhichPackaging,
    WhatToCut,
}

pub struct Subject<'a> {
    pub(super) suite: LoadedSuite,
    /// Its plan has the first round, which every later one is made from.
    pub(super) planned: Planned,
    pub(super) settings: Settings,
    pub(super) history: History,
    /// The runs of its history, by their numbers.
    pub(super) versions: BTreeMap<usize, Run>,
    /// The other skills of its library.
    pub(super) rivals: Vec<&'a Skill>,
}

impl<'a> Subject<'a> {
    /// `planned` has one repeat of each of the suite's trials. `rivals` are the other skills of its library.
    pub fn new(
        suite: LoadedSuite,
        planned: Planned,
        settings: Settings,
        history: History,
        rivals: Vec<&'a Skill>,
    ) -> Result<Self> {
        let mut versions = BTreeMap::new();
        for (number, folder) in history.versions() {
            let remedy = format!(". Or remove {}, and lose that version", folder.display());
            versions.insert(number, Run::open(&folder).map_err(|error| error.followed_by(remedy))?);
        }
        let mut subject = Self { suite, planned, settings, history, versions, rivals };
        subject.add_rivals();
        let mut evaluation = Evaluation {
            judge: None,
            lift_margin: settings.lift_margin,
            skills_compared: settings.skills_compared,
            earlier_versions: BTreeMap::new(),
            yardsticks: Vec::new(),
            fresh: settings.fresh,
            question: Question::WhetherItHelps,
        };
        match settings.aim {
            Aim::WhetherItHelps => subject.add_older_versions(&mut evaluation)?,
            Aim::WhichPackaging => evaluation.question = Question::WhichPackaging,
            Aim::WhatToCut => evaluation.question = Question::WhatToCut(subject.prepare_to_ablate()?),
        }
        subject.planned.plan.evaluation = Some(evaluation);
        check_trials(subject.planned.plan.trials.len().saturating_mul(settings.most_rounds))?;
        Ok(subject)
    }

    /// Keeps only the trials that have something to score, which are the pattern for those of every removal.
    fn prepare_to_ablate(&mut self) -> Result<Screening> {
        self.planned.plan.trials =
            self.round(2, |_| true).into_iter().map(|trial| Trial { repeat: 1, ..trial }).collect();
        let trials = &self.planned.plan.trials;
        let arms: HashSet<_> = trials.iter().map(|trial| Arm { size: None, ..trial.arm.clone() }).collect();
        let Some(arm) = arms.iter().next() else {
            return Err(Error::input(
                "no case has anything to score, so no part could show an effect; give them assertions",
            ));
        };
        if arms.len() > 1 {
            return Err(Error::input(
                "--ablate screens in one setting; give one agent, and one level of each other factor",
            ));
        }
        let store = &self.planned.cases.store;
        let parts = parts(store.tree(store.definition(arm.operation)?.files_of(Variant::SKILL)));
        if parts.is_empty() {
            return Err(Error::input("the skill has no text and no file to remove; `eval` says whether it helps"));
        }
        Ok(screening::start(parts))
    }

    /// Puts the rivals into every arm. A baseline without them would credit the skill with their work.
    fn add_rivals(&mut self) {
        if self.rivals.is_empty() {
            return;
        }
        let library = Library::Among(self.rivals.len());
        self.planned.plan.suite.libraries = vec![library];
        for trial in &mut self.planned.plan.trials {
            trial.arm.library = library;
        }
    }

    pub fn name(&self) -> &str {
        &self.suite.settings.name
    }

    pub fn suite(&self) -> &LoadedSuite {
        &self.suite
    }

    /// Its first round.
    pub fn planned(&self) -> &Planned {
        &self.planned
    }

    pub fn needs_judge(&self) -> bool {
        self.planned.plan.trials.iter().any(|trial| self.is_judged(trial))
    }

    pub(super) fn is_judged(&self, trial: &Trial) -> bool {
        let cases = self.planned.cases.of(trial).unwrap_or_default();
        trial.arm.is_task() && cases.iter().any(|case| case.criteria().is_some())
    }

    pub(super) fn other_skills(&self) -> Result<OtherSkills> {
        if self.rivals.is_empty() {
            return OtherSkills::for_suite(&self.suite.settings, &self.planned.cases.store);
        }
        Ok(OtherSkills::of_rivals(self.rivals.iter().copied().cloned().collect()))
    }

    /// The trials of round `repeat` that `is_wanted` asks for, in an order of their own and without ids.
    ///
    /// A trial with nothing to score, such as one that only tests loading, is in the first round alone.
    pub(super) fn round(&self, repeat: usize, is_wanted: impl Fn(&Arm) -> bool) -> Vec<Trial> {
        let scored = self.cases_with_graders();
        let mut trials = Vec::new();
        for trial in &self.planned.plan.trials {
            let has_score = trial.arm.is_task() && trial.cases.iter().any(|id| scored.contains(id.as_str()));
            let is_repeated = has_score && is_wanted(&trial.arm);
            if is_repeated || (repeat == 1 && !trial.arm.mode.is_older_version()) {
                trials.push(Trial { id: String::new(), repeat, after: None, ..trial.clone() });
            }
        }
        Random::new(self.suite.settings.seed, &format!("order of round {repeat}")).shuffle(&mut trials);
        trials
    }

    /// Stands for the arm at every step of a flow, since those go together.
    pub(super) fn at_any_step(&self, arm: &Arm) -> Arm {
        Arm { operation: self.suite.settings.operations[0], ..arm.clone() }
    }

    /// The ids of the cases that have a grader, at any step of a flow.
    fn cases_with_graders(&self) -> HashSet<&str> {
        self.planned.cases.all().filter(|case| !case.graders.is_empty()).map(|case| case.id.as_str()).collect()
    }
}
