//! Takes what an agent left out of its workspace, trusting none of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::{Task, file_names};
use crate::arm::Delivery;
use crate::skills::markdown::answer_blocks;

/// An answer may be this much larger than four times its input.
const ANSWER_SLACK: u64 = 16 << 20;
const OTHER_FILES: usize = 100;
const OTHER_BYTES: u64 = 4 << 20;

/// Reads a regular file of at most `limit` bytes. It follows no link and waits for no pipe.
/// The error says what is there in its place.
pub fn read_file(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Ok(file) => File::from(file),
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        Err(rustix::io::Errno::LOOP) => return Err("is a symbolic link".into()),
        Err(error) => return Err(format!("cannot be opened: {error}")),
    };
    match file.metadata() {
        Ok(found) if found.len() > limit => Err(format!("has {} bytes, over the limit of {limit}", found.len())),
        Ok(found) if found.is_file() => {
            let mut bytes = Vec::new();
            file.take(limit).read_to_end(&mut bytes).map_err(|error| format!("cannot be read: {error}"))?;
            Ok(Some(bytes))
        }
        _ => Err("is not a regular file".into()),
    }
}

#[derive(Default)]
pub struct Leftovers {
    /// The answers and the agent's other files, by path within the workspace.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// What was changed, or could not be kept.
    pub notes: Vec<String>,
}

impl Leftovers {
    /// `reply` is what the agent said last, which holds the answers if they were to be in the conversation.
    pub fn take(workspace: &Path, task: &Task, reply: &str) -> Self {
        let cases = &task.cases;
        let blocks = answer_blocks(reply);
        let blocks = &blocks[blocks.len().saturating_sub(cases.len())..];
        let mut this = Self::default();
        let mut known = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let (input, answer) = file_names(index, cases.len());
            if task.trial.arm.delivery == Delivery::Conversation {
                this.files.extend(blocks.get(index).map(|block| (answer.clone().into(), block.clone().into())));
                known.push(answer.into());
                continue;
            }
            let limit = ANSWER_SLACK + 4 * case.input.len() as u64;
            this.keep(workspace, answer.as_ref(), limit);
            if read_file(&workspace.join(&input), limit) != Ok(Some(case.staged_input().into())) {
                this.notes.push(format!("the agent changed {input}; the grade is against the planned input"));
                this.keep(workspace, input.as_ref(), limit);
            }
            known.extend([input, answer].map(PathBuf::from));
        }

        let entries = walkdir::WalkDir::new(workspace).follow_root_links(false).min_depth(1).max_depth(8).into_iter();
        let hidden = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir() && entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let files = entries.filter_entry(|entry| !hidden(entry)).flatten().filter(|entry| !entry.file_type().is_dir());
        let paths = files.filter_map(|entry| Some(entry.path().strip_prefix(workspace).ok()?.to_owned()));
        let mut room = OTHER_BYTES;
        for (index, path) in paths.filter(|path| !known.contains(path)).enumerate() {
            if index == OTHER_FILES {
                this.notes.push(format!("only {OTHER_FILES} of the agent's other files were kept"));
                break;
            }
            room -= this.keep(workspace, &path, room);
        }
        this.notes.sort();
        this
    }

    /// Returns the bytes used.
    fn keep(&mut self, workspace: &Path, path: &Path, limit: u64) -> u64 {
        match read_file(&workspace.join(path), limit) {
            Ok(None) => 0,
            Ok(Some(bytes)) => self.files.entry(path.to_owned()).or_insert(bytes).len() as u64,
            Err(problem) => {
                self.notes.push(format!("{} {problem}, so it was not read", path.display()));
                0
            }
        }
    }

    pub fn answers(&self, count: usize) -> Vec<Option<&[u8]>> {
        (0..count).map(|index| self.files.get(Path::new(&file_names(index, count).1)).map(Vec::as_slice)).collect()
    }
}
