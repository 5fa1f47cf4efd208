//! A view as bubblewrap's arguments.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::etc::{self, Settings};
use super::mounts::Mounts;
use super::view::{Sight, View};
use crate::process::Job;
use crate::process::programs::on_path;
use crate::util::error::{Error, IoContext, Result};

/// Where a trial finds its workspace, whatever the folder that really holds it.
pub const WORKSPACES: &str = "/workspaces";
/// The copy of the settings, beside the workspaces and as a trial finds it. `/etc` has links into it.
const SETTINGS_OUTSIDE: &str = ".etc";
const SETTINGS_INSIDE: &str = "/etc/.files";
/// The home that the copy's `passwd` gives. In each trial it is a link to that trial's own.
const HOME_LINK: &str = "/workspaces/.home";

const NAMESPACES_REMEDY: &str = "bubblewrap needs user namespaces. On Ubuntu 24.04 and later AppArmor withholds them: \
    give bwrap a profile with the rule `userns,`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. \
    A container must be started with them allowed";

pub fn find() -> Result<PathBuf> {
    on_path("bwrap").ok_or_else(|| Error::environment("bwrap is not installed; install the package bubblewrap"))
}

/// Adds what to do to the error of a bubblewrap that did not start.
pub fn with_remedy(error: Error) -> Error {
    error.followed_by(format!("; {NAMESPACES_REMEDY}"))
}

/// A job that lacks only the launcher. The order of its arguments matters, because a mount covers earlier ones.
pub fn job(view: &View, settings: &Settings, mounts: &Mounts, has_network: bool) -> Result<Job> {
    // As the first process, the launcher cannot be killed from within, and takes all the others with it.
    let mut job = Job::new(find()?).args(["--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"]);
    job = job.args(["--proc", "/proc", "--dev", "/dev"]);
    // Root, even without capabilities, could otherwise change kernel settings.
    job = job.args(["--remount-ro", "/proc"]);
    if has_network {
        job = job.arg("--share-net");
    }
    job = job.arg("--bind").arg(&mounts.temporary.outside).arg("/tmp");

    for (path, sight) in view.layers() {
        job = match sight {
            Sight::Shown => job.arg("--ro-bind").arg(path).arg(path),
            Sight::Hidden if path.is_dir() => job.arg("--tmpfs").arg(path),
            Sight::Hidden => job.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    for (link, target) in view.missing_links() {
        job = job.arg("--symlink").arg(target).arg(link);
    }

    job = job.arg("--ro-bind").arg(copy_of(settings, &mounts.root)?).arg(SETTINGS_INSIDE);
    // A profile may have shown some of them already.
    for place in settings.places.iter().filter(|place| !view.mentions(place)) {
        job = job.arg("--symlink").arg(etc::path_in(Path::new(SETTINGS_INSIDE), place)).arg(place);
    }

    if let Some(runtime) = &mounts.runtime {
        job = job.arg("--ro-bind").arg(&runtime.outside).arg(&runtime.inside);
    }
    for writable in [&mounts.workspace, &mounts.temporary] {
        job = job.arg("--bind").arg(&writable.outside).arg(&writable.inside);
    }
    job = job.arg("--symlink").arg(mounts.home().inside).arg(HOME_LINK);
    Ok(job.args(["--remount-ro", "/", "--chdir", "/", "--"]))
}

/// The copy that the trials under `root` share. The first of them makes it.
fn copy_of(settings: &Settings, root: &Path) -> Result<PathBuf> {
    static COPYING: Mutex<()> = Mutex::new(());
    let _alone = COPYING.lock().unwrap_or_else(PoisonError::into_inner);
    let copy = root.join(SETTINGS_OUTSIDE);
    if !copy.exists() {
        // The folder gets its name last, so one that exists is complete.
        let unfinished = tempfile::tempdir_in(root).cannot("write to", root)?;
        settings.copy_to(unfinished.path(), HOME_LINK).cannot("copy settings from /etc to", root)?;
        fs::rename(unfinished.keep(), &copy).cannot("write", &copy)?;
    }
    Ok(copy)
}
