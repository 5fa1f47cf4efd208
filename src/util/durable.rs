//! Whole files that survive a crash.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::util::error::{IoContext, Result};
use crate::util::tree::Mode;

/// To sync the whole file system waits for other programs' writes too, and pays only with more files than this.
const MOST_SYNCED_SINGLY: usize = 200;

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).cannot("write", path)? + "\n";
    write_durably(path, text.as_bytes())
}

/// After a crash the file is whole or as it was, never partly written.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    write_and_rename(path, bytes).cannot("write", path)
}

/// `write_durably` for a copy that is to have the mode of its original.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    write_durably(path, bytes)?;
    fs::set_permissions(path, mode.permissions()).cannot("write", path)
}

/// Writes new files into `folder`, which all are on the disk when this returns. After a crash any may be partly written.
pub fn write_many(
    folder: &Path,
    files: &BTreeMap<&str, &[u8]>,
    on_written: impl Fn(usize) -> Result<()>,
) -> Result<()> {
    fs::create_dir_all(folder).cannot("create", folder)?;
    let is_synced_at_once = cfg!(target_os = "linux") && files.len() > MOST_SYNCED_SINGLY;
    for (written, (name, bytes)) in (1..).zip(files) {
        let path = folder.join(name);
        let mut file = File::create(&path).cannot("write", &path)?;
        file.write_all(bytes).cannot("write", &path)?;
        if !is_synced_at_once {
            file.sync_data().cannot("write", &path)?;
        }
        on_written(written)?;
    }
    let opened = File::open(folder).cannot("write to", folder)?;
    #[cfg(target_os = "linux")]
    if is_synced_at_once {
        rustix::fs::syncfs(&opened).cannot("write to", folder)?;
    }
    opened.sync_all().cannot("write to", folder)
}

fn write_and_rename(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    // The new name is on the disk only when its folder is.
    File::open(folder)?.sync_all()
}
