//! A Harbor task's `task.toml`. Keys that make no difference to a trial are passed over.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::load::files::read_case_page;
use crate::util::error::Result;
use crate::util::user_file::parse_toml;

/// What Harbor gives an agent and a verifier whose task sets no limit.
const DEFAULT_SECONDS: f64 = 600.0;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TaskSettings {
    pub agent: Phase,
    pub verifier: Phase,
    pub solution: Phase,
    pub environment: Machine,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Phase {
    timeout_sec: Option<f64>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub docker_image: Option<String>,
    memory_mb: Option<u64>,
    /// The older spelling, such as `2G`.
    memory: Option<String>,
    pub gpus: u64,
    pub env: BTreeMap<String, String>,
    pub workdir: Option<String>,
    pub skills_dir: Option<String>,
    pub mcp_servers: Vec<McpServer>,
    pub allowed_hosts: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub name: String,
    /// Only a server on standard input and output has one.
    pub command: Option<String>,
    pub args: Vec<String>,
}

impl TaskSettings {
    pub fn read(file: &Path) -> Result<Self> {
        parse_toml(&file.display().to_string(), &read_case_page(file)?)
    }
}

impl Phase {
    pub fn seconds(&self) -> f64 {
        self.timeout_sec.unwrap_or(DEFAULT_SECONDS)
    }
}

impl Machine {
    pub fn memory_mib(&self) -> Option<u64> {
        let in_older_spelling = || {
            let size = self.memory.as_ref()?.trim().to_uppercase();
            match size.strip_suffix('G') {
                Some(gib) => Some((gib.parse::<f64>().ok()? * 1024.0) as u64),
                None => size.strip_suffix('M')?.parse().ok(),
            }
        };
        self.memory_mb.or_else(in_older_spelling)
    }
}
