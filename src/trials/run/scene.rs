//! Sets one trial up, from an empty folder to the point at which its agent can start.

use std::path::Path;
use std::sync::Arc;

use super::Runner;
use crate::agent::{Agent, Servers};
use crate::experiment::names::{PLUGIN_ROOT_VARIABLE, SKILLS_FOLDER};
use crate::experiment::suite::Limits;
use crate::load::files::{Origin, read_folder};
use crate::sandbox::{Cell, Grant};
use crate::trials::prepare::prepare;
use crate::trials::verifier::place_skills;
use crate::util::error::Result;
use crate::workspace::{Task, plugin_root};

pub struct Scene<'a> {
    pub cell: Cell<'a>,
    /// The paths in the workspace that are there for the skills.
    pub harness_paths: Vec<String>,
}

impl Runner {
    /// A trial of `bench` has none.
    pub(super) fn agent_of(&self, task: &Task) -> Option<&Agent> {
        self.options.agents.get(task.trial.arm.agent.as_deref()?)
    }

    /// Makes the task's sandbox under `root`, with all its files. If its case has a `prepare`, the task learns what
    /// that has made.
    pub(super) fn set_scene(&self, root: &Path, task: &mut Task, limits: &Limits) -> Result<Scene<'_>> {
        let agent = self.agent_of(task);
        let skills_folder = agent.map_or(SKILLS_FOLDER, Agent::skills_folder);
        let mut grant = Grant {
            runtime: task.has_wasm_runtime(),
            memory_mib: Some(limits.memory_mib),
            cancel: self.options.cancel.clone(),
            ..self.provisions.grant(task.setting())
        };
        grant.takes_files |= task.toolboxes().values().any(|toolbox| toolbox.server.is_some());
        if let Some(agent) = agent {
            grant = agent.extend_grant(grant);
        }
        let host = task.trial.arm.host;
        let mut cell = self.sandbox.cell(root, &host.workspace_name(&task.trial.id), grant)?;
        let workspace = cell.workspace_on_disk().to_owned();
        let python = self.stager.python.as_ref().filter(|_| !cell.has_own_python());

        self.stager.stage_fixture(&workspace, task)?;
        if let Some(case) = task.case()
            && prepare(&mut cell, case, task.store, python, limits.command_seconds)?
        {
            let unusable = format!(". `prepare` made that, for the case {:?}", case.id);
            task.prepared =
                Some(read_folder(&workspace, Origin::Fixture).map_err(|error| error.followed_by(unusable))?);
        }
        self.stager.stage_the_rest(&workspace, task, skills_folder, self.hosts.python_on(host, python))?;
        let own_skills = task.measured_skills().into_iter().map(|name| task.skill_folder(skills_folder, name));
        self.hosts.set_up(host, &mut cell, &Vec::from_iter(own_skills))?;
        if self.stager.has_plugin {
            let folder = cell.workspace().join(plugin_root(skills_folder)).display().to_string();
            cell.job.request.environment.entry(PLUGIN_ROOT_VARIABLE.into()).or_insert(folder);
        }

        let mut harness_paths = task.skill_folders(skills_folder);
        if let Some(container) = &task.setting().container {
            harness_paths.extend(place_skills(&cell, container, task)?);
        }
        Ok(Scene { cell, harness_paths })
    }

    /// Starts the services, and then the toolboxes, which may use them.
    pub(super) fn start_servers(&self, cell: &Cell, task: &Task, limits: &Limits) -> Result<Arc<Servers>> {
        let services = &self.provisions.environment.services;
        let toolboxes = task.toolboxes();
        let of_toolboxes = toolboxes.values().filter_map(|toolbox| toolbox.server.as_ref());
        cell.give_servers(services.iter().map(|service| &service.script).chain(of_toolboxes), task.store)?;
        cell.start_services(services, limits.command_seconds)?;
        Servers::start(task, cell, &self.stager.programs, limits.command_seconds).map(Arc::new)
    }
}
