//! A folder's contents, held in memory: a skill, a fixture or a set of tests.

mod file;
pub mod link;
mod write;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use crate::util::hash::{digest, hex};
pub use file::{File, Mode};

/// A path that takes more links than this to follow goes round in a circle.
const MAX_LINKS_FOLLOWED: usize = 40;

/// Everything is keyed by its path within the folder. As a map, a tree is its regular files.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    files: BTreeMap<String, File>,
    /// The target of each symbolic link. None leads out of the tree.
    pub links: BTreeMap<String, String>,
    /// The folders that are empty or have an unusual mode. The others follow from the paths within them.
    pub folders: BTreeMap<String, Mode>,
    /// What the folder on the disk has besides, each with the reason. It is no part of the tree's identity.
    pub left_out: BTreeMap<String, &'static str>,
}

/// Stands for a tree that is kept elsewhere. It is the start of the tree's hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TreeId(String);

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.paths().next().is_none()
    }

    /// The paths of its files, its links and its listed folders.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(self.links.keys()).chain(self.folders.keys())
    }

    /// Every folder, listed or not. Each comes before those within it.
    pub fn all_folders(&self) -> BTreeSet<&str> {
        let mut folders = BTreeSet::new();
        for path in self.paths() {
            for folder in folders_above(path) {
                if !folders.insert(folder) {
                    break;
                }
            }
        }
        folders.extend(self.folders.keys().map(String::as_str));
        folders
    }

    /// Whether it has a file, a link or a folder at `path`.
    pub fn has(&self, path: &str) -> bool {
        path.is_empty()
            || has_key_within(&self.files, path)
            || has_key_within(&self.links, path)
            || has_key_within(&self.folders, path)
    }

    /// Why `path` was left out, by itself or with a folder that holds it.
    pub fn why_left_out(&self, path: &str) -> Option<&'static str> {
        std::iter::once(path).chain(folders_above(path)).find_map(|path| self.left_out.get(path).copied())
    }

    /// Where `path` leads once every link is followed, whether or not anything is there. It is `None` if the path
    /// leaves the tree or goes round in a circle.
    pub fn resolve(&self, path: &str) -> Option<String> {
        let mut reached: Vec<&str> = Vec::new();
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let mut links_followed = 0;
        while let Some(name) = ahead.pop() {
            match name {
                "" | "." => continue,
                ".." => {
                    reached.pop()?;
                    continue;
                }
                _ => reached.push(name),
            }
            if let Some(target) = self.links.get(&reached.join("/")) {
                links_followed += 1;
                if links_followed > MAX_LINKS_FOLLOWED {
                    return None;
                }
                reached.pop();
                ahead.extend(target.rsplit('/'));
            }
        }
        Some(reached.join("/"))
    }

    /// The file that a program gets when it opens `path`.
    pub fn open(&self, path: &str) -> Option<&File> {
        self.files.get(&self.resolve(path)?)
    }

    /// The text of the file at `path`, which is empty if there is none.
    pub fn text_of(&self, path: &str) -> Cow<'_, str> {
        self.get(path).map(|file| String::from_utf8_lossy(&file.bytes)).unwrap_or_default()
    }

    /// Puts a file at `path`, in place of any file or link.
    pub fn insert(&mut self, path: String, file: File) {
        self.links.remove(&path);
        self.files.insert(path, file);
    }

    /// Adds all that `upper` has, in place of any files and links at the same paths.
    pub fn lay_over(&mut self, upper: Tree) {
        for (path, file) in upper.files {
            self.insert(path, file);
        }
        for (path, target) in upper.links {
            self.files.remove(&path);
            self.links.insert(path, target);
        }
        self.folders.extend(upper.folders);
        self.left_out.extend(upper.left_out);
    }

    /// The same contents at other paths. Links keep their targets as they are written.
    pub fn renamed(self, new_path: impl Fn(&str) -> String) -> Self {
        Self {
            files: with_new_keys(self.files, &new_path),
            links: with_new_keys(self.links, &new_path),
            folders: with_new_keys(self.folders, &new_path),
            left_out: with_new_keys(self.left_out, &new_path),
        }
    }

    /// What it has in `folder`, as a tree of its own.
    pub fn within(&self, folder: &str) -> Self {
        fn part<T: Clone>(map: &BTreeMap<String, T>, start: &str) -> BTreeMap<String, T> {
            map.iter().filter_map(|(path, value)| Some((path.strip_prefix(start)?.to_owned(), value.clone()))).collect()
        }
        let start = format!("{folder}/");
        Self {
            files: part(&self.files, &start),
            links: part(&self.links, &start),
            folders: part(&self.folders, &start),
            left_out: BTreeMap::new(),
        }
    }

    /// The same contents, in `folder`.
    pub fn moved_into(self, folder: &str) -> Self {
        self.renamed(|path| format!("{folder}/{path}"))
    }

    /// This tree as it is to be laid over `lower`. What it has in a folder that is a link there goes where the link
    /// leads, and the link comes with it.
    pub fn through_links_of(self, lower: &Tree) -> Self {
        let mut crossed = lower.links.clone();
        crossed.retain(|link, _| self.has(link) && !self.contains_key(link) && !self.links.contains_key(link));
        if crossed.is_empty() {
            return self;
        }
        let mut moved = self.renamed(|path| {
            let Some(link) = folders_above(path).find(|folder| crossed.contains_key(*folder)) else {
                return path.into();
            };
            let destination = lower.resolve(link).unwrap_or_else(|| link.to_owned());
            format!("{destination}{}", &path[link.len()..]).trim_start_matches('/').to_owned()
        });
        moved.folders.retain(|folder, _| !crossed.contains_key(folder));
        moved.links.extend(crossed);
        moved
    }

    /// Takes out whatever has a path that is not wanted.
    pub fn retain_paths(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| is_wanted(path));
        self.links.retain(|path, _| is_wanted(path));
        self.folders.retain(|path, _| is_wanted(path));
    }

    /// Takes out the links that lead to nothing.
    pub fn remove_broken_links(&mut self) {
        let mut links = self.links.clone();
        links.retain(|path, _| self.resolve(path).is_some_and(|target| self.has(&target)));
        self.links = links;
    }

    /// Only the files, in the two usual modes, with copies in place of links.
    pub fn as_plain_files(&self) -> Self {
        let mut paths: Vec<String> = self.paths().cloned().collect();
        for link in self.links.keys() {
            let Some(folder) = self.resolve(link) else { continue };
            let within = self.paths().filter_map(|path| path.strip_prefix(&folder)?.strip_prefix('/'));
            paths.extend(within.map(|path| format!("{link}/{path}")));
        }
        let mut plain = Self::default();
        for path in paths {
            if let Some(file) = self.open(&path) {
                plain.insert(path, File { bytes: file.bytes.clone(), mode: Mode::usual(file.mode.is_executable()) });
            }
        }
        plain
    }

    pub fn id(&self) -> TreeId {
        TreeId(self.hash()[..32].into())
    }

    pub fn size(&self) -> u64 {
        self.values().map(|file| file.bytes.len() as u64).sum()
    }

    /// Runs store this hash, so that of a tree with only files of the usual modes must never change.
    pub fn hash(&self) -> String {
        let mut entries: Vec<(&String, String, &[u8])> = Vec::new();
        for (path, file) in &self.files {
            let kind = match file.mode {
                Mode::PLAIN => "-".to_owned(),
                Mode::EXECUTABLE => "x".to_owned(),
                mode => mode.to_string(),
            };
            entries.push((path, kind, &file.bytes));
        }
        for (path, target) in &self.links {
            entries.push((path, "link".to_owned(), target.as_bytes()));
        }
        for (path, mode) in &self.folders {
            entries.push((path, format!("folder {mode}"), &[]));
        }
        hex(&digest(entries.iter().flat_map(|(path, kind, content)| [path.as_bytes(), kind.as_bytes(), content])))
    }
}

/// Whether `map` has the key `path`, or one for something within it.
fn has_key_within<T>(map: &BTreeMap<String, T>, path: &str) -> bool {
    let folder = format!("{path}/");
    map.contains_key(path) || map.range(folder.clone()..).next().is_some_and(|(key, _)| key.starts_with(&folder))
}

fn with_new_keys<T>(map: BTreeMap<String, T>, new_key: impl Fn(&str) -> String) -> BTreeMap<String, T> {
    map.into_iter().map(|(key, value)| (new_key(&key), value)).collect()
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.files == other.files && self.links == other.links && self.folders == other.folders
    }
}

impl Deref for Tree {
    type Target = BTreeMap<String, File>;

    fn deref(&self) -> &Self::Target {
        &self.files
    }
}

impl DerefMut for Tree {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.files
    }
}

impl FromIterator<(String, File)> for Tree {
    fn from_iter<T: IntoIterator<Item = (String, File)>>(files: T) -> Self {
        Self { files: files.into_iter().collect(), ..Self::default() }
    }
}

/// The folders that hold `path`, the nearest first.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

/// Whether `path` stays below the folder that it starts from, with no `.` or `..` in it.
pub fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| !["", ".", ".."].contains(&part)) && !path.contains('\0')
}
