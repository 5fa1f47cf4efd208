//! The agents that `run` drives.

mod built_in;
mod client;
mod failure;
mod image;
mod profile;
mod program;
mod protocol;
mod request_limiter;
mod toolbox;
pub mod transcript;

use std::collections::BTreeMap;
use std::path::Path;

use crate::experiment::arm::agent_label;
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::plan::Planned;
use crate::experiment::suite::Limits;
use crate::record::trajectory::Trajectory;
use crate::record::{AgentSettings, Limit, Usage};
use crate::sandbox::{Cell, Grant, Sandbox};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
use crate::workspace::Task;
use built_in::BuiltIn;
pub use failure::limit_in;
use profile::{Feature, Profile};
use program::Program;
use protocol::Protocol;

/// How to reach an agent's model. None of it is recorded.
#[derive(Clone, Default)]
pub struct Connection {
    pub base_url: Option<String>,
    /// The variable that holds the key, if not the usual one.
    pub key_variable: Option<String>,
    pub api_version: Option<String>,
    pub token_field: Option<String>,
    pub retries: u32,
    pub request_seconds: f64,
    pub jobs: usize,
}

pub struct Agent {
    pub settings: AgentSettings,
    driver: Driver,
}

enum Driver {
    BuiltIn(Box<BuiltIn>),
    Program(Box<Program>),
}

/// The agents of a run, by the name that arms use.
pub type Agents = BTreeMap<String, Agent>;

/// Everything that an agent is given for one trial.
pub struct Assignment<'a> {
    pub task: &'a Task<'a>,
    pub limits: &'a Limits,
    pub cancel: &'a Cancel,
}

pub struct Attempt {
    pub stop: Stop,
    pub trajectory: Trajectory,
    pub usage: Usage,
    /// The agent's own time, without waiting to retry.
    pub seconds: f64,
    pub retries: u32,
    /// What an agent's own program printed.
    pub events: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    Limit(Limit),
    /// Another attempt may go better.
    Fault(String),
    /// No attempt will, until a person acts.
    Fatal(String),
    Cancelled,
}

impl Agent {
    /// `name` is a protocol, a built-in profile or a profile's path from `folder`, then `:MODEL`.
    pub fn new(
        name: &str,
        folder: &Path,
        mut settings: AgentSettings,
        connection: Connection,
        runtime: &tokio::runtime::Handle,
    ) -> Result<Self> {
        let (kind, model) = name.split_once(':').unwrap_or((name, ""));
        let driver = if let Ok(protocol) = kind.parse() {
            if model.is_empty() {
                return Err(Error::input(format!("agent {name} needs a model, as in {kind}:MODEL")));
            }
            settings.version = env!("CARGO_PKG_VERSION").into();
            Driver::BuiltIn(BuiltIn::new(protocol, model, settings.effort.clone(), connection, runtime)?.into())
        } else if let Some(profile) = Profile::load(kind, folder)? {
            settings.profile = Some(profile.hash.clone());
            Driver::Program(
                Program::new(&agent_label(kind), model, profile, settings.effort.as_deref(), &connection)?.into(),
            )
        } else {
            let known: Vec<_> = Protocol::ALL
                .iter()
                .map(|protocol| protocol.name())
                .chain(profile::BUILT_IN.map(|(name, _)| name))
                .collect();
            return Err(Error::input(format!("{} (or give the path of a profile)", unknown("agent", kind, &known))));
        };
        Ok(Self { settings, driver })
    }

    /// Checks all that can be checked without calling the model.
    pub fn check(&mut self, Planned { plan, cases, .. }: &Planned, sandbox: &Sandbox) -> Result<()> {
        if let Driver::Program(program) = &mut self.driver {
            program.require(Feature::NoShell, plan.trials.iter().any(|trial| !trial.arm.has_shell()))?;
            for (name, definition) in &cases.store.definitions {
                if plan.trials.iter().any(|trial| trial.arm.operation == *name) {
                    program.require_tools(*name, definition)?;
                }
            }
            program.find_version(sandbox)?;
            self.settings.version = program.version.clone();
        }
        Ok(())
    }

    fn program(&self) -> Option<&Program> {
        if let Driver::Program(program) = &self.driver { Some(program) } else { None }
    }

    pub fn skills_folder(&self) -> &str {
        self.program().map_or(SKILLS_FOLDER, |program| &program.profile.skills_folder)
    }

    pub fn extend(&self, grant: Grant) -> Grant {
        if let Some(program) = self.program() { program.extend(grant) } else { grant }
    }

    /// A program's own tools can reach its key, and so could have put it in a file.
    pub fn redact(&self, file: &mut Vec<u8>) {
        let key = self.program().and_then(|program| program.credential.as_ref()).map(|(_, key)| key);
        if let Some(key) =
            key.filter(|key| key.len() >= SHORTEST_KEY && memchr::memmem::find(file, key.as_bytes()).is_some())
        {
            *file = redact(&String::from_utf8_lossy(file), key).into();
        }
    }

    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Attempt {
        let mut attempt = match &self.driver {
            Driver::BuiltIn(agent) => agent.attempt(assignment, cell),
            Driver::Program(agent) => agent.attempt(assignment, cell),
        };
        attempt.trajectory.set_workspace(&cell.workspace().to_string_lossy());
        attempt.usage.cost_usd = self.settings.prices.and_then(|prices| prices.cost(&attempt.usage));
        attempt.trajectory.set_usage(&attempt.usage);
        attempt
    }
}

/// A shorter one is no secret, and replacing it would damage ordinary text.
const SHORTEST_KEY: usize = 8;

/// Replaces a key wherever a server or a program has echoed it.
fn redact(text: &str, key: &str) -> String {
    if key.len() < SHORTEST_KEY {
        text.to_owned()
    } else {
        text.replace(key, "[key]").replace(&key.replace('/', "\\/"), "[key]")
    }
}
