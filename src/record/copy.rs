//! Copies what one run has saved into another.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Row, Run, Writer};
use crate::experiment::names::KEPT_FOLDER;
use crate::experiment::plan::Trial;
use crate::util::durable::write_with_mode;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;
use crate::util::tree::{Mode, link};

impl Writer {
    /// Scores `trial` by what `source` has of the trial with the same id. `row` is its row there.
    pub fn reuse(&mut self, trial: &Trial, source: &Run, row: Row) -> Result<()> {
        replace(source.trial_folder(trial).path(), self.run.trial_folder(trial).path())?;
        let made = row.reused_from.clone().unwrap_or_else(|| source.manifest.created.clone());
        self.append(Row { arm: trial.arm.clone(), reused_from: Some(made), ..row })
    }
}

/// Makes `to` a copy of `from`, which may be absent.
pub fn replace(from: &Path, to: &Path) -> Result<()> {
    remove_folder(to)?;
    if from.symlink_metadata().is_err() {
        return Ok(());
    }
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry.cannot("read", from)?;
        let path = entry.path();
        let name = path.strip_prefix(from).expect("the walk stays in its folder");
        let copy = to.join(name);
        let mode = Mode::of(&entry.metadata().cannot("read", path)?);
        if entry.file_type().is_file() {
            write_with_mode(&copy, &fs::read(path).cannot("read", path)?, mode)?;
        } else if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).cannot("create", &copy)?;
            fs::set_permissions(&copy, mode.permissions()).cannot("create", &copy)?;
        } else if let Some(target) = target_of_kept_link(path, name) {
            symlink(target, &copy).cannot("write", &copy)?;
        } else {
            return Err(Error::damaged_run(format!(
                "{} is not a plain file, nor a link within a trial's files; restore it",
                path.display()
            )));
        }
    }
    Ok(())
}

/// The target of the link at `path`, if it is among a trial's kept files and stays there. `name` is the part of `path`
/// within the trial's folder or the round's.
fn target_of_kept_link(path: &Path, name: &Path) -> Option<PathBuf> {
    let target = path.read_link().ok()?;
    let name = format!("/{}", name.to_str()?);
    let (_, within_files) = name.split_once(&format!("/{KEPT_FOLDER}/"))?;
    link::stays_within(within_files, target.to_str()?).then_some(target)
}
