//! A run on disk. `docs/runs.md` describes the files.

pub mod finding;
pub mod journal;
mod manifest;
mod row;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::arm::Arm;
use crate::cases::dataset::Loader;
use crate::error::{Error, IoContext, Result};
use crate::grade::Grade;
use crate::plan::{Cases, Trial};
use crate::reference::Operation;
use crate::workspace::{self, Leftovers};
use journal::Journal;
pub use manifest::{FORMAT_VERSION, Hashes, Kind, MANIFEST_FILE, Manifest, hash_text};
pub use row::{CaseResult, EndedBy, OUTPUT_TOKENS, Outcome, Row, Timing, TimingSource, Usage};

const CASES_FILE: &str = "cases.jsonl";
const TRIALS_FILE: &str = "trials.jsonl";
const LOCK_FILE: &str = ".lock";

/// A saved run, as it was when it was read.
pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// Each trial's last row, which is the one that counts.
    rows: HashMap<String, Row>,
    /// How many of each trial's rows are faults.
    faults: HashMap<String, usize>,
}

impl Run {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut run = Self::empty(folder, Manifest::read(folder)?);
        let path = folder.join(TRIALS_FILE);
        let rows = journal::read::<Row>(&path)?;
        let planned: HashMap<&str, &Trial> =
            run.manifest.plan.trials.iter().map(|trial| (trial.id.as_str(), trial)).collect();
        let fits = |row: &Row| planned.get(row.trial.as_str()).is_some_and(|trial| row.fits(trial));
        if let Some((line, row)) = rows.iter().find(|(_, row)| !fits(row)) {
            let problem = format!("the row of trial {:?} does not match the plan; remove or restore it", row.trial);
            return Err(Error::at(path.display(), *line, problem));
        }
        rows.into_iter().for_each(|(_, row)| run.count(row));
        Ok(run)
    }

    fn empty(folder: &Path, manifest: Manifest) -> Self {
        Self { folder: folder.to_owned(), manifest, rows: HashMap::new(), faults: HashMap::new() }
    }

    fn count(&mut self, row: Row) {
        if row.outcome == Outcome::Fault {
            *self.faults.entry(row.trial.clone()).or_default() += 1;
        }
        self.rows.insert(row.trial.clone(), row);
    }

    pub fn trials(&self) -> &[Trial] {
        &self.manifest.plan.trials
    }

    pub fn trial(&self, id: &str) -> Result<&Trial> {
        let unknown = || Error::new(format!("{} has no trial {id:?}; its run.json lists them", self.folder.display()));
        self.trials().iter().find(|trial| trial.id == id).ok_or_else(unknown)
    }

    /// The row that scores `trial`. There is none while it is pending, which it is again after a fault.
    pub fn scored(&self, trial: &Trial) -> Option<&Row> {
        self.rows.get(&trial.id).filter(|row| row.outcome != Outcome::Fault)
    }

    pub fn faults(&self, trial: &Trial) -> usize {
        self.faults.get(&trial.id).copied().unwrap_or(0)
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
            let lead =
                |row: &Row| row.cases.iter().map(|case| if case.grade == Grade::Exact { 1 } else { -1 }).sum::<i64>();
            let total = leads.entry(&trial.arm).or_insert(Some(0));
            *total = total.zip(self.scored(trial).map(lead)).map(|(total, lead)| total + lead);
        }
        let broken: Vec<_> =
            leads.into_iter().filter(|(_, lead)| lead.is_some_and(|lead| lead < 0)).map(|(arm, _)| arm).collect();
        let above =
            |arm: &Arm| broken.iter().any(|low| low.size < arm.size && **low == Arm { size: low.size, ..arm.clone() });
        let skipped = self.trials().iter().filter(|trial| self.scored(trial).is_none() && above(&trial.arm));
        skipped.map(|trial| trial.id.as_str()).collect()
    }

    /// Where the trial's ATIF trajectory is, if it has one.
    pub fn trajectory_path(&self, trial: &Trial) -> PathBuf {
        self.folder.join("trials").join(&trial.id).join("trajectory.json")
    }

    /// The kept answer to the trial's case at `index`.
    pub fn answer(&self, trial: &Trial, index: usize) -> Option<Vec<u8>> {
        let path = self.files_folder(trial).join(workspace::file_names(index, trial.cases.len()).1);
        workspace::read_file(&path, u64::MAX).ok().flatten()
    }

    /// The planned inputs, checked against their hash.
    pub fn cases(&self) -> Result<Cases> {
        let path = self.folder.join(CASES_FILE);
        let text = crate::text::read(&path)?.replace("\r\n", "\n");
        if hash_text(&text) != self.manifest.hashes.cases {
            return Err(Error::new(format!("{} has changed since the run was planned; restore it", path.display())));
        }
        let mut loader = Loader::new(Operation::ALL);
        loader.parse(&path.display().to_string(), &text)?;
        Ok(loader.cases.into_iter().collect())
    }

    /// Where the files that the agent left are kept.
    pub fn files_folder(&self, trial: &Trial) -> PathBuf {
        self.folder.join("trials").join(&trial.id).join("files")
    }
}

/// A run that this process alone may change.
pub struct Writer {
    pub run: Run,
    journal: Journal,
    _lock: File,
}

impl Writer {
    /// Starts a run in a folder that is new or empty. `extra` files are written before it counts as one.
    pub fn create(folder: &Path, manifest: Manifest, cases: &Cases, extra: &[(&str, &str)]) -> Result<Self> {
        let lock = claim(folder)?;
        let rows = cases.to_rows();
        for (name, text) in [(CASES_FILE, rows.as_str())].iter().chain(extra) {
            write_durably(&folder.join(name), text.as_bytes())?;
        }
        let journal = Journal::open(&folder.join(TRIALS_FILE))?;
        write_json(&folder.join(MANIFEST_FILE), &manifest)?;
        Ok(Self { run: Run::empty(folder, manifest), journal, _lock: lock })
    }

    /// Opens a run, waiting for any other process that is changing it.
    pub fn open(folder: &Path) -> Result<Self> {
        Manifest::read(folder)?;
        let lock = lock_file(folder)?;
        lock.lock().cannot("lock", folder)?;
        Ok(Self { run: Run::open(folder)?, journal: Journal::open(&folder.join(TRIALS_FILE))?, _lock: lock })
    }

    /// Replaces the kept copies of a trial's files. Call it before `append`.
    pub fn keep_files(&self, trial: &Trial, leftovers: &Leftovers) -> Result<()> {
        let folder = self.run.files_folder(trial);
        workspace::remove(&folder)?;
        leftovers.files.iter().try_for_each(|(path, bytes)| write_durably(&folder.join(path), bytes))
    }

    pub fn append(&mut self, row: Row) -> Result<()> {
        self.journal.append(&row)?;
        self.run.count(row);
        Ok(())
    }
}

fn lock_file(folder: &Path) -> Result<File> {
    File::options().create(true).append(true).open(folder.join(LOCK_FILE)).cannot("write to", folder)
}

/// Fails unless `folder` is free for a new run: absent, empty, or a start that was cut short.
pub fn check_free(folder: &Path) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        entries => entries.cannot("use as a run's folder", folder)?.count(),
    };
    let has_rows = fs::metadata(folder.join(TRIALS_FILE)).is_ok_and(|file| file.len() > 0);
    let cut_short = folder.join(LOCK_FILE).exists() && !folder.join(MANIFEST_FILE).exists() && !has_rows;
    if entries == 0 || cut_short {
        return Ok(());
    }
    let what = if folder.join(MANIFEST_FILE).exists() { "already holds a run" } else { "is not empty" };
    Err(Error::new(format!("{} {what}; choose another --out", folder.display())))
}

/// Makes `folder` this process's own for a new run, for as long as the returned lock lives.
pub fn claim(folder: &Path) -> Result<File> {
    check_free(folder)?;
    fs::create_dir_all(folder).cannot("create", folder)?;
    let lock = lock_file(folder)?;
    lock.try_lock().map_err(|_| {
        Error::new(format!("another process is starting a run in {}; choose another --out", folder.display()))
    })?;
    check_free(folder).map(|()| lock)
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).cannot("write", path)? + "\n";
    write_durably(path, text.as_bytes())
}

/// After a crash the file is whole or as it was, never partly written.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().cannot("write", path)
}
