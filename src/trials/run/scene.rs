//! Sets one trial up, from an empty folder to the point at which its agent can start.

use std::path::Path;
use std::sync::Arc;

use super::Runner;
use crate::agent::{Agent, Servers};
use crate::experiment::names::PLUGIN_ROOT_VARIABLE;
use crate::experiment::suite::Limits;
use crate::experiment::variant::Variant;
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
    pub(super) fn agent_of(&self, task: &Task) -> &Agent {
        &self.options.agents[task.trial.arm.agent.as_deref().unwrap_or_default()]
    }

    /// Makes the task's sandbox under `root`, with all its files. If its case has a `prepare`, the task learns what
    /// that has made.
    pub(super) fn set_scene(&self, root: &Path, task: &mut Task, limits: &Limits) -> Result<Scene<'_>> {
        let agent = self.agent_of(task);
        let mut grant = Grant {
            runtime: task.trial.arm.mode == Variant::WASM,
            memory_mib: Some(limits.memory_mib),
            cancel: self.options.cancel.clone(),
            ..self.provisions.grant(task.setting())
        };
        grant.takes_files |= task.toolboxes().values().any(|toolbox| toolbox.server.is_some());
        let mut cell = self.sandbox.cell(root, &task.trial.id, agent.extend_grant(grant))?;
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
        self.stager.stage_the_rest(&workspace, task, agent.skills_folder(), python)?;
        if self.stager.has_plugin {
            let folder = cell.workspace().join(plugin_root(agent.skills_folder())).display().to_string();
            cell.job.request.environment.entry(PLUGIN_ROOT_VARIABLE.into()).or_insert(folder);
        }

        let mut harness_paths = task.skill_folders(agent.skills_folder());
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
