//! Looks in a trial's sandbox for what a skill needs, before any trial is run.

use super::{Kind, Need, Needs};
use crate::experiment::plan::Planned;
use crate::load::LoadedSuite;
use crate::load::skill_folder::read_skill;
use crate::trials::run::Runner;
use crate::util::error::Result;
use crate::util::text::shell_word;

/// Takes pairs of a module's name, which may be empty, and a package's. It prints each package that is not there, and
/// runs none of their code but the `__init__.py` above a module with a dot.
const FIND_IN_PYTHON: &str = r#"
import importlib.metadata, importlib.util, sys
for module, package in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        found = importlib.util.find_spec(module) if module else importlib.metadata.distribution(package)
    except Exception:
        found = None
    if not found:
        print("Python", package)
"#;

const FUNCTIONS: &str = r#"
find_program() { command -v -- "$1" >/dev/null || echo "Program $1"; }
find_in_node() {
  local IFS=: folder
  for folder in $NODE_PATH /node_modules /usr/share/nodejs; do [ -e "$folder/$1" ] && return; done
  echo "Node $1"
}
"#;

/// Has the runner warn of what the suite's skills need and its trials will not have, with the line that supplies it.
pub fn warn_of_missing(suite: &LoadedSuite, planned: &Planned, runner: &mut Runner) -> Result<()> {
    let Some(case) = planned.used_cases().first().copied() else { return Ok(()) };
    let environment = &planned.cases.store.environment;
    for folder in suite.skill_folders() {
        let skill = read_skill(folder)?;
        let mut needs = Needs::of(&skill, folder);
        needs.list.retain(|need| need.kind != Kind::Skill || !runner.has_other_skill(&need.name, planned));
        if needs.list.is_empty() {
            continue;
        }
        let finished = runner.probe(case, &script(&needs))?;
        let absent = String::from_utf8_lossy(&finished.stdout);
        let is_absent = |need: &Need| absent.lines().any(|line| line == format!("{:?} {}", need.kind, need.name));
        let missing = Needs {
            list: needs.list.iter().filter(|need| need.kind == Kind::Skill || is_absent(need)).cloned().collect(),
        };
        if missing.list.is_empty() {
            continue;
        }

        // A prefix has a Python of its own, so the line has to bring the packages that this machine has too.
        let is_package = |need: &Need| matches!(need.kind, Kind::Python | Kind::Node);
        let lacks_packages = missing.list.iter().any(is_package);
        needs.list.retain(|need| missing.list.contains(need) || (lacks_packages && is_package(need)));
        let mut advice = needs.advice();
        if lacks_packages && environment.setup.is_some() {
            advice.push("Keep whatever else the present `setup` does.".into());
        }
        runner.add_shortcoming(
            format!("{} seems to need what its trials lack: {}.", skill.name, missing.summary()),
            &advice,
        );
    }
    Ok(())
}

/// It prints a line for each need that is not met.
fn script(needs: &Needs) -> String {
    let word = |text: &str| shell_word(text.as_ref());
    let mut script = FUNCTIONS.to_owned();
    let mut of_python = Vec::new();
    for need in &needs.list {
        match need.kind {
            Kind::Python => of_python.extend([need.module.as_deref().map_or("''".into(), word), word(&need.name)]),
            Kind::Node => script += &format!("find_in_node {}\n", word(&need.name)),
            Kind::Program => script += &format!("find_program {}\n", word(&need.name)),
            Kind::Skill => {}
        }
    }
    if !of_python.is_empty() {
        script += &format!("python3 -c {} {}\n", word(FIND_IN_PYTHON), of_python.join(" "));
    }
    script
}
