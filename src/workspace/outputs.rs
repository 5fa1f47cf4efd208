//! Takes what an agent left out of its workspace, trusting none of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Task;
use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::names::{HARNESS_FOLDER, REPLY_FILE};
use crate::experiment::skills::markdown::{answer_blocks, code_blocks};
use crate::util::files::{read_file, read_within};
use crate::util::text::count;
use crate::util::tree::{File, Tree};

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
const MAX_DEPTH: usize = 32;
const LITTER: [&str; 3] = [HARNESS_FOLDER, "__pycache__", "node_modules"];
/// Any further deleted files are only counted.
const MAX_NAMED_DELETIONS: usize = 20;

#[derive(Default)]
pub struct TrialOutputs {
    /// The answers and the agent's other files, by path within the workspace.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// What was changed, or could not be kept.
    pub notes: Vec<String>,
}

impl TrialOutputs {
    /// `reply` is what the agent said last, which holds the answers if they were to be in the conversation.
    pub fn take(workspace: &Path, task: &Task, reply: &str) -> Self {
        let mut collector = Collector { workspace, task, outputs: Self::default(), dealt_with: Vec::new() };
        match task.trial.arm.delivery {
            Delivery::Conversation => collector.take_answers_from_reply(reply),
            Delivery::Files => {
                collector.take_answer_files();
                collector.take_changed_inputs();
            }
        }
        collector.take_declared_outputs();
        collector.take_other_files();
        collector.note_deletions();

        let mut outputs = collector.outputs;
        if task.is_open_ended() && !reply.is_empty() {
            outputs.files.insert(REPLY_FILE.into(), reply.into());
        }
        outputs.notes.sort();
        outputs
    }

    pub fn read_file(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(Path::new(path)).cloned()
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
            self.outputs.files.insert(path.clone(), block.into_bytes());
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

    /// Keeps whatever else is new or changed, as far as the allowance goes.
    fn take_other_files(&mut self) {
        let allowance = if self.task.is_open_ended() { OPEN_ENDED_ALLOWANCE } else { BUILT_IN_ALLOWANCE };
        let mut paths = self.other_files();
        // The files at the top come first, so that a folder of build products cannot crowd them out.
        paths.sort_by_key(|path| path.components().count());
        if paths.len() > allowance.files {
            self.outputs.notes.push(format!("only {} of the agent's other files were kept", allowance.files));
        }
        let mut room = allowance.bytes;
        for path in paths.iter().take(allowance.files) {
            room -= self.keep(path, room);
        }
    }

    /// The files that are new or changed and have not been dealt with, in the order of their names.
    fn other_files(&self) -> Vec<PathBuf> {
        let given = if self.task.is_open_ended() { self.task.given_files() } else { Tree::default() };
        let walk = WalkDir::new(self.workspace).follow_root_links(false).min_depth(1).max_depth(MAX_DEPTH);
        let entries = walk
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !entry.file_type().is_dir() || self.is_worth_entering(self.relative(entry.path())));

        let mut paths = Vec::new();
        for entry in entries.flatten() {
            let path = self.relative(entry.path()).to_owned();
            if !entry.file_type().is_dir() && !self.dealt_with.contains(&path) && !self.is_untouched(&path, &given) {
                paths.push(path);
            }
        }
        paths
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.workspace).unwrap_or(path)
    }

    /// Hidden folders, litter and installed skills are passed over, unless the case started with files in them.
    fn is_worth_entering(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_hidden = name.starts_with('.');
        let is_litter = LITTER.contains(&name.as_ref());
        let is_in_hidden_folder = folder.to_string_lossy().starts_with('.');
        let is_skill = is_in_hidden_folder && self.task.skills.iter().any(|skill| skill.name == name);
        if is_hidden || is_litter || is_skill {
            return self.task.fixture().keys().any(|file| Path::new(file).starts_with(folder));
        }
        true
    }

    /// Whether the file was there at the start, among `given` or in the fixture, and has the same bytes now.
    fn is_untouched(&self, path: &Path, given: &Tree) -> bool {
        let Some(name) = path.to_str() else { return false };
        let Some(File { bytes: original, .. }) = given.get(name).or(self.task.fixture().get(name)) else {
            return false;
        };
        match read_file(&self.workspace.join(path), original.len() as u64) {
            Ok(Some(bytes)) => bytes == **original,
            Ok(None) | Err(_) => false,
        }
    }

    fn note_deletions(&mut self) {
        let started_with = self.task.fixture().keys().chain(self.task.received.keys());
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

    /// Keeps a file of at most `limit` bytes, or notes why it cannot. It returns the number of bytes kept.
    fn keep(&mut self, path: &Path, limit: u64) -> u64 {
        match read_within(self.workspace, path, limit) {
            Ok(None) => 0,
            Ok(Some(bytes)) => {
                let kept = self.outputs.files.entry(path.to_owned()).or_insert(bytes);
                kept.len() as u64
            }
            Err(problem) => {
                self.outputs.notes.push(format!("{} {problem}, so it was not read", path.display()));
                0
            }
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
