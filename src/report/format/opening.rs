//! What every report for people opens with.

use std::collections::BTreeSet;

use serde::Serialize;

use super::answer::Answer;
use crate::report::Report;
use crate::report::headline::Topic;
use crate::report::table::percent;
use crate::report::verdict::Finding;
use crate::report::warning::MISSING_DEPENDENCY;
use crate::util::text::{count, visible};

#[derive(Serialize)]
pub struct Opening {
    pub title: &'static str,
    /// It comes before all else.
    pub missing: Option<String>,
    pub answers: Vec<Answer>,
    pub summary: String,
    /// Sentences on the conditions that differ. They come before any figure.
    pub differences: Vec<String>,
    pub verdicts: Vec<Advice>,
    pub warnings: Vec<String>,
}

/// A verdict's words.
#[derive(Serialize)]
pub struct Advice {
    /// The setting and the cases that it is about.
    pub about: String,
    pub text: String,
}

impl Opening {
    pub fn of(report: &Report) -> Self {
        let others = report.warnings.iter().filter(|warning| warning.code != MISSING_DEPENDENCY);
        Self {
            title: Self::title(report),
            missing: report.missing().map(|text| visible(&text)),
            answers: Answer::all(report),
            summary: visible(&summary(report)),
            differences: report.condition_differences(),
            verdicts: advice(report),
            warnings: others.map(|warning| visible(&warning.text)).collect(),
        }
    }

    pub fn title(report: &Report) -> &'static str {
        match report.topic() {
            Topic::WhatToCut => "What to cut",
            Topic::WhichPackaging => "Which packaging to ship",
            Topic::WhetherItHelps => "Does the skill help?",
        }
    }
}

fn summary(report: &Report) -> String {
    let agents: BTreeSet<_> = report.cells.iter().map(|cell| cell.key.setting.agent.label()).collect();
    let agents = if agents.is_empty() { "no agent with cases".into() } else { Vec::from_iter(agents).join(", ") };
    let mut summary = format!(
        "{} in {}, by {agents}. A packaging must pass {} at its lower bound; costs within {} are a tie.",
        count(report.data.count(|entry| entry.is_scored()), "scored trial"),
        count(report.data.runs.len(), "run"),
        percent(report.options.min_pass),
        percent(report.options.margin),
    );
    if report.judged.is_some() {
        summary += " Model-labelled scores are in no pass rate.";
    }
    summary
}

fn advice(report: &Report) -> Vec<Advice> {
    let labels = report.data.labels();
    let has_both_kinds_of_case = report.verdicts.iter().any(|verdict| verdict.sized != report.verdicts[0].sized);
    let mut advice = Vec::new();
    for verdict in &report.verdicts {
        // Such a verdict has only the words of the answer.
        if verdict.finding == Finding::NoData && report.effects.is_about(&verdict.setting) {
            continue;
        }
        let mut about = visible(&labels.name(&verdict.setting));
        if has_both_kinds_of_case {
            about += if verdict.sized { ", generated cases" } else { ", fixed cases" };
        }
        advice.push(Advice { about, text: visible(&verdict.text) });
    }
    advice
}
