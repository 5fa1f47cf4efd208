//! Keeps count of which prompts are out, so that an orchestrator does not have to.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Handout;
use super::collect::handouts;
use crate::record::Writer;
use crate::record::journal::{self, Journal};
use crate::util::error::Result;

const HANDED_FILE: &str = "handed.jsonl";

#[derive(Serialize, Deserialize)]
struct Handed {
    trial: String,
    /// How many of this run's trials were out then, this one included.
    open: usize,
}

/// The next trials in the plan's order, as many as bring the number that are out up to `most`.
pub fn hand_out(folder: &Path, most: usize) -> Result<Vec<Handout>> {
    let writer = Writer::open(folder)?;
    let (run, path) = (&writer.run, folder.join(HANDED_FILE));
    let mut log = Journal::open(&path)?;
    let mut times: HashMap<String, usize> = HashMap::new();
    journal::read::<Handed>(&path)?.into_iter().for_each(|(_, row)| *times.entry(row.trial).or_default() += 1);

    // Each fault gives back one hand-out.
    let is_out =
        |trial: &&crate::experiment::plan::Trial| times.get(&trial.id).is_some_and(|times| *times > run.faults(trial));
    let unended = run.trials().iter().filter(|trial| run.settled(trial).is_none());
    let open = unended.filter(is_out).count();
    let mut prompts = handouts(run)?;
    let next: Vec<_> = run
        .pending()
        .into_iter()
        .filter(|trial| !is_out(trial) && prompts.contains_key(&trial.id))
        .take(most.saturating_sub(open))
        .collect();
    next.iter().try_for_each(|trial| log.append(&Handed { trial: trial.id.clone(), open: open + next.len() }))?;
    Ok(next.iter().filter_map(|trial| prompts.remove(&trial.id)).collect())
}
