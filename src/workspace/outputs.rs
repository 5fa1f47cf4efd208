//! Takes what an agent left out of its workspace, trusting none of it.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use super::Task;
use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::names::{HARNESS_FOLDER, REPLY_FILE};
use crate::experiment::skills::markdown::{answer_blocks, code_blocks};
use crate::util::files::{read_file, read_within};
use crate::util::text::count;
use crate::util::tree::Tree;

/// An answer may be this much larger than four times its input.
const ANSWER_SLACK: u64 = 16 << 20;
/// How many other files are kept, and how many bytes of them.
const OTHERS: (usize, u64) = (100, 4 << 20);
/// In an author's case they can be the work itself.
const OWN_OTHERS: (usize, u64) = (1000, 64 << 20);
const DEEPEST: usize = 32;
const LITTER: [&str; 3] = [HARNESS_FOLDER, "__pycache__", "node_modules"];
const NAMED_DELETIONS: usize = 20;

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
        let mut this = Self::default();
        let mut known = this.take_answers(workspace, task, reply);
        for name in task.definition.outputs.iter().skip(1) {
            this.keep(workspace, name.as_ref(), OWN_OTHERS.1);
            known.push(name.into());
        }
        this.take_others(workspace, task, &known);
        this.note_deletions(workspace, task);
        if task.is_open_ended() && !reply.is_empty() {
            this.files.insert(REPLY_FILE.into(), reply.into());
        }
        this.notes.sort();
        this
    }

    pub fn read_file(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(Path::new(path)).cloned()
    }

    /// Returns the paths that it has dealt with.
    fn take_answers(&mut self, workspace: &Path, task: &Task, reply: &str) -> Vec<PathBuf> {
        let cases = &task.cases;
        let names: Vec<_> = (0..cases.len()).map(|index| PathBuf::from(task.file_names(index).1)).collect();
        if task.trial.arm.delivery == Delivery::Conversation {
            // An answer that is not JSON may be marked as what it is.
            let language = names.first().and_then(|name| name.extension()?.to_str()).filter(|kind| *kind != "json");
            let marked = language.map(|language| code_blocks(reply, language)).filter(|all| all.len() >= cases.len());
            let blocks = marked.unwrap_or_else(|| answer_blocks(reply));
            let blocks = &blocks[blocks.len().saturating_sub(cases.len())..];
            self.files.extend(names.iter().cloned().zip(blocks.iter().map(|block| block.clone().into())));
            return names;
        }
        let limit = |case: &Case| {
            ANSWER_SLACK.max(if case.is_built_in() { 0 } else { OWN_OTHERS.1 }) + 4 * case.input_bytes().len() as u64
        };
        for (name, case) in names.iter().zip(cases).filter(|_| !task.definition.outputs.is_empty()) {
            self.keep(workspace, name, limit(case));
        }
        let mut known = names;
        for (input, case) in task.input_files() {
            // To change a file can be the task itself.
            if !case.has_answer() || known.contains(&input.clone().into()) || task.received.contains_key(&input) {
                continue;
            }
            if read_within(workspace, input.as_ref(), limit(case)) != Ok(Some(case.staged_input().into())) {
                self.notes.push(format!("the agent changed {input}; the grade is against the planned input"));
                self.keep(workspace, input.as_ref(), limit(case));
            }
            known.push(input.into());
        }
        known
    }

    /// Keeps what is new or changed.
    fn take_others(&mut self, workspace: &Path, task: &Task, known: &[PathBuf]) {
        let (fixture, given) =
            (task.fixture(), if task.is_open_ended() { task.given_files() } else { Tree::default() });
        let relative =
            |entry: &walkdir::DirEntry| entry.path().strip_prefix(workspace).unwrap_or(entry.path()).to_owned();
        let is_wanted = |entry: &walkdir::DirEntry| {
            let (name, path) = (entry.file_name().to_string_lossy(), relative(entry));
            let is_skill =
                || path.to_string_lossy().starts_with('.') && task.skills.iter().any(|skill| skill.name == name);
            let in_fixture = || fixture.keys().any(|file| Path::new(file).starts_with(&path));
            !entry.file_type().is_dir()
                || !(name.starts_with('.') || LITTER.contains(&&*name) || is_skill())
                || in_fixture()
        };
        let is_untouched = |path: &PathBuf| {
            path.to_str().and_then(|name| given.get(name).or(fixture.get(name))).is_some_and(|file| {
                read_file(&workspace.join(path), file.bytes.len() as u64)
                    .is_ok_and(|now| now.as_deref() == Some(&file.bytes))
            })
        };
        let walk = walkdir::WalkDir::new(workspace).follow_root_links(false).min_depth(1).max_depth(DEEPEST);
        let entries = walk.sort_by_file_name().into_iter().filter_entry(is_wanted).flatten();
        let paths = entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| relative(&entry));
        let (most, mut room) = if task.is_open_ended() { OWN_OTHERS } else { OTHERS };
        // The files at the top come first, so that a folder of build products cannot crowd them out.
        let mut paths: Vec<_> = paths.filter(|path| !known.contains(path) && !is_untouched(path)).collect();
        paths.sort_by_key(|path| path.components().count());
        if paths.len() > most {
            self.notes.push(format!("only {most} of the agent's other files were kept"));
        }
        paths.iter().take(most).for_each(|path| room -= self.keep(workspace, path, room));
    }

    fn note_deletions(&mut self, workspace: &Path, task: &Task) {
        let started_with = task.fixture().keys().chain(task.received.keys());
        let gone: Vec<_> = started_with.filter(|name| workspace.join(name).symlink_metadata().is_err()).collect();
        self.notes.extend(gone.iter().take(NAMED_DELETIONS).map(|name| format!("the agent deleted {name}")));
        if gone.len() > NAMED_DELETIONS {
            self.notes.push(format!("the agent deleted {}", count(gone.len() - NAMED_DELETIONS, "more file")));
        }
    }

    /// Returns the bytes used.
    fn keep(&mut self, workspace: &Path, path: &Path, limit: u64) -> u64 {
        match read_within(workspace, path, limit) {
            Ok(None) => 0,
            Ok(Some(bytes)) => self.files.entry(path.to_owned()).or_insert(bytes).len() as u64,
            Err(problem) => {
                self.notes.push(format!("{} {problem}, so it was not read", path.display()));
                0
            }
        }
    }
}
