//! Recognises an author's credentials, which would go to the model's provider and into the run.
//!
//! A name alone is no proof, since a case may be about such a file. Nor is a `.gitignore` alone, since it also lists
//! what a skill builds and then runs.

use std::path::Path;
use std::sync::LazyLock;

use ignore::gitignore::Gitignore;
use regex_lite::Regex;

use super::policy::Entry;
use crate::experiment::names::GIT_FOLDER;
use crate::util::encoding::decode_lossy;
use crate::util::files::read_file;

/// Files in which programs look for their user's settings and keys. `.env.local` and its like count too.
const SETTINGS_FILES: [&str; 6] = [".env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials"];
const TEMPLATE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];
const PRIVATE_NAMES: [&str; 6] = [".ssh", ".aws", "id_rsa", "id_ecdsa", "id_ed25519", "settings.local.json"];
const PRIVATE_EXTENSIONS: [&str; 4] = ["env", "key", "p12", "pfx"];
/// These count with one of the `DATA_EXTENSIONS`, or with none.
const PRIVATE_STEMS: [&str; 7] = ["credentials", "secret", "secrets", "client_secret", "token", "tokens", "cookies"];
const DATA_EXTENSIONS: [&str; 6] = ["json", "yaml", "yml", "toml", "ini", "txt"];
const LARGEST_READ: u64 = 1 << 20;

/// Whether it has a credential's name and Git ignores it, or is a file of settings that gives a key a value.
pub fn is_private_in_skill(entry: &Entry) -> bool {
    static GIVES_A_KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?im)^[^#\n]*((key|token|secret|passw(or)?d)[ \t]*[=: ][ \t"']*[^\s"'=]|://[^/\s]+:[^/\s]+@)"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    if is_settings_file(entry.name()) && GIVES_A_KEY.is_match(&text_of(entry)) {
        return true;
    }
    looks_private(entry) && is_ignored_in_skill(entry)
}

/// Only the fixture's own `.gitignore` files count. Those around it would also match a file that a case is about.
pub fn is_ignored_in_fixture(entry: &Entry) -> bool {
    looks_private(entry) && is_ignored(entry, entry.root)
}

/// The `.gitignore` files of the repository around the skill count too.
pub fn is_ignored_in_skill(entry: &Entry) -> bool {
    let repository = entry.root.ancestors().find(|folder| folder.join(GIT_FOLDER).exists());
    is_ignored(entry, repository.unwrap_or(entry.root))
}

/// Whether the nearest `.gitignore` that speaks of the entry ignores it. None above `top` is read.
fn is_ignored(entry: &Entry, top: &Path) -> bool {
    for folder in entry.path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        let file = folder.join(".gitignore");
        if !file.is_file() {
            continue;
        }
        // Git too passes over a line that it cannot read.
        let (rules, _bad_lines) = Gitignore::new(file);
        let verdict = rules.matched(entry.path, entry.kind.is_dir());
        if !verdict.is_none() {
            return verdict.is_ignore();
        }
    }
    false
}

fn is_settings_file(name: &str) -> bool {
    let is_template = TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    SETTINGS_FILES.contains(&name) || (name.starts_with(".env.") && !is_template)
}

fn looks_private(entry: &Entry) -> bool {
    let name = entry.name();
    if is_settings_file(name) || PRIVATE_NAMES.contains(&name) {
        return true;
    }
    match name.trim_start_matches('.').rsplit_once('.') {
        // A bundle of certificates has this extension too.
        Some((_, "pem")) => text_of(entry).contains("PRIVATE KEY"),
        Some((stem, extension)) if DATA_EXTENSIONS.contains(&extension) => PRIVATE_STEMS.contains(&stem),
        Some((_, extension)) => PRIVATE_EXTENSIONS.contains(&extension),
        None => PRIVATE_STEMS.contains(&name.trim_start_matches('.')),
    }
}

/// It is empty for anything but a small regular file.
fn text_of(entry: &Entry) -> String {
    let bytes = read_file(entry.path, LARGEST_READ).ok().flatten().unwrap_or_default();
    decode_lossy(&bytes)
}
