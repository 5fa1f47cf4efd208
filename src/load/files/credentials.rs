//! Recognises an author's credentials, which would go to the model's provider and into the run.
//!
//! A name alone is no proof, since a case may be about such a file. Nor is a `.gitignore` alone, since it also lists
//! what a skill builds and then runs.

use std::path::Path;
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex_lite::Regex;

use super::policy::{Entry, is_build_product};
use crate::experiment::names::GIT_FOLDER;
use crate::util::encoding::decode_lossy;
use crate::util::files::read_file;
use crate::util::pattern::pattern;

/// Files in which programs look for their user's settings and keys. `.env.local` and its like count too.
const SETTINGS_FILES: [&str; 7] = [".env", ".envrc", ".dev.vars", ".netrc", ".npmrc", ".pypirc", ".git-credentials"];
const TEMPLATE_ENDINGS: [&str; 5] = [".example", ".sample", ".template", ".tpl", ".dist"];
const PRIVATE_NAMES: [&str; 6] = [".ssh", ".aws", "id_rsa", "id_ecdsa", "id_ed25519", "settings.local.json"];
const PRIVATE_EXTENSIONS: [&str; 4] = ["env", "key", "p12", "pfx"];
/// These count with one of the `DATA_EXTENSIONS`, or with none.
const PRIVATE_STEMS: [&str; 9] =
    ["credentials", "secret", "secrets", PRIVATE_START, "token", "tokens", "cookies", "api_key", "service-account"];
/// Google's keys have this before a long id.
const PRIVATE_START: &str = "client_secret";
const DATA_EXTENSIONS: [&str; 7] = ["json", "yaml", "yml", "toml", "ini", "txt", "pickle"];
const LARGEST_READ: u64 = 1 << 20;

/// Whether it has a credential's name and Git ignores it, or is a file of settings that gives a key a value.
pub fn is_private_in_skill(entry: &Entry) -> bool {
    static GIVES_A_KEY: LazyLock<Regex> = LazyLock::new(|| {
        // A value that starts with `$` only names a variable. One that is commented out may still work.
        let in_a_setting = r#"((key|token|secret|pass|pwd|credential)\w*|_pat|auth)[ \t]*=[ \t"']*[^\s"'=$]"#;
        let in_a_login = r#"^[^#\n]*(key|token|secret|passw(or)?d)[ \t]*[: ][ \t"']*[^\s"'=]|://[^/\s]+:[^/\s]+@"#;
        pattern(&format!("(?im){in_a_setting}|{in_a_login}"))
    });
    if is_settings_file(entry.name()) && GIVES_A_KEY.is_match(&text_of(entry.path)) {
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

/// Whether the nearest list that speaks of the entry, or of a folder that holds it, ignores it. None above `top` is read.
fn is_ignored(entry: &Entry, top: &Path) -> bool {
    for folder in entry.path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        let rules = rules_of(folder);
        // All of `dist/` is ignored, and its `tokens.json` is no secret for that.
        let verdict = if is_build_product(entry.relative.as_ref()) {
            rules.matched(entry.path, entry.kind.is_dir())
        } else {
            rules.matched_path_or_any_parents(entry.path, entry.kind.is_dir())
        };
        if !verdict.is_none() {
            return verdict.is_ignore();
        }
    }
    false
}

fn rules_of(folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for list in [".git/info/exclude", ".gitignore"] {
        for line in text_of(&folder.join(list)).split(['\r', '\n']) {
            // Git too passes over a line that it cannot read.
            let _ = rules.add_line(None, line);
        }
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_settings_file(name: &str) -> bool {
    let is_template = TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let is_variant = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    SETTINGS_FILES.contains(&name) || (is_variant && !is_template)
}

fn looks_private(entry: &Entry) -> bool {
    let name = entry.name();
    if is_settings_file(name) || PRIVATE_NAMES.contains(&name) {
        return true;
    }
    match name.trim_start_matches('.').rsplit_once('.') {
        // A bundle of certificates has this extension too.
        Some((_, "pem")) => text_of(entry.path).contains("PRIVATE KEY"),
        Some((stem, extension)) if DATA_EXTENSIONS.contains(&extension) => {
            PRIVATE_STEMS.contains(&stem) || stem.starts_with(PRIVATE_START)
        }
        Some((_, extension)) => PRIVATE_EXTENSIONS.contains(&extension),
        None => PRIVATE_STEMS.contains(&name.trim_start_matches('.')),
    }
}

/// It is empty for anything but a small regular file.
fn text_of(path: &Path) -> String {
    let bytes = read_file(path, LARGEST_READ).ok().flatten().unwrap_or_default();
    decode_lossy(&bytes)
}
