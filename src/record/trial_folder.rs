//! `trials/TRIAL/`: the trajectory, and the files that the agent left.

use std::path::{Path, PathBuf};

use crate::experiment::plan::Trial;
use crate::record::trajectory::Trajectory;
use crate::util::durable::{write_durably, write_json};
use crate::util::encoding::read_text;
use crate::util::error::{Result, damaged_json};
use crate::util::files::remove_folder;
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
        self.0.join("files")
    }

    pub fn trajectory_path(&self) -> PathBuf {
        self.0.join("trajectory.json")
    }

    /// Replaces the kept files.
    pub fn keep_files(&self, outputs: &TrialOutputs) -> Result<()> {
        remove_folder(&self.files())?;
        for (path, bytes) in &outputs.files {
            write_durably(&self.files().join(path), bytes)?;
        }
        Ok(())
    }

    pub fn keep_trajectory(&self, trajectory: &Trajectory) -> Result<()> {
        write_json(&self.trajectory_path(), trajectory)
    }

    pub fn keep_events(&self, events: &[u8]) -> Result<()> {
        write_durably(&self.0.join("events.jsonl"), events)
    }

    pub fn trajectory(&self) -> Result<Option<Trajectory>> {
        let path = self.trajectory_path();
        if !path.exists() {
            return Ok(None);
        }
        serde_json::from_str(&read_text(&path)?).map(Some).map_err(|error| damaged_json(&path, &error))
    }
}
