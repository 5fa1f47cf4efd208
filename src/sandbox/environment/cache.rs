//! Keeps what takes long to make, for all runs of one user.
//!
//! An entry is the folder `KIND/KEY` and the record `KIND/KEY.json`. It is made in place, since a virtual environment
//! cannot be moved, and under a lock that the system gives up if its maker is killed. The record is written last, so a
//! folder without one is unfinished, and is made again.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::util::cancel::{Cancel, TICK};
use crate::util::durable::write_json;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;
use crate::util::hash::hash_text;

pub struct Entry {
    pub folder: PathBuf,
}

impl Entry {
    /// The entry for what `inputs` make, whether or not it has been made.
    pub fn of(kind: &str, inputs: &Value) -> Result<Self> {
        let parent = cache_folder()?.join(kind);
        let remedy = "; set SKILLGAUGE_CACHE to a folder that you can write to";
        let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(&parent);
        let parent = created.and_then(|()| parent.canonicalize()).cannot("create", &parent);
        let parent = parent.map_err(|error| error.followed_by(remedy))?;
        Ok(Self { folder: parent.join(&hash_text(&inputs.to_string())[..24]) })
    }

    fn record_path(&self) -> PathBuf {
        self.folder.with_extension("json")
    }

    /// Its record, if it is whole. This costs the same whatever its size.
    pub fn record<T: DeserializeOwned>(&self) -> Option<T> {
        if !self.folder.is_dir() {
            return None;
        }
        serde_json::from_slice(&fs::read(self.record_path()).ok()?).ok()
    }

    /// Has `make` fill the empty folder and give the record, unless another run has done so meanwhile.
    pub fn make<T: Serialize + DeserializeOwned>(
        &self,
        cancel: &Cancel,
        make: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock(cancel)?;
        if let Some(record) = self.record() {
            return Ok(record);
        }
        let record_path = self.record_path();
        if record_path.exists() {
            fs::remove_file(&record_path).cannot("remove", &record_path)?;
        }
        remove_folder(&self.folder)?;
        fs::create_dir(&self.folder).cannot("create", &self.folder)?;
        // The first error is the one to report.
        let record = make(&self.folder).inspect_err(|_| drop(remove_folder(&self.folder)))?;
        write_json(&record_path, &record)?;
        Ok(record)
    }

    fn lock(&self, cancel: &Cancel) -> Result<File> {
        let path = self.folder.with_extension("lock");
        let file = File::create(&path).cannot("create", &path)?;
        while !cancel.is_set() {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => cancel.sleep(TICK),
                Err(TryLockError::Error(error)) => return Err(error).cannot("lock", &path),
            }
        }
        Err(Error::stopped())
    }
}

fn cache_folder() -> Result<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = named("SKILLGAUGE_CACHE") {
        return Ok(folder);
    }
    match named("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache"))) {
        Some(caches) => Ok(caches.join("skillgauge")),
        None => Err(Error::environment("there is no home folder for a cache; set SKILLGAUGE_CACHE")),
    }
}
