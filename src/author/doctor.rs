//! Checks this machine: what is installed, which sandboxes work, and each packaging inside one.

use crate::contract::grade::{Grade, grade};
use crate::contract::{Operation, reference};
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::skills::built_in;
use crate::experiment::suite::{Limits, Suite};
use crate::experiment::variant::Packaging;
use crate::load::LoadedSuite;
use crate::process::programs::{PROGRAMS, Programs};
use crate::sandbox::{Grant, Sandbox, SandboxKind};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::workspace::Stager;

pub struct Check {
    pub subject: String,
    pub result: Result<String>,
    /// Whether `run` needs it.
    pub needed: bool,
}

pub fn doctor(wanted: Option<SandboxKind>, programs: &Programs) -> Vec<Check> {
    let check = |subject: &str, result, needed| Check { subject: subject.into(), result, needed };
    let python = programs.python();
    let found = python.as_ref().map(|python| format!("{} at {}", python.version_text(), python.program.display()));
    let installed = PROGRAMS.iter().try_for_each(|name| programs.companion(name).map(drop));
    let mut checks = vec![
        check("programs", installed.map(|()| "all installed".into()), true),
        check("python", found.map_err(Error::clone), true),
    ];

    let python = python.as_ref().ok();
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        checks.push(check(kind.name(), Sandbox::try_kind(kind, python, &[], programs).map(|_| "works".into()), false));
    }
    if !cfg!(target_os = "linux") {
        let problem = Error::environment("those on memory and processes need Linux, and are not enforced");
        checks.push(check("caps", Err(problem), false));
    }
    let sandbox = Sandbox::choose(wanted, python, &[], programs);
    checks.push(check(
        "sandbox in force",
        sandbox.as_ref().map(|sandbox| sandbox.kind.to_string()).map_err(Error::clone),
        true,
    ));
    if let Ok(sandbox) = &sandbox {
        checks.extend(Packaging::ALL.iter().map(|&mode| check(mode.name(), try_mode(mode, sandbox, programs), true)));
    }
    checks
}

/// Uses both of a mode's skills as an agent would, in a trial's own workspace.
fn try_mode(mode: Packaging, sandbox: &Sandbox, programs: &Programs) -> Result<String> {
    let suite = Suite { modes: vec![mode.into()], sizes: vec![8], cases: 1, ..Suite::default() };
    let planned = LoadedSuite::from(suite.clone()).cases(None)?.plan(&suite)?;
    let stager = Stager::new(&suite, &planned.cases.store, programs)?;
    let root = new_root(&std::env::temp_dir())?;
    stager.install_runtime(root.path())?;
    for trial in &planned.plan.trials {
        let task = stager.task(trial, &planned.cases)?;
        stager.stage(root.path(), &task)?;
        let grant = Grant {
            runtime: mode == Packaging::Wasm,
            memory_mib: Some(Limits::default().memory_mib),
            ..Grant::default()
        };
        let operation = task.definition.built_in.expect("the suite has the built-in operations");
        let finished = sandbox.cell(root.path(), &trial.id, grant)?.shell(&command(operation, mode), 60.0)?;
        let expected = match mode {
            Packaging::DocOnly => task.skills[0].text().into_owned(),
            _ => reference(operation, task.cases[0].input_bytes()).map_err(Error::environment)?,
        };
        if grade(&expected, Some(&finished.stdout)) != Grade::Exact {
            let output = crate::util::text::clip(String::from_utf8_lossy(&finished.stdout).trim(), 300);
            return Err(Error::environment(format!(
                "{} failed in the sandbox ({}): {output}",
                trial.arm.operation, finished.end
            )));
        }
    }
    Ok(if mode == Packaging::DocOnly {
        "readable in the sandbox"
    } else {
        "gives the reference's bytes in the sandbox"
    }
    .into())
}

fn command(operation: Operation, mode: Packaging) -> String {
    let folder = format!("{SKILLS_FOLDER}/{}", built_in::source(operation).name);
    let program = format!("{folder}/{} < input.json", mode.program_path(operation).unwrap_or_default());
    match mode {
        Packaging::InlineCode => {
            format!("sed '1,/^```python/d;/^```/,$d' {folder}/SKILL.md > block.py && python3 block.py < input.json")
        }
        Packaging::Script | Packaging::CompiledBinary | Packaging::Wasm => format!("{}{program}", mode.runner()),
        _ => format!("cat {folder}/SKILL.md"),
    }
}
