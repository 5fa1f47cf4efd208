//! How often each description led the agent to decide rightly, and whether the winner is better than the original.

use std::collections::{BTreeMap, BTreeSet};

use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::record::{Ending, Row, Run};
use crate::report::stats::ALPHA;
use crate::report::stats::paired::Difference;
use crate::report::stats::rate::{Observation, Rate, mean_of_cases};
use crate::report::stats::small_suite::{Bounds, Decision, Look, Pair, Rule};
use crate::util::error::Result;
use crate::workspace::Task;

/// One description on one set of queries.
pub struct Scores {
    pub description: String,
    /// In the order of their ids.
    pub queries: Vec<QueryResult>,
}

pub struct QueryResult {
    pub request: String,
    pub should_load: bool,
    /// Whether each trial loaded the skill, if that is known.
    pub loads: Vec<Option<bool>>,
    pub others_loaded: BTreeSet<String>,
}

impl QueryResult {
    pub fn has_failed(&self) -> bool {
        self.loads.contains(&Some(!self.should_load))
    }

    fn score(&self, loaded: Option<bool>) -> Bounds {
        loaded.map_or(Bounds::UNKNOWN, |loaded| f64::from(loaded == self.should_load).into())
    }
}

impl Scores {
    pub fn of(run: &Run, variant: Variant, description: &str) -> Result<Self> {
        let cases = run.cases()?;
        let mut queries = BTreeMap::new();
        for trial in run.trials().iter().filter(|trial| trial.arm.mode == variant) {
            let Some(row) = run.scored(trial) else { continue };
            let request = Task::bare(trial, &cases)?.request();
            let query = queries.entry(&trial.cases).or_insert_with(|| QueryResult {
                request,
                should_load: trial.arm.role() != Role::Negative,
                loads: Vec::new(),
                others_loaded: BTreeSet::new(),
            });
            query.loads.push(was_loaded(row));
            let loads = row.audit.iter().flat_map(|audit| &audit.loads);
            query.others_loaded.extend(loads.filter(|load| !load.right).map(|load| load.skill.clone()));
        }
        Ok(Self { description: description.into(), queries: queries.into_values().collect() })
    }

    /// The number of trials that are known to have decided rightly.
    pub fn right(&self) -> usize {
        self.queries
            .iter()
            .map(|query| query.loads.iter().filter(|loaded| **loaded == Some(query.should_load)).count())
            .sum()
    }

    pub fn unknown(&self) -> usize {
        self.queries.iter().flat_map(|query| &query.loads).filter(|loaded| loaded.is_none()).count()
    }

    pub fn has_failures(&self) -> bool {
        self.queries.iter().any(QueryResult::has_failed)
    }

    /// How often the skill was loaded on the queries that should load it, or on those that should not.
    pub fn load_rate(&self, should_load: bool) -> Rate {
        Rate::of(self.observations(|query, loaded| (query.should_load == should_load).then_some(loaded)))
    }

    fn decisions(&self) -> Vec<Observation> {
        self.observations(|query, loaded| Some(loaded == query.should_load))
    }

    /// One for each trial whose load is known, and of which `holds` says anything.
    fn observations(&self, holds: impl Fn(&QueryResult, bool) -> Option<bool>) -> Vec<Observation> {
        let mut observations = Vec::new();
        for (case, query) in self.queries.iter().enumerate() {
            for value in query.loads.iter().flatten().filter_map(|&loaded| holds(query, loaded)) {
                observations.push(Observation { case, trial: observations.len(), value: f64::from(value) });
            }
        }
        observations
    }
}

/// An agent that was stopped might yet have loaded the skill.
fn was_loaded(row: &Row) -> Option<bool> {
    let loaded = row.audit.as_ref()?.skill_loaded?;
    if loaded || row.ending == Ending::Finished { Some(loaded) } else { None }
}

/// The one look at the held-out queries.
pub struct HeldOut {
    pub original: Scores,
    pub winner: Scores,
    /// The winner's share of right decisions less the original's, on these queries.
    pub gain: Option<f64>,
    pub look: Look,
    /// The interval of that gain, if the queries are taken for a sample of others like them.
    pub on_other_queries: Option<[f64; 2]>,
}

impl HeldOut {
    /// `scores` are the original's and then the winner's.
    pub fn of(scores: Vec<Scores>) -> Self {
        let [original, winner] = <[Scores; 2]>::try_from(scores).ok().expect("two descriptions are tried");
        let mut cases = Vec::new();
        for (new, old) in winner.queries.iter().zip(&original.queries) {
            let pair = |(&with_new, &with_old)| Pair { arm: new.score(with_new), against: old.score(with_old) };
            cases.push(new.loads.iter().zip(&old.loads).map(pair).collect());
        }
        let look = Rule { comparisons: 1, margin: 0.0 }.look_at_level(&cases, ALPHA);
        let [new, old] = [&winner, &original].map(Scores::decisions);
        let gain = mean_of_cases(&new).zip(mean_of_cases(&old)).map(|(new, old)| new - old);
        let on_other_queries = Difference::of(&new, &old).map(|difference| difference.interval());
        Self { original, winner, gain, look, on_other_queries }
    }

    pub fn is_better(&self) -> bool {
        self.look.decision == Decision::Helps
    }
}
