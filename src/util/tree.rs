//! A folder's files, held in memory: a skill, a fixture or a set of tests.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::util::error::{Error, IoContext, Result};
use crate::util::hash::{digest, hex};

/// Every trial gets a copy, and so does the run.
const MAX_BYTES: u64 = 512 << 20;
/// Tools write these by themselves, so they would change a hash for no reason.
const LITTER: [&str; 3] = [".git", "__pycache__", ".DS_Store"];
const OWNER_MAY_EXECUTE: u32 = 0o100;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub bytes: Cow<'static, [u8]>,
    pub executable: bool,
}

impl File {
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into().into(), executable: false }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let permissions = path.metadata().cannot("read", path)?.permissions();
        let bytes = fs::read(path).cannot("read", path)?;
        Ok(Self { bytes: bytes.into(), executable: permissions.mode() & OWNER_MAY_EXECUTE != 0 })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(path, &self.bytes)?;
        let mode = if self.executable { 0o755 } else { 0o644 };
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }
}

/// Files by their path within the folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(BTreeMap<String, File>);

/// Stands for a tree that is kept elsewhere. It is the start of the tree's hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TreeId(String);

impl Tree {
    /// Reads `folder`, without the entries at its top that `skip` names. A link is read as its target,
    /// which must be among what is read.
    pub fn read(folder: &Path, skip: &[&str]) -> Result<Self> {
        let root = folder.canonicalize().cannot("read", folder)?;
        let is_wanted = |path: &Path| belongs_in_tree(path, &root, skip);
        let mut tree = Self::default();
        let mut size = 0;
        for entry in WalkDir::new(&root).follow_links(true).into_iter().filter_entry(|entry| is_wanted(entry.path())) {
            let entry = entry.map_err(|error| Error::input(format!("{error}; mend or remove it")))?;
            let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let refuse = |problem: &str| Error::input(format!("{} {problem}", folder.join(relative).display()));
            if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|target| is_wanted(&target)) {
                return Err(refuse(
                    "is a link that leads out of what agents are given; copy the file in, or remove it",
                ));
            }
            if entry.file_type().is_file() {
                size += entry.metadata().cannot("read", entry.path())?.len();
                if size > MAX_BYTES {
                    return Err(refuse("brings its folder over 512 MiB; leave out what trials do not need"));
                }
                let name = relative.to_str().ok_or_else(|| refuse("has a name that is not UTF-8; rename it"))?;
                tree.insert(name.to_owned(), File::read(entry.path())?);
            }
        }
        Ok(tree)
    }

    /// Writes the files into a folder that no agent has had.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (relative, file) in self.iter() {
            let path = folder.join(relative);
            file.write(&path).cannot("write", &path)?;
        }
        Ok(())
    }

    pub fn id(&self) -> TreeId {
        TreeId(self.hash()[..32].into())
    }

    pub fn size(&self) -> u64 {
        self.values().map(|file| file.bytes.len() as u64).sum()
    }

    pub fn hash(&self) -> String {
        let mut parts: Vec<&[u8]> = Vec::new();
        for (path, file) in self.iter() {
            parts.push(path.as_bytes());
            parts.push(if file.executable { b"x" } else { b"-" });
            parts.push(&file.bytes);
        }
        hex(&digest(parts))
    }
}

/// Whether `path` is within `root`, is not in an entry that `skip` names, and is not litter.
fn belongs_in_tree(path: &Path, root: &Path, skip: &[&str]) -> bool {
    let Ok(relative) = path.strip_prefix(root) else { return false };
    let is_skipped = skip.iter().any(|name| relative.starts_with(name));
    let is_litter = path != root && LITTER.iter().any(|name| path.ends_with(name));
    !is_skipped && !is_litter
}

impl Deref for Tree {
    type Target = BTreeMap<String, File>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Tree {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl FromIterator<(String, File)> for Tree {
    fn from_iter<T: IntoIterator<Item = (String, File)>>(files: T) -> Self {
        Self(files.into_iter().collect())
    }
}

/// Whether `path` stays below the folder that it starts from, with no `.` or `..` in it.
pub fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| !["", ".", ".."].contains(&part)) && !path.contains('\0')
}
