//! `run.json`: what was planned, and with what.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{cases, operations};
use crate::contract::Operation;
use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::plan::{Plan, Planned};
use crate::experiment::skills::built_in;
use crate::experiment::skills::context::ContextCost;
use crate::experiment::skills::packaging::Wording;
use crate::experiment::suite::{Limits, Suite};
use crate::experiment::variant::Variant;
use crate::process::programs::versions;
use crate::record::prices::Prices;
use crate::record::{Conditions, Machine};
use crate::sandbox::SandboxKind;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, damaged_json};
use crate::util::hash::hash_text;
use crate::util::named::named_enum;
use crate::workspace::Stager;

/// The version of all of a run's files. `tests/samples/` keeps a run of each version.
const FORMAT_VERSION: u32 = 2;

named_enum! {
    /// The command that made a run.
    pub enum RunKind {
        Bench,
        Dispatch,
        Run,
        Import,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub kind: RunKind,
    /// Precise enough to tell a copy of this run from another run of the same plan.
    pub created: String,
    pub versions: BTreeMap<String, String>,
    /// `none` where isolation holds by instruction only.
    pub sandbox: SandboxKind,
    /// As in `Machine`, and so are the shortcomings.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shortcomings: Vec<String>,
    /// As in `Conditions`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provisions: BTreeMap<String, String>,
    /// Whether the list of skills was in the task's prompt, because the agent could not discover it.
    pub catalog_in_prompt: bool,
    #[serde(default)]
    pub agents: BTreeMap<String, AgentSettings>,
    pub hashes: Hashes,
    /// The size of each skill, by `MODE/NAME`.
    pub package_bytes: BTreeMap<String, u64>,
    /// What each takes of a model's context, by the same names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub context: BTreeMap<String, ContextCost>,
    /// That of the built-in skills.
    #[serde(default, skip_serializing_if = "Wording::is_first")]
    pub wording: Wording,
    /// If `merge` made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<Merged>,
    pub plan: Plan,
}

/// An agent's part of a run's `Conditions`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentSettings {
    pub version: String,
    /// The hash of its profile, if it has one.
    pub profile: Option<String>,
    pub effort: Option<String>,
    pub prices: Option<Prices>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merged {
    /// The number of shards in the plan.
    pub count: usize,
    /// Those that it has had, by index.
    pub shards: BTreeMap<usize, Origin>,
}

/// From a shard's own files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub created: String,
    #[serde(flatten)]
    pub machine: Machine,
    /// What it went on under, after a start under other conditions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resumed: Vec<Conditions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hashes {
    pub cases: String,
    /// By `MODE/NAME`.
    pub skills: BTreeMap<String, String>,
    /// Of an author's operations, with all their files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operations: Option<String>,
}

/// `skill` is a key of `Hashes::skills`.
fn is_built_with_skillgauge(skill: &str) -> bool {
    let is_binary_of =
        |operation| skill == format!("{}/{}", Variant::COMPILED_BINARY, built_in::source(operation).name);
    Operation::ALL.iter().copied().any(is_binary_of)
}

pub fn timestamp() -> String {
    humantime::format_rfc3339_micros(SystemTime::now()).to_string()
}

/// A field that has one value in one JSON document and another in a second.
pub struct Change {
    /// The field's path, with dots.
    pub key: String,
    pub old: Value,
    pub new: Value,
}

pub fn first_change(old: &Value, new: &Value) -> Option<Change> {
    if old == new {
        return None;
    }
    let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) else {
        return Some(Change { key: String::new(), old: old.clone(), new: new.clone() });
    };
    for key in old_fields.keys().chain(new_fields.keys()) {
        if let Some(within) = first_change(&old[key], &new[key]) {
            let key = if within.key.is_empty() { key.clone() } else { format!("{key}.{}", within.key) };
            return Some(Change { key, ..within });
        }
    }
    None
}

impl Manifest {
    pub fn new(kind: RunKind, planned: &Planned, stager: &Stager) -> Self {
        let bare = Self::bare(kind, planned);
        let packages = match &stager.python {
            Some(python) => python.packages.clone(),
            None => Some("no Python".into()),
        };
        Self {
            environment: packages.into_iter().map(|hash| ("python packages".into(), hash)).collect(),
            versions: versions(stager.python.as_ref()),
            hashes: Hashes { skills: stager.hashes(), ..bare.hashes },
            package_bytes: stager.sizes(),
            context: stager.context_costs(),
            wording: stager.wording,
            ..bare
        }
    }

    /// For trials whose skills are not known.
    pub fn bare(kind: RunKind, planned: &Planned) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            kind,
            created: timestamp(),
            versions: versions(None),
            sandbox: SandboxKind::None,
            environment: BTreeMap::new(),
            shortcomings: Vec::new(),
            provisions: BTreeMap::new(),
            catalog_in_prompt: kind == RunKind::Dispatch,
            agents: BTreeMap::new(),
            hashes: Hashes {
                cases: hash_text(&cases::rows(&planned.cases)),
                skills: BTreeMap::new(),
                operations: operations::hash(&planned.cases.store),
            },
            package_bytes: BTreeMap::new(),
            context: BTreeMap::new(),
            wording: Wording::default(),
            merged: None,
            plan: planned.plan.clone(),
        }
    }

    /// What it started under.
    pub fn conditions(&self) -> Conditions {
        let machine = Machine {
            versions: self.versions.clone(),
            environment: self.environment.clone(),
            shortcomings: self.shortcomings.clone(),
        };
        let mut builds = self.hashes.skills.clone();
        builds.retain(|skill, _| is_built_with_skillgauge(skill));
        Conditions {
            sandbox: self.sandbox,
            limits: self.plan.suite.limits,
            agents: self.agents.clone(),
            builds,
            provisions: self.provisions.clone(),
            machine,
        }
    }

    /// The first thing that keeps `other`'s trials from being in one run with its own: a setting of the suite, a
    /// condition that is fixed for a run, or a case or skill.
    pub fn first_mismatch(&self, other: &Self) -> Option<Change> {
        // The limits and the builds are among the conditions.
        let settings = |manifest: &Self| json!(Suite { limits: Limits::default(), ..manifest.plan.suite.clone() });
        let files = |manifest: &Self| {
            let mut hashes = manifest.hashes.clone();
            hashes.skills.retain(|skill, _| !is_built_with_skillgauge(skill));
            json!({ "hashes": hashes })
        };
        first_change(&settings(self), &settings(other))
            .or_else(|| self.conditions().first_mismatch(&other.conditions()))
            .or_else(|| first_change(&files(self), &files(other)))
    }

    /// Whether one is a copy of the other, or the two hold the same shard.
    pub fn shares_origin(&self, other: &Self) -> bool {
        let theirs: HashSet<_> = other.origins().collect();
        self.origins().any(|created| theirs.contains(created))
    }

    fn origins(&self) -> impl Iterator<Item = &String> {
        let shards = self.merged.iter().flat_map(|merged| merged.shards.values());
        shards.map(|origin| &origin.created).chain([&self.created])
    }

    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
            kind: Option<String>,
        }
        let path = folder.join(MANIFEST_FILE);
        let name = folder.display();
        if !path.exists() {
            let inner = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let remedy = match inner.filter(|inner| inner.join(MANIFEST_FILE).exists()).min() {
                Some(run) => format!("Give one of the runs in it, such as {}", run.display()),
                None => "Give the folder that --out named".into(),
            };
            return Err(Error::input(format!("{name} is not a run: it has no run.json. {remedy}")));
        }
        let text = read_text(&path)?;
        let unreadable = |error| damaged_json(&path, &error);
        // The version comes first, because a newer run may be unreadable in any other way.
        let header: Header = serde_json::from_str(&text).map_err(unreadable)?;
        if header.format_version > FORMAT_VERSION {
            return Err(Error::input(format!(
                "{name} has format version {}, and this skillgauge reads up to {FORMAT_VERSION}; upgrade it",
                header.format_version
            )));
        }
        if header.kind.as_deref() == Some(RunKind::Bench.name()) {
            return Err(Error::input(format!(
                "{name} was made by `bench` and has no agent trials; its results are in traces.jsonl"
            )));
        }

        let manifest: Self = serde_json::from_str(&text).map_err(unreadable)?;
        let of_other_shards = manifest.plan.part_of.iter().flat_map(|whole| &whole.trials);
        for trial in manifest.plan.trials.iter().chain(of_other_shards) {
            // Trial ids become folder names.
            if trial.id.is_empty() || !trial.id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                return Err(Error::damaged_run(format!(
                    "{name} has the trial id {:?}, which is not letters and digits; restore run.json",
                    trial.id
                )));
            }
        }
        Ok(manifest)
    }
}
