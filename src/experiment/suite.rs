//! A suite: which arms to compare, on which cases.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::audit::steps::DeclaredStep;
use crate::contract::Operation;
use crate::experiment::arm::{Delivery, Library, Prompting, Shell, agent_label};
use crate::experiment::cases::Case;
use crate::experiment::cases::generate::{Generator, Shape};
use crate::experiment::operation::{Definition, OperationName};
use crate::experiment::plan::LoadedCases;
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::variant::{Packaging, Variant};
use crate::load::dataset::Loader;
use crate::load::{self, AuthorSuite};
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
use crate::util::user_file::{USER_FORMAT_VERSION, parse_toml};

const BUILT_IN: [(&str, &str); 5] = [
    ("quick", include_str!("../../datasets/suites/quick.toml")),
    ("upstream", include_str!("../../datasets/suites/upstream.toml")),
    ("ladder", include_str!("../../datasets/suites/ladder.toml")),
    ("discovery", include_str!("../../datasets/suites/discovery.toml")),
    ("bench", include_str!("../../datasets/suites/bench.toml")),
];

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
    #[serde(skip)]
    pub folder: PathBuf,
    /// An author's operations and cases. A run keeps what they come to instead.
    #[serde(skip)]
    pub own: Option<Box<AuthorSuite>>,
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
            folder: PathBuf::new(),
            own: None,
        }
    }
}

impl Suite {
    /// A built-in suite by name, a TOML file or a skill's folder. No command is run.
    pub fn load(name: &str) -> Result<Self> {
        match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => Ok(Self { name: name.into(), ..parse_toml(name, text)? }),
            None if Path::new(name).exists() => load::read_suite(Path::new(name)),
            None => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                Err(Error::input(format!("no suite {name}: give a TOML file, a skill's folder, or one of {names}")))
            }
        }
    }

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
        let step = self.steps.iter().find_map(|step| step.problem(&self.steps)).map(|problem| ("[[steps]]", problem));
        let own = || self.own.as_ref().map_or_else(|| self.built_in_problem(), |own| own.problem(self));
        checks.into_iter().find_map(|(key, problem)| Some((key, problem?.to_owned()))).or_else(own).or(step)
    }

    fn built_in_problem(&self) -> Option<(&'static str, String)> {
        let known: Vec<_> = Definition::of(Operation::Normalize).requests.keys().map(String::as_str).collect();
        let stray = self.requests.iter().find(|name| !known.contains(&name.as_str()));
        let stray = stray.map(|name| ("requests", format!("has an {}", unknown("phrasing", name, &known))));
        let foreign = self.operations.iter().find_map(|name| name.name().parse::<Operation>().err());
        let own_mode = self.modes.iter().find(|mode| mode.has_skill() && !mode.is_packaging());
        let own_mode =
            own_mode.map(|mode| ("modes", format!("has {mode}, which is for your own skill; name its folder")));
        foreign.map(|problem| ("operations", format!("has an {problem}"))).or(stray).or(own_mode)
    }

    /// Its cases and all that they need. Without `programs` no command runs, and what one would give is a stand-in.
    pub fn gather(&self, programs: Option<&Programs>) -> Result<LoadedCases> {
        match &self.own {
            Some(own) => own.gather(self, programs),
            None => Ok(LoadedCases { cases: self.load_cases()?, ..LoadedCases::default() }),
        }
    }

    pub fn generator(&self) -> Generator<'_> {
        Generator { seed: self.seed, trap_density: self.trap_density, shapes: &self.shapes }
    }

    /// The built-in operations' cases: those of its datasets, then the generated ones.
    pub fn load_cases(&self) -> Result<Vec<Case>> {
        let built_in: Vec<_> = self.operations.iter().filter_map(|name| name.built_in()).collect();
        let mut loader = Loader::new(&built_in);
        for name in &self.datasets {
            loader.load(name, &self.folder)?;
        }
        // A dataset's sizes would split its cases into arms of their own.
        loader.cases.iter_mut().for_each(|case| case.size = None);
        for &operation in &built_in {
            for (&size, index) in self.sizes.iter().flat_map(|size| (0..self.cases).map(move |index| (size, index))) {
                loader.add(self.generator().case(operation, size, index)?, "the generated cases".into())?;
            }
        }
        if loader.cases.is_empty() {
            let operations: Vec<_> = self.operations.iter().map(|operation| operation.name()).collect();
            return Err(Error::input(format!(
                "there are no cases for {}; give --dataset or --size",
                operations.join(" or ")
            )));
        }
        Ok(loader.cases)
    }

    /// The settings as a run records them, with no trace of this machine's folders.
    pub fn portable(&self) -> Self {
        let file_name = |name: &String| Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            agents: self.agents.iter().map(|name| agent_label(name)).collect(),
            library_folder: self.library_folder.as_ref().and_then(|folder| folder.file_name()).map(PathBuf::from),
            datasets: self.datasets.iter().map(file_name).collect(),
            folder: PathBuf::new(),
            own: None,
            ..self.clone()
        }
    }
}
