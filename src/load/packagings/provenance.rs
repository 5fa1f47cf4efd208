//! The file beside a packaging that says that a model wrote it. It is outside the skill, so no agent is shown it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::util::durable::write_json;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, json_problem};
use crate::util::user_file::USER_FORMAT_VERSION;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    format_version: u32,
    /// The agent, as `--agent` named it.
    pub model_written_by: String,
    /// The hash of the skill from which it was written.
    pub source: String,
}

impl Provenance {
    pub fn new(model_written_by: String, source: String) -> Self {
        Self { format_version: USER_FORMAT_VERSION, model_written_by, source }
    }

    /// Where it is kept for the skill in `folder`.
    pub fn path(folder: &Path) -> PathBuf {
        folder.with_added_extension("model-written.json")
    }

    /// `None` if no model wrote the skill in `folder`.
    pub fn beside(folder: &Path) -> Result<Option<Self>> {
        let path = Self::path(folder);
        if !path.exists() {
            return Ok(None);
        }
        let provenance: Self = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            let remedy = "remove it with the packaging, and run `pack --agent AGENT` again";
            Error::at(path.display(), error.line(), format!("{}; {remedy}", json_problem(&error)))
        })?;
        if provenance.format_version > USER_FORMAT_VERSION {
            return Err(Error::at(path.display(), 1, "a newer skillgauge wrote this; upgrade"));
        }
        Ok(Some(provenance))
    }

    pub fn save_beside(&self, folder: &Path) -> Result<()> {
        write_json(&Self::path(folder), self)
    }
}
