//! A skill that is ready to be evaluated: one round of its trials, from which every round is made.

use std::collections::{BTreeMap, HashSet};

use crate::experiment::arm::{Arm, Library};
use crate::experiment::plan::{Planned, Trial};
use crate::experiment::size_limits::check_trials;
use crate::experiment::skills::Skill;
use crate::load::LoadedSuite;
use crate::load::other_skills::OtherSkills;
use crate::record::Run;
use crate::record::history::History;
use crate::util::error::Result;
use crate::util::random::Random;

/// What the user asks of `eval`, beyond the suite.
#[derive(Clone, Copy)]
pub struct Settings {
    pub most_rounds: usize,
    pub lift_margin: f64,
    pub fresh: bool,
    pub skills_compared: usize,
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
        subject.planned.plan.evaluation = Some(subject.add_older_versions()?);
        check_trials(subject.planned.plan.trials.len().saturating_mul(settings.most_rounds))?;
        Ok(subject)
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
