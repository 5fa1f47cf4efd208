//! A JSON Lines file that is only added to, and survives a crash in mid-line.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::util::error::{Error, IoContext, Place, Result, json_problem};

pub struct Journal {
    path: PathBuf,
    file: File,
}

/// The bytes without a torn last line. One that lacks only its line end is whole.
fn whole(bytes: &[u8]) -> &[u8] {
    let last_line = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    if serde_json::from_slice::<IgnoredAny>(&bytes[last_line..]).is_ok() { bytes } else { &bytes[..last_line] }
}

/// Each row with its line number.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<(usize, T)>> {
    let bytes = std::fs::read(path).cannot("read", path)?;
    let lines = (1..).zip(whole(&bytes).split(|&byte| byte == b'\n')).filter(|(_, line)| !line.trim_ascii().is_empty());
    let parse = |(number, line)| match serde_json::from_slice(line) {
        Ok(row) => Ok((number, row)),
        Err(error) => {
            let problem = format!("{}; restore or remove the line", json_problem(&error));
            Err(Error::damaged_run(problem).placed(Place::new(path.display(), number)))
        }
    };
    lines.map(parse).collect()
}

impl Journal {
    /// Opens or creates the file, and mends its end.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file = File::options().create(true).append(true).open(path)?;
            let bytes = std::fs::read(path)?;
            let whole = whole(&bytes);
            if whole.len() < bytes.len() {
                file.set_len(whole.len() as u64)?;
            } else if whole.last().is_some_and(|&byte| byte != b'\n') {
                file.write_all(b"\n")?;
            }
            std::io::Result::Ok(file)
        };
        Ok(Self { path: path.to_owned(), file: open().cannot("write", path)? })
    }

    /// When this returns, the row is on the disk. If it fails, the file is as it was.
    pub fn append(&mut self, row: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(row).cannot("write", &self.path)? + "\n";
        let length = self.file.metadata().cannot("write", &self.path)?.len();
        let written = self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data());
        written.inspect_err(|_| drop(self.file.set_len(length))).cannot("write", &self.path)
    }
}
