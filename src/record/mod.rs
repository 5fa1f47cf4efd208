//! A run on disk. `docs/runs.md` describes the files.

mod case_result;
mod ending;
pub mod finding;
pub mod journal;
mod manifest;
pub mod prices;
mod row;
pub mod trajectory;

mod trial_folder;
mod usage;
pub mod wire;
mod writer;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::experiment::arm::Arm;
use crate::experiment::plan::{Cases, Purpose, Trial};
use crate::util::error::{Error, Place, Result};
use crate::util::files::read_within;

pub use case_result::CaseResult;
pub use ending::{Ending, Limit};
pub use manifest::{AgentSettings, FORMAT_VERSION, Hashes, Manifest, Merged, Origin, RunKind, first_change, timestamp};
pub use row::{EndedBy, Row, Timing, TimingSource};

pub use trial_folder::TrialFolder;
pub use usage::Usage;
pub use writer::{Writer, check_free, claim};

/// The folder of the first round of judging, which is a run itself. Later ones add `-2`, `-3` and so on.
pub const JUDGING_FOLDER: &str = "judging";
const TRIALS_FILE: &str = "trials.jsonl";

/// A saved run, as it was when it was read.
pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// Where each trial is in the plan, by its id.
    positions: OnceLock<HashMap<String, usize>>,
    /// Each trial's last row, which is the one that counts.
    rows: HashMap<String, Row>,
    /// The reasons of each trial's faults.
    faults: HashMap<String, Vec<String>>,
    pub spent: Spent,
}

/// What all attempts have used, faults included.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub tokens: u64,
    pub cost_usd: f64,
    /// Whether a finished trial left the figure out.
    pub unknown_tokens: bool,
    pub unknown_cost: bool,
}

impl Spent {
    pub fn and(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cost_usd: self.cost_usd + other.cost_usd,
            unknown_tokens: self.unknown_tokens || other.unknown_tokens,
            unknown_cost: self.unknown_cost || other.unknown_cost,
        }
    }
}

impl Run {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, |_| ())
    }

    /// Shows `see` every row, those that no longer count included.
    pub fn open_with(folder: &Path, mut see: impl FnMut(&Row)) -> Result<Self> {
        let mut run = Self::empty(folder, Manifest::read(folder)?);
        let path = folder.join(TRIALS_FILE);
        let rows = journal::read::<Row>(&path)?;
        let planned: HashMap<&str, &Trial> =
            run.manifest.plan.trials.iter().map(|trial| (trial.id.as_str(), trial)).collect();
        let fits = |row: &Row| planned.get(row.trial.as_str()).is_some_and(|trial| row.fits(trial));
        if let Some((line, row)) = rows.iter().find(|(_, row)| !fits(row)) {
            let problem = format!("the row of trial {:?} does not match the plan; remove or restore it", row.trial);
            return Err(Error::damaged_run(problem).placed(Place::new(path.display(), *line)));
        }
        for (_, row) in rows {
            see(&row);
            run.count(row);
        }
        Ok(run)
    }

    fn empty(folder: &Path, manifest: Manifest) -> Self {
        Self {
            folder: folder.to_owned(),
            manifest,
            positions: OnceLock::new(),
            rows: HashMap::new(),
            faults: HashMap::new(),
            spent: Spent::default(),
        }
    }

    fn count(&mut self, row: Row) {
        // A row that follows a scored one describes the same attempt again.
        if self.rows.get(&row.trial).is_none_or(|earlier| earlier.ending.is_fault()) {
            let (spent, finished) = (&mut self.spent, row.ending == Ending::Finished);
            spent.tokens = spent.tokens.saturating_add(row.usage.total_tokens.unwrap_or(0));
            spent.cost_usd += row.usage.cost_usd.unwrap_or(0.0);
            spent.unknown_tokens |= finished && row.usage.total_tokens.is_none();
            spent.unknown_cost |= finished && row.usage.cost_usd.is_none();
        }
        if let Ending::Fault(reason) = &row.ending {
            self.faults.entry(row.trial.clone()).or_default().push(reason.clone());
        }
        self.rows.insert(row.trial.clone(), row);
    }

    /// A merged run's trials belong to its shards, which may still be at work on them.
    pub fn check_not_merged(&self, action: &str) -> Result<()> {
        let folder = self.folder.display();
        let refusal = || Error::input(format!("{folder} was made by `merge`; {action} its shards, and merge again"));
        self.manifest.merged.as_ref().map_or(Ok(()), |_| Err(refusal()))
    }

    pub fn purpose(&self) -> Purpose {
        self.manifest.plan.purpose()
    }

    pub fn trials(&self) -> &[Trial] {
        &self.manifest.plan.trials
    }

    pub fn trial(&self, id: &str) -> Result<&Trial> {
        let unknown = || {
            let (folder, judging) = (self.folder.display(), self.folder.join(JUDGING_FOLDER));
            let hint = judging
                .exists()
                .then(|| format!(". A judgment belongs to a run of its own, such as {}", judging.display()));
            Error::input(format!("{folder} has no trial {id:?}; its run.json lists them{}", hint.unwrap_or_default()))
        };
        let positions =
            self.positions.get_or_init(|| self.trials().iter().map(|trial| trial.id.clone()).zip(0..).collect());
        positions.get(id).map(|&position| &self.trials()[position]).ok_or_else(unknown)
    }

    /// The row that scores `trial`. There is none while it is pending, which it is again after a fault.
    pub fn scored(&self, trial: &Trial) -> Option<&Row> {
        self.rows.get(&trial.id).filter(|row| !row.ending.is_fault())
    }

    /// That row, if the trial is known to have ended, so that its files can change no more.
    pub fn settled(&self, trial: &Trial) -> Option<&Row> {
        self.scored(trial).filter(|row| row.ended_by != EndedBy::Answer)
    }

    pub fn faults(&self, trial: &Trial) -> usize {
        self.fault_reasons(trial).len()
    }

    pub fn fault_reasons(&self, trial: &Trial) -> &[String] {
        self.faults.get(&trial.id).map_or(&[], Vec::as_slice)
    }

    /// The trials that are still to be run.
    pub fn pending(&self) -> Vec<&Trial> {
        let skipped = self.skipped();
        self.trials().iter().filter(|trial| self.scored(trial).is_none() && !skipped.contains(&*trial.id)).collect()
    }

    /// With `stop_when_broken`, the unscored trials above a finished rung on which under half passed.
    pub fn skipped(&self) -> HashSet<&str> {
        if !self.manifest.plan.suite.stop_when_broken {
            return HashSet::new();
        }
        // Passes less failures, or `None` while the rung is unfinished.
        let mut leads: HashMap<&Arm, Option<i64>> = HashMap::new();
        for trial in self.trials().iter().filter(|trial| trial.arm.size.is_some()) {
            let lead = |row: &Row| {
                row.cases
                    .iter()
                    .map(|case| i64::from(case.grade().is_pass()) - i64::from(case.grade().is_failure()))
                    .sum::<i64>()
            };
            let total = leads.entry(&trial.arm).or_insert(Some(0));
            *total = total.zip(self.scored(trial).map(lead)).map(|(total, lead)| total + lead);
        }
        let broken: Vec<_> =
            leads.into_iter().filter(|(_, lead)| lead.is_some_and(|lead| lead < 0)).map(|(arm, _)| arm).collect();
        let above =
            |arm: &Arm| broken.iter().any(|low| low.size < arm.size && **low == Arm { size: low.size, ..arm.clone() });
        let unscored = || self.trials().iter().filter(|trial| self.scored(trial).is_none());
        let mut skipped = HashSet::new();
        let mut more: Vec<_> = unscored().filter(|trial| above(&trial.arm)).collect();
        // The steps that wait for a skipped one go with it.
        while !more.is_empty() {
            skipped.extend(more.iter().map(|trial| trial.id.as_str()));
            let waits = |trial: &&Trial| trial.after.as_deref().is_some_and(|id| skipped.contains(id));
            more = unscored().filter(waits).filter(|trial| !skipped.contains(&*trial.id)).collect();
        }
        skipped
    }

    /// Where the trial's ATIF trajectory is, if it has one.
    pub fn trajectory_path(&self, trial: &Trial) -> PathBuf {
        self.trial_folder(trial).trajectory_path()
    }

    /// A file that the trial's agent left, by its path in the workspace.
    pub fn left_file(&self, trial: &Trial, name: &str) -> Option<Vec<u8>> {
        read_within(&self.trial_folder(trial).files(), name.as_ref(), u64::MAX).ok().flatten()
    }

    /// The planned cases, checked against their hashes.
    pub fn cases(&self) -> Result<Cases> {
        wire::cases::load(&self.folder, &self.manifest.hashes)
    }

    pub fn trial_folder(&self, trial: &Trial) -> TrialFolder {
        TrialFolder::new(&self.folder, trial)
    }
}
