//! One trial's sandbox. Its files and its background processes last from one command to the next, until it ends.

mod create;

use std::cell::RefCell;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use super::gate::{self, Refusals};
use super::mounts::{Mount, Mounts};
use super::view::View;
use super::{Door, Grant, Prefix, Sandbox, Walling, bubblewrap, etc};
use crate::process::protocol::{Caps, Setup};
use crate::process::{Finished, Job, Launcher, Watcher};
use crate::util::error::{Error, Result};
use crate::util::files::remove_folder;
use crate::util::tree::Tree;

const MAX_OUTPUT: usize = 8 << 20;
const MAX_FILE: u64 = 1 << 30;
const MAX_PROCESSES: usize = 256;
/// Runs the command that comes on standard input. It is not an argument, because one holds only 128 KiB.
const RUN_STDIN: &str = r#"IFS= read -r -d '' BASH_SCRIPT; exec </dev/null 2>&1; eval "$BASH_SCRIPT""#;

const COPYING_SECONDS: f64 = 600.0;

pub struct Cell<'a> {
    sandbox: &'a Sandbox,
    mounts: Mounts,
    grant: Grant,
    /// The first command starts it.
    running: RefCell<Option<Running>>,
    refusals: Refusals,
    /// How every command starts, up to and including `bash -c`.
    pub job: Job,
}

struct Running {
    launcher: Launcher,
    _gate: Vec<Door>,
}

impl Cell<'_> {
    /// The workspace's path as the trial sees it.
    pub fn workspace(&self) -> &Path {
        &self.mounts.workspace.inside
    }

    /// Where the workspace is on this machine. What a trial left there can be trusted to stay put only after `end`.
    pub fn workspace_on_disk(&self) -> &Path {
        &self.mounts.workspace.outside
    }

    pub fn temporary(&self) -> &Mount {
        &self.mounts.temporary
    }

    /// Whether it has an image or a prefix, whose Python takes the place of the user's.
    pub fn has_own_python(&self) -> bool {
        self.grant.image.is_some() || self.grant.prefix.is_some()
    }

    /// Whether all that it reaches beyond itself goes through the harness.
    pub fn has_gate(&self) -> bool {
        self.grant.has_gate()
    }

    /// The hosts that its programs have asked the harness for, and were not allowed.
    pub fn refused_hosts(&self) -> Vec<String> {
        self.refusals.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    pub fn home(&self) -> Mount {
        self.mounts.home()
    }

    /// Runs an agent's command, with both its streams as `stdout`.
    pub fn shell(&self, command: &str, seconds: f64) -> Result<Finished> {
        self.run(RUN_STDIN, &[], command.as_bytes(), seconds)
    }

    /// Runs a fixed script. Others' text goes in `arguments` or `stdin`, never in the script.
    ///
    /// The error means that the harness failed, whatever the script would have done.
    pub fn run(&self, script: &str, arguments: &[&str], stdin: &[u8], seconds: f64) -> Result<Finished> {
        self.run_watched(script, arguments, stdin, seconds, &|_| false)
    }

    /// As `run`, with a `watcher` that can stop the script.
    pub fn run_watched(
        &self,
        script: &str,
        arguments: &[&str],
        stdin: &[u8],
        seconds: f64,
        watcher: Watcher,
    ) -> Result<Finished> {
        let mut job = self.job.clone().arg(script).arg("bash").args(arguments);
        job.request.max_seconds = seconds;
        let run = || self.with_launcher(|launcher| launcher.run_watched(&job, stdin, watcher));
        let mut finished = self.sandbox.disk.watching(&self.mounts.workspace.outside, run)?;
        if let Some(end) = finished.background_end {
            finished.stderr.extend(format!("\n[Before this command, all background processes were {end}]").bytes());
        }
        Ok(finished)
    }

    /// Does `work` with commands that get none of the user's secrets.
    pub fn without_secrets<T>(&mut self, work: impl FnOnce(&Self) -> T) -> T {
        let variables = &mut self.job.request.environment;
        let withheld: Vec<_> = self.grant.secrets.iter().filter_map(|name| variables.remove_entry(name)).collect();
        let result = work(self);
        self.job.request.environment.extend(withheld);
        result
    }

    /// Copies `files` into a `folder` that is named as the trial sees it. The trial itself does the copying, so no link
    /// that it has made can lead the files out of the sandbox.
    pub fn put(&self, files: &Tree, folder: &Path) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let parcel = self.mounts.hatch.as_ref().expect("the grant says that it takes files").join("parcel");
        files.write(&parcel.outside)?;
        let copied = self.make(folder, r#"mkdir -p -- "$1" && cp -R -P -p -- "$2/." "$1/""#, &parcel.inside, "");
        remove_folder(&parcel.outside).and(copied)
    }

    /// As `put`, for one text file. It needs no grant.
    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        self.make(path, r#"mkdir -p -- "${1%/*}" && cat > "$1""#, path, text)
    }

    /// As `write`, for a link.
    pub fn link(&self, path: &Path, target: &Path) -> Result<()> {
        self.make(path, r#"mkdir -p -- "${1%/*}" && ln -s -- "$2" "$1""#, target, "")
    }

    /// Has `script` make `path`, which is its `$1`, from `source` or from its standard input.
    fn make(&self, path: &Path, script: &str, source: &Path, stdin: &str) -> Result<()> {
        let arguments = [path, source].map(Path::to_string_lossy);
        let finished = self.run(script, &[&arguments[0], &arguments[1]], stdin.as_bytes(), COPYING_SECONDS)?;
        if finished.has_succeeded() {
            return Ok(());
        }
        Err(Error::environment(format!("cannot write {} in the sandbox: {}", path.display(), finished.complaint())))
    }

    /// A socket at some free port of the trial's loopback address.
    pub fn listen(&self) -> Result<TcpListener> {
        self.with_launcher(|launcher| launcher.listen((Ipv4Addr::LOCALHOST, 0).into()))
    }

    /// Ends every process of the trial, so that its files change no more. A later command starts afresh.
    pub fn end(&mut self) {
        self.running.take();
    }

    /// Later commands start afresh, under the changed grant.
    pub(super) fn change_grant(&mut self, change: impl FnOnce(&mut Grant)) {
        self.end();
        change(&mut self.grant);
    }

    /// Where a path that the trial has from this machine or from its prefix really is.
    pub(super) fn on_disk(&self, path: &Path) -> PathBuf {
        if let Some(Prefix { mount, .. }) = &self.grant.prefix
            && let Ok(within) = path.strip_prefix(&mount.inside)
        {
            return mount.outside.join(within);
        }
        path.to_owned()
    }

    /// The real path of the Python that every trial can see.
    pub(super) fn usual_python(&self) -> Option<PathBuf> {
        self.sandbox.python.as_ref()?.program.canonicalize().ok()
    }

    pub(super) fn with_launcher<T>(&self, work: impl FnOnce(&mut Launcher) -> Result<T>) -> Result<T> {
        let mut running = self.running.borrow_mut();
        let running = match &mut *running {
            Some(running) => running,
            None => running.insert(self.start()?),
        };
        work(&mut running.launcher)
    }

    fn start(&self) -> Result<Running> {
        let mut launcher = self.start_launcher()?;
        let gate =
            if self.has_gate() { gate::open(&mut launcher, &self.grant.hosts, &self.refusals)? } else { Vec::new() };
        Ok(Running { launcher, _gate: gate })
    }

    fn start_launcher(&self) -> Result<Launcher> {
        let Sandbox { walling, settings, programs, .. } = self.sandbox;
        let program = programs.launcher()?;
        let caps = |mib: u64| Caps { memory_bytes: mib << 20, file_bytes: MAX_FILE, processes: MAX_PROCESSES };
        let mut setup = Setup { caps: self.grant.memory_mib.map(caps), walls: None };
        let started = match walling {
            Walling::Bubblewrap => {
                let wrapper = bubblewrap::job(&self.view(), settings, &self.mounts, &self.grant)?;
                Launcher::start_within(&wrapper, &program, &setup)
            }
            Walling::Landlock(landlock) => {
                setup.walls = Some(landlock.walls(&self.view(), &self.mounts, &self.grant)?);
                Launcher::start(&program, &setup)
            }
            Walling::None => Launcher::start(&program, &setup),
        };
        started.map_err(|error| Error::environment(format!("the sandbox did not start: {error}")))
    }

    fn view(&self) -> View {
        let mut view = self.sandbox.view.clone();
        // The other trials would be in sight if the workspaces were in a folder that is shown.
        view.hide(&self.mounts.root);
        for path in &self.grant.read {
            view.show(path);
        }
        if let Some(python) = &self.grant.python {
            view.show_python(python);
        }
        for path in &self.grant.hidden {
            view.hide(path);
        }
        if self.grant.network || self.has_gate() {
            for path in etc::FOR_THE_NETWORK {
                view.show(Path::new(path));
            }
        }
        view
    }
}

impl Drop for Cell<'_> {
    fn drop(&mut self) {
        self.sandbox.disk.look(&self.mounts.workspace.outside);
        self.end();
        // What cannot be removed now goes with the root.
        let Mounts { temporary, workspace, hatch, layer, .. } = &self.mounts;
        for folder in [temporary, workspace].into_iter().chain(hatch).map(|mount| &mount.outside).chain([layer]) {
            let _ = remove_folder(folder);
        }
    }
}
