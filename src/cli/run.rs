//! `skillgauge run`, `regrade` and `doctor`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::Status;
use crate::agents::AgentFlags;
use crate::factors::one_of;
use crate::output;
use crate::trials::{Trials, Workspaces, show_run};
use clap::Args;
use indicatif::ProgressBar;
use skillgauge::internal::author::doctor::doctor;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::{Row, Spent, wire};
use skillgauge::internal::report::table::Table;
use skillgauge::internal::sandbox::SandboxKind;
use skillgauge::internal::trials::regrade::regrade;
use skillgauge::internal::trials::run::{Budget, Event, RunOptions, Runner};
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::error::{Error, IoContext, Result};
use skillgauge::internal::util::hash::{digest, hex};
use skillgauge::internal::util::text::{count, visible};
use skillgauge::internal::workspace::Stager;
use tokio::signal::unix::{SignalKind, signal};

/// Run trials in a sandbox; the same command again resumes
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge run --agent anthropic:MODEL --size 64 --cases 10 --out outputs/first")]
pub struct Run {
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    trials: Trials,
    #[command(flatten)]
    agents: AgentFlags,
}

impl Run {
    pub fn run(self) -> Result<Status> {
        let suite = self.agents.apply(self.trials.suite()?)?;
        if suite.settings.agents.is_empty() && !self.trials.dry_run {
            return Err(Error::input("no agent is named; pass one, such as --agent anthropic:MODEL"));
        }
        let Some(planned) = self.trials.plan(&suite)? else { return Ok(Status::Done) };
        let programs = Programs::beside_this_program()?;
        let options = self.running.options(&self.agents, &suite, &self.trials.workspaces)?;
        // The default is named by the plan, not by the time, so that the same command finds it again.
        let parts = || [serde_json::json!(planned.plan.suite).to_string(), wire::cases::rows(&planned.cases)];
        let name = || hex(&digest(parts().into_iter().chain(wire::operations::hash(&planned.cases.store)))[..4]);
        let part = planned.plan.shard().map(|shard| format!("-shard-{}-of-{}", shard.index, shard.count));
        let default = || Path::new("outputs").join(format!("run-{}{}", name(), part.unwrap_or_default()));
        let out = self.trials.out.clone().unwrap_or_else(default);
        let stager = Stager::new(&suite.settings, &planned.cases.store, &programs)?;
        std::fs::create_dir_all(&out).cannot("create", &out)?;
        let secrets = [suite.secrets(), vec![out.clone()]].concat();
        let runner = Runner::new(&planned, stager, RunOptions { secrets, ..options })?;
        let bar = output::progress(0, "trials");
        let ended = runner.run(&planned, &out, Spent::default(), &|event| match event {
            Event::Started { pending } => {
                let total = count(planned.plan.trials.len(), "trial");
                output::note(format!(
                    "Running {pending} of {total} in {}; sandbox: {}",
                    out.display(),
                    runner.sandbox_kind()
                ));
                bar.set_length(pending as u64);
            }
            Event::Recorded(row) => show_row(&bar, row),
        });
        bar.finish_and_clear();
        let ended = ended?;
        let why = visible(&ended.stopped.unwrap_or_default());
        show_run(&ended.run, &format!("The run stopped: {why}. The same command resumes it."))
    }
}

/// How trials are run, whatever they are.
#[derive(Args)]
pub struct Running {
    /// Trials at a time
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=512))]
    pub jobs: u16,
    /// The sandbox [default: the first of these that works, but never none]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    pub sandbox: Option<SandboxKind>,
    /// Start no trial once the run has cost this many dollars; needs --price
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// Start no trial once the run has used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl Running {
    /// Sets up the suite's agents, and has a signal stop the run. The caller adds what is to stay secret.
    pub fn options(&self, flags: &AgentFlags, suite: &LoadedSuite, workspaces: &Workspaces) -> Result<RunOptions> {
        let cancel = Cancel::default();
        let runtime = start_runtime(&cancel).cannot("start", "the runtime".as_ref())?;
        let agents = flags.agents(suite, self.jobs.into(), &runtime)?;
        if self
            .max_cost
            .is_some_and(|most| most.is_nan() || agents.values().any(|agent| agent.settings.prices.is_none()))
        {
            return Err(Error::input(
                "--max-cost needs a number, and --price for each agent: prices are never guessed",
            ));
        }
        Ok(RunOptions {
            agents,
            sandbox: self.sandbox,
            secrets: Vec::new(),
            workspaces: workspaces.folder(),
            jobs: self.jobs.into(),
            budget: Budget { max_cost: self.max_cost, max_tokens: self.max_tokens },
            cancel,
            validator: None,
        })
    }
}

/// A thread that drives network I/O for all trials, and turns Ctrl-C and SIGTERM into `cancel`.
fn start_runtime(cancel: &Cancel) -> std::io::Result<tokio::runtime::Handle> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let _entered = handle.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, cancel) = (signal(kind)?, cancel.clone());
        runtime.spawn(async move {
            signals.recv().await;
            cancel.set();
            signals.recv().await;
            std::process::exit(Status::Incomplete as i32)
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(handle.clone())
}

fn show_row(bar: &ProgressBar, row: &Row) {
    let is_fault = row.ending.is_fault();
    bar.inc((!is_fault).into());
    if is_fault || !std::io::stderr().is_terminal() {
        let grades = row.cases.iter().map(|case| format!(" {}", case.grade())).collect::<String>();
        let reason = row.ending.reason().map(|reason| format!(" ({})", visible(&reason))).unwrap_or_default();
        let (done, total, arm) = (bar.position(), bar.length().unwrap_or(0), &row.arm);
        bar.suspend(|| {
            output::note(format!(
                "[{done}/{total}] {} {} {}: {}{reason}{grades}",
                row.trial, arm.operation, arm.mode, row.ending
            ))
        });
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
        let (run, changed) = regrade(&self.run)?;
        output::note(format!("{} changed.", count(changed, "trial")));
        show_run(&run, "Finish them with the command that made the run.")
    }
}

/// Check this machine: programs, sandboxes, and each packaging inside the sandbox
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge doctor --sandbox landlock")]
pub struct Doctor {
    /// Try the packagings in this sandbox [default: the one that `run` would choose]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
}

impl Doctor {
    pub fn run(self) -> Result<Status> {
        let checks = doctor(self.sandbox, &Programs::beside_this_program()?);
        let mut table = Table::new(["check", "", "detail"]);
        for check in &checks {
            let failed = if check.needed { "FAILED" } else { "no" };
            let (verdict, detail) =
                check.result.as_ref().map_or_else(|error| (failed, error.to_string()), |detail| ("ok", detail.clone()));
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
