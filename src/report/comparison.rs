//! Paired differences between arms that differ in one factor, and lift over the baselines.

use serde::Serialize;

use super::data::{Data, scores};
use super::key::{FACTORS, Series};
use crate::experiment::variant::Variant;
use crate::report::stats::ALPHA;
use crate::report::stats::paired::{Difference, holm};

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub arm: Series,
    pub against: Series,
    /// The factor in which they differ.
    pub factor: &'static str,
    pub cases: usize,
    pub difference: f64,
    pub interval: [f64; 2],
    /// Corrected for all of the report's comparisons.
    pub p_adjusted: f64,
    pub significant: bool,
}

impl Comparison {
    pub fn finding(&self) -> &'static str {
        match (self.significant, self.difference > 0.0) {
            (false, _) => "not shown to differ",
            (true, true) => "better",
            (true, false) => "worse",
        }
    }

    pub fn is_lift(&self) -> bool {
        self.arm.mode.has_skill() && !self.against.mode.has_skill()
    }
}

pub fn comparisons(data: &Data) -> Vec<Comparison> {
    let series: Vec<_> =
        data.series().into_iter().map(|(series, entries)| (series.setting.levels(), series, scores(entries))).collect();
    let mut pairs = Vec::new();
    for (levels, arm, own) in &series {
        for (other_levels, against, others) in &series {
            let factor = factor((arm, levels), (against, other_levels));
            pairs.extend(factor.and_then(|factor| Some((arm, against, factor, Difference::of(own, others)?))));
        }
    }
    let adjusted = holm(&pairs.iter().map(|(.., difference)| difference.p_value()).collect::<Vec<_>>());
    let pairs = pairs.into_iter().zip(adjusted);
    pairs
        .map(|((arm, against, factor, difference), p_adjusted)| Comparison {
            arm: arm.clone(),
            against: against.clone(),
            factor,
            cases: difference.cases,
            difference: difference.value,
            interval: difference.interval(),
            p_adjusted,
            significant: p_adjusted <= ALPHA,
        })
        .collect()
}

/// The one factor in which an arm differs from another that it is held against. Each comes with its levels.
pub fn factor(
    (arm, levels): (&Series, &[String]),
    (against, other_levels): (&Series, &[String]),
) -> Option<&'static str> {
    match (arm.mode.has_skill(), against.mode.has_skill()) {
        (true, false) => (against.setting == arm.setting.of_baselines()).then_some("mode"),
        (false, true) => None,
        // The newer version is held against the older, and not the other way round.
        _ if (arm.mode, against.mode) == (Variant::PREVIOUS, Variant::SKILL) => None,
        _ if against >= arm && (arm.mode, against.mode) != (Variant::SKILL, Variant::PREVIOUS) => None,
        _ if arm.mode != against.mode => (arm.setting == against.setting).then_some("mode"),
        _ => only_difference(levels, other_levels),
    }
}

fn only_difference(levels: &[String], others: &[String]) -> Option<&'static str> {
    let mut differing = (0..FACTORS.len()).filter(|&index| levels[index] != others[index]);
    differing.next().filter(|_| differing.next().is_none()).map(|index| FACTORS[index])
}
