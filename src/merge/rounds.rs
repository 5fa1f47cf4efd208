//! Chooses which of the shards' rounds of judging go into the merged run.

use std::collections::HashSet;
use std::path::PathBuf;

use super::input::MergeInput;
use crate::experiment::operation::HarnessJob;
use crate::judge::round::Round;
use crate::util::error::Result;
use crate::util::text::count;

/// The rounds to bring, each once. `first_is_out` says that the first input is the merged run itself.
///
/// A judgment is found by the trial and the work that it rests on, so it holds in the merged run as it is. A round that
/// is unfinished can still change, and stays in its shard.
pub fn finished_rounds(inputs: &[MergeInput], first_is_out: bool, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut new_rounds = Vec::new();
    // A round is told from its copies by the time at which it was created.
    let mut seen = HashSet::new();
    for (position, input) in inputs.iter().enumerate() {
        for round in Round::all(&input.run.folder)? {
            if first_is_out && position == 0 {
                seen.insert(round.run.manifest.created.clone());
            } else {
                new_rounds.push(RoundSummary::of(&round));
            }
        }
    }
    let (finished, unfinished): (Vec<_>, Vec<_>) = new_rounds.iter().partition(|round| round.open_judgments == 0);

    let mut rounds = Vec::new();
    let mut has_steps = false;
    for round in finished {
        if seen.insert(round.created.clone()) {
            has_steps |= round.has_steps;
            rounds.push(round.folder.clone());
        }
    }
    for round in unfinished {
        if seen.insert(round.created.clone()) {
            notes.push(format!(
                "Left out {}, which has {} to make. Finish it and merge again, or judge the merged run.",
                round.folder.display(),
                count(round.open_judgments, "judgment")
            ));
        }
    }
    if !rounds.is_empty() {
        notes.push(format!("Brought {} of judging.", count(rounds.len(), "round")));
    }
    if has_steps {
        notes.push(
            "Each shard derives its own steps for adherence, and only the first list counts. Trials that were held to \
             another are unjudged until you judge the merged run."
                .into(),
        );
    }
    Ok(rounds)
}

/// What has to be known of a round. The rounds of a thousand shards might not fit in memory with their files.
struct RoundSummary {
    folder: PathBuf,
    created: String,
    open_judgments: usize,
    has_steps: bool,
}

impl RoundSummary {
    fn of(round: &Round) -> Self {
        let run = &round.run;
        Self {
            folder: run.folder.clone(),
            created: run.manifest.created.clone(),
            open_judgments: run.trials().iter().filter(|trial| run.settled(trial).is_none()).count(),
            has_steps: round.has(HarnessJob::DeriveSteps),
        }
    }
}
