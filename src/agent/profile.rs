//! How to start an agent's program, as data. `docs/reference.md` describes the keys.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::agent::connection::UsualVariables;
use crate::agent::transcript::Format;
use crate::experiment::environment::NetworkHost;
use crate::experiment::names::SKILLS_FOLDER;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result};
use crate::util::hash::hash_text;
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

/// The hash of each built-in profile, and that of the earlier text under which runs record it. The two give a model
/// the same prompts and tools, so a run that one began the other can finish. Any edit gives a profile a new hash: put
/// that here if this still holds, and otherwise remove its pair.
const SAME_AS_EARLIER: [(&str, &str); 5] = [
    // claude-code
    (
        "b2bb483453d51588e6f99e63d0ce024a4212199f84210eec5024309785212c09",
        "4fef640f20ab8e4fa876006ae1d2e2320de6fb9d4e284f83a443c03883e6a517",
    ),
    // codex
    (
        "4f4c6fccd30764020fcd935fa8afd994bc8ffbd0751bdd5e03306faa32bb55f3",
        "1b4cd57e961dcf65a7daf5feb297524805a87c0037a1f4bcc62a695e2146e428",
    ),
    // gemini
    (
        "f9ccc6e5377e1e4336e6a8b0866e48a254dc1b5a149e8f04aa447f904b605d03",
        "a53cf5b61866b42e16952ec047a970157cb9ae1d5b8bdaa8af098c88cf4c1217",
    ),
    // opencode
    (
        "71dcd7418e3299f0c2738f191790798e087848c7966acd0d276b5be6a0b57db3",
        "bbb178c360fd4b6ac36ff46003dfbf5b506658523a9aa87a0f88ec85c1f935ef",
    ),
    // letta
    (
        "c92268a53b967c38c62cfbfeb8a0ec971761b6afcb34b6356f06aadcc426edc4",
        "a3dd97985e8f4c501ae4897a31684db7ea1092a2fce9b08984d96e3ea162d89a",
    ),
];

named_enum! {
    /// What a profile must declare, so that a setting is never ignored in silence.
    pub enum Feature {
        NoShell,
        BaseUrl,
        Effort,
        Headers,
        Toolboxes,
        Resume,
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
    pub log_file: Option<PathBuf>,
    #[serde(default = "default_skills_folder")]
    pub skills_folder: String,
    #[serde(default)]
    pub key_variables: Vec<String>,
    token_variable: Option<String>,
    base_url_variable: Option<String>,
    headers_variable: Option<String>,
    #[serde(default)]
    pub own_url_variables: Vec<String>,
    #[serde(default)]
    pub model_hosts: Vec<NetworkHost>,
    #[serde(default)]
    pub resumed_usage_is_total: bool,
    #[serde(default)]
    pub refuses_query: bool,
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    pub may_need: Vec<String>,
    #[serde(default)]
    pub beside_program: Vec<PathBuf>,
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
        profile.hash = recorded_hash(&text);

        for file in profile.files.keys().chain(&profile.log_file) {
            require_inner_path(name, file)?;
        }
        require_inner_path(name, Path::new(&profile.skills_folder))?;
        Ok(Some(profile))
    }

    pub fn usual_variables(&self) -> UsualVariables<'_> {
        UsualVariables {
            base_url: self.base_url_variable.as_deref(),
            key: self.key_variables.first().map(String::as_str),
            token: self.token_variable.as_deref(),
            headers: self.headers_variable.as_deref(),
        }
    }

    /// Whether the program looks for a key in the variable `name`.
    pub fn reads_key_from(&self, name: &str) -> bool {
        let is_match = |listed: &String| match listed.strip_prefix('*') {
            Some(ending) => name.ends_with(ending),
            None => listed == name,
        };
        self.key_variables.iter().chain(&self.token_variable).any(is_match)
    }
}

fn recorded_hash(text: &str) -> String {
    let hash = hash_text(text);
    match SAME_AS_EARLIER.iter().find(|(current, _)| *current == hash) {
        Some((_, earlier)) => (*earlier).to_owned(),
        None => hash,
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
