//! One trial's place in the sandbox. Every command starts afresh, and only files carry over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::mounts::{Mount, Mounts};
use super::view::{NETWORK, SYSTEM_PATH};
use super::{Sandbox, SandboxKind, bubblewrap, landlock};
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER};
use crate::process::protocol::Caps;
use crate::process::{End, Finished, Job};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::{DISK_FULL, check_room, remove_folder};

const MAX_OUTPUT: usize = 8 << 20;
const MAX_FILE: u64 = 1 << 30;
const MAX_PROCESSES: usize = 256;
/// Runs the command that comes on standard input. It is not an argument, because one holds only 128 KiB.
const RUN_STDIN: &str = r#"IFS= read -r -d '' BASH_SCRIPT; exec </dev/null 2>&1; eval "$BASH_SCRIPT""#;

/// What a trial may use beyond the default.
#[derive(Clone, Default)]
pub struct Grant {
    /// The shared `wasi-run` and its cache.
    pub runtime: bool,
    /// An agent CLI needs this to reach its model.
    pub network: bool,
    pub read: Vec<PathBuf>,
    pub memory_mib: Option<u64>,
    pub cancel: Cancel,
}

pub struct Cell<'a> {
    sandbox: &'a Sandbox,
    mounts: Mounts,
    /// How every command starts, up to and including `bash -c`.
    pub job: Job,
}

impl Sandbox {
    /// The cell for the workspace `name` under `root`. Dropping it removes the workspace.
    pub fn cell(&self, root: &Path, name: &str, grant: Grant) -> Result<Cell<'_>> {
        let mounts = self.mounts(root, name, &grant);
        remove_folder(&mounts.temporary.outside)?;
        for folder in [&mounts.workspace.outside, &mounts.home().outside] {
            std::fs::create_dir_all(folder).cannot("create", folder)?;
        }

        // Given a socket or no terminal, bash may read start-up files from the home that the trial writes.
        let mut job = self.confined_bash(&mounts, &grant)?.arg("--norc").arg("-c");
        job.request.environment = environment(&mounts);
        job.request.folder = mounts.workspace.outside.clone();
        if let Some(mib) = grant.memory_mib {
            job.request.caps = Some(Caps { memory_bytes: mib << 20, file_bytes: MAX_FILE, processes: MAX_PROCESSES });
        }
        job.max_output = MAX_OUTPUT;
        job.cancel = grant.cancel;
        Ok(Cell { sandbox: self, mounts, job })
    }

    fn mounts(&self, root: &Path, name: &str, grant: &Grant) -> Mounts {
        let inside = match self.kind {
            SandboxKind::Bubblewrap => Path::new("/workspaces"),
            SandboxKind::Landlock | SandboxKind::None => root,
        };
        let root = Mount { outside: root.to_owned(), inside: inside.to_owned() };
        Mounts {
            workspace: root.join(name),
            temporary: root.join(&format!("{name}.tmp")),
            runtime: grant.runtime.then(|| root.join(RUNTIME_FOLDER)),
        }
    }

    /// A job that starts bash within this sandbox's walls.
    fn confined_bash(&self, mounts: &Mounts, grant: &Grant) -> Result<Job> {
        let mut view = self.view.clone();
        view.allow(grant.read.iter().cloned());
        if grant.network {
            view.allow(NETWORK.map(PathBuf::from));
        }
        match self.kind {
            SandboxKind::Bubblewrap => Ok(bubblewrap::job(&view, mounts, grant.network)?.arg(&self.bash)),
            SandboxKind::Landlock => {
                let mut job = Job::new(&self.bash);
                job.request.walls = Some(landlock::walls(&view, mounts, grant.network));
                Ok(job)
            }
            SandboxKind::None => Ok(Job::new(&self.bash)),
        }
    }
}

/// All the variables that a command starts with.
fn environment(mounts: &Mounts) -> BTreeMap<String, String> {
    let bin = mounts.workspace.inside.join(BIN_FOLDER);
    BTreeMap::from([
        ("PATH".into(), format!("{}:{}", bin.display(), SYSTEM_PATH.join(":"))),
        ("HOME".into(), mounts.home().inside.display().to_string()),
        ("TMPDIR".into(), mounts.temporary.inside.display().to_string()),
        ("LANG".into(), "C.UTF-8".into()),
        ("TERM".into(), "dumb".into()),
    ])
}

impl Cell<'_> {
    /// The workspace's path as the trial sees it.
    pub fn workspace(&self) -> &Path {
        &self.mounts.workspace.inside
    }

    /// The trial's home: where it is, and its path as the trial sees it.
    pub fn home(&self) -> (PathBuf, PathBuf) {
        let Mount { outside, inside } = self.mounts.home();
        (outside, inside)
    }

    /// Runs an agent's command, with both its streams as `stdout`.
    pub fn shell(&self, command: &str, seconds: f64) -> Result<Finished> {
        self.run(RUN_STDIN, &[], command.as_bytes(), seconds)
    }

    /// Runs a fixed script. Others' text goes in `arguments` or `stdin`, never in the script.
    ///
    /// The error means that the harness failed, whatever the script would have done.
    pub fn run(&self, script: &str, arguments: &[&str], stdin: &[u8], seconds: f64) -> Result<Finished> {
        // The dot tells a sandbox that did not start from a script that failed.
        let script = format!("printf .; {script}");
        let mut job = self.job.clone().arg(script).arg("bash").args(arguments);
        job.request.max_seconds = seconds;
        let mut finished = self.sandbox.programs.run(&job, stdin)?;
        if finished.stdout.starts_with(b".") {
            finished.stdout.remove(0);
        } else if !matches!(finished.end, End::Cancelled | End::OutOfTime) {
            return Err(Error::environment(format!("the sandbox did not start: {}", finished.complaint())));
        }

        // The disk alone does not tell, because the room can be back by now if another trial had taken it.
        if failed_for_want_of_room(&finished) {
            return Err(Error::environment(DISK_FULL));
        }
        check_room(&self.mounts.workspace.outside)?;
        Ok(finished)
    }
}

fn failed_for_want_of_room(finished: &Finished) -> bool {
    let says_so = |stream: &[u8]| memchr::memmem::find(stream, b"No space left on device").is_some();
    finished.end != End::Exit(0) && (says_so(&finished.stdout) || says_so(&finished.stderr))
}

impl Drop for Cell<'_> {
    fn drop(&mut self) {
        // What cannot be removed now goes with the root.
        let _ = remove_folder(&self.mounts.temporary.outside);
        let _ = remove_folder(&self.mounts.workspace.outside);
    }
}
