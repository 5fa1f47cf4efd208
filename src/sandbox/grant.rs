//! What a trial may use beyond the default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::mounts::Mount;
use crate::experiment::environment::NetworkHost;
use crate::process::programs::Python;
use crate::util::cancel::Cancel;

#[derive(Clone, Default)]
pub struct Grant {
    /// The shared `wasi-run` and its cache.
    pub runtime: bool,
    /// This machine's whole network. An agent CLI has it to reach its model.
    pub network: bool,
    /// What it may reach without that.
    pub hosts: Vec<NetworkHost>,
    /// Whether it has services, hosts or secrets, so that not even an agent CLI is to have the whole network.
    pub needs_own_network: bool,
    pub read: Vec<PathBuf>,
    /// The programs that its host lacks.
    pub hidden: Vec<PathBuf>,
    /// A Python that its host has in place of the usual one.
    pub python: Option<Python>,
    /// The paths in its workspace that it cannot write to. Only bubblewrap holds it to that.
    pub read_only: Vec<String>,
    /// The root that takes the place of this machine's.
    pub image: Option<Image>,
    pub prefix: Option<Prefix>,
    /// They take the place of any default of the same name.
    pub variables: BTreeMap<String, String>,
    /// The names of those that are secrets.
    pub secrets: Vec<String>,
    /// Whether `Cell::put` is to work, which costs a mount.
    pub takes_files: bool,
    pub memory_mib: Option<u64>,
    pub cancel: Cancel,
}

impl Grant {
    pub(super) fn has_gate(&self) -> bool {
        !self.network && !self.hosts.is_empty()
    }
}

#[derive(Clone)]
pub struct Image {
    /// A folder that holds the whole root. No trial changes it.
    pub root: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// The folder in it that is the workspace, unless that is a folder of its own.
    pub workspace: Option<PathBuf>,
}

/// The folder into which a suite's `setup` installs.
#[derive(Clone)]
pub struct Prefix {
    pub mount: Mount,
    /// Only `setup` itself may write there.
    pub is_writable: bool,
}

impl Prefix {
    pub const PYTHON_FOLDER: &str = ".venv";
    pub const NODE_FOLDER: &str = "node_modules";

    /// Its part of `PATH`.
    pub(super) fn search_path(&self) -> String {
        let prefix = self.mount.inside.display();
        format!("{prefix}/bin:{prefix}/{}/bin:{prefix}/{}/.bin", Self::PYTHON_FOLDER, Self::NODE_FOLDER)
    }

    pub(super) fn variables(&self) -> [(String, String); 2] {
        let inside = |name| self.mount.inside.join(name).display().to_string();
        [("VIRTUAL_ENV".into(), inside(Self::PYTHON_FOLDER)), ("NODE_PATH".into(), inside(Self::NODE_FOLDER))]
    }
}
