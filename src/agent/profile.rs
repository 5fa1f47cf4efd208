//! How to start an agent's own program, as data. `docs/agents.md` describes the keys.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::agent::transcript::Format;
use crate::experiment::names::SKILLS_FOLDER;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result};
use crate::util::hash::{digest, hex};
use crate::util::named::named_enum;
use crate::util::user_file::parse_toml;

pub const BUILT_IN: [(&str, &str); 5] = [
    ("claude-code", include_str!("../../runners/agents/claude-code.toml")),
    ("codex", include_str!("../../runners/agents/codex.toml")),
    ("gemini", include_str!("../../runners/agents/gemini.toml")),
    ("opencode", include_str!("../../runners/agents/opencode.toml")),
    ("letta", include_str!("../../runners/agents/letta.toml")),
];

named_enum! {
    /// What a profile must declare, so that a setting is never ignored in silence.
    pub enum Feature {
        NoShell,
        BaseUrl,
        Effort,
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// `parse_toml` checks it.
    #[serde(rename = "format_version")]
    _format_version: Option<u32>,
    pub program: String,
    #[serde(default)]
    pub arguments: Vec<String>,
    #[serde(default)]
    pub setup: Vec<String>,
    #[serde(default = "version_flag")]
    pub version_arguments: Vec<String>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    #[serde(default)]
    pub files: BTreeMap<PathBuf, String>,
    pub events: Option<Format>,
    #[serde(default = "skills_folder")]
    pub skills_folder: String,
    #[serde(default)]
    pub key_variables: Vec<String>,
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    pub readable: Vec<PathBuf>,
    #[serde(default)]
    pub supports: Vec<Feature>,
    /// Where relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub hash: String,
}

fn version_flag() -> Vec<String> {
    vec!["--version".into()]
}

fn skills_folder() -> String {
    SKILLS_FOLDER.into()
}

impl Profile {
    /// A built-in profile or a file. `None` if `name` is neither.
    pub fn load(name: &str, from: &Path) -> Result<Option<Self>> {
        let path = from.join(name);
        let text = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => text.to_string(),
            None if path.is_file() => read_text(&path)?,
            None => return Ok(None),
        };
        let folder =
            std::path::absolute(&path).ok().and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_default();
        let profile = Self { folder, hash: hex(&digest([&text])), ..parse_toml(name, &text)? };
        let paths = profile.files.keys().map(PathBuf::as_path).chain([profile.skills_folder.as_ref()]);
        let escaping =
            paths.into_iter().find(|path| !path.components().all(|part| matches!(part, Component::Normal(_))));
        match escaping {
            Some(path) => Err(Error::input(format!("{name}: {} must be a relative path without `..`", path.display()))),
            None => Ok(Some(profile)),
        }
    }
}
