//! A view as bubblewrap's arguments.

use std::path::Path;

use super::mounts::Mounts;
use super::view::View;
use crate::process::Job;
use crate::process::programs::on_path;
use crate::util::error::{Error, Result};

/// A job that lacks only the command. The order of its arguments matters, because a mount covers earlier ones.
pub fn job(view: &View, mounts: &Mounts, has_network: bool) -> Result<Job> {
    let Mounts { workspace, temporary, runtime } = mounts;
    let bwrap = on_path("bwrap").ok_or_else(|| Error::environment("bwrap is not installed"))?;
    let mut job = Job::new(bwrap).args(["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]);
    job = job.args(["--proc", "/proc", "--dev", "/dev"]);
    // Root, even without capabilities, could otherwise change kernel settings.
    job = job.args(["--remount-ro", "/proc"]);
    if has_network {
        job = job.arg("--share-net");
    }

    // A mount point must not lie in a folder that the trial can rearrange between commands.
    if view.read.iter().any(|path| path.starts_with("/tmp")) {
        job = job.args(["--tmpfs", "/tmp"]);
    } else {
        job = job.arg("--bind").arg(&temporary.outside).arg("/tmp");
    }
    for path in &view.read {
        job = show(job, path);
    }
    for secret in view.hidden() {
        job = cover(job, secret);
    }

    if let Some(runtime) = runtime {
        job = job.arg("--ro-bind").arg(&runtime.outside).arg(&runtime.inside);
    }
    for writable in [workspace, temporary] {
        job = job.arg("--bind").arg(&writable.outside).arg(&writable.inside);
    }
    Ok(job.args(["--remount-ro", "/"]).arg("--chdir").arg(&workspace.inside).arg("--"))
}

/// Lets the trial read `path`.
fn show(job: Job, path: &Path) -> Job {
    // A second mount of `/usr/bin` as `/bin` would show what the first one hides.
    if let Ok(target) = path.read_link()
        && path.parent() == Some(Path::new("/"))
    {
        return job.arg("--symlink").arg(target).arg(path);
    }
    job.arg("--ro-bind").arg(path).arg(path)
}

/// Puts something empty in the place of `secret`.
fn cover(job: Job, secret: &Path) -> Job {
    if secret.is_dir() { job.arg("--tmpfs").arg(secret) } else { job.args(["--ro-bind", "/dev/null"]).arg(secret) }
}
