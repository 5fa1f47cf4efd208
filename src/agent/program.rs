//! An agent that is a program of its own, such as a coding CLI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use minijinja::{Value, context};

use super::client::{is_loopback, parse_url};
use super::failure::fault_for;
use super::profile::{Feature, Profile};
use super::{Assignment, Attempt, Connection, Stop, redact};
use crate::agent::transcript::{self, Close, Transcript};
use crate::experiment::names::BIN_FOLDER;
use crate::experiment::operation::{Definition, OperationName, Tool};
use crate::process::programs::on_path;
use crate::process::{End, Finished};
use crate::record::Limit;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::sandbox::{Cell, Grant, Sandbox, SandboxKind};
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::new_root;
use crate::util::template::try_render;

const MAX_EVENTS: usize = 256 << 20;

pub struct Program {
    pub profile: Profile,
    name: String,
    model: String,
    effort: String,
    /// Without `/v1`.
    base_url: String,
    /// The variable that the program reads, and the key.
    pub credential: Option<(String, String)>,
    /// The program itself, then those that it needs, by name.
    programs: Vec<(String, PathBuf)>,
    sandboxed: bool,
    pub version: String,
}

impl Program {
    pub fn new(
        name: &str,
        model: &str,
        profile: Profile,
        effort: Option<&str>,
        connection: &Connection,
    ) -> Result<Self> {
        let find = |program: &String| {
            let path = if program.contains('/') {
                profile.folder.join(program).to_string_lossy().into_owned()
            } else {
                program.clone()
            };
            let found = on_path(&path).and_then(|path| path.canonicalize().ok());
            let found = found.ok_or_else(|| {
                Error::environment(format!("agent {name} needs the program `{program}`; install it, or put it on PATH"))
            })?;
            Ok((program.rsplit('/').next().unwrap_or(program).to_owned(), found))
        };
        let programs = [&profile.program].into_iter().chain(&profile.needs).map(find).collect::<Result<_>>()?;
        let url = connection.base_url.as_deref().map(parse_url).transpose()?;
        let credential = credential(&profile, connection.key_variable.as_ref(), url.as_ref().is_some_and(is_loopback))?;
        let base_url =
            url.as_ref().map_or("", |url| url.as_str().trim_end_matches('/').trim_end_matches("/v1")).to_owned();
        let (name, model, effort) = (name.to_owned(), model.to_owned(), effort.unwrap_or_default().to_owned());
        let this = Self {
            profile,
            name,
            model,
            effort,
            base_url,
            credential,
            programs,
            sandboxed: true,
            version: String::new(),
        };
        this.require(Feature::BaseUrl, url.is_some())?;
        this.require(Feature::Effort, !this.effort.is_empty())?;
        Ok(this)
    }

    pub fn require(&self, feature: Feature, wanted: bool) -> Result<()> {
        if wanted && !self.profile.supports.contains(&feature) {
            return Err(Error::input(format!(
                "the profile of {} does not list `{feature}` under `supports`; leave that setting out",
                self.name
            )));
        }
        Ok(())
    }

    /// A profile can take away the shell, and no other tool.
    pub fn require_tools(&self, operation: OperationName, definition: &Definition) -> Result<()> {
        let matters = |tool: Tool| tool != Tool::Bash && (tool != Tool::LoadSkill || !definition.skill_name.is_empty());
        match Tool::ALL.iter().find(|tool| matters(**tool) && !definition.allows(**tool)) {
            Some(tool) => Err(Error::input(format!(
                "{operation} is to run without {tool}, which {} cannot enforce; add it to `tools`, or use the built-in agent",
                self.name
            ))),
            None => self.require(Feature::NoShell, !definition.allows(Tool::Bash)),
        }
    }

    /// Lets the sandbox show the programs, with their packages and libraries, and the network.
    pub fn extend(&self, grant: Grant) -> Grant {
        let parts = |(_, program): &(String, PathBuf)| {
            let packages =
                program.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(Path::to_owned);
            let bin = program.parent().filter(|folder| folder.ends_with("bin") && packages.is_none());
            let beside = bin.into_iter().flat_map(|bin| ["lib", "ssl"].map(|name| bin.with_file_name(name)));
            beside.chain(packages).chain([program.clone()]).collect::<Vec<_>>()
        };
        let extra = self.profile.readable.iter().filter_map(|path| self.profile.folder.join(path).canonicalize().ok());
        Grant { network: true, read: self.programs.iter().flat_map(parts).chain(extra).collect(), ..grant }
    }

    /// Starts the program once in the sandbox, so that one which cannot run is found before any trial.
    pub fn find_version(&mut self, sandbox: &Sandbox) -> Result<()> {
        self.sandboxed = sandbox.kind != SandboxKind::None;
        let root = new_root(&std::env::temp_dir())?;
        let mut cell = sandbox.cell(root.path(), "probe", self.extend(Grant::default()))?;
        let values = self.values(&cell, "", 1, true);
        self.prepare(&mut cell, &values)?;
        [&self.profile.arguments, &self.profile.setup]
            .iter()
            .try_for_each(|templates| self.arguments(templates, &values).map(drop))?;
        let finished = self.start(&cell, &self.profile.version_arguments, &values, "", 120.0)?;
        let version = String::from_utf8_lossy(&finished.stdout);
        match (finished.end, version.trim().lines().next()) {
            (End::Exit(0), Some(line)) => self.version = crate::util::text::clip(line, 100),
            _ => {
                let remedy = "list what it loads under `readable` in a profile, or set `version_arguments`";
                return Err(Error::environment(format!(
                    "agent {} gave no version in the sandbox ({}); {remedy}",
                    self.name,
                    finished.complaint()
                )));
            }
        }
        Ok(())
    }

    fn values(&self, cell: &Cell, prompt: &str, max_turns: u64, shell: bool) -> Value {
        context! {
            model => self.model, effort => self.effort, base_url => self.base_url, sandboxed => self.sandboxed,
            key => self.credential.as_ref().map_or("", |(_, key)| key),
            workspace => cell.workspace().to_string_lossy(), home => cell.home().1.to_string_lossy(),
            prompt, max_turns, shell,
        }
    }

    fn render(&self, template: &str, values: &Value) -> Result<String> {
        try_render(template, values.clone()).map_err(|error| {
            Error::input(format!("the profile of {} has a bad template {template:?}: {error}", self.name))
        })
    }

    /// One that comes out empty is left out.
    fn arguments(&self, templates: &[String], values: &Value) -> Result<Vec<String>> {
        templates
            .iter()
            .map(|template| self.render(template, values))
            .filter(|argument| !argument.as_ref().is_ok_and(String::is_empty))
            .collect()
    }

    /// Fills the empty home and the environment.
    fn prepare(&self, cell: &mut Cell, values: &Value) -> Result<()> {
        let (home, home_inside) = cell.home();
        let bin = home.join(BIN_FOLDER);
        std::fs::create_dir_all(&bin).cannot("create", &bin)?;
        self.programs
            .iter()
            .try_for_each(|(name, path)| std::os::unix::fs::symlink(path, bin.join(name)))
            .cannot("write to", &bin)?;
        for (path, template) in &self.profile.files {
            let (path, text) = (home.join(path), self.render(template, values)?);
            std::fs::create_dir_all(path.parent().unwrap_or(&home))
                .and_then(|()| std::fs::write(&path, text))
                .cannot("write", &path)?;
        }
        let rendered =
            self.profile.environment.iter().map(|(name, template)| Ok((name.clone(), self.render(template, values)?)));
        let rendered: BTreeMap<_, _> = rendered.collect::<Result<_>>()?;
        let environment = &mut cell.job.request.environment;
        environment
            .entry("PATH".into())
            .and_modify(|path| *path = format!("{}:{path}", home_inside.join(BIN_FOLDER).display()));
        environment.extend(rendered.into_iter().filter(|(_, value)| !value.is_empty()).chain(self.credential.clone()));
        cell.job.max_output = MAX_EVENTS;
        Ok(())
    }

    fn start(&self, cell: &Cell, templates: &[String], values: &Value, stdin: &str, seconds: f64) -> Result<Finished> {
        let arguments = self.arguments(templates, values)?;
        let command: Vec<_> = [&self.programs[0].0].into_iter().chain(&arguments).map(String::as_str).collect();
        // Some programs read standard input only if it is a pipe.
        let mut finished = cell.run(r#"exec "$@" < <(cat)"#, &command, stdin.as_bytes(), seconds)?;
        for (stream, (_, key)) in
            [&mut finished.stdout, &mut finished.stderr].into_iter().zip(self.credential.iter().cycle())
        {
            *stream = redact(&String::from_utf8_lossy(stream), key).into();
        }
        Ok(finished)
    }

    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Attempt {
        let prompt = assignment.task.prompt_with_system();
        let mut trajectory = Trajectory::new(&self.name, &self.version, None);
        trajectory.push(Speaker::User, &prompt);
        let mut transcript = Transcript::new(trajectory);
        let (stop, seconds, events) = match self.converse(assignment, cell, &prompt, &mut transcript) {
            Ok(finished) => (self.judge(&finished, &transcript, assignment), finished.seconds, Some(finished.stdout)),
            Err(error) => (fault_for(&error.to_string()), 0.0, None),
        };
        Attempt {
            stop,
            trajectory: transcript.trajectory,
            usage: transcript.usage,
            seconds,
            retries: transcript.retries,
            events,
        }
    }

    fn converse(
        &self,
        assignment: &Assignment,
        cell: &mut Cell,
        prompt: &str,
        transcript: &mut Transcript,
    ) -> Result<Finished> {
        let values = self.values(cell, prompt, assignment.limits.turns, assignment.task.allows(Tool::Bash));
        self.prepare(cell, &values)?;
        if !self.profile.setup.is_empty() {
            match self.start(cell, &self.profile.setup, &values, "", 120.0)? {
                Finished { end: End::Exit(0), .. } => {}
                cancelled @ Finished { end: End::Cancelled, .. } => return Ok(cancelled),
                failed => return Err(Error::environment(format!("its set-up failed: {}", failed.complaint()))),
            }
        }
        let finished = self.start(cell, &self.profile.arguments, &values, prompt, assignment.limits.seconds)?;
        let output = String::from_utf8_lossy(&finished.stdout);
        match self.profile.events {
            Some(format) => transcript::read(format, &output, transcript),
            None => transcript.only_reply(&output),
        }
        Ok(finished)
    }

    /// A trial is scored only if both the events and the exit status say that the program worked.
    fn judge(&self, finished: &Finished, transcript: &Transcript, assignment: &Assignment) -> Stop {
        let has_events = self.profile.events.is_some();
        let acted = !has_events || transcript.trajectory.steps.iter().any(|step| step.source == Speaker::Agent);
        let unseen = |listed: &Vec<String>| assignment.task.skills.iter().find(|skill| !listed.contains(&skill.name));
        if let Some(skill) = transcript.skills.as_ref().and_then(unseen) {
            return Stop::Fatal(format!(
                "{} did not find the skill {}; check `skills_folder` in its profile",
                self.name, skill.name
            ));
        }
        match (finished.end, &transcript.close) {
            (End::Cancelled, _) => Stop::Cancelled,
            (_, Some(Close::Limit(limit))) => Stop::Limit(limit.clone()),
            (_, Some(Close::Failed(message))) => fault_for(message),
            (End::OutOfTime, _) if acted => Stop::Limit(Limit::Time),
            (End::OutOfMemory, _) if acted => Stop::Limit(Limit::Memory),
            (End::Exit(0), Some(Close::Finished)) if acted => Stop::Finished,
            (End::Exit(0), _) => Stop::Fault("it ended without a reply and a final event".into()),
            _ => fault_for(&finished.complaint()),
        }
    }
}

/// Reads the one variable that was named, or else the profile's first.
fn credential(profile: &Profile, named: Option<&String>, loopback: bool) -> Result<Option<(String, String)>> {
    let Some(source) = named.or(profile.key_variables.first()) else { return Ok(None) };
    let target =
        if profile.key_variables.contains(source) { source } else { profile.key_variables.first().unwrap_or(source) };
    match std::env::var(source).unwrap_or_default().trim() {
        "" if loopback => Ok(Some((target.clone(), "none".into()))),
        "" => Err(Error::input(format!("{source} is not set; set it, or name another variable with --key-variable"))),
        key => Ok(Some((target.clone(), key.into()))),
    }
}
