//! A saved run, read into memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{EndedBy, Ending, JUDGING_FOLDER, Manifest, Row, Spent, TRIALS_FILE, TrialFolder, journal, skipped, wire};
use crate::experiment::plan::{Cases, Plan, Purpose, Trial};
use crate::util::error::{Error, Place, Result};
use crate::util::files::read_within;
use crate::util::tree::Tree;

/// A saved run, as it was when it was read.
pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// Where each trial is in the plan, by its id.
    positions: OnceLock<HashMap<String, usize>>,
    /// Each trial's last row, which is the one that counts.
    rows: HashMap<String, Row>,
    /// The endings of each trial's attempts that were faults.
    faults: HashMap<String, Vec<Ending>>,
    pub spent: Spent,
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
        for (line, row) in rows {
            if !run.find_trial(&row.trial).is_some_and(|trial| row.fits(trial)) {
                let problem = format!("the row of trial {:?} does not match the plan; remove or restore it", row.trial);
                return Err(Error::damaged_run(problem).placed(Place::new(path.display(), line)));
            }
            see(&row);
            run.count(row);
        }
        Ok(run)
    }

    pub(super) fn empty(folder: &Path, manifest: Manifest) -> Self {
        Self {
            folder: folder.to_owned(),
            manifest,
            positions: OnceLock::new(),
            rows: HashMap::new(),
            faults: HashMap::new(),
            spent: Spent::default(),
        }
    }

    pub(super) fn set_plan(&mut self, plan: Plan) {
        self.manifest.plan = plan;
        self.positions = OnceLock::new();
    }

    pub(super) fn count(&mut self, row: Row) {
        // A row that follows a scored one describes the same attempt again.
        let is_new_attempt = self.rows.get(&row.trial).is_none_or(|earlier| earlier.ending.is_fault());
        if is_new_attempt && row.reused_from.is_none() {
            self.spent.add(&row.usage, row.ending == Ending::Finished);
            for turn in row.user.iter().flat_map(|user| &user.turns) {
                self.spent.add(turn, row.ending == Ending::Finished);
            }
        }
        if row.ending.is_fault() {
            self.faults.entry(row.trial.clone()).or_default().push(row.ending.clone());
        }
        self.rows.insert(row.trial.clone(), row);
    }

    /// A merged run's trials belong to its shards, which may still be at work on them.
    pub fn check_not_merged(&self, action: &str) -> Result<()> {
        if self.manifest.merged.is_some() {
            let folder = self.folder.display();
            return Err(Error::input(format!("{folder} was made by `merge`; {action} its shards, and merge again")));
        }
        Ok(())
    }

    pub fn purpose(&self) -> Purpose {
        self.manifest.plan.purpose()
    }

    pub fn trials(&self) -> &[Trial] {
        &self.manifest.plan.trials
    }

    pub fn trial(&self, id: &str) -> Result<&Trial> {
        if let Some(trial) = self.find_trial(id) {
            return Ok(trial);
        }
        let mut message = format!("{} has no trial {id:?}; its run.json lists them", self.folder.display());
        let judging = self.folder.join(JUDGING_FOLDER);
        if judging.exists() {
            message += &format!(". A judgment belongs to a run of its own, such as {}", judging.display());
        }
        Err(Error::input(message))
    }

    fn find_trial(&self, id: &str) -> Option<&Trial> {
        let positions =
            self.positions.get_or_init(|| self.trials().iter().map(|trial| trial.id.clone()).zip(0..).collect());
        positions.get(id).map(|&position| &self.trials()[position])
    }

    /// The row that scores `trial`. There is none while it is pending, which it is again after a fault.
    pub fn scored(&self, trial: &Trial) -> Option<&Row> {
        self.rows.get(&trial.id).filter(|row| !row.ending.is_fault())
    }

    /// The rows of all its scored trials, in the plan's order.
    pub fn scored_rows(&self) -> impl Iterator<Item = &Row> {
        self.trials().iter().filter_map(|trial| self.scored(trial))
    }

    /// Whether a skill's own program failed in any trial for want of a module or a command.
    pub fn lacked_a_dependency(&self) -> bool {
        self.scored_rows().any(|row| !row.missing().is_empty())
    }

    /// Whether its trials may have lacked something that those of a run with today's `shortcomings` would have.
    pub fn may_have_lacked_more(&self, shortcomings: &[String]) -> bool {
        self.lacked_a_dependency() || self.manifest.shortcomings.iter().any(|old| !shortcomings.contains(old))
    }

    /// The row that scores `trial`, if that is known to have ended, so that its files can change no more.
    pub fn settled(&self, trial: &Trial) -> Option<&Row> {
        self.scored(trial).filter(|row| row.ended_by != EndedBy::Answer)
    }

    pub fn faults(&self, trial: &Trial) -> usize {
        self.fault_endings(trial).len()
    }

    pub fn fault_reasons(&self, trial: &Trial) -> Vec<&String> {
        self.fault_endings(trial).iter().filter_map(Ending::fault_reason).collect()
    }

    pub fn fault_endings(&self, trial: &Trial) -> &[Ending] {
        self.faults.get(&trial.id).map_or(&[], Vec::as_slice)
    }

    /// The trials that are still to be run.
    pub fn pending(&self) -> Vec<&Trial> {
        let skipped = self.skipped();
        self.trials().iter().filter(|trial| self.scored(trial).is_none() && !skipped.contains(&*trial.id)).collect()
    }

    /// The ids of the trials that `stop_when_broken` leaves out.
    pub fn skipped(&self) -> HashSet<&str> {
        if self.manifest.plan.suite.stop_when_broken { skipped::above_broken_sizes(self) } else { HashSet::new() }
    }

    /// A file that the trial's agent left, by its path in the workspace.
    pub fn left_file(&self, trial: &Trial, name: &str) -> Option<Vec<u8>> {
        read_within(&self.trial_folder(trial).files(), name.as_ref(), u64::MAX).ok().flatten()
    }

    /// Those of the files that `trial` has `received` that were saved with a key taken out, and so are not what was
    /// written. Each name comes with the id of the earlier step that wrote it.
    pub fn redacted_among(&self, trial: &Trial, received: &Tree) -> BTreeMap<String, &str> {
        let step_before = |step: &Trial| self.find_trial(step.after.as_ref()?);
        let mut redacted = BTreeMap::new();
        for step in std::iter::successors(step_before(trial), |step| step_before(step)) {
            let saved_paths = self.scored(step).into_iter().flat_map(|row| &row.redacted);
            for name in saved_paths.filter_map(|path| path.strip_prefix("files/")) {
                if let Some(file) = received.get(name)
                    && self.left_file(step, name).is_some_and(|bytes| bytes == *file.bytes)
                {
                    redacted.entry(name.to_owned()).or_insert(step.id.as_str());
                }
            }
        }
        redacted
    }

    /// The planned cases, checked against their hashes.
    pub fn cases(&self) -> Result<Cases> {
        wire::cases::load(&self.folder, &self.manifest.hashes)
    }

    pub fn trial_folder(&self, trial: &Trial) -> TrialFolder {
        TrialFolder::new(&self.folder, trial)
    }
}
