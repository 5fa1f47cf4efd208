//! Takes what an agent left out of its workspace, trusting none of it.

mod others;
mod survey;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Task, target_in_copy};
use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::names::{REPLY_FILE, RESERVED_IN_WORKSPACE};
use crate::experiment::skills::as_given;
use crate::experiment::skills::markdown::{answer_blocks, code_blocks};
use crate::load::files::is_in_history;
use crate::load::files::policy::{Reason, is_build_product};
use crate::util::files::read_within;
use crate::util::text::{count, some_of};
use crate::util::tree::{File, Mode, Tree};
use others::{Change, Comparison, sort_by_worth};
pub use survey::Surveyor;

/// How much is kept of an agent's files.
struct Allowance {
    files: usize,
    bytes: u64,
}

/// The allowance for files other than the answers, in a built-in operation's trial.
const BUILT_IN_ALLOWANCE: Allowance = Allowance { files: 100, bytes: 4 << 20 };
/// In an author's case those files can be the work itself.
const OPEN_ENDED_ALLOWANCE: Allowance = Allowance { files: 1000, bytes: 64 << 20 };
/// A built-in operation's answer may be this much larger than four times its input.
const ANSWER_SLACK: u64 = 16 << 20;
/// A file that takes this part of the allowance, or more, is kept after the smaller ones.
const LARGE_FILE_SHARE: u64 = 16;
/// Any further deleted files are only counted.
const MAX_NAMED_DELETIONS: usize = 20;

#[derive(Default)]
pub struct TrialOutputs {
    /// The answers and the agent's other files, by path within the workspace.
    pub files: BTreeMap<PathBuf, File>,
    /// The links and folders that it made.
    pub links_and_folders: Tree,
    /// What was changed, or could not be kept. A judge reads these.
    pub notes: Vec<String>,
    /// What else was not kept. It is no part of the work, or would tell a judge the arm.
    pub left_out: Vec<String>,
    /// How many of the agent's other files there was no room for, or could not be read.
    pub lost_files: usize,
}

impl TrialOutputs {
    /// `reply` is what the agent said last, which holds the answers if they were to be in the conversation.
    /// `harness_paths` are the files that the harness asked for, and the folders of the skills.
    pub fn take(workspace: &Path, task: &Task, reply: &str, harness_paths: &[&str]) -> Self {
        let mut collector = Collector { workspace, task, outputs: Self::default(), dealt_with: Vec::new() };
        match task.trial.arm.delivery {
            Delivery::Conversation => collector.take_answers_from_reply(reply),
            Delivery::Files => {
                collector.take_answer_files();
                collector.take_changed_inputs();
            }
        }
        collector.take_declared_outputs();
        if task.is_open_ended() && !reply.is_empty() {
            collector.outputs.files.insert(REPLY_FILE.into(), File::plain(reply));
            collector.dealt_with.push(REPLY_FILE.into());
        }
        collector.take_harness_paths(harness_paths);
        collector.take_other_files();
        collector.note_deletions();

        let mut outputs = collector.outputs;
        outputs.notes.sort();
        outputs
    }

    pub fn read_file(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(Path::new(path)).map(|file| file.bytes.to_vec())
    }
}

/// Goes through one workspace. Paths are within the workspace.
struct Collector<'a> {
    workspace: &'a Path,
    task: &'a Task<'a>,
    outputs: TrialOutputs,
    /// These do not count among the agent's other files, whether or not they were kept.
    dealt_with: Vec<PathBuf>,
}

impl Collector<'_> {
    fn answer_paths(&self) -> Vec<PathBuf> {
        (0..self.task.cases.len()).map(|index| self.task.answer_name(index).into()).collect()
    }

    fn take_answers_from_reply(&mut self, reply: &str) {
        let paths = self.answer_paths();
        let blocks = answers_in_reply(reply, &paths);
        for (path, block) in paths.iter().zip(blocks) {
            self.outputs.files.insert(path.clone(), File::plain(block));
        }
        self.dealt_with.extend(paths);
    }

    fn take_answer_files(&mut self) {
        let paths = self.answer_paths();
        if !self.task.definition.outputs.is_empty() {
            for (path, case) in paths.iter().zip(&self.task.cases) {
                self.keep(path, answer_limit(case));
            }
        }
        self.dealt_with.extend(paths);
    }

    fn take_changed_inputs(&mut self) {
        for (name, case) in self.task.input_files() {
            let path = PathBuf::from(&name);
            // To change a file can be the task itself.
            if !case.has_answer() || self.dealt_with.contains(&path) || self.task.received.contains_key(&name) {
                continue;
            }
            let limit = answer_limit(case);
            let planned = case.staged_input().into_bytes();
            if read_within(self.workspace, &path, limit) != Ok(Some(planned)) {
                self.outputs.notes.push(format!("the agent changed {name}; the grade is against the planned input"));
                self.keep(&path, limit);
            }
            self.dealt_with.push(path);
        }
    }

    /// Keeps the outputs that the operation lists after its answer.
    fn take_declared_outputs(&mut self) {
        for name in self.task.definition.outputs.iter().skip(1) {
            self.keep(Path::new(name), OPEN_ENDED_ALLOWANCE.bytes);
            self.dealt_with.push(name.into());
        }
    }

    /// Keeps the files that the harness asked for, and names what the agent wrote in its skill's folder.
    fn take_harness_paths(&mut self, harness_paths: &[&str]) {
        let task = self.task;
        for path in harness_paths.iter().map(PathBuf::from) {
            if self.dealt_with.contains(&path) {
                continue;
            }
            if RESERVED_IN_WORKSPACE.iter().any(|name| path == Path::new(name)) {
                self.keep(&path, OPEN_ENDED_ALLOWANCE.bytes);
            } else if path.ends_with(&task.definition.skill_name)
                && let Some(id) = task.definition.files_of(task.trial.arm.mode)
            {
                self.name_changes_to_skill(&path, &as_given(task.store.tree(id), &task.trial.arm));
            }
            self.dealt_with.push(path);
        }
    }

    fn name_changes_to_skill(&mut self, path: &Path, skill: &Tree) {
        if path.ancestors().any(|folder| self.workspace.join(folder).is_symlink()) {
            return;
        }
        let changes = Comparison { folder: &self.workspace.join(path), start: skill, passed_over: &[] }.changes();
        let names: Vec<_> = changes.found.iter().map(|change| path.join(&change.path).display().to_string()).collect();
        if !names.is_empty() {
            self.outputs.left_out.push(format!("{} (in the skill's folder)", some_of(&names)));
        }
    }

    /// Keeps whatever else is new or changed, as far as the allowance goes.
    fn take_other_files(&mut self) {
        let allowance = if self.task.is_open_ended() { OPEN_ENDED_ALLOWANCE } else { BUILT_IN_ALLOWANCE };
        // A built-in operation's inputs have been dealt with.
        let start =
            if self.task.is_open_ended() { self.task.starting_files() } else { Cow::Borrowed(self.task.fixture()) };
        let mut changes = Comparison { folder: self.workspace, start: &start, passed_over: &self.dealt_with }.changes();
        self.name_left_out(&changes.left_out, &start);
        self.note_loss(&changes.unread, "could not be read");

        sort_by_worth(&mut changes.found);
        let too_many = changes.found.split_off(allowance.files.min(changes.found.len()));
        let mut without_room: Vec<_> = too_many.into_iter().map(|change| change.path).collect();
        // One large file must not take the bytes of many small ones.
        let is_large = |change: &Change| change.metadata.len() >= allowance.bytes / LARGE_FILE_SHARE;
        changes.found.sort_by_key(|change| (is_build_product(&change.path), is_large(change)));

        let mut room = allowance.bytes;
        let mut unread = Vec::new();
        for change in changes.found {
            let bytes = if change.metadata.is_file() { change.metadata.len() } else { 0 };
            if bytes > room {
                without_room.push(change.path);
            } else if self.keep_change(&change) {
                room -= bytes;
            } else {
                unread.push(change.path);
            }
        }
        self.note_loss(&without_room, "could not be kept, for want of room");
        self.note_loss(&unread, "could not be copied");
    }

    /// Returns whether it could.
    fn keep_change(&mut self, change: &Change) -> bool {
        let Change { path, metadata, .. } = change;
        let mode = Mode::of(metadata);
        if metadata.is_file() {
            let Ok(Some(bytes)) = read_within(self.workspace, path, metadata.len()) else { return false };
            self.outputs.files.insert(path.clone(), File { bytes: bytes.into(), mode });
            return true;
        }
        let Some(name) = path.to_str() else { return false };
        if metadata.is_dir() {
            self.outputs.links_and_folders.folders.insert(name.to_owned(), mode);
            return true;
        }
        let Ok(written) = self.workspace.join(path).read_link() else { return false };
        let written = written.to_string_lossy();
        if let Some(target) = target_in_copy(self.workspace, name, &written) {
            self.outputs.links_and_folders.links.insert(name.to_owned(), target);
        } else {
            let note = format!("the agent linked {name} to {written}, which may be outside its workspace");
            self.outputs.notes.push(note);
        }
        true
    }

    /// A judge is told of what the agent may have been asked to make, and not of what came by the way.
    fn name_left_out(&mut self, left_out: &[(String, Reason)], start: &Tree) {
        let mut made: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
        let mut others: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
        for (path, reason) in left_out {
            let may_be_work = !matches!(reason, Reason::Litter | Reason::Client) && !start.has(path);
            let group = if may_be_work { &mut made } else { &mut others };
            group.entry(reason.words()).or_default().push(path);
        }
        for (reason, paths) in made {
            let note = format!("the agent made {}, which the run does not keep ({reason})", some_of(&paths));
            self.outputs.notes.push(note);
        }
        for (reason, paths) in others {
            self.outputs.left_out.push(format!("{} ({reason})", some_of(&paths)));
        }
    }

    fn note_loss(&mut self, paths: &[PathBuf], problem: &str) {
        if paths.is_empty() {
            return;
        }
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        self.outputs.notes.push(format!("{} of the agent's files {problem}: {}", paths.len(), some_of(&names)));
        self.outputs.lost_files += paths.len();
    }

    fn note_deletions(&mut self) {
        // Git replaces its own files as it goes.
        let started_with =
            self.task.fixture().paths().chain(self.task.received.keys()).filter(|name| !is_in_history(name));
        let deleted: Vec<_> =
            started_with.filter(|name| self.workspace.join(name).symlink_metadata().is_err()).collect();
        for name in deleted.iter().take(MAX_NAMED_DELETIONS) {
            self.outputs.notes.push(format!("the agent deleted {name}"));
        }
        if deleted.len() > MAX_NAMED_DELETIONS {
            let unnamed = count(deleted.len() - MAX_NAMED_DELETIONS, "more file");
            self.outputs.notes.push(format!("the agent deleted {unnamed}"));
        }
    }

    /// Keeps a file of at most `limit` bytes, or notes why it cannot.
    fn keep(&mut self, path: &Path, limit: u64) {
        match read_within(self.workspace, path, limit) {
            Ok(None) => {}
            Ok(Some(bytes)) => {
                let mode = self.workspace.join(path).symlink_metadata().map_or(Mode::PLAIN, |found| Mode::of(&found));
                self.outputs.files.entry(path.to_owned()).or_insert(File { bytes: bytes.into(), mode });
            }
            Err(problem) => self.outputs.notes.push(format!("{} {problem}, so it was not read", path.display())),
        }
    }
}

/// The most bytes that are read of a case's answer, or of its input.
fn answer_limit(case: &Case) -> u64 {
    let slack = if case.is_built_in() { ANSWER_SLACK } else { OPEN_ENDED_ALLOWANCE.bytes };
    slack + 4 * case.input_bytes().len() as u64
}

/// The reply's last blocks, one for each of `answer_paths` if there are enough.
fn answers_in_reply(reply: &str, answer_paths: &[PathBuf]) -> Vec<String> {
    let mut blocks = blocks_marked_by_extension(reply, answer_paths).unwrap_or_else(|| answer_blocks(reply));
    let first_answer = blocks.len().saturating_sub(answer_paths.len());
    blocks.split_off(first_answer)
}

/// An answer that is not JSON may be marked as what it is. Such blocks count only if there is one for every answer.
fn blocks_marked_by_extension(reply: &str, answer_paths: &[PathBuf]) -> Option<Vec<String>> {
    let language = answer_paths.first()?.extension()?.to_str()?;
    if language == "json" {
        return None;
    }
    let blocks = code_blocks(reply, language);
    if blocks.len() >= answer_paths.len() { Some(blocks) } else { None }
}
