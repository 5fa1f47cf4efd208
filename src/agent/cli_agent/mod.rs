//! An agent that is a program of its own, such as a coding CLI.
//!
//! This file makes one from its profile, and checks that it can do what a run asks. `launch.rs` starts it in a
//! sandbox, and `attempt.rs` gives it a trial.

mod attempt;
mod installed;
mod launch;

use reqwest::Url;

use super::Connection;
use super::client::{is_loopback, parse_url};
use super::profile::{Feature, Profile};
use super::secret::redact_file;
use crate::experiment::operation::{Definition, OperationName, Tool};
use crate::experiment::plan::Planned;
use crate::sandbox::Grant;
use crate::util::error::{Error, Result};
use installed::InstalledProgram;

pub struct CliAgent {
    profile: Profile,
    name: String,
    model: String,
    effort: String,
    /// The model server's address without `/v1`, or empty if none was given.
    base_url: String,
    credential: Option<Credential>,
    program: InstalledProgram,
    needed_programs: Vec<InstalledProgram>,
    /// `find_version` sets this and `version`.
    is_sandboxed: bool,
    version: String,
}

struct Credential {
    /// The variable in which the program looks for its key.
    variable: String,
    key: String,
}

impl CliAgent {
    pub fn new(
        name: &str,
        model: &str,
        profile: Profile,
        effort: Option<&str>,
        connection: &Connection,
    ) -> Result<Self> {
        let program = InstalledProgram::find(&profile.program, &profile, name)?;
        let mut needed_programs = Vec::new();
        for needed in &profile.needs {
            needed_programs.push(InstalledProgram::find(needed, &profile, name)?);
        }
        let url = connection.base_url.as_deref().map(parse_url).transpose()?;
        let credential = Credential::read(&profile, connection, url.as_ref())?;

        let agent = Self {
            profile,
            name: name.to_owned(),
            model: model.to_owned(),
            effort: effort.unwrap_or_default().to_owned(),
            base_url: url.as_ref().map(without_api_version).unwrap_or_default(),
            credential,
            program,
            needed_programs,
            is_sandboxed: true,
            version: String::new(),
        };
        if url.is_some() {
            agent.require(Feature::BaseUrl)?;
        }
        if !agent.effort.is_empty() {
            agent.require(Feature::Effort)?;
        }
        Ok(agent)
    }

    /// Refuses a plan that takes away a tool which this agent cannot be made to do without.
    pub fn check_plan(&self, planned: &Planned) -> Result<()> {
        let trials = &planned.plan.trials;
        if trials.iter().any(|trial| !trial.arm.has_shell()) {
            self.require(Feature::NoShell)?;
        }
        for (operation, definition) in &planned.cases.store.definitions {
            if trials.iter().any(|trial| trial.arm.operation == *operation) {
                self.check_tools(*operation, definition)?;
            }
        }
        Ok(())
    }

    /// A profile can take away the shell, and no other tool.
    fn check_tools(&self, operation: OperationName, definition: &Definition) -> Result<()> {
        for &tool in Tool::ALL {
            let must_be_allowed = match tool {
                Tool::Bash => false,
                Tool::ReadFile | Tool::WriteFile => true,
                Tool::LoadSkill => !definition.skill_name.is_empty(),
            };
            if must_be_allowed && !definition.allows(tool) {
                let remedy = "add it to `tools`, or use the built-in agent";
                return Err(Error::input(format!(
                    "{operation} is to run without {tool}, which {} cannot enforce; {remedy}",
                    self.name
                )));
            }
        }
        if !definition.allows(Tool::Bash) {
            self.require(Feature::NoShell)?;
        }
        Ok(())
    }

    fn require(&self, feature: Feature) -> Result<()> {
        if self.profile.supports.contains(&feature) {
            return Ok(());
        }
        Err(Error::input(format!(
            "the profile of {} does not list `{feature}` under `supports`; leave that setting out",
            self.name
        )))
    }

    pub fn skills_folder(&self) -> &str {
        &self.profile.skills_folder
    }

    /// Lets the sandbox show the programs, with their packages and libraries, and the network.
    pub fn extend_grant(&self, grant: Grant) -> Grant {
        let mut read: Vec<_> = self.all_programs().flat_map(InstalledProgram::paths_to_read).collect();
        for path in &self.profile.readable {
            if let Ok(path) = self.profile.folder.join(path).canonicalize() {
                read.push(path);
            }
        }
        Grant { network: true, read, ..grant }
    }

    pub fn redact(&self, file: &mut Vec<u8>) {
        if let Some(credential) = &self.credential {
            redact_file(file, &credential.key);
        }
    }

    fn all_programs(&self) -> impl Iterator<Item = &InstalledProgram> {
        std::iter::once(&self.program).chain(&self.needed_programs)
    }
}

impl Credential {
    /// Reads the one variable that the user named, or else the profile's first. `None` if there is neither.
    fn read(profile: &Profile, connection: &Connection, server: Option<&Url>) -> Result<Option<Self>> {
        let usual_variable = profile.key_variables.first();
        let Some(user_variable) = connection.key_variable.as_ref().or(usual_variable) else { return Ok(None) };

        let mut key = std::env::var(user_variable).unwrap_or_default().trim().to_owned();
        if key.is_empty() {
            if !server.is_some_and(is_loopback) {
                return Err(Error::input(format!(
                    "{user_variable} is not set; set it, or name another variable with --key-variable"
                )));
            }
            key = "none".into();
        }

        // The program looks only in the variables that its profile lists.
        let variable = match usual_variable {
            Some(usual) if !profile.key_variables.contains(user_variable) => usual,
            _ => user_variable,
        };
        Ok(Some(Self { variable: variable.clone(), key }))
    }
}

fn without_api_version(url: &Url) -> String {
    url.as_str().trim_end_matches('/').trim_end_matches("/v1").to_owned()
}
