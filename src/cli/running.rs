//! The flags that every command with an agent has, which say how trials are run.

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use skillgauge::internal::agent::{Agent, Agents};
use skillgauge::internal::author::run_series::RunSeries;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::Row;
use skillgauge::internal::record::Spent;
use skillgauge::internal::record::relay::Relay;
use skillgauge::internal::sandbox::SandboxKind;
use skillgauge::internal::sandbox::environment::Permissions;
use skillgauge::internal::trials::run::{Budget, Event, RunOptions};
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::error::{Error, IoContext, Result};
use skillgauge::internal::util::text::{count, visible, visible_lines};
use tokio::signal::unix::{SignalKind, signal};

use crate::Status;
use crate::agents::AgentFlags;
use crate::environment::EnvironmentFlags;
use crate::factors::one_of;
use crate::output;
use crate::trials::Workspaces;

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
    pub fn options(
        &self,
        flags: &AgentFlags,
        suite: &LoadedSuite,
        workspaces: &Workspaces,
        relay: &Arc<Relay>,
    ) -> Result<RunOptions> {
        let runtime = Runtime::start(relay)?;
        let agents = flags.agents(suite, &suite.settings.agents, self.jobs.into(), &runtime.handle)?;
        let options = self.options_for(agents, Agents::new(), &runtime, workspaces)?;
        introduce(&options);
        Ok(options)
    }

    /// For the trials of an author's suite, which have a player and what the user has granted.
    pub fn options_for_suite(
        &self,
        flags: &AgentFlags,
        environment: &EnvironmentFlags,
        suite: &LoadedSuite,
        runtime: &Runtime,
        workspaces: &Workspaces,
    ) -> Result<RunOptions> {
        let all_names: Vec<_> = suite.settings.agents.iter().chain(&environment.played_by).cloned().collect();
        let agents = flags.agents(suite, &all_names, self.jobs.into(), &runtime.handle)?;
        let player = environment.player(flags, &all_names, self.jobs, runtime)?;
        let options = self.options_for(agents, player, runtime, workspaces)?;
        Ok(RunOptions { permissions: environment.permissions()?, ..options })
    }

    /// `player` is the agent that is to play users, if one has been named.
    pub fn options_for(
        &self,
        agents: Agents,
        player: Agents,
        runtime: &Runtime,
        workspaces: &Workspaces,
    ) -> Result<RunOptions> {
        let all = || agents.values().chain(player.values());
        if all().any(Agent::is_relay) && (self.max_cost.is_some() || self.max_tokens.is_some()) {
            return Err(Error::input(
                "the relay sees no tokens, so it cannot keep --max-cost or --max-tokens; leave them out, and bound the \
                 work with --trials and --trial-turns",
            ));
        }
        let lacks_prices = all().any(|agent| agent.settings.prices.is_none());
        if self.max_cost.is_some_and(|most| most.is_nan() || lacks_prices) {
            return Err(Error::input(
                "--max-cost needs a number, and --price for each agent: prices are never guessed",
            ));
        }
        Ok(RunOptions {
            agents,
            player,
            sandbox: self.sandbox,
            jobs: self.jobs.into(),
            budget: Budget { max_cost: self.max_cost, max_tokens: self.max_tokens },
            ..runtime.options_without_agents(workspaces)
        })
    }
}

/// Says where each agent's key will go, before any request does, and where sub-agents' prompts will.
pub fn introduce(options: &RunOptions) {
    if options.uses_relay() {
        crate::relay::introduce(&options.relay, options.jobs);
    }
    for (name, agent) in options.agents.iter().chain(&options.player) {
        let name = visible(name);
        for server in agent.servers() {
            output::note(format!("Server for {name}: {}", visible(&server)));
        }
        if agent.secrets().has_ordinary_word() {
            output::note(format!(
                "warning: a key of {name} looks like ordinary text. Wherever the agent writes it, the saved copy will \
                 have [key], and so will what a judge reads or a draft says. A key under 8 characters is left alone."
            ));
        }
    }
}

/// A series of runs by the agent that `settings` names, which has spent nothing yet.
pub fn new_series<'a>(settings: &'a Suite, options: &'a dyn Fn() -> Result<RunOptions>) -> Result<RunSeries<'a>> {
    let programs = Programs::beside_this_program()?;
    Ok(RunSeries { settings, options, programs, report: show_in_series, spent: Spent::default() })
}

/// Shows the start of each run in a series, and its faults.
fn show_in_series(folder: &Path, event: Event) {
    match event {
        Event::Started { pending: 0 } => {}
        Event::Started { pending } => {
            output::note(visible(&format!("Running {} in {}", count(pending, "trial"), folder.display())));
        }
        Event::Recorded(row) if row.ending.is_fault() => note_fault(row),
        Event::Recorded(_) => {}
    }
}

/// What all the agents of one command share.
pub struct Runtime {
    pub handle: tokio::runtime::Handle,
    pub cancel: Cancel,
    pub relay: Arc<Relay>,
}

impl Runtime {
    pub fn start(relay: &Arc<Relay>) -> Result<Self> {
        let cancel = Cancel::default();
        let handle = start_runtime(&cancel).cannot("start", "the runtime".as_ref())?;
        Ok(Self { handle, cancel, relay: relay.clone() })
    }

    /// For trials that commands do, as many at a time as there are processors.
    pub fn options_without_agents(&self, workspaces: &Workspaces) -> RunOptions {
        RunOptions {
            agents: Agents::new(),
            player: Agents::new(),
            permissions: Permissions::default(),
            announce: |text| output::note(visible_lines(text)),
            sandbox: None,
            old_python: None,
            secrets: Vec::new(),
            workspaces: workspaces.folder(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            budget: Budget { max_cost: None, max_tokens: None },
            cancel: self.cancel.clone(),
            validator: None,
            relay: self.relay.clone(),
        }
    }
}

/// A thread that drives network I/O for all trials, and turns Ctrl-C and SIGTERM into `cancel`.
pub fn start_runtime(cancel: &Cancel) -> std::io::Result<tokio::runtime::Handle> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let _entered = handle.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = signal(kind)?;
        let cancel = cancel.clone();
        runtime.spawn(async move {
            signals.recv().await;
            cancel.set();
            // A second signal does not wait for the trials to stop.
            signals.recv().await;
            std::process::exit(Status::Incomplete as i32)
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(handle.clone())
}

pub fn note_fault(row: &Row) {
    output::note(format!("{}: fault ({})", row.trial, visible(&row.ending.reason().unwrap_or_default())));
}
