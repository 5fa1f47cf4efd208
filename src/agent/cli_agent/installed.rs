//! Finds the programs that a profile names, and what a sandbox has to show for them to run.

use std::path::{Path, PathBuf};

use crate::agent::profile::Profile;
use crate::process::programs::on_path;
use crate::util::error::{Error, Result};

pub struct InstalledProgram {
    /// The name by which a trial starts it.
    pub name: String,
    pub path: PathBuf,
}

impl InstalledProgram {
    /// `program` is a name on PATH, or a path from the profile's folder.
    pub fn find(program: &str, profile: &Profile, agent_name: &str) -> Result<Self> {
        let found = if program.contains('/') {
            on_path(&profile.folder.join(program).to_string_lossy())
        } else {
            on_path(program)
        };
        let Some(path) = found.and_then(|path| path.canonicalize().ok()) else {
            return Err(Error::environment(format!(
                "agent {agent_name} needs the program `{program}`; install it, or put it on PATH"
            )));
        };
        let name = program.rsplit('/').next().unwrap_or(program);
        Ok(Self { name: name.to_owned(), path })
    }

    /// What is at `path` from the program's own folder, if anything is.
    pub fn beside(&self, path: &Path) -> Option<PathBuf> {
        self.path.parent()?.join(path).canonicalize().ok()
    }

    /// The program, with its Node packages or else the libraries beside its `bin` folder.
    pub fn paths_to_read(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let outermost_packages = self.path.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        if let Some(packages) = outermost_packages {
            paths.push(packages.to_owned());
        } else if let Some(folder) = self.path.parent()
            && folder.ends_with("bin")
        {
            paths.push(folder.with_file_name("lib"));
            paths.push(folder.with_file_name("ssl"));
        }
        paths.push(self.path.clone());
        paths
    }
}
