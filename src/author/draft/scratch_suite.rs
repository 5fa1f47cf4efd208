//! Loads drafted cases as a suite before they are saved as one.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::case::DraftedCase;
use super::suite_text::{KeptCase, suite_text};
use crate::experiment::cases::Case;
use crate::experiment::names::EVALS_FOLDER;
use crate::experiment::operation::FileStore;
use crate::load::{LoadedCases, read_unsaved_suite};
use crate::util::error::{Error, IoContext, Result};

/// A temporary folder in a skill's `evals/`, where a suite loads just as it will in its place.
pub struct ScratchSuite {
    folder: TempDir,
}

impl ScratchSuite {
    /// Fails if no suite would load there, so that no case gets the blame.
    pub fn new(skill_folder: &Path) -> Result<Self> {
        let evals = skill_folder.join(EVALS_FOLDER);
        fs::create_dir_all(&evals).cannot("write to", &evals)?;
        let scratch = Self { folder: tempfile::tempdir_in(&evals).cannot("write to", &evals)? };

        let case = DraftedCase { prompt: "Hello.".into(), ..DraftedCase::default() };
        scratch.load(&[KeptCase { id: "trial".into(), artifact: None, case }]).map_err(Error::input)?;
        Ok(scratch)
    }

    /// Loads a suite of these cases. The error is why it is refused, with no place, since the suite is in no file.
    pub fn load(&self, cases: &[KeptCase]) -> std::result::Result<LoadedCases, String> {
        let loaded = read_unsaved_suite(self.folder.path(), &suite_text(cases))
            .and_then(|suite| suite.cases(None))
            .map_err(|error| error.message().to_owned())?;
        let are_unchanged = loaded.cases.len() == cases.len()
            && loaded.cases.iter().zip(cases).all(|(case, kept)| is_as_drafted(case, &loaded.store, &kept.case));
        if !are_unchanged || !loaded.commands.is_empty() {
            return Err("its text would change".into());
        }
        Ok(loaded)
    }
}

fn is_as_drafted(loaded: &Case, store: &FileStore, drafted: &DraftedCase) -> bool {
    // The loader lists, after the prompt, the files that it does not name.
    loaded.prompt.as_ref().is_some_and(|prompt| prompt.starts_with(&drafted.prompt))
        && loaded.criteria().cloned().unwrap_or_default() == drafted.criteria
        && *store.tree(&loaded.files) == drafted.tree()
        && !loaded.is_graded()
        && loaded.parameters.is_empty()
}
