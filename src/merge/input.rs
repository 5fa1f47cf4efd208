//! What `merge` reads: a shard, or a run that it made before.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::experiment::plan::Trial;
use crate::experiment::shard::assign;
use crate::record::{Change, Origin, Row, Run, first_change};
use crate::util::error::{Error, Result};

pub struct MergeInput {
    pub run: Run,
    /// The number of shards in its plan.
    pub count: usize,
    /// Each trial's rows, faults included, oldest first.
    histories: HashMap<String, Vec<Row>>,
}

impl MergeInput {
    /// It takes no lock, so that the shard can go on running, or start again.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut histories: HashMap<_, Vec<_>> = HashMap::new();
        let run = Run::open_with(folder, |row| histories.entry(row.trial.clone()).or_default().push(row.clone()))?;
        let refuse = |problem| Err(Error::input(format!("{} {problem}", folder.display())));
        let count = match (&run.manifest.plan.part_of, &run.manifest.merged) {
            (Some(whole), _) => {
                let shares = whole.trials.iter().zip(assign(&whole.trials, whole.shard.count));
                if !shares.filter(|(_, index)| *index == whole.shard.index).map(|(trial, _)| trial).eq(run.trials()) {
                    return refuse("does not have the trials of its shard; restore its run.json");
                }
                whole.shard.count
            }
            (None, Some(merged)) => merged.count,
            (None, None) => return refuse("was made without --shard; to pool whole runs, give them all to `report`"),
        };
        Ok(Self { run, count, histories })
    }

    pub fn name(&self) -> impl std::fmt::Display {
        self.run.folder.display()
    }

    /// The trials of all shards.
    pub fn whole(&self) -> &[Trial] {
        self.run.manifest.plan.part_of.as_ref().map_or(self.run.trials(), |whole| &whole.trials)
    }

    /// One copy of the whole plan is enough, and a thousand might not fit in memory.
    pub fn forget_whole(&mut self) {
        self.run.manifest.plan.part_of.iter_mut().for_each(|whole| whole.trials = Vec::new());
    }

    pub fn history(&self, trial: &Trial) -> &[Row] {
        self.histories.get(&trial.id).map_or(&[], Vec::as_slice)
    }

    /// Each shard that it holds: its index, where it came from, and whether it has any row.
    pub fn origins(&self) -> Vec<(usize, Origin, bool)> {
        let manifest = &self.run.manifest;
        if let Some(whole) = &manifest.plan.part_of {
            let origin = Origin { created: manifest.created.clone(), versions: manifest.versions.clone() };
            return vec![(whole.shard.index, origin, !self.histories.is_empty())];
        }
        let shares = self.whole().iter().zip(assign(self.whole(), self.count));
        let with_rows: HashSet<_> =
            shares.filter(|(trial, _)| !self.history(trial).is_empty()).map(|(_, index)| index).collect();
        let shards = manifest.merged.iter().flat_map(|merged| &merged.shards);
        shards.map(|(index, origin)| (*index, origin.clone(), with_rows.contains(index))).collect()
    }

    /// All that must be the same for the two to be parts of one experiment.
    fn identity(&self) -> [Value; 3] {
        let manifest = &self.run.manifest;
        let made_by = json!({
            "command": manifest.kind,
            "shards": self.count,
            "skillgauge": manifest.versions.get("skillgauge"),
        });
        [made_by, json!(manifest.plan.suite), manifest.conditions()]
    }

    pub fn check_same_plan(&self, first: &Self) -> Result<()> {
        let change = first.identity().iter().zip(&self.identity()).find_map(|(old, new)| first_change(old, new));
        let difference = match change {
            Some(Change { key, old, new }) => format!("{key} is {old} in the first and {new} in the second"),
            None if first.whole() != self.whole() => "their trials differ".into(),
            None => return Ok(()),
        };
        Err(Error::input(format!(
            "{} and {} are of different plans: {difference}. Run every shard with the same command, files and programs",
            first.name(),
            self.name()
        )))
    }
}
