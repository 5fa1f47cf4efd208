//! What a trial has beyond its files. It is the same in every arm. `docs/guides/environment.md` describes it.

mod host;
mod toolbox;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::util::tree::TreeId;
pub use host::NetworkHost;
pub use toolbox::{CannedTool, Toolbox, Toolboxes};

/// A suite's `[environment]`, with the files that it names kept in a `FileStore`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Environment {
    pub setup: Option<Script>,
    pub image: Option<ImageSource>,
    pub services: Vec<Service>,
    pub variables: BTreeMap<String, String>,
    /// What the suite asks for. Only the person who runs it can grant these, and the `secrets`.
    pub hosts: Vec<NetworkHost>,
    pub secrets: Vec<String>,
    pub toolboxes: Toolboxes,
    /// The skills that the measured one needs, by name.
    pub companions: BTreeMap<String, TreeId>,
}

impl Environment {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it has anything that only a sandbox can give.
    pub fn needs_sandbox(&self) -> bool {
        !Self { companions: BTreeMap::new(), ..self.clone() }.is_plain()
    }
}

/// A shell command, with the author's files that it needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub command: String,
    pub files: Option<TreeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageSource {
    /// A name that the container engine knows, or can pull.
    Named(String),
    Built {
        dockerfile: String,
        context: Option<TreeId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub script: Script,
    /// It is ready once it listens here.
    pub port: u16,
}

/// What one case adds to its suite's environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseSetting {
    /// Sets up the workspace, before the agent starts.
    pub prepare: Option<Script>,
    /// Whether that was written for another tool. If it fails here, the case is only skipped.
    pub is_prepare_imported: bool,
    pub variables: BTreeMap<String, String>,
    /// Each takes the place of the suite's toolbox of the same name.
    pub toolboxes: Toolboxes,
    /// The tools that may run though they need confirming, each as `TOOLBOX.TOOL`.
    pub approve: Vec<String>,
    pub user: Option<User>,
    pub container: Option<Container>,
}

impl CaseSetting {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// Who answers when the agent has replied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum User {
    /// These later turns, in order, whatever the agent has said.
    Replies(Vec<String>),
    /// A model, which plays the person whom this describes.
    Played(String),
}

/// The image of a case that has its own, as a Harbor task does. The agent works in the image's working folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub image: ImageSource,
    /// It takes the place of the image's own.
    pub working_folder: Option<String>,
    /// The folders in which the task expects its skills. Only an arm that has them gets them there.
    pub skill_places: Vec<String>,
}
