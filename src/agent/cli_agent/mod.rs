//! An agent that is a program of its own, such as a coding CLI.
//!
//! This file makes one from its profile, and checks that it can do what a run asks. `launch.rs` starts it in a
//! sandbox, and `attempt.rs` gives it a trial.

mod attempt;
mod installed;
mod launch;
mod network;
mod toolboxes;
mod watch;

use super::Connection;
use super::connection::{Access, Address, Key, variable};
use super::profile::{Feature, Profile};
use crate::experiment::environment::NetworkHost;
use crate::experiment::operation::{Definition, OperationName, Tool};
use crate::experiment::plan::Planned;
use crate::process::programs::Programs;
use crate::sandbox::Grant;
use crate::util::error::{Error, Result};
use crate::util::secret::Secrets;
use crate::workspace::Task;
use installed::InstalledProgram;
use network::Network;

pub struct CliAgent {
    profile: Profile,
    name: String,
    model: String,
    effort: String,
    access: Access,
    /// The servers that the program finds in variables by itself.
    own_addresses: Vec<Address>,
    network: Network,
    credential: Option<Credential>,
    program: InstalledProgram,
    needed_programs: Vec<InstalledProgram>,
    /// `find_version` sets this and all that follows.
    is_sandboxed: bool,
    version: String,
    programs: Option<Programs>,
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
        for optional in &profile.may_need {
            needed_programs.extend(InstalledProgram::find(optional, &profile, name).ok());
        }

        let mut access = Access::new(connection, &profile.usual_variables())?;
        let own_addresses = if access.address.is_none() { own_addresses(&profile)? } else { Vec::new() };
        for address in &own_addresses {
            address.add_secrets_to(&mut access.secrets);
        }
        let has_local_server = access.address.iter().chain(&own_addresses).any(Address::is_loopback);
        let agent = Self {
            name: name.to_owned(),
            model: model.to_owned(),
            effort: effort.unwrap_or_default().to_owned(),
            credential: Credential::for_program(&profile, connection, access.key.as_ref()),
            network: Network::from_environment(has_local_server, &mut access.secrets),
            access,
            own_addresses,
            profile,
            program,
            needed_programs,
            is_sandboxed: true,
            version: String::new(),
            programs: None,
        };
        agent.check_settings()?;
        Ok(agent)
    }

    /// Refuses a setting that the profile would ignore.
    fn check_settings(&self) -> Result<()> {
        if let Some(address) = &self.access.address {
            self.require(Feature::BaseUrl)?;
            if self.profile.refuses_query && !address.query().is_empty() {
                return Err(Error::input(format!(
                    "{} cannot send the query in {}; leave it out, or use another agent",
                    self.name,
                    address.source()
                )));
            }
        }
        if !self.access.headers.is_empty() {
            self.require(Feature::Headers)?;
        }
        if !self.effort.is_empty() {
            self.require(Feature::Effort)?;
        }
        Ok(())
    }

    /// Refuses a plan that takes away a tool which this agent cannot be made to do without.
    pub fn check_plan(&self, planned: &Planned) -> Result<()> {
        let trials = &planned.plan.trials;
        if trials.iter().any(|trial| !trial.arm.has_shell()) {
            self.require(Feature::NoShell)?;
        }
        for trial in trials {
            let task = Task::bare(trial, &planned.cases)?;
            let lack = if task.setting().user.is_some() && !self.supports(Feature::Resume) {
                format!("has a conversation, and {} cannot resume one", self.name)
            } else if !task.toolboxes().is_empty() && !self.supports(Feature::Toolboxes) {
                format!("has toolboxes, and {} cannot be given any", self.name)
            } else {
                continue;
            };
            let case = trial.cases.join(", ");
            return Err(Error::input(format!("the case {case} {lack}; use another agent, or add that to its profile")));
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
                Tool::Bash | Tool::UnloadSkill => false,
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

    fn supports(&self, feature: Feature) -> bool {
        self.profile.supports.contains(&feature)
    }

    fn require(&self, feature: Feature) -> Result<()> {
        if self.supports(feature) {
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

    /// Lets the sandbox show the programs, with their packages and libraries, and lets them reach their model.
    pub fn extend_grant(&self, grant: Grant) -> Grant {
        let mut read: Vec<_> = self.all_programs().flat_map(InstalledProgram::paths_to_read).collect();
        for path in &self.profile.readable {
            if let Ok(path) = self.profile.folder.join(path).canonicalize() {
                read.push(path);
            }
        }
        read.extend(self.profile.beside_program.iter().filter_map(|path| self.program.beside(path)));
        read.extend(self.network.files.iter().cloned());
        let hosts = grant.hosts.iter().cloned().chain(self.model_hosts()).collect();
        Grant { network: !grant.needs_own_network, hosts, read, ..grant }
    }

    /// Where it finds its model, as far as that is known.
    fn model_hosts(&self) -> Vec<NetworkHost> {
        let named: Vec<_> = self.addresses().into_iter().filter_map(Address::host).collect();
        if named.is_empty() { self.profile.model_hosts.clone() } else { named }
    }

    pub fn secrets(&self) -> &Secrets {
        &self.access.secrets
    }

    pub fn addresses(&self) -> Vec<&Address> {
        self.access.address.iter().chain(&self.own_addresses).collect()
    }

    fn all_programs(&self) -> impl Iterator<Item = &InstalledProgram> {
        std::iter::once(&self.program).chain(&self.needed_programs)
    }
}

fn own_addresses(profile: &Profile) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for name in &profile.own_url_variables {
        if let Some(url) = variable(name) {
            addresses.push(Address::parse(&url, name)?);
        }
    }
    Ok(addresses)
}

impl Credential {
    /// `None` if the program takes no key. One that takes a key wants some value even where the server needs none.
    fn for_program(profile: &Profile, connection: &Connection, key: Option<&Key>) -> Option<Self> {
        let usual_variable = profile.key_variables.first();
        let users_variable = key.map(|key| &key.variable).or(connection.key_variable.as_ref()).or(usual_variable)?;
        let variable = match usual_variable {
            Some(usual) if !profile.reads_key_from(users_variable) => usual,
            _ => users_variable,
        };
        Some(Self { variable: variable.clone(), key: key.map_or("none", |key| &key.value).to_owned() })
    }
}
