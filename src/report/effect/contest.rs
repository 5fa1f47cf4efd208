//! Which arms of an author's skill are held against which.

use std::collections::BTreeMap;

use crate::experiment::plan::Evaluation;
use crate::experiment::variant::Variant;
use crate::report::data::{Data, Entry};
use crate::report::key::Series;

/// A skill's arm, and one that it is to be held against.
pub struct Contest<'a> {
    pub series: Series,
    pub against: Series,
    /// One of the skill's trials.
    pub entry: &'a Entry<'a>,
}

impl Contest<'_> {
    pub fn evaluation(&self) -> Option<&Evaluation> {
        self.entry.run.manifest.plan.evaluation.as_ref()
    }
}

pub fn contests<'a>(data: &'a Data<'a>) -> Vec<Contest<'a>> {
    let mut tasks = BTreeMap::new();
    let mut loading_tests = BTreeMap::new();
    for (key, entries) in data.arms.iter().chain(&data.negatives) {
        let entry = &entries[0];
        if key.setting.operation.built_in().is_none() && !entry.trial.cases.is_empty() {
            let arms = if entry.trial.arm.is_task() { &mut tasks } else { &mut loading_tests };
            arms.entry(data.whole_arm(key)).or_insert(entry);
        }
    }

    let mut contests = Vec::new();
    for (series, &entry) in tasks.iter().filter(|(series, _)| series.mode.is_contender()) {
        for mode in [
            Variant::NONE,
            Variant::IN_PROMPT,
            Variant::SKILL,
            Variant::PREVIOUS,
            Variant::LAST_GOOD,
            Variant::OLD_LIBRARY,
        ] {
            if let Some(against) = tasks.keys().find(|other| other.mode == mode && is_held_against(series, other)) {
                contests.push(Contest { series: series.clone(), against: against.clone(), entry });
            }
        }
    }
    // A skill that was only tested for loading is told that it has no answer.
    for (series, entry) in loading_tests {
        let is_of_this_skill = |other: &Series| {
            other.mode == series.mode
                && other.setting.operation == series.setting.operation
                && other.setting.agent == series.setting.agent
        };
        let is_answered = tasks.keys().chain(contests.iter().map(|contest| &contest.series)).any(is_of_this_skill);
        if series.mode.is_contender() && !is_answered {
            contests.push(Contest { against: Series { mode: Variant::NONE, ..series.clone() }, series, entry });
        }
    }
    contests.sort_by(|a, b| a.series.cmp(&b.series));
    contests
}

fn is_held_against(series: &Series, other: &Series) -> bool {
    if other.mode == Variant::SKILL {
        return series.mode.is_authors_own() && other.setting == series.setting;
    }
    if other.mode.is_older_version() {
        return series.mode == Variant::SKILL && other.setting == series.setting;
    }
    series.setting.of_baselines().contains(&other.setting)
}
