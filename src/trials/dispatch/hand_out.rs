//! Keeps count of which prompts are out, so that an orchestrator does not have to.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Handout, handouts};
use crate::experiment::plan::Trial;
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
    let run = &writer.run;
    let path = folder.join(HANDED_FILE);
    let mut log = Journal::open(&path)?;
    let mut times_handed: HashMap<String, usize> = HashMap::new();
    for (_, row) in journal::read::<Handed>(&path)? {
        *times_handed.entry(row.trial).or_default() += 1;
    }
    // Each fault gives back one hand-out.
    let is_out = |trial: &Trial| times_handed.get(&trial.id).is_some_and(|times| *times > run.faults(trial));
    let already_out = run.trials().iter().filter(|trial| run.settled(trial).is_none() && is_out(trial)).count();

    let mut staged = handouts(run)?;
    let mut next = Vec::new();
    for trial in run.pending() {
        if already_out + next.len() < most
            && !is_out(trial)
            && let Some(handout) = staged.remove(&trial.id)
        {
            next.push(handout);
        }
    }
    for handout in &next {
        log.append(&Handed { trial: handout.trial.clone(), open: already_out + next.len() })?;
    }
    Ok(next)
}
