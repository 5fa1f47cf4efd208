//! Whole files that survive a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::util::error::{IoContext, Result};

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).cannot("write", path)? + "\n";
    write_durably(path, text.as_bytes())
}

/// After a crash the file is whole or as it was, never partly written.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    write_and_rename(path, bytes).cannot("write", path)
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
