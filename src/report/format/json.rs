//! The JSON report. Its shape is a promise to other programs, so a figure whose own type has another shape is
//! written through one of the types here.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::json_effect::JsonEffect;
use super::json_judged::{JsonJudged, JsonReviewed};
use crate::grading::Measure;
use crate::grading::diagnosis::Cause;
use crate::record::ConditionKind;
use crate::report::Report;
use crate::report::cell::{Cell, Failures, Repeats, TrialCounts};
use crate::report::comparison::Comparison;
use crate::report::context::Peak;
use crate::report::cost::{Cost, Spread};
use crate::report::discovery::Discovery;
use crate::report::effect::ablation::Ablation;
use crate::report::effect::choice::Choice;
use crate::report::effect::grid::Grid;
use crate::report::endings::{EndingKind, Endings, LIMITS, Reason};
use crate::report::key::{Factor, Key, Series};
use crate::report::ladder::{BreakPoint, Crossover};
use crate::report::leaderboard::Standing;
use crate::report::package::Package;
use crate::report::stats::rate::Rate;
use crate::report::steps::StepCounts;
use crate::report::verdict::Verdict;
use crate::report::warning::Warning;

/// The version of the JSON report. Fields may be added within a version, but none changes or goes.
const FORMAT_VERSION: u32 = 1;

pub fn render(report: &Report) -> String {
    format!("{:#}\n", rounded(&JsonReport::new(report)))
}

/// `figures` as JSON. Fractions keep six decimals, so that the last bits of a platform's `exp` and `ln` do not show.
pub fn rounded(figures: &impl Serialize) -> Value {
    let mut value = serde_json::to_value(figures).expect("figures are JSON");
    round(&mut value);
    value
}

fn round(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(members) => members.values_mut().for_each(round),
        // Adding zero turns -0 into 0.
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().map(|number| (number * 1e6).round() / 1e6 + 0.0).into();
        }
        _ => {}
    }
}

#[derive(Serialize)]
struct JsonReport<'a> {
    format_version: u32,
    min_pass: f64,
    margin: f64,
    conditions: Vec<JsonDifference<'a>>,
    effects: Vec<JsonEffect<'a>>,
    grid: &'a Grid,
    verdicts: &'a [Verdict],
    warnings: &'a [Warning],
    cells: Vec<JsonCell<'a>>,
    negatives: Vec<JsonNegative<'a>>,
    comparisons: Vec<JsonComparison<'a>>,
    break_points: &'a [BreakPoint],
    crossovers: &'a [Crossover],
    discovery: Vec<JsonDiscovery<'a>>,
    leaderboard: &'a [Standing],
    packages: &'a [Package],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    peak_context: &'a [Peak],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    choices: &'a [Choice],
    #[serde(skip_serializing_if = "Option::is_none")]
    ablation: Option<&'a Ablation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judged: Option<JsonJudged<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reviewed: Option<JsonReviewed<'a>>,
}

impl<'a> JsonReport<'a> {
    fn new(report: &'a Report) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            min_pass: report.options.min_pass,
            margin: report.options.margin,
            conditions: JsonDifference::all(report),
            effects: report.effects.list.iter().map(JsonEffect::new).collect(),
            grid: &report.effects.grid,
            verdicts: &report.verdicts,
            warnings: &report.warnings,
            cells: report.cells.iter().map(JsonCell::new).collect(),
            negatives: report.negatives.iter().map(JsonNegative::new).collect(),
            comparisons: report.comparisons.iter().map(JsonComparison::new).collect(),
            break_points: &report.break_points,
            crossovers: &report.crossovers,
            discovery: report.discovery.iter().map(JsonDiscovery::new).collect(),
            leaderboard: &report.leaderboard,
            packages: &report.packages,
            peak_context: &report.peaks,
            choices: &report.effects.choices,
            ablation: report.ablation(),
            judged: report.judged.as_ref().map(JsonJudged::new),
            reviewed: report.reviewed.as_ref().map(JsonReviewed::new),
        }
    }
}

/// A condition that was not the same for all trials.
#[derive(Serialize)]
struct JsonDifference<'a> {
    condition: &'a str,
    kind: ConditionKind,
    /// Those of each run, in the order in which the runs were given.
    values: &'a [Vec<Value>],
    text: String,
}

impl<'a> JsonDifference<'a> {
    fn all(report: &'a Report) -> Vec<Self> {
        let mut all = Vec::new();
        for (difference, text) in report.data.conditions.differences.iter().zip(report.condition_differences()) {
            all.push(Self { condition: &difference.name, kind: difference.kind, values: &difference.values, text });
        }
        all
    }
}

#[derive(Serialize)]
pub struct JsonCell<'a> {
    #[serde(flatten)]
    key: &'a Key,
    #[serde(flatten)]
    pass_rate: Rate,
    ungraded: usize,
    equivalent_or_better: Rate,
    when_followed: Option<Rate>,
    repeats: Option<&'a Repeats>,
    failures: &'a Failures,
    causes: &'a BTreeMap<Cause, usize>,
    trials: &'a TrialCounts,
    endings: JsonEndings,
    steps: &'a BTreeMap<String, StepCounts>,
    #[serde(flatten)]
    costs: &'a BTreeMap<Cost, Option<Spread>>,
}

impl<'a> JsonCell<'a> {
    pub fn new(cell: &'a Cell) -> Self {
        Self {
            key: &cell.key,
            pass_rate: cell.rates.on(&Measure::Pass),
            ungraded: cell.ungraded,
            equivalent_or_better: cell.rates.on(&Measure::Equivalent),
            when_followed: cell.when_followed,
            repeats: cell.repeats.as_ref(),
            failures: &cell.failures,
            causes: &cell.causes,
            trials: &cell.trials,
            endings: JsonEndings::new(&cell.endings),
            steps: &cell.steps,
            costs: &cell.costs,
        }
    }
}

#[derive(Serialize)]
struct JsonNegative<'a> {
    #[serde(flatten)]
    key: &'a Key,
    trials: &'a TrialCounts,
    endings: JsonEndings,
}

impl<'a> JsonNegative<'a> {
    fn new(cell: &'a Cell) -> Self {
        Self { key: &cell.key, trials: &cell.trials, endings: JsonEndings::new(&cell.endings) }
    }
}

#[derive(Serialize)]
struct JsonEndings {
    finished: usize,
    model_error: usize,
    refused: usize,
    /// It has each of `LIMITS`, and any other limit at which a trial ended.
    limits: BTreeMap<String, usize>,
    passing_faults: usize,
    fatal_faults: usize,
    retried_requests: usize,
    reasons: Vec<Reason>,
}

impl JsonEndings {
    fn new(endings: &Endings) -> Self {
        let mut limits = BTreeMap::from(LIMITS.map(|limit| (limit.to_string(), 0)));
        for (kind, &count) in &endings.counts {
            if let EndingKind::Limit(name) = kind {
                limits.insert(name.clone(), count);
            }
        }
        Self {
            finished: endings.count(&EndingKind::Finished),
            model_error: endings.count(&EndingKind::ModelError),
            refused: endings.count(&EndingKind::Refused),
            limits,
            passing_faults: endings.count(&EndingKind::PassingFault),
            fatal_faults: endings.count(&EndingKind::FatalFault),
            retried_requests: endings.retries,
            reasons: endings.reasons(),
        }
    }
}

#[derive(Serialize)]
struct JsonDiscovery<'a> {
    #[serde(flatten)]
    series: &'a Series,
    accuracy: Option<Rate>,
    load_rate: Option<Rate>,
    recall: Option<Rate>,
    precision: Option<Rate>,
    false_activation: Option<Rate>,
}

impl<'a> JsonDiscovery<'a> {
    fn new(discovery: &'a Discovery) -> Self {
        Self {
            series: &discovery.series,
            accuracy: discovery.rate(&Measure::Pass),
            load_rate: discovery.rate(&Measure::AnyLoad),
            recall: discovery.rate(&Measure::SkillLoaded),
            precision: discovery.rate(&Measure::RightLoad),
            false_activation: discovery.false_activation,
        }
    }
}

/// The fields that every comparison has. One of pass rates has no others, and does not name its measure.
#[derive(Serialize)]
pub struct JsonComparison<'a> {
    arm: &'a Series,
    against: &'a Series,
    factor: Factor,
    cases: usize,
    difference: f64,
    interval: [f64; 2],
    p_adjusted: f64,
    significant: bool,
    refusals: JsonRefusals,
    confounded_by: &'a [String],
}

#[derive(Serialize)]
struct JsonRefusals {
    arm: usize,
    against: usize,
}

impl<'a> JsonComparison<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        Self {
            arm: &comparison.arm,
            against: &comparison.against,
            factor: comparison.factor,
            cases: comparison.cases,
            difference: comparison.difference,
            interval: comparison.interval,
            p_adjusted: comparison.p_adjusted,
            significant: comparison.is_significant(),
            refusals: JsonRefusals {
                arm: comparison.unfinished.count(&EndingKind::Refused),
                against: comparison.unfinished_against.count(&EndingKind::Refused),
            },
            confounded_by: &comparison.confounded_by,
        }
    }
}
