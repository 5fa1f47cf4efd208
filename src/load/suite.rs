//! The one way to read a suite, whether it is built in, a TOML file or a skill's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::author_suite::{AuthorSuite, unknown_phrasing};
use super::built_in_name;
use super::commands::Command;
use super::dataset::Loader;
use super::environment::WrittenEnvironment;
use super::gather::{gather, gather_without_cases};
use super::generated::Inputs;
use super::harbor::HarborSuite;
use super::locate::{CaseSource, is_skill_or_suite};
use super::skipped::BadCases;
use super::suite_file::read_suite;
use crate::contract::Operation;
use crate::experiment::cases::Case;
use crate::experiment::names::{MANIFEST_FILE, RUN_MARKER};
use crate::experiment::operation::{Definition, FileStore};
use crate::experiment::plan::{CheckProof, Planned, count_trials, plan};
use crate::experiment::request::Role;
use crate::experiment::size_limits::{check_generated, check_trials};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::user_file::parse_toml;

const BUILT_IN: [(&str, &str); 6] = [
    ("quick", include_str!("../../datasets/suites/quick.toml")),
    ("upstream", include_str!("../../datasets/suites/upstream.toml")),
    ("ladder", include_str!("../../datasets/suites/ladder.toml")),
    ("discovery", include_str!("../../datasets/suites/discovery.toml")),
    ("bench", include_str!("../../datasets/suites/bench.toml")),
    ("hosts", include_str!("../../datasets/suites/hosts.toml")),
];

/// A suite that has been read and checked. None of its commands has been run.
#[derive(Clone, Debug, Default)]
pub struct LoadedSuite {
    pub settings: Suite,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// An author's operations and cases. A suite without these or Harbor's has the built-in operations.
    pub author: Option<Box<AuthorSuite>>,
    pub harbor: Option<HarborSuite>,
    pub environment: WrittenEnvironment,
}

/// The cases and skills loaded from a suite's files.
#[derive(Default)]
pub struct LoadedCases {
    pub cases: Vec<Case>,
    pub store: FileStore,
    /// There is one for each case that has a check.
    pub proofs: Vec<CheckProof>,
    pub commands: Vec<Command>,
    /// The command with which `bench` is to do each case that has one, by the case's id.
    pub bench_commands: BTreeMap<String, String>,
    /// What the author should know, though it stops nothing.
    pub notes: Vec<String>,
    /// A line for each case that is not run, with its id and the reason.
    pub skipped: Vec<String>,
    /// Where the skills hold the cases outside `evals/`. Agents do not get those files and folders.
    pub case_paths_in_skills: BTreeSet<String>,
    /// Whether any input or file only stands in for what a run would have.
    pub has_stand_ins: bool,
}

impl LoadedCases {
    pub fn plan(self, suite: &Suite) -> Result<Planned> {
        let mut planned = plan(suite, self.cases, self.store, self.proofs)?;
        planned.plan.skipped_cases = self.skipped;
        Ok(planned)
    }
}

impl From<Suite> for LoadedSuite {
    fn from(settings: Suite) -> Self {
        Self { settings, ..Self::default() }
    }
}

impl LoadedSuite {
    /// Reads a built-in suite by its name, a TOML file or a skill's folder.
    pub fn read(name: &str) -> Result<Self> {
        Self::read_from(name, CaseSource::Found)
    }

    /// Reads a suite whose datasets the caller is about to replace, so a skill need have no cases of its own.
    pub fn read_for_other_cases(name: &str) -> Result<Self> {
        Self::read_from(name, CaseSource::Named)
    }

    fn read_from(name: &str, source: CaseSource) -> Result<Self> {
        if let Some((name, text)) = built_in_name::choose(name, "suite", &BUILT_IN, is_skill_or_suite)? {
            let settings = Suite { name: name.into(), ..parse_toml(name, text)? };
            return Ok(Self::from(settings));
        }
        if !Path::new(name).exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!(
                "no suite {name}: give a TOML file, a skill's folder, or one of {names}"
            )));
        }
        if let Some((harbor, settings)) = HarborSuite::read(Path::new(name))? {
            return Ok(Self { harbor: Some(harbor), ..Self::from(settings) });
        }
        read_suite(Path::new(name), source)
    }

    pub fn is_built_in(&self) -> bool {
        self.author.is_none() && self.harbor.is_none()
    }

    /// What becomes of a case that is broken.
    pub fn bad_cases(&self) -> BadCases {
        let of_author = self.author.as_ref().map(|author| author.bad_cases);
        of_author.or(self.harbor.as_ref().map(|harbor| harbor.bad_cases)).unwrap_or_default()
    }

    pub fn set_bad_cases(&mut self, bad_cases: BadCases) {
        if let Some(author) = &mut self.author {
            author.bad_cases = bad_cases;
        }
        if let Some(harbor) = &mut self.harbor {
            harbor.bad_cases = bad_cases;
        }
    }

    /// The folders of an author's skills as they are today.
    pub fn skill_folders(&self) -> Vec<&Path> {
        self.author.iter().flat_map(|author| &author.steps).filter_map(|step| step.skills.folders().next()).collect()
    }

    /// The folder of its one skill as it is today, which `purpose` needs.
    pub fn folder_of_the_skill(&self, purpose: &str) -> Result<&Path> {
        self.author.as_ref().and_then(|author| author.folder_of(Variant::SKILL)).ok_or_else(|| {
            Error::input(format!(
                "{purpose} is for a suite that has one skill as it is, and no flow; give a skill's folder"
            ))
        })
    }

    /// The key of the first setting that cannot be used, and why.
    pub fn problem(&self) -> Option<(&'static str, String)> {
        self.settings.problem().or_else(|| self.operations_problem()).or_else(|| self.step_problem())
    }

    /// A step with a slip in one of its modes would apply in none.
    fn step_problem(&self) -> Option<(&'static str, String)> {
        let own = self.author.as_ref().map(|author| author.own_variants()).unwrap_or_default();
        let mut modes = self.settings.steps.iter().flat_map(|step| &step.modes);
        match modes.find(|mode| !Variant::KNOWN.contains(mode) && !own.contains(mode)) {
            Some(mode) => Some(("[[steps]]", format!("has an {}", mode.unknown_among(own)))),
            None => self.settings.step_problem(),
        }
    }

    /// The first setting that does not suit the suite's operations.
    fn operations_problem(&self) -> Option<(&'static str, String)> {
        match (&self.author, &self.harbor) {
            (Some(author), _) => author.problem(&self.settings),
            (None, Some(harbor)) => harbor.problem(&self.settings),
            (None, None) => self.built_in_problem(),
        }
    }

    fn built_in_problem(&self) -> Option<(&'static str, String)> {
        for name in &self.settings.operations {
            if let Err(problem) = name.name().parse::<Operation>() {
                return Some(("operations", format!("has an {problem}")));
            }
        }
        let phrasings: Vec<_> = Definition::of(Operation::Normalize).requests.keys().map(String::as_str).collect();
        if let Some(problem) = unknown_phrasing(&self.settings.requests, &phrasings) {
            return Some(("requests", problem));
        }
        for variant in &self.settings.modes {
            if let Err(problem) = variant.name().parse::<Variant>() {
                return Some(("modes", format!("has an {problem}")));
            }
            if variant.has_skill() && !variant.is_packaging() {
                return Some(("modes", format!("has {variant}, which is for your own skill; name its folder")));
            }
        }
        None
    }

    /// Its cases and all that they need. Without `programs` no command runs, and what one would give is a stand-in.
    pub fn cases(&self, programs: Option<&Programs>) -> Result<LoadedCases> {
        self.load(programs, Inputs::Real)
    }

    /// Its cases as a dry run needs them: no command runs, and no generator makes a large input.
    pub fn outline(&self) -> Result<LoadedCases> {
        self.load(None, Inputs::StandIns)
    }

    /// An author's skills and environment, with no case.
    pub fn without_cases(&self) -> Result<LoadedCases> {
        let Some(author) = &self.author else { return Ok(LoadedCases::default()) };
        gather_without_cases(author, &self.settings, &self.environment)
    }

    fn load(&self, programs: Option<&Programs>, inputs: Inputs) -> Result<LoadedCases> {
        self.check_generated()?;
        match (&self.author, &self.harbor) {
            (Some(author), _) => gather(author, &self.settings, &self.environment, programs, inputs),
            (None, Some(harbor)) => harbor.cases(&self.settings, &self.environment),
            (None, None) if !self.environment.is_empty() => {
                Err(Error::input("an environment is for your own skill; give its folder, as in `run SKILL`"))
            }
            (None, None) => Ok(LoadedCases { cases: self.built_in_cases(inputs)?, ..LoadedCases::default() }),
        }
    }

    fn check_generated(&self) -> Result<()> {
        let Suite { operations, sizes, cases, .. } = &self.settings;
        match &self.author {
            Some(author) => author.check_generated(&self.settings),
            None => check_generated(sizes, cases.saturating_mul(operations.len())),
        }
    }

    /// Refuses a suite whose generated cases alone would make too large a plan.
    pub fn check_plan_size(&self) -> Result<()> {
        self.check_generated()?;
        let Suite { operations, sizes, cases, .. } = &self.settings;
        let trials_of_size = count_trials(&self.settings, Role::Task, *cases);
        check_trials(trials_of_size.saturating_mul(operations.len() * sizes.len()))
    }

    /// Takes the empty folders around `out` out of the skills. They are there for runs, and a skill must be the same
    /// before and after one is saved in it, or shards could not be merged.
    pub fn expect_run_in(&mut self, out: &Path) {
        let Some(author) = &mut self.author else { return };
        let Some(nearest) = out.ancestors().find_map(|folder| Path::new(".").join(folder).canonicalize().ok()) else {
            return;
        };
        for step in &mut author.steps {
            step.skills.leave_out_folders_around(&nearest);
        }
    }

    /// The built-in operations' cases: those of its datasets, then the generated ones.
    fn built_in_cases(&self, inputs: Inputs) -> Result<Vec<Case>> {
        let built_in: Vec<_> = self.settings.operations.iter().filter_map(|name| name.built_in()).collect();
        let mut loader = Loader::new(&built_in);
        for name in &self.settings.datasets {
            loader.load(name, &self.folder)?;
        }
        // A dataset's sizes would split its cases into arms of their own.
        for case in &mut loader.cases {
            case.size = None;
        }
        let generator = self.settings.generator();
        for &operation in &built_in {
            for &size in &self.settings.sizes {
                for index in 0..self.settings.cases {
                    let case = match inputs {
                        Inputs::Real => generator.case(operation, size, index)?,
                        Inputs::StandIns => generator.stand_in(operation, size, index),
                    };
                    loader.add(case, "the generated cases".into())?;
                }
            }
        }
        if loader.cases.is_empty() {
            let operations: Vec<_> = self.settings.operations.iter().map(|operation| operation.name()).collect();
            return Err(Error::input(format!(
                "there are no cases for {}; give --dataset or --size",
                operations.join(" or ")
            )));
        }
        Ok(loader.cases)
    }

    /// The files and folders that hold its answers and skills, which a sandbox must hide.
    pub fn secrets(&self) -> Vec<PathBuf> {
        let mut secrets: Vec<_> = self.settings.datasets.iter().map(|name| self.folder.join(name)).collect();
        if let Some(author) = &self.author {
            secrets.extend(author.secret_folders());
        }
        secrets.extend(self.harbor.iter().map(|harbor| harbor.secret_folder().to_owned()));
        secrets
    }
}

/// What to say if `name` was read as a built-in suite though a folder has it too. A run is often named after its suite.
pub fn passed_over_folder(name: &str) -> Option<String> {
    let folder = Path::new(name);
    let is_run = folder.join(RUN_MARKER).exists() || folder.join(MANIFEST_FILE).exists();
    let is_passed_over = BUILT_IN.iter().any(|(known, _)| *known == name) && folder.is_dir() && !is_run;
    is_passed_over
        .then(|| format!("{name} is ambiguous, and is taken for the built-in suite: ./{name} is no skill or suite."))
}
