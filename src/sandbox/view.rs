//! Which parts of this machine a trial can see.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::process::programs::{PROGRAMS, Programs, Python};

pub const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// The folders of programs, which every trial can read.
const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

pub fn system_program(name: &str) -> Option<PathBuf> {
    SYSTEM_PATH.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Shown,
    Hidden,
}

/// The nearest rule at or above a path decides for it, and a path with none is hidden. So a virtual environment can be
/// shown within a hidden skill, and a dataset hidden within that.
#[derive(Clone, Default)]
pub struct View {
    /// Their paths go through no link, so that nothing can be shown under one name and hidden under another.
    rules: BTreeMap<PathBuf, Sight>,
    /// The links on the way to what is shown, with their targets.
    links: BTreeMap<PathBuf, PathBuf>,
}

/// A view for a sandbox that can allow a path, but cannot cover one.
pub struct AllowList {
    /// What can be read. There is no secret in any of it.
    pub read: Vec<PathBuf>,
    /// The folders round a secret, which can only be listed.
    pub list: Vec<PathBuf>,
}

impl View {
    pub fn new(python: Option<&Python>, secrets: &[PathBuf], programs: &Programs) -> Self {
        let mut view = Self::default();
        for secret in harness_paths(programs, python).iter().chain(secrets) {
            view.hide(secret);
        }
        for folder in SYSTEM {
            view.show(Path::new(folder));
        }
        if let Some(python) = python {
            view.show_python(python);
        }
        view
    }

    /// Only parts are shown, because a prefix can be as wide as `~/.local`, and an environment can hold a `pip.conf`.
    pub fn show_python(&mut self, python: &Python) {
        let mut parts = vec![python.program.clone(), python.prefix.join("lib"), python.prefix.join("lib64")];
        parts.extend(python.package_folders.iter().cloned());
        if let Some(environment) = &python.environment {
            parts.push(environment.join("pyvenv.cfg"));
            // After `python -m venv .` in a skill, these folders are the skill's as much as the environment's.
            if !environment.canonicalize().is_ok_and(|folder| self.rules.get(&folder) == Some(&Sight::Hidden)) {
                parts.extend(["bin", "include", "lib", "lib64", "share"].map(|name| environment.join(name)));
            }
        }
        for part in parts {
            self.show(&part);
        }
    }

    /// Shows `path` if it exists, unless it is itself a secret.
    pub fn show(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        self.rules.entry(real).or_insert(Sight::Shown);
        self.note_links(path);
    }

    pub fn hide(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize() {
            self.rules.insert(real, Sight::Hidden);
        }
    }

    /// `path` must lead somewhere, or this could follow a loop for ever.
    fn note_links(&mut self, path: &Path) {
        let mut reached = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                reached.pop();
                continue;
            }
            let next = reached.join(component);
            match next.read_link() {
                Ok(target) => {
                    self.note_links(&reached.join(&target));
                    reached = next.canonicalize().unwrap_or_default();
                    self.links.insert(next, target);
                }
                Err(_) => reached = next,
            }
        }
    }

    /// Whether a trial can read what `path` leads to.
    pub fn shows(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.sight_of(&real) == Sight::Shown)
    }

    fn sight_of(&self, path: &Path) -> Sight {
        path.ancestors().find_map(|ancestor| self.rules.get(ancestor).copied()).unwrap_or(Sight::Hidden)
    }

    /// The rules that differ from the one above them. A folder comes before what is in it.
    pub fn layers(&self) -> Vec<(&Path, Sight)> {
        let mut layers = Vec::new();
        for (path, &sight) in &self.rules {
            let around = path.parent().map_or(Sight::Hidden, |parent| self.sight_of(parent));
            if sight != around {
                layers.push((path.as_path(), sight));
            }
        }
        layers
    }

    /// The links that lie in no folder that is shown, and so have to be made anew.
    pub fn missing_links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links.iter().filter(|(link, _)| self.sight_of(link) == Sight::Hidden)
    }

    /// Replaces each folder that holds a secret by its other entries, at every level down to the secret.
    pub fn without_secrets(&self) -> AllowList {
        let mut pending = Vec::new();
        let mut secrets = Vec::new();
        for (path, sight) in self.layers() {
            match sight {
                Sight::Shown => pending.push(path.to_owned()),
                Sight::Hidden => secrets.push(path),
            }
        }

        let mut allowed = AllowList { read: Vec::new(), list: Vec::new() };
        while let Some(path) = pending.pop() {
            if secrets.contains(&path.as_path()) {
                continue;
            }
            if secrets.iter().any(|secret| secret.starts_with(&path)) {
                // A rule on a link would apply to its target.
                pending.extend(entries_but_links(&path));
                allowed.list.push(path);
            } else {
                allowed.read.push(path);
            }
        }
        allowed
    }
}

/// Where a trial could find skillgauge itself: its programs, and a checkout that it is being run from.
fn harness_paths(programs: &Programs, python: Option<&Python>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for name in PROGRAMS {
        if let Ok(path) = programs.companion(name) {
            paths.push(path);
        }
        if let Some(path) = system_program(name) {
            paths.push(path);
        }
        if let Some(environment) = python.and_then(|python| python.environment.as_ref()) {
            paths.push(environment.join("bin").join(name));
        }
    }
    if let Ok(folder) = std::env::current_dir()
        && folder.join("Cargo.toml").exists()
    {
        paths.push(folder);
    }
    paths
}

fn entries_but_links(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).filter(|path| !path.is_symlink()).collect()
}
