//! `trials/TRIAL/`: the trajectory, and the files that the agent left.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::experiment::names::KEPT_FOLDER;
use crate::experiment::plan::Trial;
use crate::record::trajectory::Trajectory;
use crate::util::durable::{write_durably, write_json, write_with_mode};
use crate::util::encoding::decode;
use crate::util::error::{Error, IoContext, Result, damaged_json};
use crate::util::files::{read_file, remove_folder};
use crate::util::tree::{File, Mode, link};
use crate::workspace::TrialOutputs;

pub struct TrialFolder(PathBuf);

impl TrialFolder {
    pub fn new(run: &Path, trial: &Trial) -> Self {
        Self(run.join("trials").join(&trial.id))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn files(&self) -> PathBuf {
        self.0.join(KEPT_FOLDER)
    }

    pub fn trajectory_path(&self) -> PathBuf {
        self.0.join("trajectory.json")
    }

    /// Replaces the kept files.
    pub fn keep_files(&self, outputs: &TrialOutputs) -> Result<()> {
        remove_folder(&self.files())?;
        // The links come last, so that no file is written through one.
        for (path, file) in &outputs.files {
            write_with_mode(&self.files().join(path), &file.bytes, file.mode)?;
        }
        outputs.links_and_folders.write(&self.files())
    }

    /// The kept files, links and folders. It follows no link.
    pub fn kept_files(&self) -> Result<TrialOutputs> {
        let mut kept = TrialOutputs::default();
        let folder = self.files();
        if !folder.exists() {
            return Ok(kept);
        }
        for entry in WalkDir::new(&folder).follow_root_links(false) {
            let entry = entry.cannot("read", &folder)?;
            let path = entry.path();
            let relative = path.strip_prefix(&folder).unwrap_or(path);
            let name = relative.to_string_lossy().into_owned();
            let damaged = |problem: &str| Error::damaged_run(format!("{} {problem}; restore it", path.display()));
            let mode = Mode::of(&entry.metadata().cannot("read", path)?);
            if entry.path_is_symlink() {
                let target = path.read_link().cannot("read", path)?.to_string_lossy().into_owned();
                if name.is_empty() || !link::stays_within(&name, &target) {
                    return Err(damaged("is a link that leads out of the trial's files"));
                }
                kept.links_and_folders.links.insert(name, target);
            } else if entry.file_type().is_dir() {
                if !name.is_empty() && (mode != Mode::FOLDER || path.read_dir().cannot("read", path)?.next().is_none())
                {
                    kept.links_and_folders.folders.insert(name, mode);
                }
            } else {
                let bytes = read_file(path, u64::MAX).map_err(|problem| damaged(&problem))?.unwrap_or_default();
                kept.files.insert(relative.to_owned(), File { bytes: bytes.into(), mode });
            }
        }
        Ok(kept)
    }

    /// The mode of a kept file.
    pub fn mode_of(&self, name: &str) -> Mode {
        self.files().join(name).symlink_metadata().map_or(Mode::PLAIN, |metadata| Mode::of(&metadata))
    }

    pub fn keep_trajectory(&self, trajectory: &Trajectory) -> Result<()> {
        write_json(&self.trajectory_path(), trajectory)
    }

    pub fn keep_events(&self, events: &[u8]) -> Result<()> {
        write_durably(&self.0.join("events.jsonl"), events)
    }

    pub fn trajectory(&self) -> Result<Option<Trajectory>> {
        self.trajectory_of_at_most(u64::MAX)
    }

    /// The run may be someone else's, and what is read here goes to judges and onto pages, so no link is followed.
    pub fn trajectory_of_at_most(&self, bytes: u64) -> Result<Option<Trajectory>> {
        let path = self.trajectory_path();
        let refused = |problem| Error::damaged_run(format!("{} {problem}", path.display()));
        let Some(content) = read_file(&path, bytes).map_err(refused)? else { return Ok(None) };
        let json = decode(&content).ok_or_else(|| refused("is not UTF-8".into()))?;
        serde_json::from_str(&json).map(Some).map_err(|error| damaged_json(&path, &error))
    }
}
