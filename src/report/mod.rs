//! Reports, which are pure functions of saved runs. `docs/guides/reports.md` describes them.
//!
//! `data` sorts the trials into arms, and `measure` turns their scores into observations. The figures are made from
//! those with `stats`. `sections` lays the figures out as tables, and `format` writes the report.

mod cell;
mod comparison;
mod context;
mod cost;
mod data;
mod discovery;
mod effect;
mod endings;
mod format;
mod headline;
mod judged;
mod key;
mod labels;
mod ladder;
mod leaderboard;
mod measure;
mod missing;
mod package;
pub mod page;
mod progress;
pub mod regression;
mod sections;
mod selection;
pub mod stats;
mod steps;
pub mod table;
mod verdict;
mod warning;

use std::collections::BTreeSet;

use crate::experiment::arm::Arm;
use crate::grading::Measure;
use crate::record::Run;
use crate::util::error::Result;
use crate::util::text::visible;
use cell::Cell;
use comparison::{Comparison, MeasuredArms};
use data::Data;
use effect::Effects;
pub use effect::ablation::{Ablation, Removal};
pub use effect::pairs::Sensitivity;
pub use effect::{DEFAULT_LIFT_MARGIN, Effect};
pub use format::Format;
use judged::preference::PairResult;
use judged::reviewed::Reviewed;
pub use missing::Missing;
pub use progress::{case_table, mode_table, plan_table};
use sections::Section;
use stats::small_suite::Decision;
use warning::scoring::{EDITED, OVERRIDDEN};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The pass rate that a packaging's lower bound must reach. It is above 0 and below 1.
    pub min_pass: f64,
    /// Costs within this share of the cheapest are a tie.
    pub margin: f64,
    /// A lift within this of zero is not worth having. `None` takes the margin that `eval` was given, or the default.
    pub lift_margin: Option<f64>,
    /// Whether a judge can pass or fail a JUnit test of a run that `eval` did not make.
    pub counts_judged: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_pass: 0.8, margin: 0.1, lift_margin: None, counts_judged: false }
    }
}

/// All the figures of some runs.
pub struct Report<'a> {
    options: Options,
    effects: Effects,
    verdicts: Vec<verdict::Verdict>,
    warnings: Vec<warning::Warning>,
    cells: Vec<Cell>,
    /// The arms whose request should load no skill. They have no grades.
    negatives: Vec<Cell>,
    /// The comparisons of pass rates. Those of a judge's scores are in `judged`.
    comparisons: Vec<Comparison>,
    break_points: Vec<ladder::BreakPoint>,
    crossovers: Vec<ladder::Crossover>,
    discovery: Vec<discovery::Discovery>,
    leaderboard: Vec<leaderboard::Standing>,
    packages: Vec<package::Package>,
    peaks: Vec<context::Peak>,
    judged: Option<judged::Judged>,
    reviewed: Option<Reviewed>,
    data: Data<'a>,
}

impl<'a> Report<'a> {
    pub fn new(runs: &'a [Run], options: Options) -> Result<Self> {
        let data = Data::gather(runs)?;
        let cells: Vec<_> = data.arms.iter().map(|(key, entries)| Cell::new(key, entries)).collect();
        let comparisons = comparison::compare(&[MeasuredArms::by_programs(Measure::Pass, &data)], &data);
        let judged = judged::Judged::of(&data)?;
        let reviewed = Reviewed::of(&data, judged.as_ref())?;
        let mut warnings = warning::warnings(&data, &cells);
        warnings.extend(warning::scoring::warnings(&data, judged.as_ref(), reviewed.as_ref())?);
        let effects = Effects::of(&data, judged.as_ref(), options)?;
        Ok(Self {
            options,
            verdicts: verdict::verdicts(&data, &cells, &comparisons, &effects, options),
            effects,
            warnings,
            comparisons,
            break_points: ladder::break_points(&data, options.min_pass),
            crossovers: ladder::crossovers(&data),
            discovery: discovery::discovery(&data),
            leaderboard: leaderboard::leaderboard(&data),
            packages: package::packages(&data),
            peaks: context::peaks(&data),
            judged,
            reviewed,
            cells,
            negatives: data.negatives.iter().map(|(key, entries)| Cell::new(key, entries)).collect(),
            data,
        })
    }

    /// Whether each skill helps, by the judge that `eval` was given or else by the first.
    pub fn deciding_effects(&self) -> Vec<&Effect> {
        self.effects.list.iter().filter(|effect| effect.is_deciding).collect()
    }

    /// The arms of each comparison that has scores, and that more rounds could still decide.
    pub fn open_comparisons(&self) -> Vec<&BTreeSet<Arm>> {
        let is_open = |effect: &&Effect| effect.decision == Decision::Undecided && effect.lift.is_some();
        let of_effects = self.deciding_effects().into_iter().filter(is_open).map(|effect| &effect.arms);
        of_effects.chain(self.effects.choices.iter().flat_map(|choice| &choice.open)).collect()
    }

    pub fn ablation(&self) -> Option<&Ablation> {
        self.effects.ablation.as_ref()
    }

    /// Whether it has several of the skills that `eval` measured as a library.
    fn is_of_a_library(&self) -> bool {
        let evaluations = self.data.runs.iter().filter_map(|run| run.manifest.plan.evaluation.as_ref());
        evaluations.filter(|evaluation| evaluation.skills_compared > 1).count() > 1
    }

    /// The judge whose scores are in the answer.
    pub fn first_judge(&self) -> Option<&str> {
        Some(&self.judged.as_ref()?.judges.first()?.label)
    }

    /// Whether any reviewer's label counts in place of a judge's verdict.
    pub fn has_overrides(&self) -> bool {
        self.warning(OVERRIDDEN).is_some()
    }

    /// The text of the warning with this code, if it has one.
    fn warning(&self, code: &str) -> Option<&str> {
        Some(&self.warnings.iter().find(|warning| warning.code == code)?.text)
    }

    /// The judges' and then the reviewers'.
    fn all_pairs(&self) -> impl Iterator<Item = &PairResult> {
        let of_reviewers = self.reviewed.iter().flat_map(|reviewed| &reviewed.pairs);
        self.judged.iter().flat_map(|judged| &judged.pairs).chain(of_reviewers)
    }

    fn all_cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().chain(&self.negatives)
    }

    /// A sentence for each condition that was not the same for all trials.
    pub fn condition_differences(&self) -> Vec<String> {
        self.data.conditions.sentences()
    }

    /// What every report says first, if a skill's own programs lacked a dependency.
    fn missing(&self) -> Option<String> {
        warning::trials::missing_dependencies(&self.data)
    }

    /// The sections on judged scores alone.
    pub fn judged_text(&self) -> String {
        self.text_of(&sections::judged_sections(self))
    }

    /// The judge's agreement with reviewers. It shows no arm's scores, to someone who may have more to review.
    pub fn agreement_text(&self) -> String {
        let mut sections = sections::reviewed_sections(self);
        sections.retain(|section| section.id == "agreement");
        self.text_of(&sections)
    }

    /// These sections, with the warnings that say whose verdicts are in them.
    fn text_of(&self, sections: &[Section]) -> String {
        let warnings = self.warnings.iter().filter(|warning| [EDITED, OVERRIDDEN].contains(&warning.code));
        let warnings = warnings.map(|warning| format!("warning: {}", visible(&warning.text)));
        Vec::from_iter(sections.iter().map(Section::to_text).chain(warnings)).join("\n\n")
    }

    /// A warning, if its runs are only some of a plan's shards.
    pub fn part(&self) -> Option<String> {
        warning::partial_plan(&self.data)
    }

    /// The number of trials that have still to be scored.
    pub fn pending(&self) -> usize {
        self.data.count(|entry| entry.is_pending())
    }
}
