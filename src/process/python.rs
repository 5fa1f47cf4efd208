//! The Python that the user's path selects, with its virtual environment.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Job;
use super::programs::{Programs, on_path};
use crate::util::error::{Error, Result};
use crate::util::hash::{digest, hex};

const OLDEST_VERSION: (u32, u32, u32) = (3, 9, 0);

/// Makes Python print the fields of a `Python`.
const DESCRIBE: &str = "
import json, os, site, sys
is_venv = sys.prefix != sys.base_prefix
is_conda = os.path.isdir(os.path.join(sys.prefix, 'conda-meta'))
user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
user_site = [folder for folder in user_site if os.path.isdir(folder)]
print(json.dumps({
    'program': os.path.abspath(sys.executable) if is_venv else os.path.realpath(sys.executable),
    'prefix': os.path.abspath(sys.base_prefix),
    'environment': os.path.abspath(sys.prefix) if is_venv or is_conda else None,
    'package_folders': site.getsitepackages() + user_site,
    'user_base': site.getuserbase() if user_site else None,
    'version': sys.version_info[:3],
}))";

/// These come with an environment and differ with its age, but no trial's result depends on them.
const INSTALLERS: [&str; 3] = ["pip", "setuptools", "wheel"];

#[derive(Clone, Debug, Deserialize)]
pub struct Python {
    /// The interpreter itself or a virtual environment's link to it, never a version manager's shim.
    pub program: PathBuf,
    /// Where the interpreter and its standard library are installed.
    pub prefix: PathBuf,
    /// The folder of its virtual environment, or of its conda environment.
    pub environment: Option<PathBuf>,
    #[serde(default)]
    pub package_folders: Vec<PathBuf>,
    /// The prefix of `pip install --user`, if that has installed anything.
    pub user_base: Option<String>,
    pub version: (u32, u32, u32),
    /// A hash of the names and versions of its installed packages.
    #[serde(skip)]
    pub packages: Option<String>,
}

impl Programs {
    /// `SKILLGAUGE_PYTHON`, or else the `python3` on the path.
    pub fn python(&self) -> Result<Python> {
        let name = std::env::var("SKILLGAUGE_PYTHON").unwrap_or_else(|_| "python3".into());
        let python = self.describe_python(&name).map_err(no_python)?;
        if python.version < OLDEST_VERSION {
            return Err(no_python(format!("{name} is Python {}", python.version_text())));
        }
        Ok(python)
    }

    /// The Python 3 that a shell would start for `name`. The error says why there is none.
    pub fn describe_python(&self, name: &str) -> std::result::Result<Python, String> {
        let program = on_path(name).ok_or_else(|| format!("{name} was not found"))?;
        // A shim picks the version by the user's variables and folder.
        let job = Job::new(program).arg("-c").arg(DESCRIBE).as_the_user_would_run_it();
        let description = self.output(&job).map_err(|error| error.to_string())?;
        let mut python: Python = serde_json::from_slice(&description).map_err(|_| format!("{name} is not Python"))?;
        python.packages = Some(hex(&digest(installed_packages(&python.package_folders))[..8]));
        Ok(python)
    }
}

impl Python {
    pub fn version_text(&self) -> String {
        let (major, minor, patch) = self.version;
        format!("{major}.{minor}.{patch}")
    }

    pub fn job(&self, script: &Path) -> Job {
        Job::new(&self.program).arg(script).inherit(&["LD_LIBRARY_PATH"])
    }

    /// Puts it into the folder `bin` as `python3`, and as `python` too if it has that name where it is installed.
    pub fn install(&self, bin: &Path) -> io::Result<()> {
        let python3 = bin.join("python3");
        if self.environment.is_some() {
            // Python finds its environment from the path by which it is started, so a link would lose it.
            let program = self.program.to_string_lossy();
            let quoted = shlex::try_quote(&program).map_err(io::Error::other)?;
            let mut script = fs::File::options().write(true).create_new(true).mode(0o755).open(python3)?;
            writeln!(script, "#!/bin/sh\nexec {quoted} \"$@\"")?;
        } else {
            symlink(&self.program, python3)?;
        }
        if self.program.with_file_name("python").exists() {
            symlink("python3", bin.join("python"))?;
        }
        Ok(())
    }
}

/// Each package as `NAME-VERSION`, which is the name of the record that an installer leaves beside it.
fn installed_packages(folders: &[PathBuf]) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let file_name = entry.file_name().to_string_lossy().to_lowercase();
        let Some((package, "dist-info" | "egg-info")) = file_name.rsplit_once('.') else { continue };
        let name = package.split('-').next().unwrap_or(package);
        if !INSTALLERS.contains(&name) {
            packages.insert(package.to_owned());
        }
    }
    packages
}

fn no_python(problem: impl Display) -> Error {
    Error::environment(format!("{problem}; install Python 3.9 or later as python3, or set SKILLGAUGE_PYTHON"))
}
