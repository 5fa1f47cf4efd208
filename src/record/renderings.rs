//! `trials/TRIAL/rendered/`: pictures and text of the documents and pages that a trial made or was given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::TrialFolder;
use crate::util::durable::{write_durably, write_json};
use crate::util::error::{Error, Result};
use crate::util::files::read_within;
use crate::util::hash::{digest, hex};
use crate::util::user_file::{USER_FORMAT_VERSION, read_json};

const FOLDER: &str = "rendered";
const INDEX_FILE: &str = "index.json";

/// The kinds of file that are made to be looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum ArtifactKind {
    /// Nothing can be read of it unless it is rendered.
    Document,
    /// Its source is text.
    Markup,
    Image,
}

impl ArtifactKind {
    pub fn of(name: &str) -> Option<Self> {
        match Path::new(name).extension()?.to_str()?.to_lowercase().as_str() {
            "pdf" | "docx" | "xlsx" | "pptx" => Some(Self::Document),
            "html" | "htm" | "svg" => Some(Self::Markup),
            "png" | "jpg" | "jpeg" | "gif" | "webp" => Some(Self::Image),
            _ => None,
        }
    }
}

/// Each is by the file's path in the workspace. An image that can be shown as it is has none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Renderings {
    pub made: BTreeMap<String, Rendering>,
    pub given: BTreeMap<String, Rendering>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rendering {
    /// The hash of the file that was rendered.
    pub of: String,
    pub pictures: Vec<Picture>,
    pub text: String,
    /// Whole sentences on what the pictures lack.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// Such as `slide 2`, or `phone`.
    pub label: String,
    pub path: PathBuf,
}

/// Why a file has no pictures.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    /// The file is at fault. The words follow its name in a sentence.
    Broken(String),
    /// The machine is, so this must not count against the agent.
    NotRendered(String),
}

impl Rendering {
    pub fn hash_of(file: &[u8]) -> String {
        hex(&digest([file]))
    }

    pub fn why_not_rendered(&self) -> Option<&str> {
        if let Some(Problem::NotRendered(reason)) = &self.problem { Some(reason) } else { None }
    }

    pub fn how_broken(&self) -> Option<&str> {
        if let Some(Problem::Broken(reason)) = &self.problem { Some(reason) } else { None }
    }
}

impl Renderings {
    /// Forgets those of files that have changed since, or are gone.
    pub fn keep_current<'a>(&mut self, made_file: impl Fn(&str) -> Option<&'a [u8]>) {
        self.made
            .retain(|name, rendering| made_file(name).is_some_and(|file| Rendering::hash_of(file) == rendering.of));
    }
}

impl TrialFolder {
    pub fn renderings(&self) -> Result<Renderings> {
        let path = self.path().join(FOLDER).join(INDEX_FILE);
        if !path.exists() {
            return Ok(Renderings::default());
        }
        read_json(&path).map_err(|error| error.followed_by(self.remedy()))
    }

    pub fn keep_renderings(&self, renderings: &Renderings) -> Result<()> {
        #[derive(Serialize)]
        struct Index<'a> {
            format_version: u32,
            #[serde(flatten)]
            renderings: &'a Renderings,
        }
        let index = Index { format_version: USER_FORMAT_VERSION, renderings };
        write_json(&self.path().join(FOLDER).join(INDEX_FILE), &index)
    }

    pub fn keep_picture(&self, label: &str, bytes: &[u8], extension: &str) -> Result<Picture> {
        let path = PathBuf::from(format!("{}.{extension}", hex(&digest([bytes])[..8])));
        write_durably(&self.path().join(FOLDER).join(&path), bytes)?;
        Ok(Picture { label: label.into(), path })
    }

    pub fn picture(&self, picture: &Picture) -> Result<Vec<u8>> {
        let name = Path::new(FOLDER).join(picture.path.file_name().unwrap_or_default());
        match read_within(self.path(), &name, u64::MAX) {
            Ok(Some(bytes)) => Ok(bytes),
            _ => Err(Error::damaged_run(format!("{} is gone{}", self.path().join(name).display(), self.remedy()))),
        }
    }

    fn remedy(&self) -> String {
        format!(". Remove {}, and `skillgauge render` makes it again", self.path().join(FOLDER).display())
    }
}
