//! Turns a finished draft into a suite: selects its cases, proves that they load, and puts them in place.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::answers::{DRAFT_FILE, REVIEW_FILE, read_draft, read_reviews};
use super::rejection::{REJECTED_FILE, RejectedCase, rejected_text};
use super::scratch_suite::ScratchSuite;
use super::selection::{Candidate, CaseSelector};
use super::suite_text::suite_text;
use super::{is_review, skill_above};
use crate::experiment::names::SUITE_FILE;
use crate::experiment::plan::Trial;
use crate::load::skill_folder::read_skill;
use crate::record::Run;
use crate::record::reviews::{Review, Reviews};
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result};
use crate::workspace::Task;

/// What was kept of a draft and what was not.
pub struct DraftOutcome {
    /// It is `None` if no case was kept.
    pub suite_file: Option<PathBuf>,
    pub tasks: usize,
    pub negatives: usize,
    pub rejected: Vec<RejectedCase>,
    pub rejected_file: PathBuf,
}

/// Writes the suite and the rejected cases beside `run`, whose trials have all ended. It can be repeated.
pub fn finish(run: &Run) -> Result<DraftOutcome> {
    let Selected { outcome, folder, files, .. } = select(run, &Reviews::read(&run.folder)?)?;
    write_missing(&folder, files)?;
    Ok(outcome)
}

/// The cases that a reviewer can accept or reject.
pub fn candidates(run: &Run) -> Result<Vec<Candidate>> {
    Ok(select(run, &Reviews::default())?.candidates)
}

/// Adds `review` to the draft's run, and takes away the files that it outdates, for `finish` to write again. If the author
/// has edited one, nothing changes.
pub fn add_review(run: &Run, review: &Review) -> Result<()> {
    let Selected { files, .. } = select(run, &Reviews::read(&run.folder)?)?;
    let (written, others): (Vec<_>, Vec<_>) = files.into_iter().partition(NewFile::is_already_there);
    refuse_to_replace(&others)?;
    // A suite that would not load is refused before the review is recorded.
    select(run, &Reviews::of(Review::all(&run.folder)?.into_iter().chain([review.clone()])))?;
    for file in written {
        std::fs::remove_file(&file.path).cannot("replace", &file.path)?;
    }
    review.add_to(&run.folder)
}

struct Selected {
    outcome: DraftOutcome,
    candidates: Vec<Candidate>,
    /// The suite's, with what is to be written there.
    folder: PathBuf,
    files: Vec<NewFile>,
}

fn select(run: &Run, labels: &Reviews) -> Result<Selected> {
    let folders = Folders::around(run)?;
    let skill = read_skill(&folders.skill)?;
    let cases = run.cases()?;
    let scratch_suite = ScratchSuite::new(&folders.skill)?;

    let mut selector = CaseSelector::new(&skill, &scratch_suite, labels);
    for reviewing in run.trials().iter().filter(|trial| is_review(&trial.arm)) {
        let writing = run.trial(reviewing.after.as_deref().unwrap_or_default())?;
        let draft = SavedAnswer::read(run, writing, DRAFT_FILE)?;
        let entries = read_draft(&draft.bytes).map_err(|problem| damaged(&draft.path, &problem))?;
        let review = SavedAnswer::read(run, reviewing, REVIEW_FILE)?;
        let reviews = read_reviews(&review.bytes, &draft.bytes).map_err(|problem| damaged(&review.path, &problem))?;
        selector.add_draft(&Task::bare(reviewing, &cases)?, entries, reviews);
    }
    let CaseSelector { kept, rejected, candidates, .. } = selector;

    let rejected_file = folders.suite.join(REJECTED_FILE);
    let mut files = vec![NewFile { path: rejected_file.clone(), text: rejected_text(&rejected) }];
    let mut suite_file = None;
    if !kept.is_empty() {
        if let Err(problem) = scratch_suite.load(&kept) {
            return Err(Error::input(format!("the drafted suite does not load: {problem}")));
        }
        let path = folders.suite.join(SUITE_FILE);
        files.push(NewFile { path: path.clone(), text: suite_text(&kept) });
        suite_file = Some(path);
    }

    let negatives = kept.iter().filter(|kept| kept.case.is_negative).count();
    let outcome = DraftOutcome { suite_file, tasks: kept.len() - negatives, negatives, rejected, rejected_file };
    Ok(Selected { outcome, candidates, folder: folders.suite, files })
}

/// The folders in which a draft's run lies.
struct Folders {
    suite: PathBuf,
    skill: PathBuf,
}

impl Folders {
    fn around(run: &Run) -> Result<Self> {
        let moved = || Error::input(format!("{} is no longer in a skill's evals/; move it back", run.folder.display()));
        let real_run_folder = run.folder.canonicalize().cannot("read", &run.folder)?;
        let real_suite_folder = real_run_folder.parent().ok_or_else(moved)?;
        let skill = skill_above(real_suite_folder).ok_or_else(moved)?;
        // Messages keep the user's spelling of the path where they can.
        let suite = match run.folder.parent() {
            Some(spelt) if spelt.canonicalize().is_ok_and(|real| real == real_suite_folder) => spelt,
            _ => real_suite_folder,
        };
        Ok(Self { suite: suite.to_owned(), skill: skill.to_owned() })
    }
}

/// A file that one of the two agents wrote, as the run keeps it.
struct SavedAnswer {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl SavedAnswer {
    fn read(run: &Run, trial: &Trial, name: &str) -> Result<Self> {
        let path = run.trial_folder(trial).files().join(name);
        match run.left_file(trial, name) {
            Some(bytes) => Ok(Self { path, bytes }),
            None => Err(damaged(&path, "is gone")),
        }
    }
}

/// An answer was validated when its trial ended, so one that cannot be read now has been changed.
fn damaged(path: &Path, problem: &str) -> Error {
    Error::damaged_run(format!("{} {problem}; restore it", path.display()))
}

struct NewFile {
    path: PathBuf,
    text: String,
}

impl NewFile {
    /// Line ends may differ.
    fn is_already_there(&self) -> bool {
        read_text(&self.path).is_ok_and(|old| old.replace("\r\n", "\n") == self.text.replace("\r\n", "\n"))
    }

    /// The file appears whole or not at all, and never in place of another.
    fn write(&self, folder: &Path) -> io::Result<()> {
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(self.text.as_bytes())?;
        file.as_file().sync_data()?;
        file.persist_noclobber(&self.path)?;
        Ok(())
    }
}

/// Writes the files that are not there yet, and none if one would replace other text.
fn write_missing(folder: &Path, mut files: Vec<NewFile>) -> Result<()> {
    files.retain(|file| !file.is_already_there());
    refuse_to_replace(&files)?;
    for file in &files {
        file.write(folder).cannot("write", &file.path)?;
    }
    Ok(())
}

fn refuse_to_replace(files: &[NewFile]) -> Result<()> {
    if let Some(file) = files.iter().find(|file| file.path.symlink_metadata().is_ok()) {
        return Err(Error::input(format!(
            "{} differs from the draft, and is left as it is. To get the draft's, move it away and repeat this command",
            file.path.display()
        )));
    }
    Ok(())
}
