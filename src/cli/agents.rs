//! The flags that choose and reach agents.

use clap::Args;
use skillgauge::internal::agent::{Agent, Agents, Connection, Settings};
use skillgauge::internal::error::{Error, Result};
use skillgauge::internal::suite::Suite;

use crate::factors::{checked, replace};

#[derive(Args)]
#[command(next_help_heading = "Agents (write AGENT=VALUE to set a value for one of several)")]
pub struct AgentFlags {
    /// openai:MODEL, openai-responses:MODEL or anthropic:MODEL (repeatable)
    #[arg(long)]
    agent: Vec<String>,
    /// The model server, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Vec<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_variable: Vec<String>,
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
    pub fn apply(&self, mut suite: Suite) -> Result<Suite> {
        replace(&mut suite.agents, &self.agent);
        if suite.agents.is_empty() {
            return Err(Error::new("no agent is named; pass one, such as --agent anthropic:MODEL"));
        }
        let limits = &mut suite.limits;
        limits.turns = self.trial_turns.unwrap_or(limits.turns);
        limits.seconds = self.trial_seconds.unwrap_or(limits.seconds);
        limits.tokens = self.trial_tokens.unwrap_or(limits.tokens);
        limits.reply_tokens = self.reply_tokens.unwrap_or(limits.reply_tokens);
        checked(suite)
    }

    pub fn agents(&self, suite: &Suite, jobs: usize, runtime: &tokio::runtime::Handle) -> Result<Agents> {
        let agent = |name: &String| {
            let value = |values: &[String]| {
                let own =
                    |agent: &str, value: &'_ String| value.strip_prefix(agent)?.strip_prefix('=').map(str::to_owned);
                let shared = values.iter().rfind(|value| suite.agents.iter().all(|agent| own(agent, value).is_none()));
                values.iter().rev().find_map(|value| own(name, value)).or(shared.cloned())
            };
            let prices = value(&self.price).map(|text| text.parse()).transpose();
            let prices = prices.map_err(|problem| Error::new(format!("--price: {problem}")))?;
            let connection = Connection {
                base_url: value(&self.base_url),
                key_variable: value(&self.key_variable),
                api_version: value(&self.api_version),
                token_field: value(&self.token_field),
                retries: self.retries,
                request_seconds: self.request_seconds.into(),
                jobs,
            };
            let settings = Settings { prices, effort: value(&self.effort), ..Settings::default() };
            Ok((name.clone(), Agent::new(name, settings, connection, runtime)?))
        };
        suite.agents.iter().map(agent).collect()
    }
}
