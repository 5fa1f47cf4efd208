//! The flags that stand for the keys of a suite's `[environment]`, and those that grant what a suite cannot.

use clap::Args;
use serde_json::{Value, json};
use skillgauge::internal::agent::Agents;
use skillgauge::internal::experiment::environment::NetworkHost;
use skillgauge::internal::load::{LoadedSuite, is_variable_name};
use skillgauge::internal::sandbox::environment::Permissions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::secret::SHORTEST_KEY;
use skillgauge::internal::util::text::visible;

use crate::agents::AgentFlags;
use crate::output;
use crate::running::Runtime;

#[derive(Args)]
#[command(next_help_heading = "Environment (each adds to the suite's)")]
pub struct EnvironmentFlags {
    /// Install dependencies once with this, such as 'pip install pillow'; needs --allow-setup
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Run trials in the image that this builds; needs --allow-setup
    #[arg(long, value_name = "FILE", conflicts_with = "image")]
    dockerfile: Option<String>,
    /// Run trials in this image; needs --allow-setup
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// Start this in each trial, and wait for its port (repeatable)
    #[arg(long, value_name = "PORT=COMMAND", value_parser = port_and_command)]
    service: Vec<(u16, String)>,
    /// Set this in each trial (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    variable: Vec<(String, String)>,
    /// Give the agent the tools of this MCP server (repeatable)
    #[arg(long, value_name = "NAME=COMMAND", value_parser = name_and_value)]
    toolbox: Vec<(String, String)>,
    /// Give it tools whose results are the files in this folder (repeatable)
    #[arg(long, value_name = "NAME=DIR", value_parser = name_and_value)]
    toolbox_results: Vec<(String, String)>,
    /// Run this tool only if the case approves it (repeatable)
    #[arg(long, value_name = "TOOLBOX.TOOL", value_parser = toolbox_and_tool)]
    confirm: Vec<(String, String)>,
    /// Give every arm this skill, which the measured one needs (repeatable)
    #[arg(long, value_name = "SKILL")]
    companion: Vec<String>,
    /// Set up each case's workspace with this, before any `prepare` of the case's own
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// A file or folder that those commands need, and do not name (repeatable)
    #[arg(long, value_name = "PATH")]
    environment_file: Vec<String>,
    /// The agent that plays a case's `user` [default: the first --agent]
    #[arg(long, value_name = "AGENT")]
    pub played_by: Option<String>,

    /// Let `setup` run, and images be built or pulled, with the network
    #[arg(long, help_heading = GRANTS)]
    allow_setup: bool,
    /// Let trials reach NAME, *.NAME or NAME:PORT (repeatable)
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = GRANTS)]
    allow_host: Vec<NetworkHost>,
    /// Give trials this variable of yours, and keep its value out of the run (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = GRANTS)]
    secret: Vec<String>,
}

const GRANTS: &str = "What a suite can ask for, and only you can grant";

impl EnvironmentFlags {
    pub fn apply(&self, mut suite: LoadedSuite) -> LoadedSuite {
        let mut add = |flag: &str, key: &str, value: Value| suite.environment.add_flag(flag, key, &value);
        for (key, value) in [
            ("setup", &self.setup),
            ("dockerfile", &self.dockerfile),
            ("image", &self.image),
            ("prepare", &self.prepare),
        ] {
            if let Some(value) = value {
                add(&format!("--{key}"), key, json!(value));
            }
        }
        for (port, command) in &self.service {
            add("--service", "services", json!([{ "command": command, "port": port }]));
        }
        for (name, value) in &self.variable {
            add("--variable", "variables", json!({ name: value }));
        }
        for (name, command) in &self.toolbox {
            add("--toolbox", "toolboxes", json!({ name: { "command": command } }));
        }
        for (name, folder) in &self.toolbox_results {
            add("--toolbox-results", "toolboxes", json!({ name: { "results": folder } }));
        }
        for (name, tool) in &self.confirm {
            add("--confirm", "toolboxes", json!({ name: { "confirm": [tool] } }));
        }
        for skill in &self.companion {
            add("--companion", "companions", json!([skill]));
        }
        for path in &self.environment_file {
            add("--environment-file", "files", json!([path]));
        }
        suite
    }

    /// The agent that `--played-by` names, which is among `all_names`. Without that flag there is none.
    pub fn player(&self, flags: &AgentFlags, all_names: &[String], jobs: u16, runtime: &Runtime) -> Result<Agents> {
        let mut playing = LoadedSuite::default();
        playing.settings.agents.extend(self.played_by.clone());
        flags.agents(&playing, all_names, jobs.into(), &runtime.handle)
    }

    pub fn permissions(&self) -> Result<Permissions> {
        let secrets = self.secret.iter().map(|name| Ok((name.clone(), secret_value(name)?))).collect::<Result<_>>()?;
        Ok(Permissions { setup: self.allow_setup, hosts: self.allow_host.clone(), secrets })
    }

    /// For a dry run, which lists what the suite asks for too.
    pub fn list_grants(&self) -> Result<()> {
        for host in &self.allow_host {
            output::line(format!("--allow-host lets trials reach:\n    {host}\n"))?;
        }
        for name in self.permissions()?.secrets.keys() {
            output::line(format!("--secret gives trials your variable:\n    {}\n", visible(name)))?;
        }
        Ok(())
    }
}

/// `--secret $TOKEN` and `--secret TOKEN=value` must not put the secret itself into the message.
fn secret_value(name: &str) -> Result<String> {
    let Some(value) = is_variable_name(name).then(|| std::env::var(name).ok()).flatten() else {
        if is_variable_name(name)
            && !name.contains(|letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit())
        {
            return Err(Error::input(format!("--secret {name} needs a variable that is set; export {name}")));
        }
        return Err(Error::input(
            "--secret takes the name of a variable that is set, such as API_TOKEN, not its value",
        ));
    };
    if value.len() < SHORTEST_KEY {
        return Err(Error::input(format!(
            "--secret {name} has under {SHORTEST_KEY} characters, too few to be taken out of what is saved; if it is no \
             secret, use --variable"
        )));
    }
    Ok(value)
}

fn name_and_value(written: &str) -> std::result::Result<(String, String), String> {
    match written.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write a name, then `=`, then the rest".into()),
    }
}

fn port_and_command(written: &str) -> std::result::Result<(u16, String), String> {
    let parts = written.split_once('=').and_then(|(port, command)| Some((port.parse().ok()?, command.into())));
    parts.ok_or("write it as in '8080=python3 server.py'".into())
}

fn toolbox_and_tool(written: &str) -> std::result::Result<(String, String), String> {
    let (toolbox, tool) = written.split_once('.').ok_or("write it as in tracker.delete_ticket")?;
    Ok((toolbox.into(), tool.into()))
}
