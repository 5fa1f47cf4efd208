//! A JSON Lines file that is only added to, and survives a crash in mid-line.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::util::error::{Error, IoContext, Place, Result, json_problem};

pub struct Journal {
    path: PathBuf,
    file: File,
}

/// The bytes without a torn last line. One that lacks only its line end is whole.
fn without_torn_line(bytes: &[u8]) -> &[u8] {
    let last_line = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    if serde_json::from_slice::<IgnoredAny>(&bytes[last_line..]).is_ok() { bytes } else { &bytes[..last_line] }
}

/// Each row with its line number.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>> {
    let bytes = std::fs::read(path).cannot("read", path)?;
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(without_torn_line(&bytes).split(|&byte| byte == b'\n')) {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let row = serde_json::from_slice(line).map_err(|error| {
            let problem = format!("{}; restore or remove the line", json_problem(&error));
            Error::damaged_run(problem).placed(Place::new(path.display(), number))
        })?;
        rows.push((number, row));
    }
    Ok(rows)
}

impl Journal {
    /// Opens or creates the file, and mends its end.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: open_mended(path).cannot("write", path)? })
    }

    /// When this returns, the row is on the disk. If it fails, the file is as it was.
    pub fn append(&mut self, row: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(row).cannot("write", &self.path)? + "\n";
        let length = self.file.metadata().cannot("write", &self.path)?.len();
        let written = self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data());
        if written.is_err() {
            // If even this fails, the torn line is dropped when the file is next opened.
            let _ = self.file.set_len(length);
        }
        written.cannot("write", &self.path)
    }
}

fn open_mended(path: &Path) -> io::Result<File> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let bytes = std::fs::read(path)?;
    let kept = without_torn_line(&bytes);
    if kept.len() < bytes.len() {
        file.set_len(kept.len() as u64)?;
    } else if !kept.is_empty() && !kept.ends_with(b"\n") {
        file.write_all(b"\n")?;
    }
    Ok(file)
}
