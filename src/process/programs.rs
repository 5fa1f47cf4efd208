//! Finds the programs that skillgauge needs: those installed with it, and Python.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::process::{End, Finished, Job};
use crate::util::error::{Error, IoContext, Result};

pub const PROGRAMS: [&str; 5] =
    ["skillgauge", "skillgauge-launch", "skillgauge-normalize", "skillgauge-toposort", "wasi-run"];

const OLDEST_PYTHON: (u32, u32, u32) = (3, 9, 0);
/// Makes Python print the fields of a `Python`.
const DESCRIBE_PYTHON: &str = "import json, os, sys; \
    print(json.dumps({'program': os.path.realpath(sys.executable), 'prefix': os.path.realpath(sys.base_prefix), \
    'version': sys.version_info[:3]}))";

/// The folder in which skillgauge's programs are installed.
#[derive(Clone, Debug)]
pub struct Programs {
    folder: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Python {
    /// The interpreter itself, never a version manager's shim.
    pub program: PathBuf,
    pub prefix: PathBuf,
    pub version: (u32, u32, u32),
}

impl Programs {
    pub fn beside_this_program() -> Result<Self> {
        let program = std::env::current_exe().and_then(std::fs::canonicalize).cannot("find", "skillgauge".as_ref())?;
        Ok(Self::in_folder(program.parent().unwrap_or(&program)))
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// One of the programs that are installed together with `skillgauge`.
    pub fn companion(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if path.is_file() {
            return Ok(path);
        }
        let remedy = "install all of skillgauge's programs with `cargo install`, or run `make build`";
        Err(Error::environment(format!("{} is missing; {remedy}", path.display())))
    }

    pub fn run(&self, job: &Job, stdin: &[u8]) -> Result<Finished> {
        job.run(&self.companion("skillgauge-launch")?, stdin)
    }

    /// Runs a job that must succeed, and returns its standard output.
    pub fn output(&self, job: &Job) -> Result<Vec<u8>> {
        let finished = self.run(job, b"")?;
        if finished.end != End::Exit(0) {
            let program = job.request.program.display();
            return Err(Error::environment(format!("{program} failed: {}", finished.complaint())));
        }
        Ok(finished.stdout)
    }

    /// `SKILLGAUGE_PYTHON`, or else the `python3` on the path.
    pub fn python(&self) -> Result<Python> {
        let name = std::env::var("SKILLGAUGE_PYTHON").unwrap_or_else(|_| "python3".into());
        let Some(program) = on_path(&name) else {
            return Err(no_python(format!("{name} was not found")));
        };
        // A shim picks the version by the user's variables and folder.
        let job = as_the_user_would_run(Job::new(program).arg("-c").arg(DESCRIBE_PYTHON));
        let description = self.output(&job).map_err(no_python)?;
        let Ok(python) = serde_json::from_slice::<Python>(&description) else {
            return Err(no_python(format!("{name} is not Python")));
        };
        if python.version < OLDEST_PYTHON {
            return Err(no_python(format!("{name} is Python {}", python.version_text())));
        }
        Ok(python)
    }

    /// Compiles `module` into `cache`, so that no measured start pays for that.
    pub fn warm(&self, module: &Path, cache: &Path) -> Result<()> {
        let job = Job::new(self.companion("wasi-run")?).arg("--warm").arg("--cache").arg(cache).arg(module);
        self.output(&job)?;
        Ok(())
    }
}

fn no_python(problem: impl Display) -> Error {
    Error::environment(format!("{problem}; install Python 3.9 or later as python3, or set SKILLGAUGE_PYTHON"))
}

/// Gives a job the variables and the folder of this process.
fn as_the_user_would_run(mut job: Job) -> Job {
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
        {
            job.request.environment.insert(name, value);
        }
    }
    if let Ok(folder) = std::env::current_dir() {
        job.request.folder = folder;
    }
    job
}

impl Python {
    pub fn version_text(&self) -> String {
        let (major, minor, patch) = self.version;
        format!("{major}.{minor}.{patch}")
    }

    pub fn job(&self, script: &Path) -> Job {
        Job::new(&self.program).arg(script).inherit(&["LD_LIBRARY_PATH"])
    }
}

/// The versions that a run records.
pub fn versions(python: Option<&Python>) -> BTreeMap<String, String> {
    let mut versions = BTreeMap::new();
    versions.insert("skillgauge".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    versions.insert("platform".to_owned(), format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS));
    if let Some(python) = python {
        versions.insert("python".to_owned(), python.version_text());
    }
    versions
}

/// Finds a program as a shell would.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let candidates: Vec<PathBuf> = if name.contains('/') {
        vec![name.into()]
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).collect()
    };
    let program = candidates.into_iter().find(|path| is_runnable(path))?;
    std::path::absolute(program).ok()
}

fn is_runnable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}
