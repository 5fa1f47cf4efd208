//! Each case's criteria, with how every arm did on them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Effect;
use super::marks::{Line, Mark, MarkedCase, MarkedCases};
use crate::experiment::variant::Variant;
use crate::grading::Source;
use crate::report::key::Setting;
use crate::util::named::named_enum;

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Grid {
    pub rows: Vec<GridRow>,
}

#[derive(Serialize)]
pub struct GridRow {
    /// That of the skill's arms.
    #[serde(flatten)]
    pub setting: Setting,
    pub case: String,
    pub assertion: String,
    pub source: Source,
    pub weight: f64,
    pub blind: bool,
    pub remark: Option<Remark>,
    pub arms: BTreeMap<Variant, Marks>,
}

named_enum! {
    pub enum Remark {
        /// It always passed, with the skill and without.
        TestsNothing,
        NeverPasses,
        /// Only an arm with the skill could pass it, so it is not scored.
        NeedsTheSkill,
        NotJudged,
    }
}

/// One arm's marks on one criterion.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Marks {
    /// The sum of those that are known, each from 0 to 1.
    pub score: f64,
    pub known: usize,
    pub unknown: usize,
    /// Whether any is neither 0 nor 1.
    #[serde(skip)]
    pub has_part_scores: bool,
}

impl Grid {
    /// It has the arms that `effects` compare.
    pub fn of(marked: &MarkedCases, effects: &[Effect]) -> Self {
        let mut rows = Vec::new();
        for of_setting in effects.chunk_by(|a, b| a.series.setting == b.series.setting) {
            let setting = &of_setting[0].series.setting;
            for case in marked.get(&setting.operation).into_iter().flatten() {
                for (at, line) in case.lines.iter().enumerate() {
                    let arms = marks_by_arm(case, at, of_setting);
                    if arms.is_empty() {
                        continue;
                    }
                    rows.push(GridRow {
                        setting: setting.clone(),
                        case: line.case.clone(),
                        assertion: line.criterion.text.clone(),
                        source: line.source,
                        weight: line.criterion.weight,
                        blind: !line.saw_transcript,
                        remark: remark(line, &arms),
                        arms,
                    });
                }
            }
        }
        Self { rows }
    }
}

fn marks_by_arm(case: &MarkedCase, line: usize, effects: &[Effect]) -> BTreeMap<Variant, Marks> {
    let mut by_arm: BTreeMap<Variant, Marks> = BTreeMap::new();
    for trial in &case.trials {
        if effects.iter().any(|effect| effect.arms.contains(&trial.entry.trial.arm))
            && trial.series.setting.agent == effects[0].series.setting.agent
        {
            let marks = by_arm.entry(trial.series.mode).or_default();
            match trial.marks[line] {
                Mark::Known(value) => {
                    marks.score += value;
                    marks.known += 1;
                    marks.has_part_scores |= value.fract() > 0.0;
                }
                Mark::Unknown => marks.unknown += 1,
                Mark::Awaited => {}
            }
        }
    }
    by_arm
}

/// An older version has no say in whether a criterion tests the skill, but may show that it can be passed.
fn remark(line: &Line, arms: &BTreeMap<Variant, Marks>) -> Option<Remark> {
    if line.needs_the_skill() {
        return Some(Remark::NeedsTheSkill);
    }
    if line.lacks_judge {
        return Some(Remark::NotJudged);
    }
    let today: Vec<&Marks> = arms.iter().filter(|(mode, _)| !mode.is_older_version()).map(|(_, marks)| marks).collect();
    if today.len() < 2 || today.iter().any(|marks| marks.known == 0) {
        None
    } else if today.iter().all(|marks| marks.score == marks.known as f64) {
        Some(Remark::TestsNothing)
    } else if arms.values().all(|marks| marks.score == 0.0) {
        Some(Remark::NeverPasses)
    } else {
        None
    }
}
