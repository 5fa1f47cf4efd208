//! Reports, which are pure functions of saved runs. `docs/reports.md` describes them.

mod cell;
mod comparison;
mod consensus;
mod cost;
mod data;
mod discovery;
mod format;
mod judged;
mod key;
mod ladder;
mod leaderboard;
mod package;
mod progress;
pub mod regression;
mod sections;
pub mod stats;
pub mod table;
mod verdict;
mod warning;

use serde::Serialize;

use crate::record::Run;
use crate::util::error::Result;
use data::Data;
pub use format::Format;
pub use progress::{case_table, mode_table, plan_table};

/// The version of the JSON report. Fields may be added within a version, but none changes or goes.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Options {
    /// The pass rate that a packaging's lower bound must reach. Between 0 and 1, and neither.
    pub min_pass: f64,
    /// Costs within this share of the cheapest are a tie.
    pub margin: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_pass: 0.8, margin: 0.1 }
    }
}

/// All figures. Serialized, it is the JSON report.
#[derive(Serialize)]
pub struct Report<'a> {
    format_version: u32,
    #[serde(flatten)]
    options: Options,
    verdicts: Vec<verdict::Verdict>,
    warnings: Vec<warning::Warning>,
    cells: Vec<cell::Cell>,
    comparisons: Vec<comparison::Comparison>,
    break_points: Vec<ladder::BreakPoint>,
    crossovers: Vec<ladder::Crossover>,
    discovery: Vec<discovery::Discovery>,
    leaderboard: Vec<leaderboard::Standing>,
    packages: Vec<package::Package>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judged: Option<judged::Judged>,
    #[serde(skip)]
    data: Data<'a>,
}

impl<'a> Report<'a> {
    pub fn new(runs: &'a [Run], options: Options) -> Result<Self> {
        let data = Data::gather(runs)?;
        let cells: Vec<_> = data.arms.iter().map(|(key, entries)| cell::Cell::new(key, entries)).collect();
        let comparisons = comparison::comparisons(&data);
        Ok(Self {
            format_version: FORMAT_VERSION,
            options,
            verdicts: verdict::verdicts(&cells, &comparisons, options),
            warnings: warning::warnings(&data, &cells),
            comparisons,
            break_points: ladder::break_points(&data, options.min_pass),
            crossovers: ladder::crossovers(&data),
            discovery: discovery::discovery(&data),
            leaderboard: leaderboard::leaderboard(&data),
            packages: package::packages(&data),
            judged: judged::Judged::of(&data)?,
            cells,
            data,
        })
    }

    /// The sections on judged scores alone.
    pub fn judged_text(&self) -> String {
        let sections = self.judged.iter().flat_map(|judged| judged.sections(&self.data.labels()));
        sections.map(|section| section.to_text()).collect::<Vec<_>>().join("\n\n")
    }

    /// Says so if its runs are some of a plan's shards.
    pub fn part(&self) -> Option<String> {
        warning::part(&self.data)
    }

    pub fn pending(&self) -> usize {
        self.data.all().filter(|entry| entry.is_pending()).count()
    }
}
