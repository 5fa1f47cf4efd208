//! What lets the launcher start within an image, whose C library may be older than this machine's or of another kind.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::process::Job;

/// Where an image is shown this machine's libraries.
pub const FOLDER: &str = "/.loader";

/// The shared libraries of this process, with their loader. The launcher was built with it, and needs no others.
static LIBRARIES: LazyLock<BTreeSet<PathBuf>> = LazyLock::new(|| {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let paths = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    paths.filter(|path| name_of(path).contains(".so") && path.is_file()).map(Path::to_owned).collect()
});

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Ends bubblewrap's arguments so that the program which follows is run by this machine's loader. A program that was
/// linked statically has no need of one.
pub fn finish(mut job: Job) -> Job {
    let Some(loader) = LIBRARIES.iter().find(|path| name_of(path).starts_with("ld-")) else { return job.arg("--") };
    let folders: BTreeSet<_> = LIBRARIES.iter().filter_map(|path| path.parent()).collect();
    // Each mount takes time in every trial, and as a rule one will do.
    if let [folder] = Vec::from_iter(&folders)[..] {
        let inside = format!("{FOLDER}/{}", name_of(loader));
        return job.arg("--ro-bind").arg(folder).args([FOLDER, "--", &inside, "--library-path", FOLDER]);
    }
    let mut search_path = Vec::new();
    job = job.args(["--tmpfs", FOLDER]);
    for (index, folder) in folders.into_iter().enumerate() {
        let inside = format!("{FOLDER}/{index}");
        job = job.arg("--ro-bind").arg(folder).arg(&inside);
        search_path.push(inside);
    }
    let inside = format!("{FOLDER}/ld.so");
    job.arg("--ro-bind").arg(loader).args([&inside, "--", &inside, "--library-path", &search_path.join(":")])
}
