//! Looks in an agent's workspace for the paths that its case's assertions name, while the workspace is still there.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::TrialOutputs;
use super::others::MAX_DEPTH;
use crate::experiment::names::{HARNESS_FOLDER, REPLY_FILE};
use crate::grading::kinds::assertions::PathPattern;
use crate::grading::survey::{PathState, Survey};
use crate::load::files::policy::{Entry, Reason};
use crate::load::files::{Origin, is_in_history};
use crate::util::files::read_within;
use crate::util::tree::Tree;
use crate::workspace::{Task, target_in_copy};

/// For one pattern, this many new folders are noted, and as many new files that were not kept. More would change no
/// score, and installed packages can hold thousands.
const MOST_NOTED: usize = 5;

/// A workspace whose agent has ended, with what was taken out of it.
pub struct Surveyor<'a> {
    pub workspace: &'a Path,
    pub outputs: &'a TrialOutputs,
    /// What the harness asked for or put there, which is no part of the agent's work.
    pub harness_paths: &'a [&'a str],
}

impl Surveyor<'_> {
    /// `None` if no grader of the task has a use for one.
    pub fn survey(&self, task: &Task, has_reply: bool) -> Option<Survey> {
        let case = task.case().filter(|case| case.needs_survey())?;
        let outputs = self.outputs;
        let files = outputs.files.keys().map(|path| path.to_string_lossy().into_owned());
        let mut changed: Vec<_> = files.filter(|path| !self.is_of_harness(path)).collect();
        changed.extend(outputs.links_and_folders.links.keys().cloned());
        let has_changes = !changed.is_empty() || !outputs.links_and_folders.is_empty() || !outputs.notes.is_empty();
        let mut survey = Survey { has_reply, produced_nothing: !has_reply && !has_changes, ..Survey::default() };

        let Some(assertions) = case.assertions() else { return Some(survey) };
        let start = task.starting_files();
        for pattern in assertions.paths() {
            let mut walk = Walk {
                surveyor: self,
                pattern,
                start: &start,
                left_out: None,
                seen: HashSet::new(),
                states: BTreeMap::new(),
            };
            walk.enter("", "");
            walk.note_deletions();
            survey.paths.extend(walk.states);
        }
        if assertions.looks_at_new_paths() {
            changed.retain(|path| !start.has(path) && !is_in_history(path));
            changed.sort();
            survey.new_paths = changed;
            survey.has_more_new_paths = outputs.lost_files > 0;
        }
        Some(survey)
    }

    fn is_of_harness(&self, path: &str) -> bool {
        path == REPLY_FILE || self.harness_paths.iter().any(|own| Path::new(path).starts_with(own))
    }

    /// Whether `folder` is there only to hold the skills, and so only in some arms.
    fn only_holds_skills(&self, folder: &str) -> bool {
        let is_around_skills =
            folder == HARNESS_FOLDER || self.harness_paths.iter().any(|own| Path::new(own).starts_with(folder));
        is_around_skills && !self.outputs.files.keys().any(|path| path.starts_with(folder))
    }

    /// Where the link at `path` leads. Nothing outside the workspace is looked into.
    fn destination(&self, path: &str) -> Destination {
        let link = self.workspace.join(path);
        let written = link.read_link().unwrap_or_default();
        let Some(target) = target_in_copy(self.workspace, path, &written.to_string_lossy()) else {
            return Destination::Elsewhere;
        };
        let Ok(reached) = link.with_file_name(target).canonicalize() else { return Destination::Nowhere };
        let root = self.workspace.canonicalize().unwrap_or_else(|_| self.workspace.to_owned());
        match reached.strip_prefix(root).ok().and_then(Path::to_str) {
            Some(within) if !self.is_of_harness(within) => Destination::Within(within.to_owned()),
            _ => Destination::Elsewhere,
        }
    }
}

enum Destination {
    Within(String),
    Elsewhere,
    Nowhere,
}

/// The search for one pattern.
struct Walk<'a> {
    surveyor: &'a Surveyor<'a>,
    pattern: &'a PathPattern,
    start: &'a Tree,
    /// The last file or folder that the walk met which a run leaves out, with all that it holds.
    left_out: Option<String>,
    /// The matches that are there.
    seen: HashSet<String>,
    states: BTreeMap<String, PathState>,
}

impl Walk<'_> {
    /// `real_folder` is where `folder` is once links have been followed.
    fn enter(&mut self, folder: &str, real_folder: &str) {
        let workspace = self.surveyor.workspace;
        let is_within_reach = folder.split('/').count() < MAX_DEPTH && !workspace.is_symlink();
        let entries = workspace.join(real_folder).read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let (true, Ok(mut entries)) = (is_within_reach, entries) else {
            self.states.insert(folder.to_owned(), PathState::Unread);
            return;
        };
        entries.sort_by_key(|entry| entry.file_name());
        for entry in entries {
            let name = entry.file_name();
            let within = |folder: &str| Path::new(folder).join(&name).to_string_lossy().into_owned();
            let real_path = within(real_folder);
            let Ok(kind) = entry.file_type() else { continue };
            let entry = Entry { root: workspace, path: &entry.path(), relative: &real_path, kind };
            let reason = Origin::Outputs.leaves_out(&entry);
            if matches!(reason, Some(Reason::Harness | Reason::Client)) || self.surveyor.is_of_harness(&real_path) {
                continue;
            }

            let path = within(folder);
            if reason.is_some() && !self.start.has(&real_path) && !self.is_left_out(&path) {
                self.left_out = Some(path.clone());
            }
            if !kind.is_symlink() {
                self.look_at(&path, &real_path, true);
                continue;
            }
            match self.surveyor.destination(&real_path) {
                // As in a shell, no wildcard leads through a link to a folder.
                Destination::Within(reached) => self.look_at(&path, &reached, self.pattern.starts_with_folder(&path)),
                Destination::Elsewhere if self.pattern.is_match(&path) => self.note(&path, Some(PathState::NotKept)),
                Destination::Elsewhere | Destination::Nowhere => {}
            }
        }
    }

    fn is_left_out(&self, path: &str) -> bool {
        self.left_out.as_ref().is_some_and(|left_out| Path::new(path).starts_with(left_out))
    }

    fn look_at(&mut self, path: &str, real_path: &str, may_enter: bool) {
        let is_match = self.pattern.is_match(path);
        if !self.surveyor.workspace.join(real_path).is_dir() {
            if is_match {
                self.note(path, self.state_of_file(path, real_path));
            }
            return;
        }
        let was_folder = self.start.has(path) && !self.start.contains_key(path) && !self.start.links.contains_key(path);
        if is_match && was_folder {
            self.note(path, None);
        } else if is_match && !self.surveyor.only_holds_skills(path) {
            self.note(path, Some(PathState::Folder));
        }
        if may_enter && self.pattern.may_match_within(path) {
            self.enter(path, real_path);
        }
    }

    /// `None` if it is as the case gave it.
    fn state_of_file(&self, path: &str, real_path: &str) -> Option<PathState> {
        let is_link = path != real_path;
        if self.surveyor.outputs.files.contains_key(Path::new(real_path)) {
            return Some(if is_link { PathState::LinkToKept(real_path.into()) } else { PathState::Kept });
        }
        let is_unchanged = self.start.get(real_path).is_some_and(|given| {
            let now = read_within(self.surveyor.workspace, real_path.as_ref(), given.bytes.len() as u64);
            now.is_ok_and(|bytes| bytes.as_deref() == Some(&*given.bytes))
        });
        match (is_unchanged, is_link) {
            (true, false) => None,
            (true, true) => Some(PathState::LinkToGiven(real_path.into())),
            (false, _) => Some(PathState::NotKept),
        }
    }

    /// Notes a match. One with no state is as the case gave it.
    fn note(&mut self, path: &str, state: Option<PathState>) {
        let was_given = self.start.has(path);
        if was_given {
            self.seen.insert(path.to_owned());
        }
        let state = match state {
            None => return,
            Some(PathState::NotKept) if self.is_left_out(path) => PathState::LeftOut,
            Some(state) => state,
        };
        let is_one_of_many = matches!(state, PathState::Folder | PathState::NotKept | PathState::LeftOut)
            && self.states.values().filter(|other| **other == state).nth(MOST_NOTED - 1).is_some();
        if was_given || !is_one_of_many {
            self.states.insert(path.to_owned(), state);
        }
    }

    fn note_deletions(&mut self) {
        for path in self.start.keys().map(String::as_str).chain(self.start.all_folders()) {
            if self.pattern.is_match(path) && !self.seen.contains(path) {
                self.states.entry(path.to_owned()).or_insert(PathState::Deleted);
            }
        }
    }
}
