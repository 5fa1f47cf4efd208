//! How often a skill was loaded, and which others were loaded on its requests.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::experiment::request::Role;
use crate::grading::Measure;
use crate::report::data::{Data, Entry};
use crate::report::key::Series;
use crate::report::measure::holds;

/// Of the trials that show whether the skill was loaded.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LoadCount {
    pub loaded: usize,
    pub total: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Loads {
    pub on_tasks: LoadCount,
    /// On the requests that are only to load it.
    pub on_triggers: LoadCount,
    /// On the requests that should not load it.
    pub on_negatives: LoadCount,
    /// The trials that ended without showing it.
    pub unknown: usize,
    /// How many of the tasks and triggers loaded each other skill.
    pub of_other_skills: BTreeMap<String, usize>,
    /// How many of them loaded no skill at all.
    pub of_no_skill: usize,
}

impl Loads {
    /// Those of the arm's own tasks, and of the tests of its loading in the same library.
    pub fn of(data: &Data, series: &Series) -> Self {
        let own = &series.setting;
        let mut loads = Self::default();
        let arms = data.arms.iter().chain(&data.negatives);
        for (key, entries) in arms.filter(|(key, _)| key.mode == series.mode && key.setting.operation == own.operation)
        {
            let setting = data.whole_arm(key).setting;
            let is_beside = setting.agent == own.agent
                && setting.library == own.library
                && setting.shell == own.shell
                && setting.host == own.host;
            if setting == *own || (is_beside && !setting.request.has_role(Role::Task)) {
                entries.iter().for_each(|entry| loads.add(entry));
            }
        }
        loads
    }

    fn add(&mut self, entry: &Entry) {
        let role = entry.trial.arm.role();
        if let Some(was_loaded) = holds(&Measure::SkillLoaded, entry) {
            let count = match role {
                Role::Task => &mut self.on_tasks,
                Role::Trigger => &mut self.on_triggers,
                Role::Negative => &mut self.on_negatives,
            };
            count.loaded += usize::from(was_loaded);
            count.total += 1;
        } else if entry.attempt().is_some() {
            self.unknown += 1;
        }
        if role != Role::Negative {
            self.of_no_skill += usize::from(holds(&Measure::AnyLoad, entry) == Some(false));
            for load in entry.audit().iter().flat_map(|audit| &audit.loads).filter(|load| !load.right) {
                *self.of_other_skills.entry(load.skill.clone()).or_default() += 1;
            }
        }
    }

    /// On the tasks and the triggers together.
    pub fn when_wanted(&self) -> LoadCount {
        let loaded = self.on_tasks.loaded + self.on_triggers.loaded;
        LoadCount { loaded, total: self.on_tasks.total + self.on_triggers.total }
    }
}
