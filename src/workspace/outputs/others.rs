//! Finds what an agent made or changed besides its answers, and puts it in the order in which it is kept.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::experiment::names::HARNESS_FOLDER;
use crate::load::files::Origin;
use crate::load::files::policy::{Entry, Reason, is_build_product};
use crate::util::files::{read_file, read_within};
use crate::util::tree::{Mode, Tree};

pub(super) const MAX_DEPTH: usize = 32;
/// This much is kept of a history, because it says what the agent committed.
const HISTORY_LOG: &str = "logs/HEAD";
const MAX_LOG_BYTES: u64 = 1 << 20;

/// A file, a link, or a folder that is empty or has a new mode.
pub struct Change {
    pub path: PathBuf,
    pub metadata: Metadata,
    /// Whether the case started with something at this path.
    was_given: bool,
}

#[derive(Default)]
pub struct Changes {
    pub found: Vec<Change>,
    pub left_out: Vec<(String, Reason)>,
    /// What could not be looked into.
    pub unread: Vec<PathBuf>,
}

/// Compares a folder with what it started with. It follows no link.
pub struct Comparison<'a> {
    pub folder: &'a Path,
    pub start: &'a Tree,
    /// The paths that are not looked at, with all that they hold.
    pub passed_over: &'a [PathBuf],
}

impl Comparison<'_> {
    pub fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        let walk = WalkDir::new(self.folder).follow_root_links(false).min_depth(1).sort_by_file_name();
        let mut walk = walk.into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) => {
                    let should_enter = self.look_at(&entry, &mut changes);
                    if entry.file_type().is_dir() && !should_enter {
                        walk.skip_current_dir();
                    }
                }
                Err(error) if error.depth() > 0 => changes.unread.extend(error.path().map(|path| self.relative(path))),
                Err(_) => {}
            }
        }
        changes
    }

    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.folder).unwrap_or(path).to_owned()
    }

    /// Returns whether its contents are to be looked at too.
    fn look_at(&self, entry: &DirEntry, changes: &mut Changes) -> bool {
        let path = self.relative(entry.path());
        if self.passed_over.contains(&path) {
            return false;
        }
        let name = path.to_string_lossy().into_owned();
        let kind = entry.file_type();
        match Origin::Outputs.leaves_out(&Entry { root: self.folder, path: entry.path(), relative: &name, kind }) {
            None => {}
            Some(Reason::Harness) => return false,
            Some(Reason::History) => {
                let log = path.join(HISTORY_LOG);
                if let Ok(Some(_)) = read_within(self.folder, &log, MAX_LOG_BYTES) {
                    self.add_if_changed(log, changes);
                }
                changes.left_out.push((name, Reason::History));
                return false;
            }
            // What a case starts with is the agent's to work on, whatever its name.
            Some(reason) if reason != Reason::Special && self.start.has(&name) => {}
            Some(reason) => {
                changes.left_out.push((name, reason));
                return false;
            }
        }
        if kind.is_dir() && entry.depth() == MAX_DEPTH {
            changes.unread.push(path);
            return false;
        }
        // The folders around the skills are there only in some arms.
        let is_around_skills = name == HARNESS_FOLDER || self.passed_over.iter().any(|other| other.starts_with(&path));
        if !(kind.is_dir() && is_around_skills) {
            self.add_if_changed(path, changes);
        }
        true
    }

    fn add_if_changed(&self, path: PathBuf, changes: &mut Changes) {
        let Ok(metadata) = self.folder.join(&path).symlink_metadata() else {
            changes.unread.push(path);
            return;
        };
        if self.has_changed(&path, &metadata) {
            let was_given = self.start.has(&path.to_string_lossy());
            changes.found.push(Change { path, metadata, was_given });
        }
    }

    fn has_changed(&self, path: &Path, metadata: &Metadata) -> bool {
        let name = path.to_string_lossy();
        let on_disk = self.folder.join(path);
        if metadata.is_symlink() {
            return self.start.links.get(&*name).map(PathBuf::from) != on_disk.read_link().ok();
        }
        if metadata.is_dir() {
            let first_mode = self.start.folders.get(&*name).copied().unwrap_or(Mode::FOLDER);
            let is_empty = || on_disk.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            return Mode::of(metadata) != first_mode || (!self.start.has(&name) && is_empty());
        }
        let Some(original) = self.start.get(&*name) else { return true };
        let bytes = read_file(&on_disk, original.bytes.len() as u64).ok().flatten();
        Mode::of(metadata) != original.mode || bytes.as_deref() != Some(&*original.bytes)
    }
}

/// The fields count in this order, and what has the lowest rank is kept first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_folder: bool,
    is_build_product: bool,
    is_new: bool,
    /// How many changes each folder above it has, from the top down, and then how many lie beside it. So a crowd cannot
    /// push out a quiet folder, even one within its own.
    crowding: Vec<usize>,
}

/// Puts first what is likeliest to be the work itself.
pub fn sort_by_worth(changes: &mut [Change]) {
    let mut counts: HashMap<PathBuf, usize> = HashMap::new();
    let mut direct_counts: HashMap<Option<PathBuf>, usize> = HashMap::new();
    for change in changes.iter() {
        *direct_counts.entry(change.path.parent().map(Into::into)).or_default() += 1;
        for folder in change.path.ancestors().skip(1) {
            *counts.entry(folder.to_owned()).or_default() += 1;
        }
    }
    changes.sort_by_cached_key(|change| {
        let mut crowding: Vec<_> = change.path.ancestors().skip(1).map(|folder| counts[folder]).collect();
        crowding.reverse();
        crowding.push(direct_counts[&change.path.parent().map(Into::into)]);
        Rank {
            is_folder: change.metadata.is_dir(),
            is_build_product: is_build_product(&change.path),
            is_new: !change.was_given,
            crowding,
        }
    });
}
