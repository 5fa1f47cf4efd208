//! Runs a plan's trials, several at a time, so that any stop can be resumed.

mod by_command;
mod provide;
mod resume;
mod scene;
mod schedule;
mod scratch;
mod trial;
mod user;
mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::agent::{Agent, Agents};
use crate::experiment::cases::Case;
use crate::experiment::plan::Planned;
use crate::experiment::suite::{Limits, has_only_the_standard_host};
use crate::load::other_skills::LIBRARY_LABEL;
use crate::process::Finished;
use crate::record::relay::{NOT_ENFORCED, Relay};
use crate::record::{AgentSettings, Conditions, Manifest, Row, Run, RunKind, Spent};
use crate::sandbox::environment::{Permissions, Provisions};
use crate::sandbox::{Hosts, Sandbox, SandboxKind};
use crate::trials::answer_schema::Validator;
use crate::trials::checker::Checker;
use crate::trials::relay::{POLL, awaits_reports, record_figures};
use crate::trials::render::Renderer;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::workspace::{Stager, check_apart, make_bin};
pub use by_command::{CommandResult, place_for_a_copy};
pub use resume::refuse_drift;
pub use schedule::Budget;
use schedule::Schedule;
use scratch::Scratch;
use worker::Worker;

/// How trials are to be run, whatever they are for.
pub struct RunOptions {
    pub agents: Agents,
    /// The one that plays users, unless the suite's first agent does.
    pub player: Agents,
    pub permissions: Permissions,
    /// Is told what is being set up, and what the person running should know of that.
    pub announce: fn(&str),
    /// `None` takes the best that works here.
    pub sandbox: Option<SandboxKind>,
    /// The program for the host `old-python`.
    pub old_python: Option<PathBuf>,
    /// Paths that stay hidden from agents even if they lie in a system folder.
    pub secrets: Vec<PathBuf>,
    /// Where the workspaces are made.
    pub workspaces: PathBuf,
    pub jobs: usize,
    pub budget: Budget,
    pub cancel: Cancel,
    /// For a run whose answers the harness itself goes on to read.
    pub validator: Option<Validator>,
    /// Where trials are offered to sub-agents, if those are among the agents. Every run is within its folder.
    pub relay: Arc<Relay>,
}

impl RunOptions {
    pub fn uses_relay(&self) -> bool {
        self.agents.values().chain(self.player.values()).any(Agent::is_relay)
    }

    /// Shows an orchestrator, if there is one, that the command is running. `Runner::run` does so at the latest.
    pub fn open_relay(&self) -> Result<()> {
        if self.uses_relay() { self.relay.open() } else { Ok(()) }
    }
}

/// The one way to start a run, be it an experiment, a round of judging or a draft.
pub struct Runner {
    stager: Stager,
    sandbox: Sandbox,
    hosts: Hosts,
    /// It gives nothing until `provide` is called.
    provisions: Provisions,
    /// What trials will lack, beyond what the sandbox cannot allow.
    shortcomings: Vec<String>,
    options: RunOptions,
}

pub enum Event<'a> {
    Started { pending: usize },
    Recorded(&'a Row),
}

pub struct Ended {
    pub run: Run,
    /// Why trials were left, if they were.
    pub stopped: Option<String>,
    /// Whether it ended before every trial had had its attempts.
    pub cut_short: bool,
}

impl Runner {
    /// Chooses the sandbox, and checks all that can be checked of the agents without calling a model.
    pub fn new(planned: &Planned, stager: Stager, mut options: RunOptions) -> Result<Self> {
        let sandbox = Sandbox::choose(options.sandbox, stager.python.as_ref(), &options.secrets, &stager.programs)?;
        for agent in options.agents.values() {
            agent.check_plan(planned)?;
        }
        for agent in options.agents.values_mut().chain(options.player.values_mut()) {
            agent.find_programs(&sandbox, &stager.programs)?;
        }
        let wanted = &planned.plan.suite.hosts;
        if planned.cases.store.environment.image.is_some() && !has_only_the_standard_host(wanted) {
            return Err(Error::input(
                "a host is a change to this machine, and an image takes its place; use one of them",
            ));
        }
        let hosts = Hosts::new(wanted, &sandbox, options.old_python.as_deref())?;
        for (host, stand_in) in &hosts.stand_ins {
            (options.announce)(&format!("The host {host} is a stand-in: {stand_in}."));
        }
        Ok(Self { stager, sandbox, hosts, provisions: Provisions::default(), shortcomings: Vec::new(), options })
    }

    /// Runs a script as a trial of `case` would run it, in an empty workspace.
    pub fn probe(&self, case: &Case, script: &str) -> Result<Finished> {
        let root = new_root(&self.options.workspaces)?;
        let cell = self.sandbox.cell(root.path(), "probe", self.provisions.grant(&case.setting))?;
        make_bin(cell.workspace_on_disk(), self.stager.python.as_ref().filter(|_| !cell.has_own_python()))?;
        cell.shell(script, Limits::default().command_seconds)
    }

    /// Whether trials can have this skill beside the measured one.
    pub fn has_other_skill(&self, name: &str, planned: &Planned) -> bool {
        let store = &planned.cases.store;
        store.environment.companions.contains_key(name)
            || store.definitions.values().any(|definition| definition.skill_name == name)
            || self.stager.other_skills.hashes().contains_key(&format!("{LIBRARY_LABEL}{name}"))
    }

    /// Warns of something that trials will lack, and has the run record that. The `advice` is only shown.
    pub fn add_shortcoming(&mut self, sentence: String, advice: &[String]) {
        let lines: String = advice.iter().map(|line| format!("\n  {line}")).collect();
        (self.options.announce)(&format!("warning: {sentence}{lines}"));
        self.shortcomings.push(sentence);
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Makes a folder in which any trial of the plan can be set up.
    pub fn new_root(&self) -> Result<tempfile::TempDir> {
        let root = new_root(&self.options.workspaces)?;
        self.stager.install_runtime(root.path())?;
        Ok(root)
    }

    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// How its trials are kept apart, in a few words. A sub-agent is in no sandbox, though its calls run in one.
    pub fn isolation(&self) -> String {
        let sandbox = format!("sandbox: {}", self.sandbox.kind);
        let sub_agents = format!("sub-agents: {NOT_ENFORCED}");
        if !self.options.uses_relay() {
            sandbox
        } else if self.options.agents.values().all(Agent::is_relay) {
            sub_agents
        } else {
            format!("{sub_agents}; other agents' {sandbox}")
        }
    }

    /// What a run records of each agent.
    pub fn agent_settings(&self) -> BTreeMap<String, AgentSettings> {
        self.options.agents.iter().map(|(name, agent)| (name.clone(), agent.settings.clone())).collect()
    }

    /// Whether it could go on with a run that started under `saved`.
    pub fn can_go_on_from(&self, saved: &Conditions) -> bool {
        let wanted = Conditions { sandbox: self.sandbox.kind, agents: self.agent_settings(), ..saved.clone() };
        saved.first_mismatch(&wanted).is_none()
    }

    /// What a run of `planned` would record, were it to start now.
    pub fn manifest(&self, planned: &Planned) -> Manifest {
        let mut manifest = Manifest {
            sandbox: self.sandbox.kind,
            shortcomings: [self.sandbox.shortcomings(), self.shortcomings.clone()].concat(),
            provisions: self.provisions.conditions.clone(),
            agents: self.agent_settings(),
            ..Manifest::new(RunKind::Run, planned, &self.stager)
        };
        manifest.provisions.extend(self.hosts.conditions());
        manifest.environment.extend(self.sandbox.facts());
        manifest
    }

    /// Refuses a plan with a check that would pass with no work done, or fail with the work done right.
    pub fn prove_checks(&self, planned: &Planned) -> Result<()> {
        self.checker(&planned.plan.suite.limits, &self.options.workspaces)
            .prove_all(planned)
            .map_err(|error| self.redacted(error))
    }

    /// Saves a new run in `out`, and leaves its trials for `run`.
    pub fn create(&self, planned: &Planned, out: &Path) -> Result<()> {
        resume::open(out, self.manifest(planned), &planned.cases, &self.stager.progress).map(drop)
    }

    /// Starts the run in `out`, or resumes the one that is there. `spent_elsewhere` is what other runs have used of
    /// the same budget.
    pub fn run(
        &self,
        planned: &Planned,
        out: &Path,
        spent_elsewhere: Spent,
        report: &(dyn Fn(Event) + Sync),
    ) -> Result<Ended> {
        let RunOptions { workspaces, jobs, budget, cancel, relay, .. } = &self.options;
        let manifest = self.manifest(planned);
        check_apart(workspaces, out)?;
        self.prove_checks(planned)?;
        let writer = resume::open(out, manifest, &planned.cases, &self.stager.progress)?;
        self.options.open_relay()?;
        let pending = writer.run.pending().len();
        report(Event::Started { pending });
        let scratch = Scratch::new(out, workspaces, *jobs)?;
        if pending > 0 {
            self.stager.install_runtime(scratch.root())?;
        }

        let schedule = Mutex::new(Schedule::new(writer, *budget, spent_elsewhere, *jobs, cancel.clone()));
        let worker = Worker { runner: self, planned, out, scratch: &scratch, schedule: &schedule, report };
        std::thread::scope(|scope| {
            for _ in 0..pending.min(*jobs) {
                scope.spawn(|| worker.work());
            }
        });
        // The scratch files go while the run is still locked.
        drop(scratch);
        let mut ended = schedule.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        if relay.is_open() {
            record_figures(relay, &relay.lock()?)?;
            ended.run = Run::open(out)?;
        }
        // No trial is still being timed.
        if !cancel.is_set() {
            self.renderer().render(&ended.run, &planned.cases)?;
        }
        Ok(ended)
    }

    /// One that works in the same kind of sandbox as the trials.
    fn renderer(&self) -> Renderer<'_> {
        Renderer {
            sandbox: Some(self.sandbox.kind),
            programs: &self.stager.programs,
            scratch: self.options.workspaces.clone(),
            cancel: self.options.cancel.clone(),
            announce: self.options.announce,
        }
    }

    /// The run in `out`, once it `is_enough` or every sub-agent on it has been reported. An orchestrator need not
    /// report, so this waits no longer than `patience`.
    pub fn wait_for_reports(&self, out: &Path, patience: Duration, is_enough: fn(&Run) -> bool) -> Result<Run> {
        let RunOptions { relay, cancel, .. } = &self.options;
        let deadline = Instant::now() + patience;
        loop {
            let mut may_learn_more = false;
            if relay.is_open() {
                let tickets = relay.lock()?;
                record_figures(relay, &tickets)?;
                may_learn_more = awaits_reports(relay, &tickets, out)?;
            }
            let run = Run::open(out)?;
            if !may_learn_more || is_enough(&run) || cancel.is_set() || Instant::now() >= deadline {
                return Ok(run);
            }
            cancel.sleep(POLL);
        }
    }

    fn checker<'a>(&'a self, limits: &'a Limits, scratch: &'a Path) -> Checker<'a> {
        let python = self.stager.python.as_ref();
        Checker {
            sandbox: &self.sandbox,
            provisions: &self.provisions,
            python,
            limits,
            scratch,
            cancel: self.options.cancel.clone(),
        }
    }
}
