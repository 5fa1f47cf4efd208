//! Finds the programs that skillgauge needs: those installed with it, and Python.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::process::{End, Finished, Job};
use crate::util::error::{Error, IoContext, Result};

pub const PROGRAMS: [&str; 5] =
    ["skillgauge", "skillgauge-launch", "skillgauge-normalize", "skillgauge-toposort", "wasi-run"];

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
        match self.run(job, b"")? {
            Finished { end: End::Exit(0), stdout, .. } => Ok(stdout),
            failed => {
                Err(Error::environment(format!("{} failed: {}", job.request.program.display(), failed.complaint())))
            }
        }
    }

    /// `SKILLGAUGE_PYTHON`, or else the `python3` on the path.
    pub fn python(&self) -> Result<Python> {
        const ASK: &str = "import json, os, sys; \
            print(json.dumps({'program': os.path.realpath(sys.executable), 'prefix': os.path.realpath(sys.base_prefix), \
            'version': sys.version_info[:3]}))";
        let remedy = |problem: String| {
            Error::environment(format!("{problem}; install Python 3.9 or later as python3, or set SKILLGAUGE_PYTHON"))
        };
        let name = std::env::var("SKILLGAUGE_PYTHON").unwrap_or_else(|_| "python3".into());
        let mut job =
            Job::new(on_path(&name).ok_or_else(|| remedy(format!("{name} was not found")))?).arg("-c").arg(ASK);
        // A shim picks the version by the user's variables and folder.
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        job.request.environment.extend(variables);
        job.request.folder = std::env::current_dir().unwrap_or(job.request.folder);
        let answer = self.output(&job).map_err(|error| remedy(error.to_string()))?;
        let python: Python = serde_json::from_slice(&answer).map_err(|_| remedy(format!("{name} is not Python")))?;
        if python.version < (3, 9, 0) {
            return Err(remedy(format!("{name} is Python {}", python.version_text())));
        }
        Ok(python)
    }

    /// Compiles `module` into `cache`, so that no measured start pays for that.
    pub fn warm(&self, module: &Path, cache: &Path) -> Result<()> {
        self.output(&Job::new(self.companion("wasi-run")?).arg("--warm").arg("--cache").arg(cache).arg(module))
            .map(drop)
    }
}

impl Python {
    pub fn version_text(&self) -> String {
        format!("{}.{}.{}", self.version.0, self.version.1, self.version.2)
    }

    pub fn job(&self, script: &Path) -> Job {
        Job::new(&self.program).arg(script).inherit(&["LD_LIBRARY_PATH"])
    }
}

/// The versions that a run records.
pub fn versions(python: Option<&Python>) -> BTreeMap<String, String> {
    let platform = format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let versions = [
        ("skillgauge", Some(env!("CARGO_PKG_VERSION").to_owned())),
        ("platform", Some(platform)),
        ("python", python.map(Python::version_text)),
    ];
    versions.into_iter().filter_map(|(name, version)| Some((name.to_owned(), version?))).collect()
}

/// Finds a program as a shell would.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    let candidates: Vec<PathBuf> = if name.contains('/') {
        vec![name.into()]
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).collect()
    };
    std::path::absolute(candidates.into_iter().find(runnable)?).ok()
}
