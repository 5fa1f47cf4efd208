//! How to start an agent's program, as data. `docs/agents.md` describes the keys.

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

/// The profiles that `--agent` knows by name.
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
    #[serde(default = "default_version_arguments")]
    pub version_arguments: Vec<String>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    #[serde(default)]
    pub files: BTreeMap<PathBuf, String>,
    pub events: Option<Format>,
    #[serde(default = "default_skills_folder")]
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

fn default_version_arguments() -> Vec<String> {
    vec!["--version".into()]
}

fn default_skills_folder() -> String {
    SKILLS_FOLDER.into()
}

impl Profile {
    /// `name` is a built-in profile's, or a file's path from `base_folder`. `None` if it is neither.
    pub fn load(name: &str, base_folder: &Path) -> Result<Option<Self>> {
        let path = base_folder.join(name);
        let text = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => text.to_string(),
            None if path.is_file() => read_text(&path)?,
            None => return Ok(None),
        };
        let mut profile: Self = parse_toml(name, &text)?;
        profile.folder = absolute_parent(&path).unwrap_or_default();
        profile.hash = hex(&digest([&text]));

        for file in profile.files.keys() {
            require_inner_path(name, file)?;
        }
        require_inner_path(name, Path::new(&profile.skills_folder))?;
        Ok(Some(profile))
    }
}

fn absolute_parent(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.parent().map(Path::to_owned)
}

/// Refuses a path that could lead out of the folder to which it is joined.
fn require_inner_path(profile_name: &str, path: &Path) -> Result<()> {
    if path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(());
    }
    Err(Error::input(format!("{profile_name}: {} must be a relative path without `..`", path.display())))
}
