//! What the user's pip, uv and npm need to reach their registries. Only `setup` is given any of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

use crate::process::users_variables;
use crate::util::pattern::pattern;
use crate::util::secret::Secrets;
use crate::util::tree::{File, Tree};

const IN_HOME: [&str; 5] = [".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".npmrc", ".netrc"];
const OF_THE_MACHINE: [&str; 3] = ["/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"];
/// No sandbox shows these where they are, so the first that exists is copied to `MACHINES_NPMRC` in the home.
const NPM_OF_THE_MACHINE: [&str; 3] = ["/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc"];
pub const MACHINES_NPMRC: &str = ".npmrc-of-the-machine";

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(?i)^(pip_.*|uv_.*|npm_config_.*|(https?|all|no)_proxy|",
        "ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs)$"
    ))
});
/// An `.npmrc` often takes its token from a variable.
static MENTIONED_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\??\}"));
/// A setting whose value may be a file or a folder that the client reads.
static NAMES_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^[^=\n]*(?:cert|cafile|bundle|links|config(?:_file)?\s*=|constraint|index)[^\n]*"));
static LOGIN_IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^/@\s:]*)(?::([^/@\s]*))?@"));
static PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(?:token|_auth|password)(?:\s*=\s*|[ \t]+)["']?([^\s"'$][^\s"']*)"#));

#[derive(Default)]
pub struct PackageSettings {
    pub variables: BTreeMap<String, String>,
    /// Copies of files, for the sandbox's own home.
    pub home: Tree,
    /// Files and folders to be shown where they are.
    pub shown: Vec<PathBuf>,
    pub credentials: Secrets,
}

impl PackageSettings {
    pub fn of_user() -> Self {
        let mut settings = Self::default();
        let home = std::env::home_dir().unwrap_or_default();
        for name in IN_HOME {
            settings.copy(&home.join(name), name);
        }
        if let Some(path) = NPM_OF_THE_MACHINE.iter().map(Path::new).find(|path| path.exists()) {
            settings.copy(path, MACHINES_NPMRC);
        }
        for path in OF_THE_MACHINE {
            settings.show(path.as_ref());
        }
        for (name, value) in users_variables().filter(|(name, _)| VARIABLE.is_match(name)) {
            settings.study(&format!("{name}={value}"));
            settings.variables.insert(name, value);
        }
        settings
    }

    fn copy(&mut self, path: &Path, name: &str) {
        let Ok(bytes) = fs::read(path) else { return };
        self.study(&String::from_utf8_lossy(&bytes));
        self.home.insert(name.into(), File::plain(bytes));
    }

    fn show(&mut self, path: &Path) {
        if !path.exists() || path.parent().is_none() || self.shown.iter().any(|shown| shown == path) {
            return;
        }
        self.shown.push(path.into());
        // It may be a further file of settings.
        if path.is_file() {
            self.study(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()));
        }
    }

    /// Takes note of the credentials, the paths and the variables that some settings name.
    fn study(&mut self, text: &str) {
        for login in LOGIN_IN_URL.captures_iter(text) {
            // A login without a password is a token.
            let secret = login.get(2).filter(|password| !password.is_empty()).map_or(&login[1], |found| found.as_str());
            self.credentials.add(secret);
            self.credentials.add(&percent_decode_str(secret).decode_utf8_lossy());
            // With what stands around it, even a short password can be told from ordinary text.
            self.credentials.add(&login[0]);
        }
        for password in PASSWORD.captures_iter(text) {
            self.credentials.add(&password[1]);
        }
        for mention in MENTIONED_VARIABLE.captures_iter(text) {
            let Ok(value) = std::env::var(&mention[1]) else { continue };
            if !value.contains("://") && !value.starts_with('/') {
                self.credentials.add(&value);
            }
            self.variables.insert(mention[1].into(), value);
        }
        for setting in NAMES_PATH.find_iter(text) {
            for word in setting.as_str().split([' ', '\t', '\r', '=', '"', '\'']) {
                let path = word.strip_prefix("file://").unwrap_or(word);
                if path.starts_with('/') {
                    self.show(path.as_ref());
                }
            }
        }
    }
}
