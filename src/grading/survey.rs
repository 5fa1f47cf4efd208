//! What graders need to know of a workspace that the kept files do not show. The workspace is gone once its trial has
//! ended, so the row stores this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::kinds::assertions::PathPattern;
use crate::util::tree::Tree;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    /// Each path that an assertion names, unless it is a file or a folder that is still as the case gave it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub paths: BTreeMap<String, PathState>,
    /// The files and links that the agent made, if an assertion looks at that list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_paths: Vec<String>,
    /// Whether the agent made more than `new_paths` has.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_new_paths: bool,
    pub has_reply: bool,
    /// Whether the agent left neither a reply nor any change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub produced_nothing: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathState {
    Deleted,
    Folder,
    /// A file that the run keeps.
    Kept,
    /// A file that is there, and whose contents the run does not have.
    NotKept,
    /// The same, for a file that is no part of the work: one in a cache, or among installed packages.
    LeftOut,
    /// A link to the kept file at this path.
    LinkToKept(String),
    /// A link to the file at this path, which is as the case gave it.
    LinkToGiven(String),
    /// A folder that could not be looked into.
    Unread,
}

impl Survey {
    /// Shows `edit` every path that an agent could have chosen.
    pub fn edit_paths(&mut self, edit: impl Fn(&mut String)) {
        self.new_paths.iter_mut().for_each(&edit);
        for (mut path, mut state) in std::mem::take(&mut self.paths) {
            edit(&mut path);
            if let PathState::LinkToKept(target) = &mut state {
                edit(target);
            }
            self.paths.insert(path, state);
        }
    }

    /// The kept files on which scores rest.
    pub fn kept_paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter_map(|(path, state)| match state {
            PathState::Kept => Some(path.as_str()),
            PathState::LinkToKept(target) => Some(target.as_str()),
            _ => None,
        })
    }
}

/// A workspace as its agent left it, put together from what the run keeps.
#[derive(Clone, Copy)]
pub struct FinalWorkspace<'a> {
    /// What it started with.
    pub start: &'a Tree,
    pub survey: &'a Survey,
    pub read_kept: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

pub enum Contents {
    Folder,
    File(Vec<u8>),
    /// A file that the run does not have.
    Unknown,
    /// The same, for a file that is no part of the work.
    LeftOut,
}

impl<'a> FinalWorkspace<'a> {
    /// The files and folders that match, in order. `pattern` must be one of those for which the survey was made.
    pub fn matching(&self, pattern: &PathPattern) -> Vec<&'a str> {
        let mut paths = self.start.all_folders();
        paths.extend(self.start.keys().map(String::as_str));
        for (path, state) in &self.survey.paths {
            if *state == PathState::Deleted {
                paths.remove(path.as_str());
            } else {
                paths.insert(path);
            }
        }
        paths.into_iter().filter(|path| pattern.is_match(path)).collect()
    }

    /// A folder that could not be looked into, and that may hold more matches.
    pub fn unread_folder(&self, pattern: &PathPattern) -> Option<&'a str> {
        let mut unread = self.survey.paths.iter().filter(|(_, state)| **state == PathState::Unread);
        unread.find(|(folder, _)| pattern.may_match_within(folder)).map(|(folder, _)| folder.as_str())
    }

    /// What is at one of the paths that `matching` gave.
    pub fn contents(&self, path: &str) -> Contents {
        let given = |path: &str| self.start.get(path).map(|file| file.bytes.to_vec());
        let bytes = match self.survey.paths.get(path) {
            None => return given(path).map_or(Contents::Folder, Contents::File),
            Some(PathState::Folder | PathState::Unread) => return Contents::Folder,
            Some(PathState::LeftOut) => return Contents::LeftOut,
            Some(PathState::Kept) => (self.read_kept)(path),
            Some(PathState::LinkToKept(target)) => (self.read_kept)(target),
            Some(PathState::LinkToGiven(target)) => given(target),
            Some(PathState::NotKept | PathState::Deleted) => None,
        };
        bytes.map_or(Contents::Unknown, Contents::File)
    }
}
