//! What a run needs only while it runs: the workspaces' root, and some disk set aside.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use crate::util::error::{IoContext, Result};
use crate::util::files::{new_root, remove_folder};

const RESERVE_PER_JOB: usize = 512 << 10;
/// A link in the root that points back at the run.
const LINK_TO_RUN: &str = ".run";

pub struct Scratch {
    root: PathBuf,
    /// A file in the run that names the root, so that it can be removed after a kill.
    note: PathBuf,
    /// A file that only takes up room, and is removed if the disk fills.
    reserve: PathBuf,
    saving: RwLock<()>,
}

impl Scratch {
    /// Also clears up after a run that was killed.
    pub fn new(out: &Path, workspaces: &Path, jobs: usize) -> Result<Self> {
        let note = out.join(".workspaces");
        // A run's folder can come from anywhere, so it may name only a root that points back at it.
        if let Ok(old) = fs::read_to_string(&note).map(PathBuf::from)
            && old.join(LINK_TO_RUN).read_link().ok() == Some(out.canonicalize().cannot("find", out)?)
        {
            remove_root(&old)?;
        }
        let root = new_root(workspaces)?.keep();
        let scratch = Self { root, note, reserve: out.join(".reserve"), saving: RwLock::default() };
        scratch.write_files(out, jobs).cannot("set aside room in", out)?;
        Ok(scratch)
    }

    fn write_files(&self, out: &Path, jobs: usize) -> io::Result<()> {
        std::os::unix::fs::symlink(out.canonicalize()?, self.root.join(LINK_TO_RUN))?;
        fs::write(&self.note, self.root.as_os_str().as_encoded_bytes())?;
        let mut reserve = fs::File::create(&self.reserve)?;
        let block = vec![1; RESERVE_PER_JOB];
        for _ in 0..jobs {
            reserve.write_all(&block)?;
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Saves a trial while other jobs save theirs.
    pub fn beside_others(&self, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let _shared = self.saving.read().unwrap_or_else(PoisonError::into_inner);
        save()
    }

    /// Saves a trial in the room that was set aside, and alone: another job could still be freeing that room,
    /// or be holding it for files that will not fit.
    pub fn with_reserve(&self, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let _alone = self.saving.write().unwrap_or_else(PoisonError::into_inner);
        // Some file systems free a removed file's blocks only later.
        let _ = fs::File::options().write(true).truncate(true).open(&self.reserve).and_then(|file| file.sync_all());
        let _ = fs::remove_file(&self.reserve);
        save()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.reserve);
        if remove_root(&self.root).is_ok() {
            let _ = fs::remove_file(&self.note);
        }
    }
}

/// The link to the run goes last, so that a removal which is cut short can be finished by the next start.
fn remove_root(root: &Path) -> Result<()> {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_folder(&entry.path())?;
        }
    }
    remove_folder(root)
}
