//! The flags that replace a suite's settings.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use skillgauge::Operation;
use skillgauge::internal::experiment::cases::generate::Shape;
use skillgauge::internal::experiment::host::Host;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::load::dataset::BUILT_IN;
use skillgauge::internal::load::{BadCases, LoadedSuite, built_in_name, passed_over_folder};
use skillgauge::internal::util::error::{Error, Result};

use crate::output;

const ALL_HOSTS: &str = "all";

/// Parses one of `all` by name, and lists them in the help.
pub fn one_of<T>(all: &[T]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Into<&'static str> + std::str::FromStr<Err = String> + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().map(|&value| value.into())).try_map(|name| name.parse())
}

fn host_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Host::ALL.iter().map(|host| host.name()).chain([ALL_HOSTS]))
}

/// Replaces a list unless no flag gave one. Giving a value twice is the same as once.
pub fn replace<T: PartialEq + Clone>(setting: &mut Vec<T>, flags: &[T]) {
    if flags.is_empty() {
        return;
    }
    setting.clear();
    for value in flags {
        if !setting.contains(value) {
            setting.push(value.clone());
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Generated cases")]
pub struct Generated {
    /// Generate cases of this many records or nodes (repeatable)
    #[arg(long, value_name = "N", value_delimiter = ',')]
    size: Vec<usize>,
    /// Cases of each size
    #[arg(long, value_name = "K")]
    cases: Option<usize>,
    /// Seed for the cases and for the order of trials
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Shape of toposort graphs; several are taken in turn (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = one_of(Shape::ALL))]
    shape: Vec<Shape>,
    /// Chance of each trap in a normalize record, from 0 to 1
    #[arg(long, value_name = "P")]
    trap_density: Option<f64>,
}

impl Generated {
    pub fn apply(&self, mut suite: LoadedSuite) -> Result<LoadedSuite> {
        let settings = &mut suite.settings;
        replace(&mut settings.sizes, &self.size);
        replace(&mut settings.shapes, &self.shape);
        settings.cases = self.cases.unwrap_or(settings.cases);
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.trap_density = self.trap_density.unwrap_or(settings.trap_density);
        let needs_sizes = self.cases.is_some() || self.trap_density.is_some() || !self.shape.is_empty();
        if needs_sizes && settings.sizes.is_empty() {
            return Err(Error::input("--cases, --shape and --trap-density are for generated cases; add --size N"));
        }
        checked(suite)
    }
}

/// The suite was sound when it was loaded, so any problem now comes from a flag.
pub fn checked(suite: LoadedSuite) -> Result<LoadedSuite> {
    let Some((key, problem)) = suite.problem() else { return Ok(suite) };
    let flag = match key {
        "sizes" => "size".into(),
        "batches" => "batch".into(),
        "deliveries" => "delivery".into(),
        "requests" | "agents" | "modes" | "operations" | "shapes" | "hosts" => key.trim_end_matches('s').into(),
        "turns" | "seconds" | "tokens" => format!("trial-{key}"),
        _ => key.replace('_', "-"),
    };
    Err(Error::input(format!("--{flag} {problem}")))
}

#[derive(Args)]
#[command(next_help_heading = "Factors (each replaces the suite's setting)")]
pub struct Factors {
    /// Operation to run (repeatable)
    #[arg(long, value_name = "OP", value_delimiter = ',', value_parser = one_of(Operation::ALL))]
    operation: Vec<Operation>,
    /// Packaging, baseline or variant to run: doc-only, inline-code, script, compiled-binary, wasm, skill, previous,
    /// in-prompt, none, or one that the suite names (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = |name: &str| Ok::<_, String>(Variant::new(name)))]
    pub mode: Vec<Variant>,
    /// The machine that the skill lands on (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = host_names())]
    pub host: Vec<String>,
    /// The Python of the host old-python
    #[arg(long, value_name = "PROGRAM")]
    pub old_python: Option<PathBuf>,
    /// File or folder of cases, or a built-in set: basic, hard, graphs, vectors, edges (repeatable)
    #[arg(long, value_name = "FILE")]
    dataset: Vec<String>,
    /// Go on without any case that is broken, and name it
    #[arg(long)]
    pub skip_bad_cases: bool,
    /// Repeats of each case in each arm
    #[arg(long, value_name = "R")]
    pub trials: Option<usize>,
    /// An older version of your skill, to run as the mode `previous`
    #[arg(long, value_name = "DIR")]
    previous: Option<PathBuf>,
    #[command(flatten)]
    generated: Generated,
}

impl Factors {
    pub fn suite(&self, name: &str) -> Result<LoadedSuite> {
        let suite =
            if self.dataset.is_empty() { LoadedSuite::read(name)? } else { LoadedSuite::read_for_other_cases(name)? };
        if let Some(note) = passed_over_folder(name) {
            output::note(note);
        }
        self.apply(suite)
    }

    pub fn apply(&self, mut suite: LoadedSuite) -> Result<LoadedSuite> {
        if self.skip_bad_cases && suite.is_built_in() {
            return Err(Error::input("--skip-bad-cases is for your own skill; give its folder, as in `run SKILL`"));
        }
        suite.set_bad_cases(if self.skip_bad_cases { BadCases::Skip } else { BadCases::OfferToSkip });
        let operations: Vec<_> = self.operation.iter().map(|&operation| operation.into()).collect();
        replace(&mut suite.settings.operations, &operations);
        if let Some(folder) = &self.previous {
            add_previous(&mut suite, folder)?;
        }
        replace(&mut suite.settings.modes, &self.mode);
        replace(&mut suite.settings.hosts, &self.hosts());
        if self.old_python.is_some() && !suite.settings.hosts.contains(&Host::OldPython) {
            return Err(Error::input("--old-python is for the host old-python; add --host old-python, or --host all"));
        }
        suite.settings.trials = self.trials.unwrap_or(suite.settings.trials);
        if !self.dataset.is_empty() || !self.generated.size.is_empty() {
            replace_cases(&mut suite, &self.dataset)?;
        }
        self.generated.apply(suite)
    }

    /// An older Python is among all of them only if one is given.
    fn hosts(&self) -> Vec<Host> {
        let mut hosts = Vec::new();
        for name in &self.host {
            match name.parse() {
                Ok(host) => hosts.push(host),
                Err(_) => {
                    hosts.extend(Host::ALL.iter().filter(|&&host| host != Host::OldPython || self.old_python.is_some()))
                }
            }
        }
        hosts
    }

    pub fn are_for_one_skill(&self) -> bool {
        self.previous.is_some() || !self.dataset.is_empty()
    }
}

/// Where the cases come from is one factor, so `--dataset` or `--size` replaces all that the suite says of it.
pub fn replace_cases(suite: &mut LoadedSuite, datasets: &[String]) -> Result<()> {
    suite.settings.datasets.clear();
    suite.settings.sizes.clear();
    if let Some(author) = &mut suite.author {
        author.drop_cases();
    }
    let datasets: Vec<_> = datasets.iter().map(|name| dataset_name(name)).collect::<Result<_>>()?;
    replace(&mut suite.settings.datasets, &datasets);

    // Files named by a flag are found from here, not from the suite's folder.
    if suite.author.is_some() || !suite.folder.as_os_str().is_empty() {
        let here = std::env::current_dir().unwrap_or_default();
        for name in &mut suite.settings.datasets {
            if !BUILT_IN.iter().any(|(built_in, _)| built_in == name) {
                *name = here.join(&name).to_string_lossy().into_owned();
            }
        }
    }
    Ok(())
}

/// A dataset that a flag names, as a suite would name it.
fn dataset_name(written: &str) -> Result<String> {
    let built_in = built_in_name::choose(written, "dataset", &BUILT_IN, Path::is_file)?;
    Ok(built_in.map_or(written, |(name, _)| name).to_owned())
}

fn add_previous(suite: &mut LoadedSuite, folder: &Path) -> Result<()> {
    let Some(author) = &mut suite.author else {
        return Err(Error::input("--previous is for your own skill; give its folder too, as in `run SKILL`"));
    };
    author.add_previous(folder)?;
    if !suite.settings.modes.contains(&Variant::PREVIOUS) {
        suite.settings.modes.push(Variant::PREVIOUS);
    }
    Ok(())
}
