//! Paths as text. Nothing here looks at a disk.

use super::shell::UNKNOWN;

/// `path` from the folder `from`, without `.` or inner `..`, and relative if it is in the workspace.
pub fn resolve(path: &str, from: &str, workspace: Option<&str>) -> String {
    let whole = if path.starts_with(['/', '~', '$', UNKNOWN]) || from.is_empty() {
        path.to_owned()
    } else {
        format!("{from}/{path}")
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    let plain = [if whole.starts_with('/') { "/" } else { "" }, &parts.join("/")].concat();
    let within = workspace
        .and_then(|workspace| plain.strip_prefix(workspace))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    within.map_or_else(|| plain.clone(), |rest| rest.trim_start_matches('/').into())
}

/// Whether a resolved path is known to lie outside the workspace and the trial's own temporary folder.
pub fn is_outside(path: &str, workspace: Option<&str>) -> bool {
    let under = |folder: &str| path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    match workspace {
        _ if under("..") || under("~") || path == "/" => true,
        Some(workspace) => path.starts_with('/') && !under("/dev") && !under(&format!("{workspace}.tmp")),
        None => ["/etc", "/proc", "/sys"].into_iter().any(under),
    }
}

/// Whether `path`, which may hold wildcards, names something that ends with `tail`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    let mut parts = path.rsplit('/');
    for (index, wanted) in tail.rsplit('/').enumerate() {
        match parts.next() {
            // An unknown folder, as in `$SKILL/scripts/x.py`.
            Some(part) if index > 0 && part.contains(UNKNOWN) => return true,
            Some(part) if matches(part, wanted) => {}
            _ => return false,
        }
    }
    true
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_skill_file(path: &str) -> bool {
    file_name(path).eq_ignore_ascii_case("SKILL.md")
}
