//! What a run needs only while it runs: the workspaces' root, and some disk set aside.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use crate::util::error::{IoContext, Result};
use crate::util::files::{new_root, remove_folder};

pub struct Scratch {
    root: PathBuf,
    note: PathBuf,
    reserve: PathBuf,
    saving: RwLock<()>,
}

impl Scratch {
    /// Also clears up after a run that was killed.
    pub fn new(out: &Path, workspaces: &Path, jobs: usize) -> Result<Self> {
        const RESERVE_PER_JOB: usize = 512 << 10;
        let (note, reserve) = (out.join(".workspaces"), out.join(".reserve"));
        // A run's folder can come from anywhere, so it may name only a root that points back at it.
        if let Ok(old) = fs::read_to_string(&note).map(PathBuf::from)
            && old.join(".run").read_link().ok() == Some(out.canonicalize().cannot("find", out)?)
        {
            remove_folder(&old)?;
        }
        let this = Self { root: new_root(workspaces)?.keep(), note, reserve, saving: RwLock::default() };
        let block = vec![1; RESERVE_PER_JOB];
        let fill = |mut file: fs::File| (0..jobs).try_for_each(|_| std::io::Write::write_all(&mut file, &block));
        out.canonicalize()
            .and_then(|out| std::os::unix::fs::symlink(out, this.root.join(".run")))
            .and_then(|()| fs::write(&this.note, this.root.as_os_str().as_encoded_bytes()))
            .and_then(|()| fs::File::create(&this.reserve))
            .and_then(fill)
            .cannot("set aside room in", out)?;
        Ok(this)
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
        if remove_folder(&self.root).is_ok() {
            let _ = fs::remove_file(&self.note);
        }
    }
}
