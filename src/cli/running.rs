//! The flags that `eval`, `run`, `judge` and `draft` share, which say how trials are run.

use std::sync::Arc;

use clap::Args;
use skillgauge::internal::agent::{Agent, Agents};
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::record::relay::Relay;
use skillgauge::internal::sandbox::SandboxKind;
use skillgauge::internal::sandbox::environment::Permissions;
use skillgauge::internal::trials::run::{Budget, RunOptions};
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::error::{Error, IoContext, Result};
use skillgauge::internal::util::text::{visible, visible_lines};
use tokio::signal::unix::{SignalKind, signal};

use crate::Status;
use crate::agents::AgentFlags;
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
            permissions: Permissions::default(),
            announce: |text| output::note(visible_lines(text)),
            sandbox: self.sandbox,
            secrets: Vec::new(),
            workspaces: workspaces.folder(),
            jobs: self.jobs.into(),
            budget: Budget { max_cost: self.max_cost, max_tokens: self.max_tokens },
            cancel: runtime.cancel.clone(),
            validator: None,
            relay: runtime.relay.clone(),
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
