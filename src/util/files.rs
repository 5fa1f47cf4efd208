//! Reads and removes files that an agent may have tampered with.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use tempfile::TempDir;

use super::error::{Error, IoContext, Result};

pub const DISK_FULL: &str = "the workspaces' disk is full; free some room, or choose another --workspaces";

/// A disk with less room than this counts as full.
const MIN_FREE_BYTES: u64 = 256 << 10;
const OWNER_ONLY: u32 = 0o700;

/// Reads a regular file of at most `limit` bytes. It follows no link and waits for no pipe.
/// The error says what is there in its place.
pub fn read_file(path: &Path, limit: u64) -> std::result::Result<Option<Vec<u8>>, String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Ok(file) => File::from(file),
        Err(Errno::NOENT) => return Ok(None),
        Err(Errno::LOOP) => return Err("is a symbolic link".into()),
        Err(error) => return Err(format!("cannot be opened: {error}")),
    };
    match file.metadata() {
        Ok(metadata) if metadata.len() > limit => {
            Err(format!("has {} bytes, over the limit of {limit}", metadata.len()))
        }
        Ok(metadata) if metadata.is_file() => {
            let mut bytes = Vec::new();
            file.take(limit).read_to_end(&mut bytes).map_err(|error| format!("cannot be read: {error}"))?;
            Ok(Some(bytes))
        }
        _ => Err("is not a regular file".into()),
    }
}

/// `read_file` for a path within `folder`. No link on the way to it is followed either.
pub fn read_within(folder: &Path, path: &Path, limit: u64) -> std::result::Result<Option<Vec<u8>>, String> {
    for ancestor in path.ancestors().skip(1) {
        let is_folder_itself = ancestor.as_os_str().is_empty();
        if !is_folder_itself && folder.join(ancestor).is_symlink() {
            return Err("is behind a symbolic link".into());
        }
    }
    read_file(&folder.join(path), limit)
}

/// Removes a folder if it is there, whatever an agent did to its permissions.
pub fn remove_folder(folder: &Path) -> Result<()> {
    let is_there = folder.symlink_metadata().is_ok();
    if !is_there || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    unlock_folders(folder);
    fs::remove_dir_all(folder).cannot("remove", folder)
}

/// Gives the owner back every right to the folders at and below `path`, as far as it can. It follows no link.
fn unlock_folders(path: &Path) {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return;
    }
    let _ = fs::set_permissions(path, fs::Permissions::from_mode(OWNER_ONLY));
    let Ok(entries) = fs::read_dir(path) else { return };
    for entry in entries.flatten() {
        unlock_folders(&entry.path());
    }
}

/// A private folder for one run's workspaces. Its name says nothing about them.
pub fn new_root(parent: &Path) -> Result<TempDir> {
    let root = new_private_folder(parent, "work-").cannot("make workspaces in", parent)?;
    #[cfg(target_os = "linux")]
    let _ = spread_out(root.path());
    Ok(root)
}

/// Tells ext4 that the folders within are unrelated, as `chattr +T` does. Without a journal it would otherwise search
/// past the files of every trial that has just ended to make each new one. Other file systems refuse this hint.
#[cfg(target_os = "linux")]
fn spread_out(folder: &Path) -> io::Result<()> {
    use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
    let folder = File::open(folder)?;
    Ok(ioctl_setflags(&folder, ioctl_getflags(&folder)? | IFlags::TOPDIR)?)
}

/// A folder with a random name, which no other user can enter.
pub fn new_private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    fs::create_dir_all(parent)?;
    let permissions = fs::Permissions::from_mode(OWNER_ONLY);
    tempfile::Builder::new().prefix(prefix).permissions(permissions).tempdir_in(parent.canonicalize()?)
}

/// Fails if the disk is so full that an agent's write could have failed through no fault of its own.
pub fn check_room(workspace: &Path) -> Result<()> {
    let Ok(disk) = rustix::fs::statvfs(workspace) else { return Ok(()) };
    let reports_its_size = disk.f_blocks > 0;
    let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
    let is_out_of_inodes = disk.f_files > 0 && disk.f_favail == 0;
    if (reports_its_size && free_bytes < MIN_FREE_BYTES) || is_out_of_inodes {
        return Err(Error::environment(DISK_FULL));
    }
    Ok(())
}
