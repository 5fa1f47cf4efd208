//! `skillgauge bench`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Status;
use crate::environment::EnvironmentFlags;
use crate::factors::{Factors, one_of};
use crate::output;
use crate::running::Runtime;
use crate::trials::{Workspaces, gather};
use clap::Args;
use skillgauge::internal::author::bench::by_commands::{self, Exercises, HostResults};
use skillgauge::internal::author::bench::{TRACES_FILE, bench, narrow, needs_commands, summary};
use skillgauge::internal::experiment::suite::has_only_the_standard_host;
use skillgauge::internal::load::{LoadedCases, LoadedSuite};
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::claim;
use skillgauge::internal::record::relay::Relay;
use skillgauge::internal::sandbox::{Sandbox, SandboxKind};
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, ErrorKind, Result};
use skillgauge::internal::util::text::{count, visible, visible_lines};

/// Check every packaging against the reference, or on other hosts, with no agent
#[derive(Args)]
#[command(
    after_help = "Examples:\n  skillgauge bench --operation toposort --dataset my-graphs.jsonl\n  \
                  skillgauge bench my-skill --host all",
    mut_arg("played_by", |arg| arg.hide(true)),
)]
pub struct Bench {
    /// A skill or a suite to check [default: the built-in skills]
    suite: Option<String>,
    /// Test this copy of the skills, laid out as DIR/MODE/NAME/
    #[arg(long, value_name = "DIR")]
    skills: Option<PathBuf>,
    /// New folder for the traces [default: under outputs/]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Check the cases and show how many there are
    #[arg(long)]
    dry_run: bool,
    /// The sandbox for hosts and commands [default: the first of these that works]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    factors: Factors,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Bench {
    pub fn run(self) -> Result<Status> {
        if let Some(folder) = &self.skills
            && !folder.is_dir()
        {
            let remedy = "`skillgauge export DIR` makes one";
            return Err(Error::input(format!("{} is not a folder; {remedy}", folder.display())));
        }
        let (suite, loaded) = self.load()?;
        let has_hosts = !self.factors.host.is_empty() || !has_only_the_standard_host(&suite.settings.hosts);
        if has_hosts || loaded.cases.is_empty() || needs_commands(&suite.settings, &loaded) {
            self.run_by_commands(&suite, loaded)
        } else {
            self.time_programs(suite, loaded)
        }
    }

    /// A skill needs no cases, since its SKILL.md may have commands.
    fn load(&self) -> Result<(LoadedSuite, LoadedCases)> {
        let default = if self.factors.host.is_empty() { "built-in:bench" } else { "built-in:hosts" };
        let name = self.suite.as_deref().unwrap_or(default);
        let with_cases = self.factors.suite(name).and_then(|suite| {
            let suite = self.environment.apply(suite);
            gather(&suite, self.dry_run).map(|loaded| (suite, loaded))
        });
        match with_cases {
            Err(error) if matches!(error.kind(), ErrorKind::NoCases | ErrorKind::AllSkipped) => {
                let suite = self.environment.apply(self.factors.apply(LoadedSuite::read_for_other_cases(name)?)?);
                suite.without_cases().map(|loaded| (suite, loaded))
            }
            other => other,
        }
    }

    fn run_by_commands(&self, suite: &LoadedSuite, loaded: LoadedCases) -> Result<Status> {
        let exercises = Exercises::of(&suite.settings, loaded, self.skills.as_deref())?;
        exercises.notes.iter().for_each(|note| output::note(visible(note)));
        if self.dry_run {
            let plan = &exercises.planned.plan;
            for command in exercises.commands.values() {
                output::line(format!("`bench` runs in the sandbox:\n    {}\n", visible(command)))?;
            }
            let cases = count(exercises.planned.used_cases().len(), "case");
            let hosts = count(plan.suite.hosts.len(), "host");
            output::line(format!("{cases} in {} on {hosts}", count(plan.suite.modes.len(), "mode")))?;
            return Ok(Status::Done);
        }

        let out = output::run_folder(self.out.clone(), "bench");
        let runtime = Runtime::start(&Arc::new(Relay::at(&out)))?;
        let options = RunOptions {
            permissions: self.environment.permissions()?,
            sandbox: self.sandbox_for(suite)?,
            old_python: self.factors.old_python.clone(),
            secrets: suite.secrets(),
            ..runtime.options_without_agents(&self.workspaces)
        };
        let results = run_exercises(exercises, options, &out)?;
        output::line(by_commands::summary::text(&results))?;
        output::note(format!("\nTraces: {}", out.join(TRACES_FILE).display()));
        Ok(if results.passed() { Status::Done } else { Status::CheckFailed })
    }

    /// The built-in skills are safe to run on a machine that has no sandbox. An author's commands are not.
    fn sandbox_for(&self, suite: &LoadedSuite) -> Result<Option<SandboxKind>> {
        let may_do_without = self.sandbox.is_none() && suite.is_built_in();
        if may_do_without && Sandbox::choose(None, None, &[], &Programs::beside_this_program()?).is_err() {
            return Ok(Some(SandboxKind::None));
        }
        Ok(self.sandbox)
    }

    fn time_programs(self, loaded_suite: LoadedSuite, mut loaded: LoadedCases) -> Result<Status> {
        let mut suite = loaded_suite.settings;
        let left_out = narrow(&mut suite, &mut loaded)?;
        if left_out > 0 {
            let left_out = count(left_out, "case");
            output::note(format!("Left out {left_out}: only an agent can do more than answer an input."));
        }
        if self.dry_run {
            output::line(format!("{} in {}", count(loaded.cases.len(), "case"), count(suite.modes.len(), "mode")))?;
            return Ok(Status::Done);
        }

        let out = output::run_folder(self.out, "bench");
        let bar = output::progress(loaded.cases.len(), "cases");
        let programs = Programs::beside_this_program()?;
        let results = bench(&suite, &loaded, self.skills.as_deref(), &out, &programs, || bar.inc(1));
        bar.finish_and_clear();
        let results = results?;

        output::line(summary::table(&results).to_text())?;
        for failure in summary::failures(&results) {
            output::line(format!("\nFAILED {}", visible_lines(&failure)))?;
        }
        output::note(format!("\nTraces: {}", out.join(TRACES_FILE).display()));
        Ok(if results.passed() { Status::Done } else { Status::CheckFailed })
    }
}

/// Runs them with a bar, keeps their traces in the new folder `out`, and shows what could not be checked.
pub fn run_exercises(exercises: Exercises, options: RunOptions, out: &Path) -> Result<HostResults> {
    let _lock = claim(out)?;
    let bar = output::progress(exercises.trials().len(), "commands");
    let results = by_commands::bench(exercises, options, &Programs::beside_this_program()?, out, &|| bar.inc(1));
    bar.finish_and_clear();
    let results = results?;
    results.notes.iter().for_each(|note| output::note(visible(note)));
    Ok(results)
}
