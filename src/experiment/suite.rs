//! A suite's settings: which arms to compare, on which cases. `suite.toml` and `run.json` both hold these fields.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::arm::{Delivery, Library, Prompting, Shell, agent_label};
use crate::experiment::cases::generate::{Generator, Shape};
use crate::experiment::declared_step::DeclaredStep;
use crate::experiment::host::Host;
use crate::experiment::operation::OperationName;
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::variant::{Packaging, Variant};
use crate::util::user_file::USER_FORMAT_VERSION;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    pub format_version: u32,
    pub name: String,
    pub agents: Vec<String>,
    pub operations: Vec<OperationName>,
    pub modes: Vec<Variant>,
    pub prompting: Vec<Prompting>,
    pub libraries: Vec<Library>,
    /// Replaces the built-in skills of `among-N`.
    pub library_folder: Option<PathBuf>,
    pub requests: Vec<String>,
    pub negatives: bool,
    pub deliveries: Vec<Delivery>,
    pub batches: Vec<usize>,
    pub shells: Vec<Shell>,
    #[serde(skip_serializing_if = "has_only_the_standard_host")]
    pub hosts: Vec<Host>,
    /// Built-in names, or paths from the suite's folder.
    pub datasets: Vec<String>,
    pub sizes: Vec<usize>,
    /// Generated cases of each size.
    pub cases: usize,
    pub seed: u64,
    pub shapes: Vec<Shape>,
    pub trap_density: f64,
    /// Repeats of each case in each arm.
    pub trials: usize,
    /// Runs sizes in rising order, and leaves out those above one at which an arm broke.
    pub stop_when_broken: bool,
    pub limits: Limits,
    pub steps: Vec<DeclaredStep>,
    /// Whether a model drafted its cases.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model_written: bool,
}

/// What one trial of `run` may use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub turns: u64,
    pub seconds: f64,
    pub tokens: u64,
    pub reply_tokens: u64,
    pub command_seconds: f64,
    pub check_seconds: f64,
    pub memory_mib: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turns: 30,
            seconds: 1800.0,
            tokens: 2_000_000,
            reply_tokens: 16_384,
            command_seconds: 120.0,
            check_seconds: 300.0,
            memory_mib: 2048,
        }
    }
}

impl Default for Suite {
    fn default() -> Self {
        Self {
            format_version: USER_FORMAT_VERSION,
            name: String::new(),
            operations: Operation::ALL.iter().map(|&operation| operation.into()).collect(),
            modes: Packaging::ALL.iter().copied().map(Variant::Packaged).collect(),
            agents: Vec::new(),
            prompting: vec![Prompting::Default],
            libraries: vec![Library::Alone],
            library_folder: None,
            requests: vec![PLAIN_REQUEST.into()],
            negatives: false,
            deliveries: vec![Delivery::Files],
            batches: vec![1],
            shells: vec![Shell::Everywhere],
            hosts: vec![Host::Standard],
            limits: Limits::default(),
            steps: Vec::new(),
            datasets: Vec::new(),
            sizes: Vec::new(),
            cases: 3,
            seed: 1,
            shapes: Shape::ALL.into(),
            trap_density: 0.3,
            trials: 1,
            stop_when_broken: false,
            model_written: false,
        }
    }
}

impl Suite {
    /// The first setting that cannot be used, and why.
    pub fn problem(&self) -> Option<(&'static str, String)> {
        let limits = &self.limits;
        let checks = [
            ("operations", check_levels(&self.operations)),
            ("modes", check_levels(&self.modes)),
            ("datasets", check_distinct(&self.datasets)),
            ("sizes", check_distinct(&self.sizes)),
            ("sizes", check_counts(&self.sizes)),
            ("shapes", check_levels(&self.shapes)),
            ("agents", check_distinct(&self.agent_labels())),
            ("prompting", check_levels(&self.prompting)),
            ("libraries", check_levels(&self.libraries)),
            ("requests", check_levels(&self.requests)),
            ("deliveries", check_levels(&self.deliveries)),
            ("batches", check_levels(&self.batches)),
            ("batches", check_counts(&self.batches)),
            ("shells", check_levels(&self.shells)),
            ("hosts", check_levels(&self.hosts)),
            ("turns", check_limit(limits.turns as f64)),
            ("seconds", check_limit(limits.seconds)),
            ("tokens", check_limit(limits.tokens as f64)),
            ("reply_tokens", check_limit(limits.reply_tokens as f64)),
            ("command_seconds", check_limit(limits.command_seconds)),
            ("check_seconds", check_limit(limits.check_seconds)),
            ("memory_mib", check_limit(limits.memory_mib as f64)),
            ("cases", check_counts(&[self.cases])),
            ("trials", check_counts(&[self.trials])),
            ("trap_density", check_probability(self.trap_density)),
        ];
        for (key, outcome) in checks {
            if let Err(problem) = outcome {
                return Some((key, problem.to_owned()));
            }
        }
        None
    }

    /// The first declared step that cannot be used, and why.
    pub fn step_problem(&self) -> Option<(&'static str, String)> {
        let problem = self.steps.iter().find_map(|step| step.problem(&self.steps))?;
        Some(("[[steps]]", problem))
    }

    pub fn generator(&self) -> Generator<'_> {
        Generator { seed: self.seed, trap_density: self.trap_density, shapes: &self.shapes }
    }

    /// The settings as a run records them, with no trace of this machine's folders.
    pub fn portable(&self) -> Self {
        Self {
            agents: self.agent_labels(),
            library_folder: self.library_folder.as_ref().and_then(|folder| folder.file_name()).map(PathBuf::from),
            datasets: self.datasets.iter().map(|path| without_folders(path)).collect(),
            ..self.clone()
        }
    }

    fn agent_labels(&self) -> Vec<String> {
        self.agents.iter().map(|name| agent_label(name)).collect()
    }
}

pub fn has_only_the_standard_host(hosts: &[Host]) -> bool {
    hosts == [Host::Standard]
}

fn without_folders(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The error says what is wrong with a setting, in words that follow its key.
type Checked = Result<(), &'static str>;

fn check_levels<T: PartialEq>(levels: &[T]) -> Checked {
    if levels.is_empty() {
        return Err("is empty; list at least one, or leave the setting out");
    }
    check_distinct(levels)
}

fn check_distinct<T: PartialEq>(values: &[T]) -> Checked {
    for (index, value) in values.iter().enumerate() {
        if values[..index].contains(value) {
            return Err("lists a value twice; remove one");
        }
    }
    Ok(())
}

fn check_counts(counts: &[usize]) -> Checked {
    if counts.contains(&0) { Err("must be at least 1") } else { Ok(()) }
}

fn check_limit(limit: f64) -> Checked {
    if limit > 0.0 && limit <= 1e12 { Ok(()) } else { Err("must be above 0, and at most 1e12") }
}

fn check_probability(probability: f64) -> Checked {
    if (0.0..=1.0).contains(&probability) { Ok(()) } else { Err("must be from 0 to 1") }
}
