//! The run of one version: how it is started or found again, and how trials are added to it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::rounds::Event;
use super::saved::{SavedTrials, is_fresh};
use super::subject::Subject;
use crate::experiment::plan::{Plan, Planned, Trial, link_steps, name_trials};
use crate::judge::judging::Judge;
use crate::judge::reuse::reuse_judgments;
use crate::record::reviews::bring_reviews;
use crate::record::{Manifest, Run, Writer};
use crate::trials::run::{Runner, refuse_drift};
use crate::util::error::Result;
use crate::util::random::Random;

pub struct VersionRun<'a> {
    pub subject: &'a Subject<'a>,
    pub runner: &'a Runner,
    pub judge: Option<&'a Judge>,
    pub report: &'a (dyn Fn(Event) + Sync),
    pub number: usize,
    pub folder: PathBuf,
    /// Its plan is the run's, with the trials of all rounds so far.
    pub planned: Planned,
    pub saved: SavedTrials<'a>,
}

impl<'a> VersionRun<'a> {
    /// Opens the latest version's run if it is to go on, and otherwise starts the next with its first round.
    pub fn open(
        subject: &'a Subject<'a>,
        runner: &'a Runner,
        judge: Option<&'a Judge>,
        report: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self> {
        let manifest = runner.manifest(&subject.planned);
        let latest = subject.versions.last_key_value();
        let mut resumed = None;
        if let Some((_, run)) = latest
            && goes_on(run, &manifest, subject.settings.fresh)?
        {
            resumed = Some(run);
        }
        if let Some((_, run)) = latest
            && !subject.settings.fresh
            && !run.lacked_a_dependency()
            && !run.pending().is_empty()
        {
            refuse_drift(run, &manifest, "pass --fresh")?;
        }
        let number = latest.map_or(0, |(number, _)| *number) + usize::from(resumed.is_none());
        let fresh = resumed.map_or(subject.settings.fresh, is_fresh);

        let mut plan = Plan { trials: resumed.map_or(&[][..], Run::trials).to_vec(), ..subject.planned.plan.clone() };
        if let Some(evaluation) = &mut plan.evaluation {
            evaluation.fresh = fresh;
            if let Some(question) = resumed.and_then(|run| run.manifest.plan.question()) {
                evaluation.question = question.clone();
            }
        }
        let saved = if fresh { SavedTrials::none(subject) } else { SavedTrials::of(subject, &manifest.conditions())? };

        let planned = Planned::new(plan, subject.planned.cases.clone());
        let folder = subject.history.folder_of(number);
        let mut version = Self { subject, runner, judge, report, number, folder, planned, saved };
        if resumed.is_none() {
            version.add_trials(subject.round(1, |_| true));
            runner.create(&version.planned, &version.folder)?;
        }
        report(Event::Opened { folder: &version.folder, runner });
        Ok(version)
    }

    /// Returns how many trials it reused. Their judgments come first, so that a crash leaves none without them.
    pub fn save_plan_and_reuse(&self) -> Result<usize> {
        let mut writer = Writer::open_now(&self.folder)?;
        if writer.run.manifest.plan != self.planned.plan {
            writer.extend(self.planned.plan.clone())?;
        }
        let mut reusable = Vec::new();
        let mut by_version: BTreeMap<usize, HashSet<&str>> = BTreeMap::new();
        for trial in self.planned.plan.trials.iter().filter(|trial| writer.run.scored(trial).is_none()) {
            if let Some(saved) = self.saved.find(trial)
                && saved.row.trial == trial.id
            {
                reusable.push((trial, saved));
                by_version.entry(self.judged_in(trial).unwrap_or(saved.version)).or_default().insert(&trial.id);
            }
        }
        if let Some(judge) = self.judge {
            for (version, trials) in &by_version {
                reuse_judgments(&self.subject.versions[version], &judge.name, trials, &self.folder)?;
            }
        }
        for (version, trials) in &by_version {
            bring_reviews(&self.subject.versions[version].folder, trials, &self.folder)?;
        }
        let agents = self.runner.agent_settings();
        for (trial, saved) in &reusable {
            let mut row = saved.row.clone();
            let prices = trial.arm.agent.as_ref().and_then(|agent| agents.get(agent)?.prices);
            row.usage.cost_usd = prices.and_then(|prices| prices.cost(&row.usage));
            writer.reuse(trial, saved.run, row)?;
        }
        Ok(reusable.len())
    }

    /// The last version that had this trial scored, and today's judge.
    fn judged_in(&self, trial: &Trial) -> Option<usize> {
        let judge_of = |plan: &Plan| plan.evaluation.as_ref().and_then(|evaluation| evaluation.judge.clone());
        let has_it = |run: &Run| run.trial(&trial.id).is_ok_and(|saved| run.settled(saved).is_some());
        let mut versions = self.subject.versions.iter().rev();
        let found =
            versions.find(|(_, run)| judge_of(&run.manifest.plan) == judge_of(&self.planned.plan) && has_it(run));
        found.map(|(&version, _)| version)
    }

    /// Adds `trials` to the plan. One that has been saved keeps its id, by which its judgments are found.
    pub fn add_trials(&mut self, mut trials: Vec<Trial>) {
        trials.retain(|trial| self.saved.can_have(trial));
        let plan = &mut self.planned.plan;
        let mut used: HashSet<String> = plan.trials.iter().map(|trial| trial.id.clone()).collect();
        let mut random = Random::new(plan.suite.seed, &format!("ids of version {} from {}", self.number, used.len()));
        loop {
            name_trials(&mut trials, random.bits());
            if trials.iter().all(|trial| !used.contains(&trial.id)) {
                break;
            }
        }
        used.extend(trials.iter().map(|trial| trial.id.clone()));
        for trial in &mut trials {
            if let Some(saved) = self.saved.find(trial)
                && used.insert(saved.row.trial.clone())
            {
                trial.id = saved.row.trial.clone();
            }
        }
        plan.trials.extend(trials);
        link_steps(&mut plan.trials, &self.planned.cases);
    }
}

/// Whether `run` is the one that `wanted` describes. `--fresh` goes on only with a fresh run that has not ended.
fn goes_on(run: &Run, wanted: &Manifest, fresh: bool) -> Result<bool> {
    let (Some(old), Some(new)) = (&run.manifest.plan.evaluation, &wanted.plan.evaluation) else { return Ok(false) };
    let is_decided_alike =
        old.judge == new.judge && old.skills_compared == new.skills_compared && old.yardsticks == new.yardsticks;
    let is_same =
        is_decided_alike && old.question.is_same_as(&new.question) && run.manifest.first_mismatch(wanted).is_none();
    let is_outdated =
        run.lacked_a_dependency() || (run.pending().is_empty() && run.may_have_lacked_more(&wanted.shortcomings));
    Ok(is_same && !is_outdated && (!fresh || (old.fresh && run.outcome()?.is_none())))
}
