//! The files of each workspace in which a judge is to work.

use std::collections::{BTreeMap, HashSet};

use super::{HeldSkill, Item, JudgingStatus, State};
use crate::experiment::operation::HarnessJob;
use crate::experiment::skills;
use crate::judge::round::JudgmentRequest;
use crate::judge::{SavedWork, workspace};
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::tree::Tree;
use crate::workspace::Task;

impl JudgingStatus<'_> {
    /// What is wanted, less the ids in `skip`, each with its workspace's files.
    pub fn stage(&self, skip: &HashSet<String>, programs: &Programs) -> Result<Vec<(JudgmentRequest, Tree)>> {
        let items: BTreeMap<_, _> = self.items.iter().map(|item| ((item.job, &*item.trial.id), item)).collect();
        let mut staged = Vec::new();
        for request in self.wanted_of_items() {
            if skip.contains(&request.id) {
                continue;
            }
            let files = match request.job {
                HarnessJob::DeriveSteps => self.skill_files(&request.subject, programs)?,
                job => self.trial_files(items[&(job, request.subject.as_str())])?,
            };
            staged.push((request, files));
        }
        for pair in &self.pairs {
            for (first, request) in pair.wanted().iter().filter(|(_, request)| !skip.contains(&request.id)) {
                staged.push((request.clone(), pair.files(self.run, self.cases, *first)?));
            }
        }
        Ok(staged)
    }

    fn trial_files(&self, item: &Item) -> Result<Tree> {
        let (State::Wanted { request, asked, .. }, Some(row)) = (&item.state, self.run.settled(item.trial)) else {
            unreachable!("only a trial that has ended is wanted")
        };
        let work = SavedWork::read(self.run, &Task::bare(item.trial, self.cases)?, row)?;
        let is_blind = item.job == HarnessJob::JudgeCriteria && !request.is_second_pass;
        let transcript = if is_blind { None } else { self.transcript(item.trial)? };
        if item.job == HarnessJob::JudgeCriteria && (work.is_nothing() || self.has_lost_reply(item.trial, &work)?) {
            let folder = self.run.trial_folder(item.trial).files();
            return Err(Error::damaged_run(format!(
                "what the agent left is gone from {}; restore it",
                folder.display()
            )));
        }
        workspace::of_trial(self.run, self.cases, item.trial, asked, &work, transcript.as_deref())
    }

    fn skill_files(&self, hash: &str, programs: &Programs) -> Result<Tree> {
        let HeldSkill { trial, mode, .. } = self.skills[hash];
        match skills::of(&self.cases.store, trial.arm.operation, mode, self.run.manifest.wording, programs)? {
            Some(skill) if skill.files.hash() == hash => Ok(workspace::inert("skill", &skill.files)),
            _ => Err(Error::environment(format!(
                "the {mode} skill has changed since the run; use the build that made it"
            ))),
        }
    }
}
