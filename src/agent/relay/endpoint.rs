//! The private folder that holds one trial's program, and through which its calls come.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::wire::{self, Answer, Call, Status};
use crate::agent::image::Image;
use crate::util::error::{IoContext, Result};
use crate::util::files::{new_private_folder, read_file};

/// A sub-agent sees these names, so they say nothing of measuring.
const FOLDER_PREFIX: &str = "task-";
const PROGRAM_NAME: &str = "task";
const IMAGES_FOLDER: &str = "images";
const LARGEST_CALL: u64 = 64 << 20;
const ENDED: &str = "This task has ended, and nothing more can be done through this command. Stop now.";

pub struct Endpoint {
    folder: PathBuf,
    images: usize,
    _lock: File,
}

/// A call that waits for its answer.
pub struct Caller(PathBuf);

impl Caller {
    pub fn answer(&self, answer: &Answer) -> Result<()> {
        let path = self.0.with_extension(wire::ANSWER_EXTENSION);
        wire::put(&path, &serde_json::to_vec(answer).cannot("write", &path)?).cannot("write", &path)
    }
}

impl Endpoint {
    /// It is made in the temporary folder, and not among the workspaces, to which its path would lead.
    pub fn create(program: &Path) -> Result<Self> {
        let parent = std::env::temp_dir();
        let remedy = "; set TMPDIR to a folder in which programs can be written and run";
        let create = || -> io::Result<Self> {
            let folder = new_private_folder(&parent, FOLDER_PREFIX)?;
            let calls = folder.path().join(wire::CALLS_FOLDER);
            fs::create_dir(&calls)?;
            let lock = File::create(calls.join(wire::LOCK_FILE))?;
            lock.lock()?;
            let copy = folder.path().join(PROGRAM_NAME);
            fs::copy(program, &copy)?;
            rustix::fs::access(&copy, rustix::fs::Access::EXEC_OK)?;
            Ok(Self { folder: folder.keep(), images: 0, _lock: lock })
        };
        create().cannot("make a trial's program in", &parent).map_err(|error| error.followed_by(remedy))
    }

    pub fn command(&self) -> PathBuf {
        self.folder.join(PROGRAM_NAME)
    }

    /// The call that has waited longest, or what is wrong with it.
    pub fn next_call(&self) -> Result<Option<(Caller, std::result::Result<Call, String>)>> {
        let calls = self.folder.join(wire::CALLS_FOLDER);
        let entries = fs::read_dir(&calls).cannot("read", &calls)?.flatten().map(|entry| entry.path());
        let Some(path) = entries.filter(|path| path.extension() == Some(wire::CALL_EXTENSION.as_ref())).min() else {
            return Ok(None);
        };
        let bytes = read_file(&path, LARGEST_CALL);
        fs::remove_file(&path).cannot("remove", &path)?;
        let call = match bytes {
            Ok(bytes) => Call::from_bytes(&bytes.unwrap_or_default()).ok_or("the call is unreadable".to_owned()),
            Err(problem) => Err(format!("the call {problem}")),
        };
        Ok(Some((Caller(path), call)))
    }

    /// Puts an image where the sub-agent's own tools can show it.
    pub fn show(&mut self, image: &Image) -> Result<PathBuf> {
        self.images += 1;
        let folder = self.folder.join(IMAGES_FOLDER);
        let path = folder.join(format!("{}.{}", self.images, image.extension()));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, &image.bytes)).cannot("write", &path)?;
        Ok(path)
    }

    /// Turns away the calls that wait, and leaves a few lines of shell that turn away later ones. A sub-agent that
    /// found its program gone might go looking for it.
    pub fn close(&self) -> Result<()> {
        let script = self.folder.join(wire::CALLS_FOLDER).join(PROGRAM_NAME);
        let replace_program = || {
            fs::write(&script, format!("#!/bin/sh\necho '{ENDED}' >&2\nexit {}\n", Status::Ended as u8))?;
            fs::set_permissions(&script, Permissions::from_mode(0o700))?;
            fs::rename(&script, self.command())
        };
        replace_program().cannot("write to", &self.folder)?;
        let _ = fs::remove_dir_all(self.folder.join(IMAGES_FOLDER));
        while let Some((caller, _)) = self.next_call()? {
            caller.answer(&Answer::new(Status::Ended, ENDED))?;
        }
        Ok(())
    }
}

/// Removes a trial's program, once its sub-agent is known to have gone. What cannot be removed does no harm.
///
/// `command` was read from a run's folder, which can come from anywhere, so it must look like one of ours.
pub fn remove_command(command: &Path) {
    if let Some(folder) = command.parent()
        && folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX))
        && folder.join(wire::CALLS_FOLDER).join(wire::LOCK_FILE).exists()
    {
        let _ = fs::remove_dir_all(folder);
    }
}
