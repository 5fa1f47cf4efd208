//! Which parts of this machine a trial can see.

use std::path::{Path, PathBuf};

use crate::process::programs::{PROGRAMS, Programs, Python};

pub const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// What every trial can read. Most of `/etc` is left out, because it can hold credentials.
const SYSTEM: [&str; 15] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/hosts",
];

/// These are shown only to a trial that has a network, since each costs bubblewrap a mount for every command.
pub const NETWORK: [&str; 7] = [
    "/etc/resolv.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];

pub fn system_program(name: &str) -> Option<PathBuf> {
    SYSTEM_PATH.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file())
}

#[derive(Clone)]
pub struct View {
    /// The files and folders that can be read, but for the secrets in them.
    pub read: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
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
        let mut view = Self { read: Vec::new(), secrets: Vec::new() };
        view.allow(SYSTEM.map(PathBuf::from));
        if let Some(python) = python {
            // Only these parts are shown, because the prefix can be as wide as `~/.local`.
            view.allow([python.program.clone(), python.prefix.join("lib"), python.prefix.join("lib64")]);
        }

        for secret in harness_paths(programs).iter().chain(secrets) {
            let Ok(secret) = secret.canonicalize() else { continue };
            // One that holds a readable folder cannot be covered, and must not stand for the secrets in that folder.
            if !view.read.iter().any(|path| path.starts_with(&secret)) {
                view.secrets.push(secret);
            }
        }
        view.secrets.sort();
        view.secrets.dedup_by(|inner, outer| inner.starts_with(outer));
        view
    }

    /// Adds those of `paths` that exist and cannot be read yet.
    pub fn allow(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            if path.exists() && !self.read.iter().any(|readable| path.starts_with(readable)) {
                self.read.push(path);
            }
        }
    }

    /// The secrets that lie inside something readable, and so must be covered.
    pub fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        self.secrets.iter().filter(|secret| self.read.iter().any(|path| secret.starts_with(path) && *secret != path))
    }

    /// Replaces each folder that holds a secret by its other entries, at every level down to the secret.
    pub fn without_secrets(&self) -> AllowList {
        let hidden: Vec<_> = self.hidden().collect();
        let mut allowed = AllowList { read: Vec::new(), list: Vec::new() };
        let mut pending: Vec<_> = self.read.iter().filter_map(|path| path.canonicalize().ok()).collect();
        while let Some(path) = pending.pop() {
            if hidden.contains(&&path) {
                continue;
            }
            if hidden.iter().any(|secret| secret.starts_with(&path)) {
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
fn harness_paths(programs: &Programs) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for name in PROGRAMS {
        if let Ok(path) = programs.companion(name) {
            paths.push(path);
        }
        if let Some(path) = system_program(name) {
            paths.push(path);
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
