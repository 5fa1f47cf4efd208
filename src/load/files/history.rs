//! A fixture's own Git history, which an agent gets with it.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::policy::Entry;
use crate::experiment::names::{GIT_FOLDER, RESERVED_IN_WORKSPACE};
use crate::util::files::read_file;
use crate::util::pattern::pattern;
use crate::util::tree::{File, Tree};

const EXCLUDE_FILE: &str = ".git/info/exclude";
const LONGEST_POINTER: u64 = 4096;

pub fn is_in_history(path: &str) -> bool {
    path.split('/').any(|name| name == GIT_FOLDER)
}

/// Whether a `.git` depends on a repository outside the fixture, as a work tree's or a shared clone's does.
pub fn is_elsewhere(git: &Entry) -> bool {
    if git.kind.is_dir() {
        return git.holds("objects/info/alternates");
    }
    let bytes = read_file(git.path, LONGEST_POINTER).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let Some(pointer) = text.strip_prefix("gitdir:").map(str::trim) else { return true };
    // A submodule points at a folder in the history of the repository around it.
    let is_within = git.path.with_file_name(pointer).canonicalize().is_ok_and(|folder| folder.starts_with(git.root));
    pointer.starts_with('/') || !is_within
}

/// Whether something within a history is its list of other work trees, through which Git could change the real ones.
pub fn lists_work_trees(entry: &Entry) -> bool {
    entry.name() == "worktrees" && entry.path.with_file_name("objects").is_dir()
}

/// Takes the passwords and tokens with which a repository was cloned out of its settings.
pub fn remove_logins(tree: &mut Tree) {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?im)(https?://)[^/@\s]+@|^[ \t]*extraheader[ \t]*=.*\n?"));
    let mut changed = Vec::new();
    for (path, file) in tree.iter_mut() {
        // A clone's address is also in its logs.
        let may_hold_address = path.ends_with("/config") || path.ends_with("/FETCH_HEAD") || path.contains("/logs/");
        if may_hold_address
            && is_in_history(path)
            && let Ok(text) = str::from_utf8(&file.bytes)
            && LOGIN.is_match(text)
        {
            file.bytes = LOGIN.replace_all(text, "$1").into_owned().into_bytes().into();
            changed.push(format!("the login in {path}"));
        }
    }
    tree.left_out.extend(changed.into_iter().map(|login| (login, "credentials")));
}

/// What to lay over a `fixture` that is a repository, so that Git neither lists, commits nor cleans away the harness's
/// files and the `skill_folders`.
pub fn git_exclusions(fixture: &Tree, skill_folders: &[String]) -> Tree {
    if !fixture.contains_key(&format!("{GIT_FOLDER}/HEAD")) {
        return Tree::default();
    }
    let mut rules = fixture.open(EXCLUDE_FILE).map(|file| file.bytes.to_vec()).unwrap_or_default();
    for path in RESERVED_IN_WORKSPACE.into_iter().chain(skill_folders.iter().map(String::as_str)) {
        rules.extend(format!("\n/{path}").bytes());
    }
    rules.push(b'\n');
    Tree::from_iter([(EXCLUDE_FILE.to_owned(), File::plain(rules))])
}
