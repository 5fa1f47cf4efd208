//! Reads an author's folder by the policy. It is counted and measured before a byte of it is read.

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::history::remove_logins;
use super::links::add_links;
use super::policy::{Entry, Origin, Reason};
use crate::experiment::size_limits::{MAX_FOLDER_BYTES, MAX_FOLDER_ENTRIES};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::{File, Mode, Tree, folders_above};

const REMEDY: &str = "leave out what trials do not need";

pub fn read_folder(folder: &Path, origin: Origin) -> Result<Tree> {
    Listing::of(folder, origin)?.read()
}

/// What a folder holds, which is within the limits.
pub struct Listing {
    /// The folder as the user named it.
    shown: PathBuf,
    /// The same without links.
    root: PathBuf,
    origin: Origin,
    entries: Vec<Listed>,
    left_out: BTreeMap<String, &'static str>,
    /// The size of all its files.
    pub bytes: u64,
}

struct Listed {
    path: String,
    kind: FileType,
    mode: Mode,
}

impl Listing {
    pub fn of(folder: &Path, origin: Origin) -> Result<Self> {
        let root = folder.canonicalize().cannot("read", folder)?;
        let mut listing =
            Self { shown: folder.into(), root, origin, entries: Vec::new(), left_out: BTreeMap::new(), bytes: 0 };
        listing.count()?;
        listing.measure()?;
        Ok(listing)
    }

    fn count(&mut self) -> Result<()> {
        let mut walk = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(found) = walk.next() {
            let found = found.map_err(|error| Error::input(format!("{error}; mend or remove it")))?;
            let path = found.path();
            let relative = path.strip_prefix(&self.root).unwrap_or(path);
            let Some(relative) = relative.to_str() else {
                return Err(self.refusal(relative, "has a name that is not UTF-8; rename it"));
            };
            let kind = found.file_type();
            if let Some(reason) = self.origin.leaves_out(&Entry { root: &self.root, path, relative, kind }) {
                self.left_out.insert(relative.to_owned(), reason.words());
                if kind.is_dir() {
                    walk.skip_current_dir();
                }
            } else if self.entries.len() < MAX_FOLDER_ENTRIES {
                self.entries.push(Listed { path: relative.to_owned(), kind, mode: Mode::PLAIN });
            } else {
                let folder = self.shown.display();
                return Err(Error::input(format!(
                    "{folder} has over {MAX_FOLDER_ENTRIES} files and folders; {REMEDY}"
                )));
            }
        }
        Ok(())
    }

    fn measure(&mut self) -> Result<()> {
        for entry in &mut self.entries {
            let path = self.root.join(&entry.path);
            let metadata = path.symlink_metadata().cannot("read", &path)?;
            entry.mode = Mode::of(&metadata);
            if metadata.is_file() {
                self.bytes += metadata.len();
            }
            if self.bytes > MAX_FOLDER_BYTES {
                let problem = format!("brings its folder over {} MiB; {REMEDY}", MAX_FOLDER_BYTES >> 20);
                let path = entry.path.clone();
                return Err(self.refusal(path.as_ref(), &problem));
            }
        }
        Ok(())
    }

    fn refusal(&self, relative: &Path, problem: &str) -> Error {
        Error::input(format!("{} {problem}", self.shown.join(relative).display()))
    }

    pub fn read(&self) -> Result<Tree> {
        let mut tree = Tree::default();
        tree.left_out = self.left_out.clone();
        for entry in self.entries.iter().filter(|entry| entry.kind.is_file()) {
            let path = self.root.join(&entry.path);
            let bytes = fs::read(&path).cannot("read", &path)?;
            if let Some(reason) = self.origin.leaves_out_content(&bytes) {
                tree.left_out.insert(entry.path.clone(), reason.words());
            } else {
                tree.insert(entry.path.clone(), File { bytes: bytes.into(), mode: entry.mode });
            }
        }
        let links: Vec<_> =
            self.entries.iter().filter(|entry| entry.kind.is_symlink()).map(|entry| entry.path.as_str()).collect();
        add_links(&mut tree, &links, &self.root, &self.shown, self.origin)?;
        self.add_folders(&mut tree);
        remove_logins(&mut tree);
        Ok(tree)
    }

    /// Lists the folders that the other paths do not give. One that was made only to hold results is not among them,
    /// or a run that is saved in a skill would change the skill.
    fn add_folders(&self, tree: &mut Tree) {
        let results = tree.left_out.iter().filter(|(_, reason)| **reason == Reason::Results.words());
        let around_results: Vec<_> = results.flat_map(|(path, _)| folders_above(path)).map(str::to_owned).collect();
        // The walk gave each folder before its contents.
        for folder in self.entries.iter().rev().filter(|entry| entry.kind.is_dir()) {
            let is_listed = if tree.has(&folder.path) {
                folder.mode != Mode::FOLDER
            } else {
                !around_results.contains(&folder.path)
            };
            if is_listed {
                tree.folders.insert(folder.path.clone(), folder.mode);
            }
        }
    }
}
