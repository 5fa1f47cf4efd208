//! Changing a run: one process at a time, and never over another run.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use super::history::holds_evaluations;
use super::journal::Journal;
use super::relay::is_relay_file;
use super::{Manifest, Row, Run, TRIALS_FILE};
use crate::experiment::names::{CASES_FILE, MANIFEST_FILE, RUN_MARKER};
use crate::experiment::plan::{Cases, Plan};
use crate::record::wire;
use crate::util::durable::{write_durably, write_json};
use crate::util::error::{Error, IoContext, Result};
use crate::util::progress::Progress;

const LOCK_FILE: &str = ".lock";
const MARKER_TEXT: &str = "This folder is a skillgauge run. It holds answers, so it is never given to an agent.\n";

/// A run that this process alone may change.
pub struct Writer {
    pub run: Run,
    journal: Journal,
    _lock: File,
}

impl Writer {
    /// Starts a run in a folder that is new or empty. `extra` files are written before it counts as one.
    pub fn create(folder: &Path, manifest: Manifest, cases: &Cases, extra: &[(&str, &str)]) -> Result<Self> {
        Self::create_with_progress(folder, manifest, cases, extra, &Progress::default())
    }

    /// A start that is stopped leaves a folder in which the next can start.
    pub fn create_with_progress(
        folder: &Path,
        manifest: Manifest,
        cases: &Cases,
        extra: &[(&str, &str)],
        progress: &Progress,
    ) -> Result<Self> {
        let lock = claim(folder)?;
        let rows = wire::cases::rows(cases);
        for (name, text) in [(CASES_FILE, rows.as_str())].iter().chain(extra) {
            write_durably(&folder.join(name), text.as_bytes())?;
        }
        wire::operations::save(&cases.store, folder, progress)?;
        let journal = Journal::open(&folder.join(TRIALS_FILE))?;
        write_json(&folder.join(MANIFEST_FILE), &manifest)?;
        Ok(Self { run: Run::empty(folder, manifest), journal, _lock: lock })
    }

    /// Opens a run, waiting for any other process that is changing it.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, |lock| lock.lock().cannot("lock", folder))
    }

    /// Opens a run unless another process is changing it.
    pub fn open_now(folder: &Path) -> Result<Self> {
        Self::open_with(folder, |lock| try_lock(lock, folder))
    }

    /// `None` if another process is changing the run.
    pub fn open_if_free(folder: &Path) -> Result<Option<Self>> {
        let lock = lock_file(folder)?;
        if lock.try_lock().is_err() {
            return Ok(None);
        }
        Self::open_locked(folder, lock).map(Some)
    }

    fn open_with(folder: &Path, take: impl Fn(&File) -> Result<()>) -> Result<Self> {
        Manifest::read(folder)?;
        let lock = lock_file(folder)?;
        take(&lock)?;
        Self::open_locked(folder, lock)
    }

    fn open_locked(folder: &Path, lock: File) -> Result<Self> {
        Ok(Self { run: Run::open(folder)?, journal: Journal::open(&folder.join(TRIALS_FILE))?, _lock: lock })
    }

    /// Puts `plan` in the place of the run's own, all of whose trials it has.
    pub fn extend(&mut self, plan: Plan) -> Result<()> {
        self.run.set_plan(plan);
        write_json(&self.run.folder.join(MANIFEST_FILE), &self.run.manifest)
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

fn try_lock(lock: &File, folder: &Path) -> Result<()> {
    let name = folder.display();
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => {
            Error::input(format!("another process is working on {name}; wait for it, or choose another --out"))
        }
        TryLockError::Error(error) => {
            Error::environment(format!("cannot lock {name}: {error}; choose an --out on a file system that has flock"))
        }
    })
}

/// Fails unless `folder` is free for a new run: absent, empty, or a start that was cut short.
pub fn check_free(folder: &Path) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        entries => entries.cannot("use as a run's folder", folder)?,
    };
    let entries = entries.flatten().filter(|entry| !is_relay_file(&entry.file_name())).count();
    let has_rows = fs::metadata(folder.join(TRIALS_FILE)).is_ok_and(|file| file.len() > 0);
    let cut_short = folder.join(LOCK_FILE).exists() && !folder.join(MANIFEST_FILE).exists() && !has_rows;
    if holds_evaluations(folder) {
        return Err(Error::input(format!("{} holds the results of `eval`; choose another --out", folder.display())));
    }
    if entries == 0 || cut_short {
        return Ok(());
    }
    let what = if folder.join(MANIFEST_FILE).exists() { "already holds a run" } else { "is not empty" };
    Err(Error::input(format!("{} {what}; choose another --out", folder.display())))
}

/// Makes `folder` this process's own for a new run, for as long as the returned lock lives.
pub fn claim(folder: &Path) -> Result<File> {
    check_free(folder)?;
    // Another process may have made its run here before the lock was ours.
    lock_and_mark(folder, || check_free(folder))
}

/// Locks `folder`, and if `check` then passes, marks it as one that no agent may be given.
pub(super) fn lock_and_mark(folder: &Path, check: impl Fn() -> Result<()>) -> Result<File> {
    fs::create_dir_all(folder).cannot("create", folder)?;
    let lock = lock_file(folder)?;
    try_lock(&lock, folder)?;
    check()?;
    write_durably(&folder.join(RUN_MARKER), MARKER_TEXT.as_bytes())?;
    Ok(lock)
}
