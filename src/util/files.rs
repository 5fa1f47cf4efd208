//! Reads and removes files that an agent may have tampered with.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::error::{Error, IoContext, Result};

/// Reads a regular file of at most `limit` bytes. It follows no link and waits for no pipe.
/// The error says what is there in its place.
pub fn read_file(path: &Path, limit: u64) -> std::result::Result<Option<Vec<u8>>, String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Ok(file) => File::from(file),
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        Err(rustix::io::Errno::LOOP) => return Err("is a symbolic link".into()),
        Err(error) => return Err(format!("cannot be opened: {error}")),
    };
    match file.metadata() {
        Ok(found) if found.len() > limit => Err(format!("has {} bytes, over the limit of {limit}", found.len())),
        Ok(found) if found.is_file() => {
            let mut bytes = Vec::new();
            file.take(limit).read_to_end(&mut bytes).map_err(|error| format!("cannot be read: {error}"))?;
            Ok(Some(bytes))
        }
        _ => Err("is not a regular file".into()),
    }
}

/// `read_file` for a path within `folder`. No link on the way to it is followed either.
pub fn read_within(folder: &Path, path: &Path, limit: u64) -> std::result::Result<Option<Vec<u8>>, String> {
    let mut above = path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
    if above.any(|above| folder.join(above).is_symlink()) {
        return Err("is behind a symbolic link".into());
    }
    read_file(&folder.join(path), limit)
}

/// Removes a folder if it is there, whatever an agent did to its permissions.
pub fn remove_folder(folder: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
            fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| unlock(&entry.path()));
        }
    }
    if folder.symlink_metadata().is_err() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    unlock(folder);
    fs::remove_dir_all(folder).cannot("remove", folder)
}

/// A private folder for one run's workspaces. Its name says nothing about them.
pub fn new_root(parent: &Path) -> Result<tempfile::TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    let make = |parent: PathBuf| tempfile::Builder::new().prefix("work-").permissions(private).tempdir_in(parent);
    fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).and_then(make).cannot("make workspaces in", parent)
}

pub const DISK_FULL: &str = "the workspaces' disk is full; free some room, or choose another --workspaces";

/// Fails if the disk is so full that an agent's write could have failed through no fault of its own.
pub fn check_room(workspace: &Path) -> Result<()> {
    const LEAST: u64 = 256 << 10;
    match rustix::fs::statvfs(workspace) {
        Ok(disk) if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST => {
            Err(Error::environment(DISK_FULL))
        }
        _ => Ok(()),
    }
}
