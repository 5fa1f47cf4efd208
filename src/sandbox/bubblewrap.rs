//! A view as bubblewrap's arguments.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::etc::{self, Settings};
use super::mounts::Mounts;
use super::view::{Sight, View};
use super::{Grant, Image, Prefix, loader};
use crate::process::Job;
use crate::process::programs::on_path;
use crate::util::error::{Error, IoContext, Result};

/// Where a trial finds its workspace, whatever the folder that really holds it.
pub const WORKSPACES: &str = "/workspaces";
/// Beside the workspaces, the copy of the settings that trials have as `/etc`.
const SETTINGS_COPY: &str = ".etc";
/// The home that the copy's `passwd` gives. In each trial it is that trial's own.
const HOME: &str = "/tmp/home";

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
///
/// bubblewrap reads the whole table of mounts again for each that it makes, so a link is used wherever one will do.
pub fn job(view: &View, settings: &Settings, mounts: &Mounts, grant: &Grant) -> Result<Job> {
    // As the first process, the launcher cannot be killed from within, and takes all the others with it.
    let mut job = Job::new(find()?).args(["--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"]);
    if grant.network {
        job = job.arg("--share-net");
    }
    job = match &grant.image {
        Some(image) => with_image(job, image, mounts, grant),
        None => with_this_machine(job, view, settings, mounts)?,
    };

    for mount in mounts.runtime.iter().chain(&mounts.hatch) {
        job = job.arg("--ro-bind").arg(&mount.outside).arg(&mount.inside);
    }
    if let Some(Prefix { mount, is_writable }) = &grant.prefix {
        job = job.arg(if *is_writable { "--bind" } else { "--ro-bind" }).arg(&mount.outside).arg(&mount.inside);
        // Node's `import` looks for packages only in the folders above a script.
        let packages = mount.inside.join(Prefix::NODE_FOLDER);
        job = job.arg("--symlink").arg(packages).arg(Path::new(WORKSPACES).join(Prefix::NODE_FOLDER));
    }
    if grant.image.as_ref().is_none_or(|image| image.workspace.is_none()) {
        job = job.arg("--bind").arg(&mounts.workspace.outside).arg(&mounts.workspace.inside);
    }
    for mount in grant.read_only.iter().map(|path| mounts.workspace.join(path)) {
        job = job.arg("--ro-bind").arg(&mount.outside).arg(&mount.inside);
    }
    job = job.args(["--chdir", "/"]);
    Ok(if grant.image.is_some() { loader::finish(job) } else { job.args(["--remount-ro", "/", "--"]) })
}

fn with_kernel_folders(job: Job) -> Job {
    // Root, even without capabilities, could otherwise change kernel settings.
    job.args(["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/proc"])
}

fn with_this_machine(mut job: Job, view: &View, settings: &Settings, mounts: &Mounts) -> Result<Job> {
    job = with_kernel_folders(job).arg("--bind").arg(&mounts.temporary.outside).arg("/tmp");
    job = job.arg("--ro-bind").arg(copy_of(settings, view, &mounts.root)?).arg(etc::ETC);
    for (path, sight) in view.layers() {
        job = match sight {
            Sight::Shown => job.arg("--ro-bind").arg(path).arg(path),
            Sight::Hidden if path.is_dir() => job.arg("--tmpfs").arg(path),
            Sight::Hidden => job.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    for (link, target) in view.missing_links().filter(|(link, _)| !link.starts_with(etc::ETC)) {
        job = job.arg("--symlink").arg(target).arg(link);
    }
    Ok(job.args(["--symlink", "/tmp"]).arg(&mounts.temporary.inside))
}

/// The image under a writable layer. Its programs expect to be root, and its files belong to the user who unpacked it.
fn with_image(mut job: Job, image: &Image, mounts: &Mounts, grant: &Grant) -> Job {
    job = job.args(["--unshare-user", "--uid", "0", "--gid", "0", "--overlay-src"]).arg(&image.root);
    job = job.arg("--overlay").arg(mounts.changes()).arg(mounts.layer_scratch()).arg("/");
    job = with_kernel_folders(job).args(["--tmpfs", WORKSPACES]);
    job = job.arg("--bind").arg(&mounts.temporary.outside).arg(&mounts.temporary.inside);

    let resolver = grant.network.then(|| PathBuf::from("/etc/resolv.conf"));
    // The libraries of a program in the system's folders would cover the image's own.
    let is_of_the_system =
        |path: &Path| ["/lib", "/usr/lib", "/usr/local/lib"].iter().any(|own| path == Path::new(own));
    for path in grant.read.iter().chain(&resolver).filter(|path| !is_of_the_system(path)) {
        job = job.arg("--ro-bind-try").arg(path).arg(path);
    }
    job
}

/// The copy that the trials under `root` share. The first of them makes it.
fn copy_of(settings: &Settings, view: &View, root: &Path) -> Result<PathBuf> {
    static COPYING: Mutex<()> = Mutex::new(());
    let _alone = COPYING.lock().unwrap_or_else(PoisonError::into_inner);
    let copy = root.join(SETTINGS_COPY);
    if !copy.exists() {
        // The folder gets its name last, so one that exists is complete.
        let unfinished = tempfile::tempdir_in(root).cannot("write to", root)?;
        settings.copy_to(unfinished.path(), HOME).cannot("copy settings from /etc to", root)?;
        fs::rename(unfinished.keep(), &copy).cannot("write", &copy)?;
    }
    make_places(view, &copy).cannot("write to", &copy)?;
    Ok(copy)
}

/// The copy is mounted read-only, so bubblewrap cannot make the links and mount points that `view` needs in `/etc`.
fn make_places(view: &View, copy: &Path) -> io::Result<()> {
    let shown = view.layers().into_iter().filter(|(_, sight)| *sight == Sight::Shown).map(|(path, _)| (path, None));
    let links = view.missing_links().map(|(link, target)| (link.as_path(), Some(target)));
    for (path, link_target) in shown.chain(links).filter(|(path, _)| path.starts_with(etc::ETC)) {
        let place = etc::path_in(copy, path);
        if place.symlink_metadata().is_ok() {
            continue;
        }
        fs::create_dir_all(place.parent().unwrap_or(copy))?;
        match link_target {
            Some(target) => symlink(target, place)?,
            None if path.is_dir() => fs::create_dir(place)?,
            None => fs::write(place, "")?,
        }
    }
    Ok(())
}
