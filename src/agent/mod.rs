//! The agents that `run` drives.

mod built_in;
mod client;
mod failure;
mod gate;
pub mod prices;
mod protocol;
mod toolbox;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::record::Usage;
use crate::sandbox::Cell;
use crate::suite::Limits;
use crate::trajectory::Trajectory;
use crate::workspace::Task;
use built_in::BuiltIn;
use prices::Prices;
use protocol::Protocol;

/// What changes an agent's results. A run records it, and resumes only with the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub version: String,
    pub effort: Option<String>,
    pub prices: Option<Prices>,
}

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
    pub settings: Settings,
    driver: Driver,
}

enum Driver {
    BuiltIn(BuiltIn),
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
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    Limit(&'static str),
    /// Another attempt may go better.
    Fault(String),
    /// No attempt will, until a person acts.
    Fatal(String),
    Cancelled,
}

impl Agent {
    /// Checks all that can be checked without calling the model.
    pub fn new(
        name: &str,
        mut settings: Settings,
        connection: Connection,
        runtime: &tokio::runtime::Handle,
    ) -> Result<Self> {
        let (kind, model) = name.split_once(':').unwrap_or((name, ""));
        let protocol: Protocol = kind.parse().map_err(|problem| Error::new(format!("agent {name}: {problem}")))?;
        if model.is_empty() {
            return Err(Error::new(format!("agent {name} needs a model, as in {kind}:MODEL")));
        }
        settings.version = env!("CARGO_PKG_VERSION").into();
        let driver = Driver::BuiltIn(BuiltIn::new(protocol, model, settings.effort.clone(), connection, runtime)?);
        Ok(Self { settings, driver })
    }

    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Attempt {
        let mut attempt = match &self.driver {
            Driver::BuiltIn(agent) => agent.attempt(assignment, cell),
        };
        attempt.usage.cost_usd = self.settings.prices.and_then(|prices| prices.cost(&attempt.usage));
        attempt.trajectory.set_usage(&attempt.usage);
        attempt
    }
}

/// Replaces a key wherever a server or a program has echoed it. A very short one is no secret, and
/// replacing it would damage ordinary text.
fn redact(text: &str, key: &str) -> String {
    if key.len() < 8 { text.to_owned() } else { text.replace(key, "[key]").replace(&key.replace('/', "\\/"), "[key]") }
}
