//! A suite's settings: which arms to compare, on which cases. `suite.toml` and `run.json` both hold them in this form.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::contract::Operation;
use crate::experiment::arm::{Delivery, Library, Prompting, Shell, agent_label};
use crate::experiment::cases::generate::{Generator, Shape};
use crate::experiment::declared_step::DeclaredStep;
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
    #[serde(deserialize_with = "crate::experiment::variant::known_variants")]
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
        fn levels<T: PartialEq>(list: &[T], may_be_empty: bool) -> Option<&'static str> {
            if list.is_empty() && !may_be_empty {
                return Some("is empty; list at least one, or leave the setting out");
            }
            (1..list.len())
                .any(|index| list[..index].contains(&list[index]))
                .then_some("lists a value twice; remove one")
        }
        let positive = |number: usize| (number == 0).then_some("must be at least 1");
        let limit = |number: f64| (!(number > 0.0 && number <= 1e12)).then_some("must be above 0, and at most 1e12");
        let checks = [
            ("operations", levels(&self.operations, false)),
            ("modes", levels(&self.modes, false)),
            ("datasets", levels(&self.datasets, true)),
            ("sizes", levels(&self.sizes, true).or(self.sizes.iter().copied().find_map(positive))),
            ("shapes", levels(&self.shapes, false)),
            ("agents", levels(&self.agents.iter().map(|name| agent_label(name)).collect::<Vec<_>>(), true)),
            ("prompting", levels(&self.prompting, false)),
            ("libraries", levels(&self.libraries, false)),
            ("requests", levels(&self.requests, false)),
            ("deliveries", levels(&self.deliveries, false)),
            ("batches", levels(&self.batches, false).or(self.batches.iter().copied().find_map(positive))),
            ("shells", levels(&self.shells, false)),
            ("turns", limit(self.limits.turns as f64)),
            ("seconds", limit(self.limits.seconds)),
            ("tokens", limit(self.limits.tokens as f64)),
            ("reply_tokens", limit(self.limits.reply_tokens as f64)),
            ("command_seconds", limit(self.limits.command_seconds)),
            ("check_seconds", limit(self.limits.check_seconds)),
            ("memory_mib", limit(self.limits.memory_mib as f64)),
            ("cases", positive(self.cases)),
            ("trials", positive(self.trials)),
            ("trap_density", (!(0.0..=1.0).contains(&self.trap_density)).then_some("must be from 0 to 1")),
        ];
        checks.into_iter().find_map(|(key, problem)| Some((key, problem?.to_owned())))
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
        let file_name = |name: &String| Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            agents: self.agents.iter().map(|name| agent_label(name)).collect(),
            library_folder: self.library_folder.as_ref().and_then(|folder| folder.file_name()).map(PathBuf::from),
            datasets: self.datasets.iter().map(file_name).collect(),

            ..self.clone()
        }
    }
}
