//! The agents that `run` drives.
//!
//! Where a new agent goes depends on what it is:
//!
//! - **A CLI** is a profile: a TOML file in `runners/agents/`, listed in `BUILT_IN` in `profile.rs`. If its events are
//!   in a new format, it also needs a reader in `transcript/`. `cli_agent/` runs every profile.
//!   The audit knows a CLI's tools by their names, which are in `grading/tool_kind.rs`.
//! - **A model API** is a file in `protocol/`. `built_in.rs` runs the same loop and `toolbox/` over every API.
//! - **A wholly new kind of agent**, such as `relay/`, is a variant of `Driver` below. `Agent::new` picks it by name,
//!   and the compiler points to each other method that needs it.
//!
//! Whatever the kind, the table in `ending/` decides what the end of a turn means.

mod built_in;
mod cli_agent;
mod client;
mod connection;
pub mod ending;
pub mod image;
mod json;
mod profile;
mod protocol;
pub mod relay;
mod request_limiter;
mod retry;
mod toolbox;
pub mod transcript;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::experiment::arm::agent_label;
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::operation::Tool;
use crate::experiment::plan::Planned;
use crate::experiment::suite::Limits;
use crate::process::programs::Programs;
use crate::record::relay::{RELAY_AGENT, Relay};
use crate::record::trajectory::{Speaker, Trajectory};
use crate::record::{AgentSettings, Ending, Limit, PeakContext, Relayed, Usage};
use crate::sandbox::{Cell, Grant, Sandbox};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
pub use crate::util::secret::Secrets;
use crate::workspace::Task;
use built_in::BuiltInAgent;
use cli_agent::CliAgent;
pub use connection::Connection;
use profile::Profile;
use protocol::Protocol;
use relay::{Line, RelayAgent};
pub use toolbox::Servers;

pub struct Agent {
    pub settings: AgentSettings,
    driver: Driver,
}

/// The kinds of agent.
enum Driver {
    /// The loop in this program, over a model API.
    BuiltIn(Box<BuiltInAgent>),
    /// Another program, which a profile describes.
    Cli(Box<CliAgent>),
    /// An orchestrator's sub-agents, with the built-in agent's tools.
    Relay(RelayAgent),
}

/// The agents of a run, by the name that arms use.
pub type Agents = BTreeMap<String, Agent>;

/// Everything that an agent is given for one trial.
pub struct Assignment<'a> {
    pub task: &'a Task<'a>,
    pub limits: &'a Limits,
    pub cancel: &'a Cancel,
    pub early_end: Option<EarlyEnd<'a>>,
    pub user: Option<User<'a>>,
    pub servers: &'a Arc<Servers>,
    /// The folder of the trial's run, and where it is to be offered if a sub-agent is to do it.
    pub run: &'a Path,
    pub relay: &'a Arc<Relay>,
}

/// Looks at what an agent has done so far, and gives a reason if the trial is to finish there.
pub type EarlyEnd<'a> = &'a dyn Fn(&Trajectory) -> Option<&'static str>;

/// Says what the user answers to the agent's latest reply, if anything. The error ends the trial.
pub type User<'a> = &'a dyn Fn(&Trajectory) -> std::result::Result<Option<String>, Stop>;

impl Assignment<'_> {
    /// The user's next turn, which is added to `trajectory`. `None` means that the agent's reply was its last.
    fn hear_user(&self, trajectory: &mut Trajectory) -> std::result::Result<Option<String>, Stop> {
        let Some(user) = self.user else { return Ok(None) };
        let answer = user(trajectory)?;
        if let Some(answer) = &answer {
            trajectory.push(Speaker::User, answer);
        }
        Ok(answer)
    }
}

pub struct Attempt {
    pub stop: Stop,
    /// What the server or the program gave as the reason for it.
    pub raw_reason: Option<String>,
    pub trajectory: Trajectory,
    pub usage: Usage,
    /// Only the built-in agent knows it.
    pub peak_context: Option<PeakContext>,
    /// The time that the agent took, without waiting to retry.
    pub seconds: f64,
    pub retries: u32,
    /// How many of those had each reason, where that is known.
    pub retry_reasons: BTreeMap<String, u32>,
    /// What the agent printed, if it is a CLI.
    pub events: Option<Vec<u8>>,
    /// What passed, if it is a sub-agent, and the line to it, which is to be kept until the trial is saved.
    pub relayed: Option<Relayed>,
    pub line: Option<Line>,
}

impl Attempt {
    fn new(stop: Stop, trajectory: Trajectory, usage: Usage) -> Self {
        Self {
            stop,
            raw_reason: None,
            trajectory,
            usage,
            peak_context: None,
            seconds: 0.0,
            retries: 0,
            retry_reasons: BTreeMap::new(),
            events: None,
            relayed: None,
            line: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    ModelError,
    Refused,
    Limit(Limit),
    /// Another attempt may go better.
    Fault(String),
    /// No attempt will, until a person acts.
    Fatal(String),
    Cancelled,
}

impl Stop {
    pub fn ending(&self) -> Ending {
        match self {
            Self::Finished => Ending::Finished,
            Self::ModelError => Ending::ModelError,
            Self::Refused => Ending::Refused,
            Self::Limit(limit) => Ending::Limit(limit.clone()),
            Self::Fault(reason) => Ending::Fault(reason.clone()),
            Self::Fatal(reason) => Ending::Fatal(reason.clone()),
            Self::Cancelled => Ending::Fault("the run was stopped".into()),
        }
    }
}

impl Agent {
    /// `name` is a protocol, `relay`, a built-in profile or a profile's path from `folder`, then `:MODEL`.
    pub fn new(
        name: &str,
        folder: &Path,
        mut settings: AgentSettings,
        connection: Connection,
        runtime: &tokio::runtime::Handle,
    ) -> Result<Self> {
        let (kind, model) = name.split_once(':').unwrap_or((name, ""));
        let driver = if let Ok(protocol) = kind.parse::<Protocol>() {
            if model.is_empty() {
                return Err(Error::input(format!("agent {name} needs a model, as in {kind}:MODEL")));
            }
            settings.version = env!("CARGO_PKG_VERSION").into();
            let agent = BuiltInAgent::new(protocol, model, settings.effort.clone(), connection, runtime)?;
            Driver::BuiltIn(Box::new(agent))
        } else if kind == RELAY_AGENT {
            settings.version = env!("CARGO_PKG_VERSION").into();
            Driver::Relay(RelayAgent::new(&settings)?)
        } else if let Some(profile) = Profile::load(kind, folder)? {
            settings.profile = Some(profile.hash.clone());
            let agent = CliAgent::new(&agent_label(kind), model, profile, settings.effort.as_deref(), &connection)?;
            Driver::Cli(Box::new(agent))
        } else {
            return Err(unknown_agent(kind));
        };
        Ok(Self { settings, driver })
    }

    /// Whether it is an orchestrator's sub-agents.
    pub fn is_relay(&self) -> bool {
        matches!(self.driver, Driver::Relay(_))
    }

    /// Refuses a plan that asks for something which it cannot do.
    pub fn check_plan(&self, planned: &Planned) -> Result<()> {
        match &self.driver {
            Driver::BuiltIn(_) => Ok(()),
            Driver::Relay(_) => refuse_unloading(planned, "a sub-agent"),
            Driver::Cli(agent) => refuse_unloading(planned, "an agent CLI").and_then(|()| agent.check_plan(planned)),
        }
    }

    /// Checks that it can work with the image and the network of `grant`. `scratch` is for a workspace.
    pub fn check_in(&self, sandbox: &Sandbox, grant: &Grant, scratch: &Path) -> Result<()> {
        match &self.driver {
            Driver::BuiltIn(_) | Driver::Relay(_) => Ok(()),
            Driver::Cli(agent) => agent.check_in(sandbox, grant, scratch),
        }
    }

    /// Finds the programs that it needs, and sees that they start. It calls no model.
    pub fn find_programs(&mut self, sandbox: &Sandbox, programs: &Programs) -> Result<()> {
        match &mut self.driver {
            Driver::BuiltIn(_) => {}
            Driver::Relay(agent) => agent.find_program(programs)?,
            Driver::Cli(agent) => self.settings.version = agent.find_version(sandbox, programs)?,
        }
        Ok(())
    }

    /// Where in a workspace the agent looks for skills.
    pub fn skills_folder(&self) -> &str {
        match &self.driver {
            Driver::BuiltIn(_) | Driver::Relay(_) => SKILLS_FOLDER,
            Driver::Cli(agent) => agent.skills_folder(),
        }
    }

    /// Adds what the agent itself needs from the sandbox to what a trial is granted.
    pub fn extend_grant(&self, grant: Grant) -> Grant {
        match &self.driver {
            Driver::BuiltIn(_) | Driver::Relay(_) => grant,
            Driver::Cli(agent) => agent.extend_grant(grant),
        }
    }

    /// What must be taken out of an attempt, and of the files that it left, before they are saved or shown.
    pub fn secrets(&self) -> &Secrets {
        match &self.driver {
            Driver::BuiltIn(agent) => agent.secrets(),
            Driver::Cli(agent) => agent.secrets(),
            Driver::Relay(agent) => &agent.secrets,
        }
    }

    /// Each server that it is known to use, with the flag or variable that chose it, and without secrets.
    pub fn servers(&self) -> Vec<String> {
        let addresses = match &self.driver {
            Driver::BuiltIn(agent) => vec![agent.address()],
            Driver::Cli(agent) => agent.addresses(),
            Driver::Relay(_) => Vec::new(),
        };
        let mut servers: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        for server in &mut servers {
            self.secrets().redact(server);
        }
        servers
    }

    /// What the agent started in `cell` is left running. The error is for a trial that could not be set up, and so cost
    /// nothing.
    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Result<Attempt> {
        let mut attempt = match &self.driver {
            Driver::BuiltIn(agent) => agent.attempt(assignment, cell),
            Driver::Cli(agent) => agent.attempt(assignment, cell),
            Driver::Relay(agent) => agent.attempt(assignment, cell)?,
        };
        if let Some(fault) = assignment.servers.fault(cell) {
            attempt.stop = Stop::Fault(fault);
        }
        attempt.trajectory.set_workspace(&cell.workspace().to_string_lossy());
        attempt.usage.cost_usd = self.settings.prices.and_then(|prices| prices.cost(&attempt.usage));
        attempt.trajectory.set_usage(&attempt.usage);
        Ok(attempt)
    }
}

/// Refuses a plan that offers `unload_skill`, for an `agent` that keeps its own context.
pub fn refuse_unloading(planned: &Planned, agent: &str) -> Result<()> {
    if planned.cases.store.definitions.values().any(|definition| definition.allows(Tool::UnloadSkill)) {
        let remedy = "take it out of `tools`, or use the built-in agent";
        return Err(Error::input(format!("the suite offers unload_skill, which {agent} cannot be given; {remedy}")));
    }
    Ok(())
}

fn unknown_agent(kind: &str) -> Error {
    let mut known: Vec<_> = Protocol::ALL.iter().map(|protocol| protocol.name()).collect();
    known.extend(profile::BUILT_IN.map(|(name, _)| name));
    known.push(RELAY_AGENT);
    Error::input(format!("{} (or give the path of a profile)", unknown("agent", kind, &known)))
}
