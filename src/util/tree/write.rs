//! Puts a tree on the disk.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{File, Mode, Tree, link};
use crate::util::error::{IoContext, Result};
use crate::util::progress::Progress;

impl Tree {
    /// Writes the tree into `folder`, over what is there. It never writes through a link within the folder: one that
    /// is in the way is replaced.
    pub fn write(&self, folder: &Path) -> Result<()> {
        self.write_unless_stopped(folder, &Progress::default())
    }

    pub fn write_unless_stopped(&self, folder: &Path, progress: &Progress) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        fs::create_dir_all(folder).cannot("create", folder)?;
        for relative in self.all_folders() {
            let path = folder.join(relative);
            make_folder(&path, self.folders.get(relative).copied()).cannot("create", &path)?;
        }
        for (relative, file) in self.iter() {
            progress.check_not_stopped()?;
            let path = folder.join(relative);
            in_place_of_any(&path, || create_file(&path, file)).cannot("write", &path)?;
        }
        for (relative, target) in &self.links {
            let path = folder.join(relative);
            if !link::stays_within(relative, target) {
                return Err(io::Error::other("the link would lead out of its folder")).cannot("write", &path);
            }
            in_place_of_any(&path, || symlink(target, &path)).cannot("write", &path)?;
        }
        Ok(())
    }
}

/// A folder that is there already keeps its mode, unless one is given.
fn make_folder(path: &Path, mode: Option<Mode>) -> io::Result<()> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    if !path.is_dir() {
        fs::create_dir(path)?;
    } else if mode.is_none() {
        return Ok(());
    }
    fs::set_permissions(path, mode.unwrap_or(Mode::FOLDER).permissions())
}

fn create_file(path: &Path, file: &File) -> io::Result<()> {
    let mut created = fs::File::create_new(path)?;
    created.write_all(&file.bytes)?;
    created.set_permissions(file.mode.permissions())
}

/// Calls `create`, and again after removing any file or link that stood in its way.
fn in_place_of_any(path: &Path, create: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match create() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(path)?;
            create()
        }
        created => created,
    }
}
