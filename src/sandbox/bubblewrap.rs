//! A view as bubblewrap's arguments.

use std::path::{Path, PathBuf};

use super::view::View;
use crate::process::Job;
use crate::process::programs::on_path;
use crate::util::error::{Error, Result};

/// A folder of the trial's own: where it is, and where the trial finds it.
pub struct Mount {
    pub outside: PathBuf,
    pub inside: PathBuf,
}

/// A job that lacks only the command.
pub fn job(view: &View, [workspace, temporary]: [&Mount; 2], runtime: Option<&Mount>, network: bool) -> Result<Job> {
    let mut job = Job::new(on_path("bwrap").ok_or_else(|| Error::environment("bwrap is not installed"))?);
    let mut add = |flags: &str, paths: &[&Path]| {
        job.request.arguments.extend(flags.split(' ').map(String::from));
        job.request.arguments.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
    };
    add("--unshare-all --die-with-parent --cap-drop ALL --proc /proc --dev /dev", &[]);
    // Root, even without capabilities, could otherwise change kernel settings.
    add("--remount-ro /proc", &[]);
    if network {
        add("--share-net", &[]);
    }
    // A mount point must not lie in a folder that the trial can rearrange between commands.
    if view.read.iter().any(|path| path.starts_with("/tmp")) {
        add("--tmpfs /tmp", &[]);
    } else {
        add("--bind", &[&temporary.outside, "/tmp".as_ref()]);
    }
    for path in &view.read {
        // A second mount of `/usr/bin` as `/bin` would show what the first one hides.
        match path.read_link() {
            Ok(target) if path.parent() == Some("/".as_ref()) => add("--symlink", &[&target, path]),
            _ => add("--ro-bind", &[path, path]),
        }
    }
    for secret in view.hidden() {
        if secret.is_dir() { add("--tmpfs", &[secret]) } else { add("--ro-bind /dev/null", &[secret]) }
    }
    runtime.iter().for_each(|mount| add("--ro-bind", &[&mount.outside, &mount.inside]));
    [workspace, temporary].iter().for_each(|mount| add("--bind", &[&mount.outside, &mount.inside]));
    add("--remount-ro / --chdir", &[&workspace.inside]);
    add("--", &[]);
    Ok(job)
}
