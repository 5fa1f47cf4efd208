//! One trial's place in the sandbox. Every command starts afresh, and only files carry over.

use std::path::{Path, PathBuf};

use super::bubblewrap::{self, Mount};
use super::view::{NETWORK, SYSTEM_PATH};
use super::{Sandbox, SandboxKind};
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER};
use crate::process::protocol::{Caps, Walls};
use crate::process::{End, Finished, Job};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::{DISK_FULL, check_room, remove_folder};

const MAX_OUTPUT: usize = 8 << 20;
const MAX_FILE: u64 = 1 << 30;
const MAX_PROCESSES: usize = 256;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const MACHINE_FACTS: [&str; 3] = ["/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"];

/// What a trial may use beyond the default.
#[derive(Clone, Default)]
pub struct Grant {
    /// The shared `wasi-run` and its cache.
    pub runtime: bool,
    /// For an agent CLI, which has to reach its model.
    pub network: bool,
    pub read: Vec<PathBuf>,
    pub memory_mib: Option<u64>,
    pub cancel: Cancel,
}

pub struct Cell<'a> {
    sandbox: &'a Sandbox,
    workspace: Mount,
    temporary: Mount,
    /// Up to and including `bash -c`.
    pub job: Job,
}

impl Sandbox {
    /// The cell for the workspace `name` under `root`. Dropping it removes the workspace.
    pub fn cell(&self, root: &Path, name: &str, grant: Grant) -> Result<Cell<'_>> {
        let inside = if self.kind == SandboxKind::Bubblewrap { Path::new("/workspaces") } else { root };
        let mount = |name: &str| Mount { outside: root.join(name), inside: inside.join(name) };
        let (workspace, temporary) = (mount(name), mount(&format!("{name}.tmp")));
        let runtime = grant.runtime.then(|| mount(RUNTIME_FOLDER));
        remove_folder(&temporary.outside)?;
        for folder in [&workspace.outside, &temporary.outside.join("home")] {
            std::fs::create_dir_all(folder).cannot("create", folder)?;
        }

        let mut view = self.view.clone();
        view.allow(grant.read);
        if grant.network {
            view.allow(NETWORK.map(PathBuf::from));
        }
        let mut job = match self.kind {
            SandboxKind::Bubblewrap => {
                bubblewrap::job(&view, [&workspace, &temporary], runtime.as_ref(), grant.network)?.arg(&self.bash)
            }
            SandboxKind::Landlock | SandboxKind::None => Job::new(&self.bash),
        };
        if self.kind == SandboxKind::Landlock {
            let (mut read, list) = view.without_secrets();
            read.extend(runtime.map(|mount| mount.outside).into_iter().chain(MACHINE_FACTS.map(PathBuf::from)));
            // JavaScript runtimes need it. Landlock still hides other processes' memory and environment.
            read.extend(grant.network.then(|| "/proc".into()));
            let write =
                DEVICES.map(PathBuf::from).into_iter().chain([workspace.outside.clone(), temporary.outside.clone()]);
            job.request.walls = Some(Walls { read, list, write: write.collect(), network: grant.network });
        }
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let environment = [
            ("PATH", format!("{}:{}", text(workspace.inside.join(BIN_FOLDER)), SYSTEM_PATH.join(":"))),
            ("HOME", text(temporary.inside.join("home"))),
            ("TMPDIR", text(temporary.inside.clone())),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "dumb".into()),
        ];
        job.request.environment = environment.map(|(name, value)| (name.into(), value)).into();
        job.request.folder = workspace.outside.clone();
        job.request.caps = grant.memory_mib.map(|mib| Caps {
            memory_bytes: mib << 20,
            file_bytes: MAX_FILE,
            processes: MAX_PROCESSES,
        });
        (job.max_output, job.cancel) = (MAX_OUTPUT, grant.cancel);
        // Given a socket or no terminal, bash may read start-up files from the home that the trial writes.
        Ok(Cell { sandbox: self, workspace, temporary, job: job.arg("--norc").arg("-c") })
    }
}

impl Cell<'_> {
    /// The workspace's path as the trial sees it.
    pub fn workspace(&self) -> &Path {
        &self.workspace.inside
    }

    /// The trial's home: where it is, and its path as the trial sees it.
    pub fn home(&self) -> (PathBuf, PathBuf) {
        (self.temporary.outside.join("home"), self.temporary.inside.join("home"))
    }

    /// Runs an agent's command, with both its streams as `stdout`.
    pub fn shell(&self, command: &str, seconds: f64) -> Result<Finished> {
        // The command comes on standard input, because an argument holds only 128 KiB.
        self.run(
            r#"IFS= read -r -d '' BASH_SCRIPT; exec </dev/null 2>&1; eval "$BASH_SCRIPT""#,
            &[],
            command.as_bytes(),
            seconds,
        )
    }

    /// Runs a fixed script. Others' text goes in `arguments` or `stdin`, never in the script.
    ///
    /// The error means that the harness failed, whatever the script would have done.
    pub fn run(&self, script: &str, arguments: &[&str], stdin: &[u8], seconds: f64) -> Result<Finished> {
        // The dot tells a sandbox that did not start from a script that failed.
        let mut job = arguments.iter().fold(self.job.clone().arg(format!("printf .; {script}")).arg("bash"), Job::arg);
        job.request.max_seconds = seconds;
        let mut finished = self.sandbox.programs.run(&job, stdin)?;
        if finished.stdout.starts_with(b".") {
            finished.stdout.remove(0);
        } else if !matches!(finished.end, End::Cancelled | End::OutOfTime) {
            return Err(Error::environment(format!("the sandbox did not start: {}", finished.complaint())));
        }
        // The room can be back by now, if another trial had taken it.
        let no_room = |stream: &[u8]| memchr::memmem::find(stream, b"No space left on device").is_some();
        if finished.end != End::Exit(0) && (no_room(&finished.stdout) || no_room(&finished.stderr)) {
            return Err(Error::environment(DISK_FULL));
        }
        check_room(&self.workspace.outside).map(|()| finished)
    }
}

impl Drop for Cell<'_> {
    fn drop(&mut self) {
        // What cannot be removed now goes with the root.
        let _ = remove_folder(&self.temporary.outside).and(remove_folder(&self.workspace.outside));
    }
}
