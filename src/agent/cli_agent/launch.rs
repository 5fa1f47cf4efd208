//! Starts an agent's program in a sandbox, with the arguments, files and variables that its profile gives.

use std::path::Path;

use minijinja::{Value, context};

use super::CliAgent;
use crate::agent::connection::{Address, variable};
use crate::experiment::names::BIN_FOLDER;
use crate::process::programs::Programs;
use crate::process::{End, Finished, Watcher};
use crate::sandbox::{Cell, Grant, Sandbox, SandboxKind};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::util::template::try_render;
use crate::util::text::clip;

pub const MAX_EVENT_BYTES: usize = 256 << 20;
/// The time that the program gets to give its version, or to set itself up.
const SETUP_SECONDS: f64 = 120.0;

/// The values for a profile's templates that differ from trial to trial.
#[derive(Clone, Copy, Default)]
pub struct TrialValues<'a> {
    pub prompt: &'a str,
    pub max_turns: u64,
    pub has_shell: bool,
    pub toolboxes: &'a [Value],
    /// Whether the user may answer, and whether `prompt` is such an answer.
    pub has_conversation: bool,
    pub is_resuming: bool,
}

impl CliAgent {
    /// Starts the program once in the sandbox, so that one which cannot run is found before any trial.
    pub fn find_version(&mut self, sandbox: &Sandbox, programs: &Programs) -> Result<String> {
        self.is_sandboxed = sandbox.kind != SandboxKind::None;
        self.programs = Some(programs.clone());
        self.version = self.version_in(sandbox, Grant::default(), &std::env::temp_dir())?;
        Ok(self.version.clone())
    }

    pub fn check_in(&self, sandbox: &Sandbox, grant: &Grant, scratch: &Path) -> Result<()> {
        if grant.needs_own_network && grant.hosts.is_empty() && self.model_hosts().is_empty() {
            return Err(Error::input(format!(
                "this suite's trials have a network of their own, and it is not known where {} finds its model; name \
                 that host with --allow-host, or give --base-url",
                self.name
            )));
        }
        if grant.image.is_some() {
            let remedy = ". That was in the image, which must have the libraries that the program needs";
            self.version_in(sandbox, grant.clone(), scratch).map_err(|error| error.followed_by(remedy))?;
        }
        Ok(())
    }

    fn version_in(&self, sandbox: &Sandbox, grant: Grant, scratch: &Path) -> Result<String> {
        let root = new_root(scratch)?;
        let mut cell = sandbox.cell(root.path(), "probe", self.extend_grant(grant))?;
        let values =
            self.template_values(&cell, &TrialValues { max_turns: 1, has_shell: true, ..TrialValues::default() });
        self.prepare(&mut cell, &values)?;
        // These are rendered only so that a bad template is also found before any trial.
        self.render_arguments(&self.profile.arguments, &values)?;
        self.render_arguments(&self.profile.setup, &values)?;

        let finished = self.run_briefly(&cell, &self.profile.version_arguments, &values)?;
        let output = String::from_utf8_lossy(&finished.stdout);
        if finished.end == End::Exit(0)
            && let Some(first_line) = output.trim().lines().next()
        {
            let mut version = clip(first_line, 100);
            self.access.secrets.redact(&mut version);
            return Ok(version);
        }
        let remedy = "list what it loads under `readable` in a profile, or set `version_arguments`";
        let mut complaint = finished.complaint();
        self.secrets().redact_excerpt(&mut complaint);
        Err(Error::environment(format!("agent {} gave no version in the sandbox ({complaint}); {remedy}", self.name)))
    }

    pub(super) fn template_values(&self, cell: &Cell, trial: &TrialValues) -> Value {
        let home_inside = cell.home().inside;
        let address = self.access.address.as_ref();
        let mut headers = Vec::new();
        for (index, header) in self.access.headers.iter().enumerate() {
            headers.push(context! { name => header.name, value => header.value, variable => header_variable(index) });
        }
        context! {
            headers,
            model => self.model,
            effort => self.effort,
            base_url => address.map(Address::without_version).unwrap_or_default(),
            api_url => address.map(Address::api_root).unwrap_or_default(),
            query => address.map(Address::query).unwrap_or_default(),
            sandboxed => self.is_sandboxed,
            key => self.credential.as_ref().map_or("", |credential| &credential.key),
            workspace => cell.workspace().to_string_lossy(),
            home => home_inside.to_string_lossy(),
            prompt => trial.prompt,
            max_turns => trial.max_turns,
            shell => trial.has_shell,
            toolboxes => trial.toolboxes,
            conversation => trial.has_conversation,
            resuming => trial.is_resuming,
        }
    }

    /// Fills the empty home and the environment. The suite's own commands may have run there, so the sandbox does the
    /// writing.
    pub(super) fn prepare(&self, cell: &mut Cell, values: &Value) -> Result<()> {
        let home = cell.home().inside;
        for program in self.all_programs() {
            cell.link(&home.join(BIN_FOLDER).join(&program.name), &program.path)?;
        }
        for (path, template) in &self.profile.files {
            cell.write(&home.join(path), &self.render(template, values)?)?;
        }
        self.set_environment(cell, values)?;
        cell.job.max_output = MAX_EVENT_BYTES;
        Ok(())
    }

    /// A variable that comes out empty is left out.
    fn set_environment(&self, cell: &mut Cell, values: &Value) -> Result<()> {
        let home_inside = cell.home().inside;
        let has_gate = cell.has_gate();
        let environment = &mut cell.job.request.environment;
        environment.insert("HOME".into(), home_inside.display().to_string());
        if let Some(search_path) = environment.get_mut("PATH") {
            *search_path = format!("{}:{search_path}", home_inside.join(BIN_FOLDER).display());
        }
        for (name, value) in &self.network.variables {
            // Behind the harness's own proxy, it is that which uses the user's.
            if !(has_gate && name.to_lowercase().ends_with("_proxy")) {
                environment.insert(name.clone(), value.clone());
            }
        }
        for address in &self.own_addresses {
            environment.extend(variable(address.source()).map(|url| (address.source().to_owned(), url)));
        }
        for (index, header) in self.access.headers.iter().enumerate() {
            environment.insert(header_variable(index), header.value.clone());
        }
        for (name, template) in &self.profile.environment {
            let value = self.render(template, values)?;
            if !value.is_empty() {
                environment.insert(name.clone(), value);
            }
        }
        if let Some(credential) = &self.credential {
            environment.insert(credential.variable.clone(), credential.key.clone());
        }
        Ok(())
    }

    /// Runs the program for something other than a trial's work.
    pub(super) fn run_briefly(&self, cell: &Cell, argument_templates: &[String], values: &Value) -> Result<Finished> {
        self.run_program(cell, argument_templates, values, "", SETUP_SECONDS, &|_| false)
    }

    pub(super) fn run_program(
        &self,
        cell: &Cell,
        argument_templates: &[String],
        values: &Value,
        stdin: &str,
        seconds: f64,
        watcher: Watcher,
    ) -> Result<Finished> {
        let arguments = self.render_arguments(argument_templates, values)?;
        let mut command = vec![self.program.name.as_str()];
        command.extend(arguments.iter().map(String::as_str));
        // Some programs read standard input only if it is a pipe.
        cell.run_watched(r#"exec "$@" < <(cat)"#, &command, stdin.as_bytes(), seconds, watcher)
    }

    /// An argument that comes out empty is left out.
    fn render_arguments(&self, templates: &[String], values: &Value) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        for template in templates {
            let argument = self.render(template, values)?;
            if !argument.is_empty() {
                arguments.push(argument);
            }
        }
        Ok(arguments)
    }

    fn render(&self, template: &str, values: &Value) -> Result<String> {
        try_render(template, values.clone()).map_err(|error| {
            Error::input(format!("the profile of {} has a bad template {template:?}: {error}", self.name))
        })
    }
}

/// A program is given each header's value in a variable too, which keeps it off the command line.
fn header_variable(index: usize) -> String {
    format!("MODEL_HEADER_{index}")
}
