//! An entry of the JSON report's `effects`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::experiment::variant::Variant;
use crate::report::cost::Cost;
use crate::report::effect::loads::Loads;
use crate::report::effect::{Effect, WiderClaim};
use crate::report::key::Series;
use crate::report::missing::Missing;
use crate::report::stats::small_suite::Decision;

pub const MODEL_LABELLED: &str = "model-labelled";

#[derive(Serialize)]
pub struct JsonEffect<'a> {
    #[serde(flatten)]
    series: &'a Series,
    against: Variant,
    effect: Decision,
    lift: Option<f64>,
    interval: [f64; 2],
    text: String,
    score: Option<f64>,
    score_against: Option<f64>,
    lift_margin: f64,
    comparisons: usize,
    cases: usize,
    rounds: usize,
    rounds_needed: Option<usize>,
    trials_without_score: usize,
    unknown_marks: usize,
    pairs_of_two_models: usize,
    judge: Option<&'a str>,
    label: Option<&'static str>,
    blind: bool,
    on_cases_like_these: Option<WiderClaim>,
    extra: &'a BTreeMap<Cost, Option<f64>>,
    loads: &'a Loads,
    against_version: Option<usize>,
    reused: Option<JsonReused<'a>>,
    confounded_by: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<&'a Missing>,
}

/// The other side's trials that an earlier version ran.
#[derive(Serialize)]
struct JsonReused<'a> {
    trials: usize,
    oldest: &'a str,
}

impl<'a> JsonEffect<'a> {
    pub fn new(effect: &'a Effect) -> Self {
        Self {
            series: &effect.series,
            against: effect.against,
            effect: effect.decision,
            lift: effect.lift,
            interval: effect.interval,
            text: effect.text(),
            score: effect.scores.map(|[own, _]| own),
            score_against: effect.scores.map(|[_, other]| other),
            lift_margin: effect.rule.margin,
            comparisons: effect.rule.comparisons,
            cases: effect.basis.cases,
            rounds: effect.basis.rounds,
            rounds_needed: effect.rounds_needed,
            trials_without_score: effect.basis.awaited,
            unknown_marks: effect.basis.unknown,
            pairs_of_two_models: effect.basis.of_two_models,
            judge: effect.judge.as_ref().map(|judge| judge.label.as_str()),
            label: effect.judge.as_ref().map(|_| MODEL_LABELLED),
            blind: !effect.basis.saw_transcripts,
            on_cases_like_these: effect.on_other_cases,
            extra: &effect.extra,
            loads: &effect.loads,
            against_version: effect.version,
            reused: effect.reused.as_ref().map(|(trials, oldest)| JsonReused { trials: *trials, oldest }),
            confounded_by: &effect.confounded_by,
            missing: effect.missing.as_ref(),
        }
    }
}
