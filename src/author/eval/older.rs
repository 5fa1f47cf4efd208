//! Chooses the earlier versions that a skill is compared with, and adds an arm for each.

use std::collections::{BTreeMap, BTreeSet};

use super::saved::library_of;
use super::subject::Subject;
use crate::experiment::arm::Arm;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::plan::{Evaluation, Question, Trial};
use crate::experiment::variant::Variant;
use crate::record::history::Outcome;
use crate::util::error::{Error, Result};
use crate::util::tree::TreeId;

/// A skill's files in each operation. A flow may have several skills.
type SkillFiles = BTreeMap<OperationName, TreeId>;

/// An earlier version whose rounds came to an end.
struct OlderVersion {
    number: usize,
    files: SkillFiles,
    outcome: Outcome,
}

impl OlderVersion {
    fn is_established(&self) -> bool {
        self.outcome.met_no_regression && !self.outcome.is_provisional
    }
}

impl Subject<'_> {
    /// Adds an arm for each earlier version that the skill is to be compared with.
    pub(super) fn add_older_versions(&mut self, evaluation: &mut Evaluation) -> Result<()> {
        if self.suite.settings.modes.contains(&Variant::PREVIOUS) {
            evaluation.yardsticks.push(Variant::PREVIOUS);
            return Ok(());
        }
        let finished = self.finished_versions()?;
        let mut chosen = self.with_other_files(&finished);
        if !chosen.iter().any(|(_, version)| version.outcome.met_no_regression) {
            evaluation.yardsticks.push(Variant::NONE);
        }
        chosen.extend(self.with_other_rivals(&finished)?.map(|version| (Variant::OLD_LIBRARY, version)));
        for (variant, version) in chosen {
            self.add_variant(variant, version)?;
            evaluation.earlier_versions.insert(variant, version.number);
            if version.outcome.met_no_regression {
                evaluation.yardsticks.push(variant);
            }
        }
        Ok(())
    }

    /// Those of the same operations, newest first.
    fn finished_versions(&self) -> Result<Vec<OlderVersion>> {
        let current = skill_files(&self.planned.cases.store);
        let mut finished = Vec::new();
        for (&number, run) in self.versions.iter().rev() {
            let Some(outcome) = run.outcome()? else { continue };
            let files = skill_files(&run.cases()?.store);
            let asked_whether_it_helps = run.manifest.plan.question().is_some_and(Question::is_whether_it_helps);
            if asked_whether_it_helps && !files.is_empty() && files.keys().eq(current.keys()) {
                finished.push(OlderVersion { number, files, outcome });
            }
        }
        Ok(finished)
    }

    /// The last version whose files are not today's, and the last good one if that is another. Of versions with the
    /// same files, the newest counts.
    fn with_other_files<'v>(&self, finished: &'v [OlderVersion]) -> Vec<(Variant, &'v OlderVersion)> {
        let current = skill_files(&self.planned.cases.store);
        let mut seen = BTreeSet::from([&current]);
        let others: Vec<_> = finished.iter().filter(|version| seen.insert(&version.files)).collect();
        let Some(&previous) = others.first() else { return Vec::new() };
        let established = others.iter().find(|version| version.is_established());
        match established.or(others.iter().find(|version| version.outcome.met_no_regression)) {
            Some(&last_good) if last_good.number != previous.number => {
                vec![(Variant::PREVIOUS, previous), (Variant::LAST_GOOD, last_good)]
            }
            _ => vec![(Variant::PREVIOUS, previous)],
        }
    }

    /// The last good version that is not just today's, if it had other rivals. An edit to those can do harm too.
    fn with_other_rivals<'v>(&self, finished: &'v [OlderVersion]) -> Result<Option<&'v OlderVersion>> {
        if self.rivals.is_empty() || finished.is_empty() {
            return Ok(None);
        }
        let files = skill_files(&self.planned.cases.store);
        let rivals = self.other_skills()?.hashes();
        let has_these_rivals = |version: &OlderVersion| library_of(&self.versions[&version.number]) == rivals;
        let is_todays = |version: &OlderVersion| version.files == files && has_these_rivals(version);
        let last_good = finished.iter().find(|version| version.is_established() && !is_todays(version));
        Ok(last_good.filter(|version| !has_these_rivals(version)))
    }

    fn add_variant(&mut self, variant: Variant, version: &OlderVersion) -> Result<()> {
        let saved = self.versions[&version.number].cases()?.store;
        let store = &mut self.planned.cases.store;
        for (operation, id) in &version.files {
            let id = store.add(saved.tree(id).clone());
            let definition = store.definitions.get_mut(operation);
            definition.ok_or_else(|| Error::damaged_run("an operation is gone"))?.skills.insert(variant, id);
        }

        let plan = &mut self.planned.plan;
        let tasks = plan.trials.iter().filter(|trial| trial.arm.mode == Variant::SKILL && trial.arm.is_task());
        let in_variant = |trial: &Trial| Trial { arm: Arm { mode: variant, ..trial.arm.clone() }, ..trial.clone() };
        let added: Vec<_> = tasks.map(in_variant).collect();
        plan.trials.extend(added);
        plan.suite.modes.push(variant);
        self.suite.settings.modes.push(variant);
        Ok(())
    }
}

fn skill_files(store: &FileStore) -> SkillFiles {
    let mut files = SkillFiles::new();
    for (&operation, definition) in &store.definitions {
        if let Some(id) = definition.skills.get(&Variant::SKILL) {
            files.insert(operation, id.clone());
        }
    }
    files
}
