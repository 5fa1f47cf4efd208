//! Which parts of this machine a trial can see.

use std::path::{Path, PathBuf};

use crate::process::programs::{PROGRAMS, Programs, Python};

pub const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// Not all of `/etc`, which can hold credentials.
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

/// Of use only with a network. Each path costs bubblewrap a mount for every command.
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
    pub read: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
}

impl View {
    pub fn new(python: Option<&Python>, secrets: &[PathBuf], programs: &Programs) -> Self {
        let mut view = Self { read: Vec::new(), secrets: Vec::new() };
        view.allow(SYSTEM.map(PathBuf::from));
        // Only these parts, because the prefix can be as wide as `~/.local`.
        view.allow(
            python
                .iter()
                .flat_map(|python| [python.program.clone(), python.prefix.join("lib"), python.prefix.join("lib64")]),
        );

        let ours = PROGRAMS.iter().flat_map(|name| [programs.companion(name).ok(), system_program(name)]).flatten();
        let checkout = std::env::current_dir().ok().filter(|folder| folder.join("Cargo.toml").exists());
        let secrets = ours.chain(checkout).chain(secrets.iter().cloned());
        view.secrets = secrets.filter_map(|path| path.canonicalize().ok()).collect();
        // One that holds a readable folder cannot be covered, and must not stand for the secrets in that folder.
        view.secrets.retain(|secret| !view.read.iter().any(|path| path.starts_with(secret)));
        view.secrets.sort();
        view.secrets.dedup_by(|inner, outer| inner.starts_with(outer));
        view
    }

    pub fn allow(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths.into_iter().filter(|path| path.exists()) {
            if !self.read.iter().any(|known| path.starts_with(known)) {
                self.read.push(path);
            }
        }
    }

    /// The secrets that lie inside something readable, and so must be covered.
    pub fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        self.secrets.iter().filter(|secret| self.read.iter().any(|path| secret.starts_with(path) && *secret != path))
    }

    /// The same view as a pure allow-list: what can be read, and the folders round a secret, which
    /// can only be listed.
    pub fn without_secrets(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let hidden: Vec<_> = self.hidden().collect();
        let (mut read, mut list) = (Vec::new(), Vec::new());
        let mut open: Vec<_> = self.read.iter().filter_map(|path| path.canonicalize().ok()).collect();
        while let Some(path) = open.pop() {
            if !hidden.iter().any(|secret| secret.starts_with(&path)) {
                read.push(path);
            } else if !hidden.contains(&&path) {
                // A rule on a link would apply to its target.
                let entries = std::fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
                open.extend(entries.filter(|entry| !entry.is_symlink()));
                list.push(path);
            }
        }
        (read, list)
    }
}
