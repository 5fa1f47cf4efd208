//! The work that a judge or a reviewer scores.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::transcript::conversation;
use crate::experiment::names::REPLY_FILE;
use crate::load::files::policy::is_litter;
use crate::record::renderings::{Rendering, Renderings};
use crate::record::{Row, Run};
use crate::util::error::Result;
use crate::util::hash::{digest, hex};
use crate::util::tree::{File, Tree};
use crate::workspace::{Task, TrialOutputs};

/// What a trial left, as the run keeps it.
pub struct SavedWork {
    pub files: BTreeMap<PathBuf, File>,
    pub links_and_folders: Tree,
    pub notes: Vec<String>,
    /// All that the agent and the user said to each other, if the case has a user who answers.
    pub conversation: Option<String>,
    /// They are made from the files, and so have no part in the hash.
    pub renderings: Renderings,
}

impl SavedWork {
    pub fn read(run: &Run, task: &Task, row: &Row) -> Result<Self> {
        let trial = task.trial;
        let trajectory = if task.setting().user.is_some() { run.trial_folder(trial).trajectory()? } else { None };
        let TrialOutputs { mut files, links_and_folders, .. } = run.trial_folder(trial).kept_files()?;
        // A file manager leaves these when a user looks at the run.
        files.retain(|path, _| !path.file_name().and_then(|name| name.to_str()).is_some_and(is_litter));
        let mut renderings = run.trial_folder(trial).renderings()?;
        renderings.keep_current(|name| files.get(Path::new(name)).map(|file| &*file.bytes));
        Ok(Self {
            renderings,
            files,
            links_and_folders,
            notes: row.notes.clone(),
            conversation: trajectory.as_ref().map(conversation),
        })
    }

    pub fn is_nothing(&self) -> bool {
        let is_blank = |file: &File| file.bytes.trim_ascii().is_empty();
        self.notes.is_empty() && self.links_and_folders.is_empty() && self.files.values().all(is_blank)
    }

    /// How many of its files have no pictures, through no fault of their own.
    pub fn not_rendered(&self) -> usize {
        self.renderings.made.values().filter_map(Rendering::why_not_rendered).count()
    }

    pub fn has_reply(&self) -> bool {
        self.files.contains_key(Path::new(REPLY_FILE))
    }

    /// Modes and empty folders do not count, or a run that went through Git or an archive would be judged again.
    pub fn hash(&self) -> String {
        hex(&digest(self.names_and_contents().chain(self.notes.iter().map(String::as_bytes))))
    }

    pub fn mentions(&self, name: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, name.as_bytes()).is_some();
        !name.is_empty() && self.names_and_contents().any(holds)
    }

    fn names_and_contents(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.files.iter().flat_map(|(path, file)| [path.as_os_str().as_bytes(), &file.bytes]);
        files
            .chain(self.links_and_folders.links.iter().flat_map(|(path, target)| [path.as_bytes(), target.as_bytes()]))
            .chain(self.conversation.as_ref().map(String::as_bytes))
    }
}
