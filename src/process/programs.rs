//! Finds the programs that skillgauge needs: those installed with it, and others on the path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::protocol::Setup;
pub use super::python::Python;
use super::{End, Finished, Job, Launcher};
use crate::util::error::{Error, IoContext, Result};

pub const PROGRAMS: [&str; 7] = [
    "skillgauge",
    "skillgauge-launch",
    "skillgauge-normalize",
    "skillgauge-relay",
    "skillgauge-toolbox",
    "skillgauge-toposort",
    "wasi-run",
];

/// The folder in which skillgauge's programs are installed.
#[derive(Clone, Debug)]
pub struct Programs {
    folder: PathBuf,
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
        let remedy = "keep all of skillgauge's programs in one folder, or install it again";
        Err(Error::environment(format!("{} is missing; {remedy}", path.display())))
    }

    pub fn launcher(&self) -> Result<PathBuf> {
        self.companion("skillgauge-launch")
    }

    /// Runs a job, and ends whatever it left running. The error is for one that could not be started or watched.
    pub fn run(&self, job: &Job, stdin: &[u8]) -> Result<Finished> {
        Launcher::start(&self.launcher()?, &Setup::default())?.run(job, stdin)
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

    /// Compiles `module` into `cache`, so that no measured start pays for that.
    pub fn warm(&self, module: &Path, cache: &Path) -> Result<()> {
        let job = Job::new(self.companion("wasi-run")?).arg("--warm").arg("--cache").arg(cache).arg(module);
        self.output(&job.inherit(&["HOME", "XDG_CACHE_HOME"]))?;
        Ok(())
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
