//! A folder's files, held in memory: a skill, a fixture or a set of tests.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::util::error::{Error, IoContext, Result};
use crate::util::hash::{digest, hex};

/// Every trial gets a copy, and so does the run.
const MAX_BYTES: u64 = 512 << 20;
/// Tools write these by themselves, so they would change a hash for no reason.
const LITTER: [&str; 3] = [".git", "__pycache__", ".DS_Store"];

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
        let executable = path.metadata().cannot("read", path)?.permissions().mode() & 0o100 != 0;
        Ok(Self { bytes: fs::read(path).cannot("read", path)?.into(), executable })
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
        let wanted = |path: &Path| {
            let inside = path.strip_prefix(&root).is_ok_and(|path| !skip.iter().any(|name| path.starts_with(name)));
            inside && (path == root || !LITTER.iter().any(|name| path.ends_with(name)))
        };
        let (mut tree, mut size) = (Self::default(), 0);
        for entry in
            walkdir::WalkDir::new(&root).follow_links(true).into_iter().filter_entry(|entry| wanted(entry.path()))
        {
            let entry = entry.map_err(|error| Error::input(format!("{error}; mend or remove it")))?;
            let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let refuse = |problem: &str| Error::input(format!("{} {problem}", folder.join(relative).display()));
            if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|target| wanted(&target)) {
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
            let permissions = fs::Permissions::from_mode(if file.executable { 0o755 } else { 0o644 });
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, &file.bytes))
                .and_then(|()| fs::set_permissions(&path, permissions))
                .cannot("write", &path)?;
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
        let parts = self
            .iter()
            .flat_map(|(path, file)| [path.as_bytes(), if file.executable { b"x" } else { b"-" }, &file.bytes]);
        hex(&digest(parts))
    }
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
