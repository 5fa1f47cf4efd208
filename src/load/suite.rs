//! The one way to read a suite, whether it is built in, a TOML file or a skill's folder.

use std::path::{Path, PathBuf};

use super::author_suite::{AuthorSuite, unknown_phrasing};
use super::commands::Command;
use super::dataset::Loader;
use super::gather::gather;
use super::suite_file::read_suite;
use crate::contract::Operation;
use crate::experiment::cases::Case;
use crate::experiment::operation::{Definition, FileStore};
use crate::experiment::plan::{CheckProof, Planned, plan};
use crate::experiment::suite::Suite;
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::user_file::parse_toml;

const BUILT_IN: [(&str, &str); 5] = [
    ("quick", include_str!("../../datasets/suites/quick.toml")),
    ("upstream", include_str!("../../datasets/suites/upstream.toml")),
    ("ladder", include_str!("../../datasets/suites/ladder.toml")),
    ("discovery", include_str!("../../datasets/suites/discovery.toml")),
    ("bench", include_str!("../../datasets/suites/bench.toml")),
];

/// A suite that has been read and checked. None of its commands has been run.
#[derive(Clone, Debug, Default)]
pub struct LoadedSuite {
    pub settings: Suite,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// An author's operations and cases. `None` means the built-in operations.
    pub author: Option<Box<AuthorSuite>>,
}

/// The cases and skills loaded from a suite's files.
#[derive(Default)]
pub struct LoadedCases {
    pub cases: Vec<Case>,
    pub store: FileStore,
    /// There is one for each case that has a check.
    pub proofs: Vec<CheckProof>,
    pub commands: Vec<Command>,
    /// What the author should know, though it stops nothing.
    pub notes: Vec<String>,
}

impl LoadedCases {
    pub fn plan(self, suite: &Suite) -> Result<Planned> {
        plan(suite, self.cases, self.store, self.proofs)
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
        if let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
            let settings = Suite { name: name.into(), ..parse_toml(name, text)? };
            return Ok(Self::from(settings));
        }
        if !Path::new(name).exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!(
                "no suite {name}: give a TOML file, a skill's folder, or one of {names}"
            )));
        }
        read_suite(Path::new(name))
    }

    /// The key of the first setting that cannot be used, and why.
    pub fn problem(&self) -> Option<(&'static str, String)> {
        self.settings.problem().or_else(|| self.operations_problem()).or_else(|| self.settings.step_problem())
    }

    /// The first setting that does not suit the suite's operations.
    fn operations_problem(&self) -> Option<(&'static str, String)> {
        match &self.author {
            Some(author) => author.problem(&self.settings),
            None => self.built_in_problem(),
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
            if variant.has_skill() && !variant.is_packaging() {
                return Some(("modes", format!("has {variant}, which is for your own skill; name its folder")));
            }
        }
        None
    }

    /// Its cases and all that they need. Without `programs` no command runs, and what one would give is a stand-in.
    pub fn cases(&self, programs: Option<&Programs>) -> Result<LoadedCases> {
        match &self.author {
            Some(author) => gather(author, &self.settings, programs),
            None => Ok(LoadedCases { cases: self.built_in_cases()?, ..LoadedCases::default() }),
        }
    }

    /// The built-in operations' cases: those of its datasets, then the generated ones.
    fn built_in_cases(&self) -> Result<Vec<Case>> {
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
                    loader.add(generator.case(operation, size, index)?, "the generated cases".into())?;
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
        secrets
    }
}
