//! Finds the modules and commands for want of which a skill's own programs failed. That is the environment's fault.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::{Regex, escape};

use super::Target;
use super::paths::file_name;
use super::replay::{CallResult, script_of};
use crate::experiment::skills::imports::{node_imports, python_imports, top_of};
use crate::grading::tool_kind::ToolKind;
use crate::record::trajectory::Trajectory;
use crate::util::pattern::pattern;

const TRACEBACK: &str = "Traceback (most recent call last):";
/// A program that catches the error itself says little more than what to install.
const LONGEST_COMPLAINT: usize = 1500;
const INTERPRETERS: &str = "python[0-9.]*|node|bash|sh|zsh|ruby|perl|php|Rscript|pwsh|uv run|npx tsx|tsx|bun|deno run";

static IN_TRACEBACK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^ModuleNotFoundError: No module named '(\w+)",
        r"|^(?:ImportError|OSError): (lib[\w.+-]+): cannot open shared object",
        r#"|(?s:subprocess\.py", line .*)^FileNotFoundError: \[Errno 2\] No such file or directory: '([\w.+-]+)'"#,
    ))
});
static FROM_NODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^Error(?: \[\w+\])?: (?:Cannot find (?:module|package) '(@[\w.-]+/[\w.-]+|\w[\w.-]*)[/']|spawn(?:Sync)? ([\w.+-]+) ENOENT)",
    )
});
/// The first group is who complains: a script, or the agent's shell.
static FROM_SHELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(\S+): (?:eval: )?(?:(?:line )?\d+: )?([\w.+-]+): (?:command )?not found\r?$"));
static AT_THE_START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^\S*env: ['‘]?([\w.+-]+)['’]?: No such file|error while loading shared libraries: ([\w.+-]+):")
});
static OWN_COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:pip3?|npm|apt|apt-get|brew) (?:install|i) (?:-[gUy] |--[a-z-]+ )*["']?(@?\w[\w/.-]*\w)"#,
        r#"|(?i)\b([a-z][\w.+-]*)['"`]? is not installed"#,
    ))
});

/// Their names, in order. One does not count if its program ran well later in the trial.
///
/// An agent often imports a package itself before it uses the skill's code, and then gives up on that code. So what
/// its own code lacks counts too, if the skill's programs import it and none of them ever ran well.
pub fn missing_dependencies(trajectory: &Trajectory, target: &Target) -> Vec<String> {
    let mut by_program: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    let mut by_agent = BTreeSet::new();
    let mut has_any_worked = false;
    for step in &trajectory.steps {
        for call in step.calls().iter().filter(|call| ToolKind::of(&call.function_name) == ToolKind::Shell) {
            let result = CallResult::of(step, call);
            let (Some(script), Some(output)) = (script_of(call), &result.output) else { continue };
            by_agent.extend(names_in(&IN_TRACEBACK, output).chain(names_in(&FROM_NODE, output)));
            if !by_agent.is_empty() && !result.has_failed() && !output.contains("Error") {
                let imported = python_imports(&script).into_iter().chain(node_imports(&script));
                let imported: BTreeSet<_> = imported.map(|name| top_of(&name).to_owned()).collect();
                by_agent.retain(|name| !imported.contains(name));
            }
            for program in &target.own_programs {
                let name = file_name(program);
                if !script.contains(name) && !output.contains(name) {
                    continue;
                }
                let run = Run {
                    program,
                    script: &script,
                    output,
                    has_failed: result.has_failed(),
                    imported: &target.imported,
                };
                let mut missing = run.missing();
                // A part of the skill that cannot be found is the skill's own fault.
                missing.retain(|name| !target.own_modules.contains(name));
                if !missing.is_empty() {
                    by_program.entry(program).or_default().extend(missing);
                } else if run.has_worked() {
                    by_program.remove(program.as_str());
                    has_any_worked = true;
                }
            }
        }
    }
    by_agent.retain(|name| !has_any_worked && target.imported.contains(name) && !target.own_modules.contains(name));
    by_agent.extend(by_program.into_values().flatten());
    Vec::from_iter(by_agent)
}

/// A shell command of the agent's, as far as it concerns one of the skill's programs.
struct Run<'a> {
    /// Its path within the skill.
    program: &'a str,
    script: &'a str,
    output: &'a str,
    has_failed: bool,
    /// What the skill's programs import.
    imported: &'a BTreeSet<String>,
}

impl Run<'_> {
    fn missing(&self) -> BTreeSet<String> {
        let mut missing = BTreeSet::new();
        for traceback in self.output.split(TRACEBACK).skip(1).filter(|traceback| self.has_frame_in(traceback)) {
            missing.extend(names_in(&IN_TRACEBACK, traceback));
        }
        if self.output.contains(&format!("/{}", self.program)) {
            missing.extend(names_in(&FROM_NODE, self.output));
        }
        for complaint in FROM_SHELL.captures_iter(self.output) {
            let is_from_program = file_name(&complaint[1]) == file_name(self.program);
            if is_from_program || self.is_started_by(&format!("{}(?: run| tsx)?", escape(&complaint[2]))) {
                missing.insert(complaint[2].to_owned());
            }
        }
        if self.is_started() {
            if !self.output.contains(TRACEBACK) {
                missing.extend(names_in(&IN_TRACEBACK, self.output).filter(|name| self.imported.contains(name)));
            }
            missing.extend(names_in(&AT_THE_START, self.output));
            if missing.is_empty() && self.output.len() <= LONGEST_COMPLAINT && self.seems_to_have_failed() {
                missing.extend(names_in(&OWN_COMPLAINT, self.output).take(1));
            }
        }
        missing
    }

    /// A pipe or a later command can hide a program's status.
    fn seems_to_have_failed(&self) -> bool {
        self.has_failed || self.output.trim_start().to_lowercase().starts_with("error")
    }

    fn has_frame_in(&self, traceback: &str) -> bool {
        let mut files =
            traceback.lines().filter_map(|line| line.trim_start().strip_prefix("File \"")?.split('"').next());
        files.any(|file| {
            file == self.program || (file.ends_with(&format!("/{}", self.program)) && !file.contains("-packages/"))
        })
    }

    fn is_started_by(&self, starters: &str) -> bool {
        let name = escape(file_name(self.program));
        pattern(&format!(r#"(?:^|[\s;&|(/])(?:{starters}) +(?:-\S+ +)*["']?(?:\S*/)?{name}\b"#)).is_match(self.script)
    }

    fn is_started(&self) -> bool {
        let name = escape(file_name(self.program));
        self.is_started_by(INTERPRETERS) || pattern(&format!(r"(?m)(?:^|[;&|(])\s*\S*/{name}\b")).is_match(self.script)
    }

    fn has_worked(&self) -> bool {
        let only_asks_for_help = self.script.contains("--help") || self.script.contains(" -h");
        // `tail` leaves only the end of an error.
        let shows_error =
            self.output.contains(TRACEBACK) || IN_TRACEBACK.is_match(self.output) || FROM_NODE.is_match(self.output);
        self.is_started() && !only_asks_for_help && !self.seems_to_have_failed() && !shows_error
    }
}

/// What the one group that took part holds, for each match.
fn names_in<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = String> + 'a {
    pattern.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
}
