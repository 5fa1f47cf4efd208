//! Uses each packaging of the built-in skills in a sandbox, as an agent would.

use crate::contract::grade::{Grade, grade};
use crate::contract::{Operation, reference};
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::skills::built_in;
use crate::experiment::suite::{Limits, Suite};
use crate::experiment::variant::Packaging;
use crate::load::LoadedSuite;
use crate::process::programs::Programs;
use crate::sandbox::{Grant, Sandbox};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::util::text::clip;
use crate::workspace::Stager;

const TIMEOUT_SECONDS: f64 = 60.0;

/// Uses both of a packaging's built-in skills as an agent would, each in a trial's workspace.
pub fn try_packaging(packaging: Packaging, sandbox: &Sandbox, programs: &Programs) -> Result<String> {
    let suite = Suite { modes: vec![packaging.into()], sizes: vec![8], cases: 1, ..Suite::default() };
    let planned = LoadedSuite::from(suite.clone()).cases(None)?.plan(&suite)?;
    let stager = Stager::new(&suite, &planned.cases.store, programs)?;
    let root = new_root(&std::env::temp_dir())?;
    stager.install_runtime(root.path())?;

    for trial in &planned.plan.trials {
        let task = stager.task(trial, &planned.cases)?;
        stager.stage(root.path(), &task)?;
        let grant = Grant {
            runtime: packaging == Packaging::Wasm,
            memory_mib: Some(Limits::default().memory_mib),
            ..Grant::default()
        };
        let operation = task.definition.built_in.expect("the suite has the built-in operations");
        let command = agents_command(operation, packaging);
        let finished = sandbox.cell(root.path(), &trial.id, grant)?.shell(&command, TIMEOUT_SECONDS)?;

        let expected = if packaging == Packaging::DocOnly {
            task.skills[0].text().into_owned()
        } else {
            reference(operation, task.cases[0].input_bytes()).map_err(Error::environment)?
        };
        if grade(&expected, Some(&finished.stdout)) != Grade::Exact {
            let output = clip(String::from_utf8_lossy(&finished.stdout).trim(), 300);
            return Err(Error::environment(format!(
                "{} failed in the sandbox ({}): {output}",
                trial.arm.operation, finished.end
            )));
        }
    }

    if packaging == Packaging::DocOnly {
        Ok("readable in the sandbox".into())
    } else {
        Ok("gives the reference's bytes in the sandbox".into())
    }
}

/// The shell command with which an agent would use a built-in skill.
fn agents_command(operation: Operation, packaging: Packaging) -> String {
    let folder = format!("{SKILLS_FOLDER}/{}", built_in::source(operation).name);
    match packaging {
        Packaging::DocOnly => format!("cat {folder}/SKILL.md"),
        Packaging::InlineCode => {
            format!("sed '1,/^```python/d;/^```/,$d' {folder}/SKILL.md > block.py && python3 block.py < input.json")
        }
        Packaging::Script | Packaging::CompiledBinary | Packaging::Wasm => {
            let program = packaging.program_path(operation).unwrap_or_default();
            format!("{}{folder}/{program} < input.json", packaging.runner())
        }
    }
}
