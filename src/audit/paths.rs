//! Paths as text. Nothing here looks at a disk.

use super::shell::UNKNOWN;
use crate::experiment::names::SKILL_FILE;

/// `path` as seen from `folder`, without `.` or inner `..`, and relative if it is in the workspace.
pub fn resolve(path: &str, folder: &str, workspace: Option<&str>) -> String {
    let stands_alone = path.starts_with(['/', '~', '$', UNKNOWN]) || folder.is_empty();
    let resolved = if stands_alone { without_dots(path) } else { without_dots(&format!("{folder}/{path}")) };
    if let Some(workspace) = workspace
        && let Some(relative) = relative_to(&resolved, workspace)
    {
        return relative.to_owned();
    }
    resolved
}

fn without_dots(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// The rest of `path`, if it is `folder` or lies in it.
fn relative_to<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether a resolved path is known to lie outside the workspace and the trial's temporary folder.
pub fn is_outside(path: &str, workspace: Option<&str>) -> bool {
    let is_under = |folder: &str| relative_to(path, folder).is_some();
    if is_under("..") || is_under("~") || path == "/" {
        return true;
    }
    match workspace {
        Some(workspace) => path.starts_with('/') && !is_under("/dev") && !is_under(&format!("{workspace}.tmp")),
        None => is_under("/etc") || is_under("/proc") || is_under("/sys"),
    }
}

/// Whether `path`, which may hold wildcards, names something that ends with `tail`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    let mut parts = path.rsplit('/');
    for (index, wanted) in tail.rsplit('/').enumerate() {
        let Some(part) = parts.next() else { return false };
        // An unknown folder, as in `$SKILL/scripts/x.py`, is taken to be the right one.
        let is_folder = index > 0;
        if is_folder && part.contains(UNKNOWN) {
            return true;
        }
        if !wildcard_matches(part, wanted) {
            return false;
        }
    }
    true
}

fn wildcard_matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The skill's name, if `path` is a SKILL.md. It is empty if the path has no folder.
pub fn skill_name_in(path: &str) -> Option<&str> {
    if !file_name(path).eq_ignore_ascii_case(SKILL_FILE) {
        return None;
    }
    Some(path.rsplit('/').nth(1).unwrap_or_default())
}
