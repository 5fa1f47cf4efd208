//! `skillgauge run`, `regrade` and `doctor`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Status;
use crate::agents::{AgentFlags, no_agent};
use crate::environment::EnvironmentFlags;
use crate::factors::one_of;
use crate::output;
use crate::relay::{warn_of_installed_skills, with_relay};
use crate::running::{Running, Runtime, introduce};
use crate::trials::{Trials, show_run};
use clap::Args;
use indicatif::ProgressBar;
use skillgauge::internal::author::doctor::doctor;
use skillgauge::internal::author::needs::warn_of_missing;
use skillgauge::internal::experiment::plan::Planned;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::history::run_meant_by;
use skillgauge::internal::record::relay::Relay;
use skillgauge::internal::record::{ConditionDifference, Manifest, Row, RunKind, Spent, check_free};
use skillgauge::internal::report::table::Table;
use skillgauge::internal::sandbox::{Sandbox, SandboxKind};
use skillgauge::internal::trials::regrade::regrade;
use skillgauge::internal::trials::run::{Event, RunOptions, Runner};
use skillgauge::internal::trials::saved_files::stager_as_started;
use skillgauge::internal::util::error::{IoContext, Result};
use skillgauge::internal::util::text::{count, visible};

/// Run trials in a sandbox; the same command again resumes
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge run --agent anthropic:MODEL --size 64 --cases 10 --out outputs/first")]
pub struct Run {
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    pub trials: Trials,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Run {
    pub fn run(self) -> Result<Status> {
        let suite = self.agents.apply(self.environment.apply(self.trials.suite()?))?;
        if suite.settings.agents.is_empty() && !self.trials.dry_run {
            return Err(no_agent());
        }
        if self.trials.dry_run {
            self.environment.list_grants()?;
        }
        let Some(planned) = self.trials.plan(&suite)? else { return Ok(Status::Done) };
        let (out, planned) = self.trials.run_to_start_or_resume(planned);
        with_relay(&out, |relay| self.run_trials(&suite, planned, &out, relay))
    }

    fn run_options(&self, suite: &LoadedSuite, relay: &Arc<Relay>) -> Result<RunOptions> {
        let runtime = Runtime::start(relay)?;
        let options = self.running.options_for_suite(
            &self.agents,
            &self.environment,
            suite,
            &runtime,
            &self.trials.workspaces,
        )?;
        Ok(RunOptions { old_python: self.trials.factors.old_python.clone(), ..options })
    }

    fn run_trials(&self, suite: &LoadedSuite, mut planned: Planned, out: &Path, relay: &Arc<Relay>) -> Result<Status> {
        let programs = Programs::beside_this_program()?;
        let options = self.run_options(suite, relay)?;
        introduce(&options);
        warn_of_installed_skills(&options, &planned);
        // To prove the checks can take long. A folder that is to be refused is left as it is.
        if options.uses_relay() && can_run_in(out) {
            relay.open()?;
        }
        let mut stager = stager_as_started(&suite.settings, &planned.cases.store, &programs, out)?;
        stager.progress = output::file_progress(&options.cancel);
        std::fs::create_dir_all(out).cannot("create", out)?;
        let secrets = [suite.secrets(), vec![out.into()]].concat();
        let mut runner = Runner::new(&planned, stager, RunOptions { secrets, ..options })?;
        runner.provide(&mut planned, suite.bad_cases())?;
        warn_of_missing(suite, &planned, &mut runner)?;
        let bar = output::progress(0, "trials");
        let ended = runner.run(&planned, out, Spent::default(), &|event| match event {
            Event::Started { pending } => {
                let total = count(planned.plan.trials.len(), "trial");
                output::note(format!("Running {pending} of {total} in {}; {}", out.display(), runner.isolation()));
                show_sandbox_problems(runner.sandbox());
                bar.set_length(pending as u64);
            }
            Event::Recorded(row) => show_row(&bar, row),
        });
        bar.finish_and_clear();
        let ended = ended?;
        let differences = ConditionDifference::all(&[ended.run.conditions()?]);
        if !differences.is_empty() {
            let names: Vec<_> = differences.iter().map(|difference| visible(&difference.name)).collect();
            let names = names.join(", ");
            output::note(format!("This run's trials ran under different conditions ({names}); `report` says how."));
        }
        let why = visible(&ended.stopped.unwrap_or_default());
        show_run(&ended.run, &format!("The run stopped: {why}. The same command resumes it."))
    }
}

/// Whether `out` is free, or holds a run that `run` made.
fn can_run_in(out: &Path) -> bool {
    Manifest::read(out).is_ok_and(|saved| saved.kind == RunKind::Run) || check_free(out).is_ok()
}

pub fn show_sandbox_problems(sandbox: &Sandbox) {
    for problem in &sandbox.passed_over {
        output::note(format!("Passed over {}.", visible(problem)));
    }
    for shortcoming in sandbox.shortcomings() {
        output::note(shortcoming);
    }
}

/// On a terminal the bar stands for the trials that went well.
fn show_row(bar: &ProgressBar, row: &Row) {
    let is_fault = row.ending.is_fault();
    if !is_fault {
        bar.inc(1);
    }
    if is_fault || !std::io::stderr().is_terminal() {
        let grades = row.cases.iter().map(|case| format!(" {}", case.grade())).collect::<String>();
        let reason = row.ending.reason().map(|reason| format!(" ({})", visible(&reason))).unwrap_or_default();
        let progress = format!("[{}/{}]", bar.position(), bar.length().unwrap_or(0));
        let trial = format!("{} {} {}", row.trial, row.arm.operation, row.arm.mode);
        bar.suspend(|| output::note(format!("{progress} {trial}: {}{reason}{grades}", row.ending)));
    }
}

/// Grade a saved run again, from its own files
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge regrade outputs/first")]
pub struct Regrade {
    run: PathBuf,
}

impl Regrade {
    pub fn run(self) -> Result<Status> {
        let (run, changed) = regrade(&run_meant_by(&self.run)?)?;
        output::note(format!("{} changed.", count(changed, "trial")));
        let redacted = run.scored_rows().filter(|row| !row.redacted.is_empty()).count();
        if redacted > 0 {
            let trials = count(redacted, "trial");
            output::note(format!("Not graded again: {trials} whose files were saved with a key taken out."));
        }
        show_run(&run, "Finish them with the command that made the run.")
    }
}

/// Check this machine: its sandboxes, and each packaging and ordinary programs inside one
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge doctor --sandbox landlock")]
pub struct Doctor {
    /// Try them in this sandbox [default: the one that `run` would choose]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
}

impl Doctor {
    pub fn run(self) -> Result<Status> {
        let checks = doctor(self.sandbox, &Programs::beside_this_program()?);
        let mut table = Table::new(["check", "", "detail"]);
        for check in &checks {
            let (verdict, detail) = match &check.result {
                Ok(detail) => ("ok", detail.clone()),
                Err(error) if check.needed => ("FAILED", error.to_string()),
                Err(error) => ("no", error.to_string()),
            };
            table.row([check.subject.clone(), verdict.into(), detail]);
        }
        output::line(table.to_text())?;
        Ok(if checks.iter().any(|check| check.needed && check.result.is_err()) {
            Status::CheckFailed
        } else {
            Status::Done
        })
    }
}
