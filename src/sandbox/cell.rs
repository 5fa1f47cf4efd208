//! One trial's sandbox. Its files and its background processes last from one command to the next, until it ends.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::mounts::{Mount, Mounts};
use super::view::View;
use super::{Sandbox, Walling, bubblewrap, etc, starters};
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER};
use crate::process::protocol::{Caps, Setup};
use crate::process::{Finished, Job, Launcher, Watcher};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::remove_folder;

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
    grant: Grant,
    /// The first command starts it.
    launcher: RefCell<Option<Launcher>>,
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

        if let Walling::Landlock(_) = self.walling {
            starters::write(&mounts.starters()).cannot("write to", &mounts.starters())?;
        }

        // Given a socket or no terminal, bash may read start-up files from the home that the trial writes.
        let mut job = Job::new(&self.bash).arg("--norc").arg("-c");
        job.request.environment = self.environment(&mounts);
        job.request.folder = mounts.workspace.inside.clone();
        job.max_output = MAX_OUTPUT;
        job.cancel = grant.cancel.clone();
        Ok(Cell { sandbox: self, mounts, grant, launcher: RefCell::default(), job })
    }

    fn mounts(&self, root: &Path, name: &str, grant: &Grant) -> Mounts {
        let inside = match self.walling {
            Walling::Bubblewrap => Path::new(bubblewrap::WORKSPACES),
            Walling::Landlock(_) | Walling::None => root,
        };
        let root = Mount { outside: root.to_owned(), inside: inside.to_owned() };
        Mounts {
            workspace: root.join(name),
            temporary: root.join(&format!("{name}.tmp")),
            runtime: grant.runtime.then(|| root.join(RUNTIME_FOLDER)),
            root: root.outside,
        }
    }

    /// All the variables that a command starts with.
    fn environment(&self, mounts: &Mounts) -> BTreeMap<String, String> {
        let mut own_folders = mounts.workspace.inside.join(BIN_FOLDER).display().to_string();
        if let Walling::Landlock(_) = self.walling {
            own_folders += &format!(":{}", mounts.starters().display());
        }
        let mut variables = BTreeMap::from([
            ("PATH".into(), format!("{own_folders}:{}", self.search_path)),
            ("HOME".into(), mounts.home().inside.display().to_string()),
            ("TMPDIR".into(), mounts.temporary.inside.display().to_string()),
            ("SHELL".into(), self.bash.display().to_string()),
            ("LANG".into(), "C.UTF-8".into()),
            ("TERM".into(), "dumb".into()),
        ]);
        if let Some(user_base) = &self.python_user_base {
            variables.insert("PYTHONUSERBASE".into(), user_base.clone());
        }
        variables
    }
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
        let mut started = self.launcher.borrow_mut();
        let mut finished = self.sandbox.disk.watching(&self.mounts.workspace.outside, || {
            let launcher = match &mut *started {
                Some(launcher) => launcher,
                None => started.insert(self.start()?),
            };
            launcher.run_watched(&job, stdin, watcher)
        })?;
        if let Some(end) = finished.background_end {
            finished.stderr.extend(format!("\n[Before this command, all background processes were {end}]").bytes());
        }
        Ok(finished)
    }

    /// Ends every process of the trial, so that its files change no more.
    pub fn end(&mut self) {
        self.launcher.take();
    }

    fn start(&self) -> Result<Launcher> {
        let Sandbox { walling, settings, programs, .. } = self.sandbox;
        let program = programs.launcher()?;
        let network = self.grant.network;
        let caps = |mib: u64| Caps { memory_bytes: mib << 20, file_bytes: MAX_FILE, processes: MAX_PROCESSES };
        let mut setup = Setup { caps: self.grant.memory_mib.map(caps), walls: None };
        let started = match walling {
            Walling::Bubblewrap => {
                let wrapper = bubblewrap::job(&self.view(), settings, &self.mounts, network)?;
                Launcher::start_within(&wrapper, &program, &setup)
            }
            Walling::Landlock(landlock) => {
                setup.walls = Some(landlock.walls(&self.view(), &self.mounts, network)?);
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
        if self.grant.network {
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
        let _ = remove_folder(&self.mounts.temporary.outside);
        let _ = remove_folder(&self.mounts.workspace.outside);
    }
}
