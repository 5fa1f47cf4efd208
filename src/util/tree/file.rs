//! A regular file's bytes and mode.

use std::borrow::Cow;
use std::fmt;
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::util::error::{IoContext, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub bytes: Cow<'static, [u8]>,
    pub mode: Mode,
}

impl File {
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into().into(), mode: Mode::PLAIN }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mode = Mode::of(&path.metadata().cannot("read", path)?);
        Ok(Self { bytes: fs::read(path).cannot("read", path)?.into(), mode })
    }
}

/// Who may read, write and run a file or folder. It is stored in octal, as `chmod` takes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Mode(u32);

impl Mode {
    pub const PLAIN: Self = Self(0o644);
    pub const EXECUTABLE: Self = Self(0o755);
    pub const FOLDER: Self = Self(0o755);

    /// The mode that a copy gets. Its owner can always read it, and add to it if it is a folder.
    pub fn of(metadata: &Metadata) -> Self {
        let owner_needs = if metadata.is_dir() { 0o700 } else { 0o400 };
        match (metadata.permissions().mode() & 0o777) | owner_needs {
            // These come from a common umask, and would give one checkout two hashes on two machines.
            0o664 => Self::PLAIN,
            0o775 => Self::EXECUTABLE,
            bits => Self(bits),
        }
    }

    /// The mode that a file has unless it is told otherwise.
    pub fn usual(is_executable: bool) -> Self {
        if is_executable { Self::EXECUTABLE } else { Self::PLAIN }
    }

    pub fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }

    pub fn permissions(self) -> Permissions {
        Permissions::from_mode(self.0)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:03o}", self.0)
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        mode.to_string()
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        match u32::from_str_radix(&text, 8) {
            Ok(bits) if bits <= 0o777 => Ok(Self(bits)),
            _ => Err(format!("{text:?} is not a mode such as \"644\"")),
        }
    }
}
