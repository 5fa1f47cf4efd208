//! Whether the skill helps, as every report for people opens with it and as `eval` prints it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use crate::experiment::arm::Arm;
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::effect::Effect;
use crate::report::effect::grid::Remark;
use crate::report::key::Setting;
use crate::report::stats::small_suite::Decision;
use crate::util::text::{count, visible};

#[derive(Serialize)]
pub struct Answer {
    /// The skill and the setting that it is about.
    pub about: String,
    /// The finding against no skill, and then against each other arm.
    pub findings: Vec<String>,
    /// What goes with those, a sentence or two on each matter.
    pub facts: Vec<String>,
}

impl Answer {
    /// The `leading` ones, and then one for each arm of a skill and each judge.
    pub fn all(report: &Report) -> Vec<Self> {
        let mut answers = Self::leading(report);
        let labels = report.effects.labels();
        let is_same_arm = |a: &Effect, b: &Effect| a.series == b.series && a.judge == b.judge;
        for effects in report.effects.list.chunk_by(is_same_arm) {
            let answer = Self {
                about: labels.name(&effects[0].series.setting),
                findings: effects.iter().map(Effect::text).collect(),
                facts: facts(report, effects),
            };
            answers.push(answer.made_visible());
        }
        answers
    }

    /// Those that stand for all the arms: of a library, of a choice of packaging, or of an ablation.
    pub fn leading(report: &Report) -> Vec<Self> {
        let mut answers = Vec::from_iter(Self::of_library(report));
        let labels = report.effects.labels();
        for choice in &report.effects.choices {
            let effects: Vec<_> =
                report.effects.list.iter().filter(|one| one.series.setting == choice.setting).collect();
            let never_loaded = effects.iter().filter(|one| one.was_never_loaded()).map(|one| one.series.mode.name());
            let mut facts =
                Vec::from_iter(never_loaded.map(|mode| format!("As {mode} it was never loaded for a task.")));
            facts.extend(effects.iter().find_map(|effect| effect.judged_by()));
            facts.extend(reuse(report, Some(&choice.setting)));
            answers.push(
                Self { about: labels.name(&choice.setting), findings: vec![choice.text.clone()], facts }.made_visible(),
            );
        }
        if let Some(ablation) = report.ablation() {
            let about = ablation.series.setting.operation.to_string();
            let facts = Vec::from_iter(reuse(report, None));
            answers.push(Self { about, findings: ablation.text.clone(), facts }.made_visible());
        }
        answers
    }

    fn of_library(report: &Report) -> Option<Self> {
        if !report.is_of_a_library() {
            return None;
        }
        let effects: Vec<_> =
            report.deciding_effects().into_iter().filter(|one| one.against == Variant::NONE).collect();
        let mut parts = Vec::new();
        for decision in Decision::ALL {
            let number = effects.iter().filter(|effect| effect.decision == *decision).count();
            if number > 0 {
                parts.push(format!("{number} {}", decision.words(number)));
            }
        }
        let comparisons = effects.iter().map(|effect| effect.rule.comparisons).max().unwrap_or(1);
        let mut facts = vec![format!(
            "The other skills were there in both arms. Findings and intervals are corrected for {}.",
            count(comparisons, "comparison")
        )];
        let never_loaded =
            effects.iter().filter(|effect| effect.was_never_loaded()).map(|effect| effect.subject.as_str());
        let never_loaded = Vec::from_iter(never_loaded).join(", ");
        if !never_loaded.is_empty() {
            facts.push(format!(
                "These were never loaded for a task, so only their descriptions were tested: {never_loaded}."
            ));
        }
        if let Some(rounds) =
            effects.iter().filter(|one| !one.was_never_loaded()).filter_map(|one| one.rounds_needed).min()
        {
            facts.push(format!("If the scores hold, `eval --trials {rounds}` would decide more of them."));
        }
        facts.extend(effects.iter().find_map(|effect| effect.judged_by()));
        facts.extend(reuse(report, None));
        let finding = format!("Of {} compared with no skill, {}.", count(effects.len(), "skill"), parts.join("; "));
        Some(Self { about: "library".into(), findings: vec![finding], facts }.made_visible())
    }

    fn made_visible(self) -> Self {
        let all = |texts: Vec<String>| texts.iter().map(|text| visible(text)).collect();
        Self { about: visible(&self.about), findings: all(self.findings), facts: all(self.facts) }
    }
}

/// `effects` are those of one arm.
fn facts(report: &Report, effects: &[Effect]) -> Vec<String> {
    let first = &effects[0];
    let setting = &first.series.setting;
    let mut facts = Vec::from_iter(first.wider_claim());
    let is_from_eval = report.data.runs.iter().any(|run| run.manifest.plan.evaluation.is_some());
    if is_from_eval && effects.iter().any(|effect| matches!(effect.decision, Decision::Helps | Decision::Hurts)) {
        facts.push(
            "`eval` stops as soon as it can decide, which tends to overstate a lift. The 95% interval allows for that."
                .into(),
        );
    }
    facts.extend(first.extra_costs());
    facts.push(first.loading());
    facts.extend(first.judged_by());
    facts.extend(reuse(report, Some(setting)));

    let rows = report.effects.grid.rows.iter().filter(|row| row.setting == *setting);
    match rows.filter(|row| row.remark == Some(Remark::TestsNothing)).count() {
        0 => {}
        _ if !first.is_deciding => {}
        1 => facts.push("1 assertion passes in both arms, and so tests nothing.".into()),
        idle => facts.push(format!("{idle} assertions pass in both arms, and so test nothing.")),
    }
    facts
}

/// The reused trials of one setting's skill and agent, or of all. A report is the same whenever it is made, so an age is the one that
/// they had when their run began.
fn reuse(report: &Report, setting: Option<&Setting>) -> Option<String> {
    let mut by_mode: BTreeMap<Variant, usize> = BTreeMap::new();
    let mut times = BTreeSet::new();
    let is_of_it = |arm: &Arm| setting.is_none_or(|own| arm.operation == own.operation && arm.agent == own.agent.name);
    for entry in report.data.all().filter(|entry| is_of_it(&entry.trial.arm)) {
        if let Some(made) = entry.row.and_then(|row| row.reused_from.as_ref()) {
            *by_mode.entry(entry.trial.arm.mode).or_default() += 1;
            times.insert((made, &entry.run.manifest.created));
        }
    }
    let (made, reused) = times.first()?;
    let age = match (humantime::parse_rfc3339(made), humantime::parse_rfc3339(reused)) {
        (Ok(made), Ok(reused)) => format!(", and {} old", rough_age(reused.duration_since(made).unwrap_or_default())),
        _ => String::new(),
    };
    let side = |mode| if mode == Variant::NONE { "the baseline".into() } else { format!("`{mode}`") };
    let parts: Vec<_> =
        by_mode.into_iter().rev().map(|(mode, n)| format!("{} of {}", count(n, "trial"), side(mode))).collect();
    let day = made.get(..10).unwrap_or(made);
    Some(format!("Reused {}. The oldest are from {day}{age}; --fresh runs them again.", parts.join(", ")))
}

fn rough_age(age: Duration) -> String {
    let seconds = age.as_secs() as usize;
    for (unit, length) in [("day", 86_400), ("hour", 3600), ("minute", 60)] {
        if seconds >= length {
            return count(seconds / length, unit);
        }
    }
    count(seconds, "second")
}
