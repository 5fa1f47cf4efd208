//! A suite: which arms to compare, on which cases.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cases::Case;
use crate::cases::dataset::Loader;
use crate::cases::generate::{Generator, Shape};
use crate::error::{Error, Result};
use crate::mode::Mode;
use crate::named::nearest;
use crate::reference::Operation;
use crate::text::line_after;

const BUILT_IN: [(&str, &str); 2] = [
    ("quick", include_str!("../datasets/suites/quick.toml")),
    ("bench", include_str!("../datasets/suites/bench.toml")),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    pub name: String,
    pub operations: Vec<Operation>,
    pub modes: Vec<Mode>,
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
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Default for Suite {
    fn default() -> Self {
        Self {
            name: String::new(),
            operations: Operation::ALL.into(),
            modes: Mode::PACKAGINGS.into(),
            datasets: Vec::new(),
            sizes: Vec::new(),
            cases: 3,
            seed: 1,
            shapes: Shape::ALL.into(),
            trap_density: 0.3,
            trials: 1,
            stop_when_broken: false,
            folder: PathBuf::new(),
        }
    }
}

impl Suite {
    /// A built-in suite by name, or a TOML file.
    pub fn load(name: &str) -> Result<Self> {
        let path = Path::new(name);
        let (text, folder) = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => (text.to_string(), None),
            None if path.exists() => (crate::text::read(path)?, path.parent()),
            None => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                return Err(Error::new(format!("no suite {name}: give a TOML file, or one of {names}")));
            }
        };
        let mut suite: Self = parse_toml(name, &text)?;
        if let Some((key, problem)) = suite.problem() {
            let line = text.lines().position(|line| line.split('=').next().is_some_and(|left| left.trim() == key));
            return Err(Error::at(name, line.unwrap_or(0) + 1, format!("`{key}` {problem}")));
        }
        suite.folder = folder.map(Path::to_owned).unwrap_or_default();
        if suite.name.is_empty() {
            suite.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        Ok(suite)
    }

    /// The first setting that cannot be used, and why.
    pub fn problem(&self) -> Option<(&'static str, &'static str)> {
        fn levels<T: PartialEq>(list: &[T], may_be_empty: bool) -> Option<&'static str> {
            if list.is_empty() && !may_be_empty {
                return Some("is empty; list at least one, or leave the setting out");
            }
            (1..list.len())
                .any(|index| list[..index].contains(&list[index]))
                .then_some("lists a value twice; remove one")
        }
        let positive = |number: usize| (number == 0).then_some("must be at least 1");
        let checks = [
            ("operations", levels(&self.operations, false)),
            ("modes", levels(&self.modes, false)),
            ("datasets", levels(&self.datasets, true)),
            ("sizes", levels(&self.sizes, true).or(self.sizes.iter().copied().find_map(positive))),
            ("shapes", levels(&self.shapes, false)),
            ("cases", positive(self.cases)),
            ("trials", positive(self.trials)),
            ("trap_density", (!(0.0..=1.0).contains(&self.trap_density)).then_some("must be from 0 to 1")),
        ];
        checks.into_iter().find_map(|(key, problem)| Some((key, problem?)))
    }

    pub fn generator(&self) -> Generator<'_> {
        Generator { seed: self.seed, trap_density: self.trap_density, shapes: &self.shapes }
    }

    /// The cases of its datasets, then the generated ones.
    pub fn load_cases(&self) -> Result<Vec<Case>> {
        let mut loader = Loader::new(&self.operations);
        for name in &self.datasets {
            loader.load(name, &self.folder)?;
        }
        // A dataset's sizes would split its cases into arms of their own.
        loader.cases.iter_mut().for_each(|case| case.size = None);
        for &operation in &self.operations {
            for (&size, index) in self.sizes.iter().flat_map(|size| (0..self.cases).map(move |index| (size, index))) {
                loader.add(self.generator().case(operation, size, index)?, "the generated cases".into())?;
            }
        }
        if loader.cases.is_empty() {
            let operations: Vec<_> = self.operations.iter().map(|operation| operation.name()).collect();
            return Err(Error::new(format!(
                "there are no cases for {}; give --dataset or --size",
                operations.join(" or ")
            )));
        }
        Ok(loader.cases)
    }

    /// The settings as a run records them, with no trace of this machine's folders.
    pub fn portable(&self) -> Self {
        let file_name = |name: &String| Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { datasets: self.datasets.iter().map(file_name).collect(), folder: PathBuf::new(), ..self.clone() }
    }
}

/// Parses a user's TOML, with the line of any error and a suggestion for a misspelt key.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let message = error.message();
        // serde writes: unknown field `x`, expected one of `a`, `b`.
        let words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let near = words.split_first().filter(|_| message.starts_with("unknown field")).and_then(|(key, known)| {
            nearest(key, known).map(|near| format!("unknown key `{key}`; did you mean `{near}`?"))
        });
        let start = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        Error::at(file, line_after(&text[..start]), near.as_deref().unwrap_or(message))
    })
}
