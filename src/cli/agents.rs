//! The flags that choose and reach agents.

use crate::factors::{checked, replace};
use std::path::Path;

use clap::Args;
use skillgauge::internal::agent::{Agent, Agents, Connection};
use skillgauge::internal::experiment::arm::agent_label;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::record::AgentSettings;
use skillgauge::internal::util::error::{Error, Result};
use tokio::runtime::Handle;

#[derive(Args)]
#[command(next_help_heading = "Agents (write AGENT=VALUE to set a value for one of several)")]
pub struct AgentFlags {
    /// openai:MODEL, openai-responses:MODEL or anthropic:MODEL; or claude-code, codex, gemini, opencode,
    /// letta, the path of a profile, or relay for a coding agent's own sub-agents, each with an optional :MODEL
    /// (repeatable)
    #[arg(long)]
    agent: Vec<String>,
    /// The model server, such as http://127.0.0.1:8080/v1 [default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL]
    #[arg(long, value_name = "URL")]
    base_url: Vec<String>,
    /// The variable that holds the key [default: the agent's usual one]
    #[arg(long, value_name = "NAME")]
    key_variable: Vec<String>,
    /// A header for every request; in 'api-key: $MY_KEY' the value is read from that variable (repeatable)
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Dollars for a million tokens: input=3,output=15,cached=0.3,cache-write=3.75
    #[arg(long, value_name = "PRICES")]
    price: Vec<String>,
    /// Reasoning effort, in the provider's words
    #[arg(long)]
    effort: Vec<String>,
    /// Chat Completions' name for the reply limit; Ollama needs max_tokens [default: max_completion_tokens]
    #[arg(long, value_name = "NAME")]
    token_field: Vec<String>,
    /// The anthropic-version header [default: 2023-06-01]
    #[arg(long, value_name = "DATE")]
    api_version: Vec<String>,
    /// Retries of a request before its trial counts a fault
    #[arg(long, value_name = "N", default_value_t = 6)]
    retries: u32,
    /// Give up on a request after this long, and retry it
    #[arg(long, value_name = "S", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    request_seconds: u32,

    /// Model calls in a trial [default: 30]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    trial_turns: Option<u64>,
    /// The agent's time in a trial [default: 1800]
    #[arg(long, value_name = "S", help_heading = LIMITS)]
    trial_seconds: Option<f64>,
    /// Tokens in a trial, over all its calls [default: 2000000]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    trial_tokens: Option<u64>,
    /// Tokens in one reply [default: 16384]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    reply_tokens: Option<u64>,
}

const LIMITS: &str = "Limits of a trial";

impl AgentFlags {
    pub fn apply(&self, mut suite: LoadedSuite) -> Result<LoadedSuite> {
        replace(&mut suite.settings.agents, &self.agent);
        let limits = &mut suite.settings.limits;
        limits.turns = self.trial_turns.unwrap_or(limits.turns);
        limits.seconds = self.trial_seconds.unwrap_or(limits.seconds);
        limits.tokens = self.trial_tokens.unwrap_or(limits.tokens);
        limits.reply_tokens = self.reply_tokens.unwrap_or(limits.reply_tokens);
        checked(suite)
    }

    /// What the flags say of the agent `name`. `all_names` are the agents that a flag's value may be written for.
    pub fn settings(&self, name: &str, all_names: &[String]) -> Result<AgentSettings> {
        let prices = value_for(name, all_names, &self.price).map(|text| text.parse()).transpose();
        let prices = prices.map_err(|problem| Error::input(format!("--price: {problem}")))?;
        Ok(AgentSettings { prices, effort: value_for(name, all_names, &self.effort), ..AgentSettings::default() })
    }

    /// Sets up the suite's agents, which are among `all_names`.
    pub fn agents(&self, suite: &LoadedSuite, all_names: &[String], jobs: usize, runtime: &Handle) -> Result<Agents> {
        // A profile that a flag names is found from here, and one that the suite names from the suite's folder.
        let folder = if self.agent.is_empty() { &suite.folder } else { Path::new("") };
        let mut agents = Agents::new();
        for name in &suite.settings.agents {
            let value = |values: &[String]| value_for(name, all_names, values);
            let settings = self.settings(name, all_names)?;
            let connection = Connection {
                base_url: value(&self.base_url),
                key_variable: value(&self.key_variable).map(checked_variable).transpose()?,
                headers: values_for(name, all_names, &self.header),
                api_version: value(&self.api_version),
                token_field: value(&self.token_field),
                retries: self.retries,
                request_seconds: self.request_seconds.into(),
                jobs,
            };
            agents.insert(agent_label(name), Agent::new(name, folder, settings, connection, runtime)?);
        }
        Ok(agents)
    }
}

pub fn no_agent() -> Error {
    Error::input("no agent is named; pass one, such as --agent anthropic:MODEL, or --agent relay for sub-agents")
}

/// The last of a flag's values that is written `AGENT=VALUE` for this agent, or else the last that names no agent.
fn value_for(agent: &str, all_agents: &[String], values: &[String]) -> Option<String> {
    values_for(agent, all_agents, values).pop()
}

/// A flag's values that name no agent, and then those that are written `AGENT=VALUE` for this one.
fn values_for(agent: &str, all_agents: &[String], values: &[String]) -> Vec<String> {
    let if_for = |agent: &str, value: &str| value.strip_prefix(agent)?.strip_prefix('=').map(str::to_owned);
    let for_all = values.iter().filter(|value| all_agents.iter().all(|agent| if_for(agent, value).is_none()));
    let for_this_agent = values.iter().filter_map(|value| if_for(agent, value));
    for_all.cloned().chain(for_this_agent).collect()
}

/// `--key-variable $KEY` would otherwise put the key itself into the next message.
fn checked_variable(name: String) -> Result<String> {
    let looks_like_name =
        name.chars().all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_');
    if !looks_like_name && std::env::var_os(&name).is_none() {
        return Err(Error::input(
            "--key-variable takes the name of a variable that is set, such as MY_KEY, not the key",
        ));
    }
    Ok(name)
}
