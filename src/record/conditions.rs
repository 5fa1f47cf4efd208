//! Everything beside the plan that can change a result. Resuming, merging, reports and `compare` all go by this.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::journal::{self, Journal};
use super::{AgentSettings, Change, ConditionDifference, Manifest, Run, RunKind, Writer};
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::suite::Limits;
use crate::sandbox::SandboxKind;
use crate::util::durable::write_json;
use crate::util::error::Result;
use crate::util::named::named_enum;

/// It has a row of `Conditions` for each time that the run went on under new ones.
const RESUMED_FILE: &str = "resumed.jsonl";

/// What some trials ran under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub sandbox: SandboxKind,
    pub limits: Limits,
    pub agents: BTreeMap<String, AgentSettings>,
    /// The hashes of the built-in skills that hold a program of skillgauge's, which each build makes anew.
    pub builds: BTreeMap<String, String>,
    /// What the suite's environment gave, what was installed for it, and what its user allowed. One that is not here
    /// was not given.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provisions: BTreeMap<String, String>,
    #[serde(flatten)]
    pub machine: Machine,
}

/// The conditions that come with a machine, and not from the command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub versions: BTreeMap<String, String>,
    /// Facts of the sandbox and of Python's packages. One that is not here is unknown.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// Sentences on what ordinary programs could not do in the sandbox.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shortcomings: Vec<String>,
}

named_enum! {
    /// What a condition is about, which decides what follows from a change in it.
    pub enum ConditionKind {
        Sandbox,
        Limit,
        /// The platform, Python, and what the sandbox allows.
        Environment,
        /// What trials were given beyond that.
        Provision,
        Agent,
        Model,
        Effort,
        /// An agent CLI's version or profile.
        Program,
        Prices,
        /// The version or the build of skillgauge.
        Harness,
    }
}

impl ConditionKind {
    /// Whether it is a part of the world that trials run in. A fall across a change of that is not the skill's.
    pub fn is_of_the_world(self) -> bool {
        matches!(self, Self::Sandbox | Self::Limit | Self::Environment | Self::Provision)
    }

    /// Whether all of one run's trials must share it. A run may move to another machine or a later skillgauge, and
    /// a server may name any model.
    pub fn is_fixed_for_a_run(self) -> bool {
        !matches!(self, Self::Environment | Self::Model | Self::Harness)
    }

    /// Whether a report's figures take in trials that differ in it. Agents and models have arms of their own.
    pub fn is_pooled(self) -> bool {
        !matches!(self, Self::Agent | Self::Model)
    }

    /// Whether it could be the cause of a difference between two arms, in place of their own factor.
    pub fn confounds_arms(self) -> bool {
        self.is_of_the_world() || matches!(self, Self::Effort | Self::Program)
    }
}

/// One thing that is known of how some trials ran.
#[derive(Clone, Debug)]
pub struct Condition {
    pub kind: ConditionKind,
    pub name: String,
    /// The agent that it holds for, unless it holds for all.
    pub agent: Option<String>,
    pub value: Value,
}

impl Condition {
    fn new(kind: ConditionKind, name: impl Into<String>, value: impl Serialize) -> Self {
        Self { kind, name: name.into(), agent: None, value: json!(value) }
    }
}

impl Conditions {
    /// Each of them by name.
    pub fn list(&self) -> Vec<Condition> {
        // Every field is named, so that a new condition cannot be overlooked.
        let Self { sandbox, limits, agents, builds, provisions, machine } = self;
        let Machine { versions, environment, shortcomings: _ } = machine;
        let mut list = vec![Condition::new(ConditionKind::Sandbox, "sandbox", sandbox)];
        for (name, value) in json!(limits).as_object().into_iter().flatten() {
            list.push(Condition::new(ConditionKind::Limit, format!("limits.{name}"), value));
        }
        for (name, value) in versions.iter().chain(environment) {
            let kind = if name == "skillgauge" { ConditionKind::Harness } else { ConditionKind::Environment };
            list.push(Condition::new(kind, name, value));
        }
        for (name, value) in provisions {
            list.push(Condition::new(ConditionKind::Provision, name, value));
        }
        for (skill, hash) in builds {
            list.push(Condition::new(ConditionKind::Harness, format!("the build of {skill}"), hash));
        }
        let names = if agents.is_empty() { vec!["sub-agents"] } else { agents.keys().map(String::as_str).collect() };
        list.push(Condition::new(ConditionKind::Agent, "agent", names.join(" + ")));
        for (agent, settings) in agents {
            for condition in of_agent(settings) {
                list.push(Condition { agent: Some(agent.clone()), ..condition });
            }
        }
        list
    }

    /// The first difference from `other` in a condition that is fixed for a run.
    pub fn first_mismatch(&self, other: &Self) -> Option<Change> {
        let differences = ConditionDifference::all(&[self.list(), other.list()]);
        differences.iter().find(|difference| difference.kind.is_fixed_for_a_run())?.change()
    }
}

fn of_agent(settings: &AgentSettings) -> Vec<Condition> {
    let AgentSettings { version, profile, effort, prices } = settings;
    let mut list = vec![
        Condition::new(ConditionKind::Effort, "effort", effort),
        Condition::new(ConditionKind::Prices, "prices", prices),
    ];
    // The built-in agent has no profile, and its version is skillgauge's own.
    if profile.is_some() {
        list.push(Condition::new(ConditionKind::Program, "profile", profile));
        list.push(Condition::new(ConditionKind::Program, "version", version));
    }
    list
}

impl Run {
    /// What it went on under, after a start under other conditions.
    pub fn resumed_under(&self) -> Result<Vec<Conditions>> {
        let path = self.folder.join(RESUMED_FILE);
        if !path.exists() {
            return Ok(Vec::new());
        }
        Ok(journal::read(&path)?.into_iter().map(|(_, conditions)| conditions).collect())
    }

    /// The conditions of its start and of each resumption, or those of all its shards.
    pub fn ran_under(&self) -> Result<Vec<Conditions>> {
        let shared = self.manifest.conditions();
        let Some(merged) = &self.manifest.merged else {
            return Ok([vec![shared], self.resumed_under()?].concat());
        };
        let mut all = Vec::new();
        for origin in merged.shards.values() {
            all.push(Conditions { machine: origin.machine.clone(), ..shared.clone() });
            all.extend(origin.resumed.iter().cloned());
        }
        Ok(all)
    }

    /// All that is known of how its trials ran. A name is there with each value that it has had.
    pub fn conditions(&self) -> Result<Vec<Condition>> {
        let mut list = self.models();
        // An imported run's manifest describes the import, and not the trials.
        if self.manifest.kind != RunKind::Import {
            list.extend(self.ran_under()?.iter().flat_map(Conditions::list));
        }
        Ok(list)
    }

    /// For each agent, the models that its scored trials name.
    fn models(&self) -> Vec<Condition> {
        let mut by_agent: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for row in self.scored_rows() {
            for model in row.model.iter().chain(&row.other_models) {
                by_agent.entry(&row.arm.agent).or_default().insert(model);
            }
        }
        let mut list = Vec::new();
        for (agent, models) in by_agent {
            let condition = Condition::new(ConditionKind::Model, "model", Vec::from_iter(models).join(" + "));
            list.push(Condition { agent: agent.clone(), ..condition });
        }
        list
    }
}

impl Writer {
    /// Records that the run goes on under the conditions of `manifest`, which is of the same plan.
    pub fn go_on_under(&mut self, manifest: Manifest) -> Result<()> {
        let conditions = manifest.conditions();
        let run = &mut self.run;
        if run.ran_under()?.contains(&conditions) {
            return Ok(());
        }
        if run.trials().iter().any(|trial| run.scored(trial).is_some()) {
            return Journal::open(&run.folder.join(RESUMED_FILE))?.append(&conditions);
        }
        // No result rests on what it started under, which may be what the user has just mended.
        run.manifest = Manifest { created: run.manifest.created.clone(), ..manifest };
        write_json(&run.folder.join(MANIFEST_FILE), &run.manifest)
    }
}
