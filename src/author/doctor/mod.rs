//! Checks this machine: what is installed, which sandboxes work, and what works inside one.

mod ordinary_programs;
mod packagings;

use crate::experiment::variant::Packaging;
use crate::process::programs::{PROGRAMS, Programs};
use crate::sandbox::{Sandbox, SandboxKind};
use crate::util::error::{Error, Result};
use ordinary_programs::PROBES;
use packagings::try_packaging;

/// One thing that `doctor` tried, and what it found.
pub struct Check {
    pub subject: String,
    pub result: Result<String>,
    /// Whether `run` needs it.
    pub needed: bool,
}

impl Check {
    fn needed(subject: &str, result: Result<String>) -> Self {
        Self { subject: subject.into(), result, needed: true }
    }

    fn optional(subject: &str, result: Result<String>) -> Self {
        Self { subject: subject.into(), result, needed: false }
    }
}

/// Tries the packagings and ordinary programs in the `wanted` sandbox, or else in the one that `run` would choose.
pub fn doctor(wanted: Option<SandboxKind>, programs: &Programs) -> Vec<Check> {
    let python = programs.python();
    let python_found = match &python {
        Ok(python) => Ok(format!("{} at {}", python.version_text(), python.program.display())),
        Err(error) => Err(error.clone()),
    };
    let mut checks = vec![Check::needed("programs", find_programs(programs)), Check::needed("python", python_found)];

    let python = python.as_ref().ok();
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        let tried = Sandbox::try_kind(kind, python, &[], programs);
        checks.push(Check::optional(kind.name(), tried.map(|_| "works".into())));
    }
    if !cfg!(target_os = "linux") {
        let problem = Error::environment("those on memory and processes need Linux, and are not enforced");
        checks.push(Check::optional("caps", Err(problem)));
    }

    match Sandbox::choose(wanted, python, &[], programs) {
        Ok(sandbox) => {
            checks.push(Check::needed("sandbox in force", Ok(sandbox.kind.to_string())));
            for &packaging in Packaging::ALL {
                checks.push(Check::needed(packaging.name(), try_packaging(packaging, &sandbox, programs)));
            }
            for probe in PROBES {
                checks.push(Check::optional(probe.subject, probe.try_in(&sandbox, python, programs)));
            }
            for shortcoming in sandbox.shortcomings() {
                checks.push(Check::optional("all else", Err(Error::environment(shortcoming))));
            }
        }
        Err(error) => checks.push(Check::needed("sandbox in force", Err(error))),
    }
    checks
}

fn find_programs(programs: &Programs) -> Result<String> {
    for name in PROGRAMS {
        programs.companion(name)?;
    }
    Ok("all installed".into())
}
