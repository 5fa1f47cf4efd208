//! What `merge` reads: a shard, or a run that it made before.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::experiment::plan::Trial;
use crate::experiment::shard::assign;
use crate::record::{Change, Conditions, Origin, Row, Run, first_change};
use crate::util::error::{Error, Result};

pub struct MergeInput {
    pub run: Run,
    /// The number of shards in its plan.
    pub count: usize,
    /// Each trial's rows, faults included, oldest first.
    histories: HashMap<String, Vec<Row>>,
    resumed: Vec<Conditions>,
}

/// A shard that an input holds.
pub struct HeldShard {
    pub index: usize,
    pub origin: Origin,
    pub has_rows: bool,
}

impl MergeInput {
    /// It takes no lock, so that the shard can go on running, or start again.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut histories: HashMap<_, Vec<_>> = HashMap::new();
        let run = Run::open_with(folder, |row| histories.entry(row.trial.clone()).or_default().push(row.clone()))?;
        let name = folder.display();
        let count = if let Some(whole) = &run.manifest.plan.part_of {
            let shards = assign(&whole.trials, whole.shard.count);
            let its_share = whole.trials.iter().zip(shards).filter(|(_, index)| *index == whole.shard.index);
            if !its_share.map(|(trial, _)| trial).eq(run.trials()) {
                return Err(Error::damaged_run(format!(
                    "{name} does not have the trials of its shard; restore its run.json"
                )));
            }
            whole.shard.count
        } else if let Some(merged) = &run.manifest.merged {
            merged.count
        } else {
            return Err(Error::input(format!(
                "{name} was made without --shard; to pool whole runs, give them all to `report`"
            )));
        };
        Ok(Self { resumed: run.resumed_under()?, run, count, histories })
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
        if let Some(whole) = &mut self.run.manifest.plan.part_of {
            whole.trials = Vec::new();
        }
    }

    pub fn history(&self, trial: &Trial) -> &[Row] {
        self.histories.get(&trial.id).map_or(&[], Vec::as_slice)
    }

    pub fn shards(&self) -> Vec<HeldShard> {
        let manifest = &self.run.manifest;
        if let Some(whole) = &manifest.plan.part_of {
            let machine = manifest.conditions().machine;
            let origin = Origin { created: manifest.created.clone(), machine, resumed: self.resumed.clone() };
            return vec![HeldShard { index: whole.shard.index, origin, has_rows: !self.histories.is_empty() }];
        }
        let mut with_rows = HashSet::new();
        for (trial, index) in self.whole().iter().zip(assign(self.whole(), self.count)) {
            if !self.history(trial).is_empty() {
                with_rows.insert(index);
            }
        }
        let shards = manifest.merged.iter().flat_map(|merged| &merged.shards);
        shards
            .map(|(&index, origin)| HeldShard { index, origin: origin.clone(), has_rows: with_rows.contains(&index) })
            .collect()
    }

    /// What shards must share, beyond all that a run shares with its resumption.
    fn made_by(&self) -> Value {
        let manifest = &self.run.manifest;
        json!({ "command": manifest.kind, "shards": self.count, "skillgauge": manifest.versions.get("skillgauge"), "builds": manifest.conditions().builds })
    }

    pub fn check_same_plan(&self, first: &Self) -> Result<()> {
        let change = first_change(&first.made_by(), &self.made_by())
            .or_else(|| first.run.manifest.first_mismatch(&self.run.manifest));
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
