//! Rates whose observations share cases and trials.

use std::collections::BTreeMap;

use serde::Serialize;

const Z: f64 = 1.959_963_984_540_054;

/// One yes or no. Those of one case are related, and so are those of one trial.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub case: usize,
    pub trial: usize,
    pub passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    pub passed: usize,
    pub total: usize,
    pub interval: [f64; 2],
    /// How many independent observations the scores are worth at the least.
    #[serde(skip)]
    pub effective: f64,
}

impl Rate {
    /// Takes related scores to be wholly alike. Estimating their likeness would fail where it matters most:
    /// near 100% there are too few failures to estimate it from.
    pub fn of(scores: impl IntoIterator<Item = Observation>) -> Self {
        let scores: Vec<_> = scores.into_iter().collect();
        let (passed, total) = (scores.iter().filter(|score| score.passed).count(), scores.len());
        if total == 0 {
            return Self { passed, total, interval: [0.0, 1.0], effective: 0.0 };
        }
        let effective = kish(scores.iter().map(|score| score.case)).min(kish(scores.iter().map(|score| score.trial)));
        Self { passed, total, interval: wilson(passed as f64 / total as f64, effective), effective }
    }

    pub fn value(&self) -> Option<f64> {
        (self.total > 0).then(|| self.passed as f64 / self.total as f64)
    }

    /// `None` if nothing was observed.
    pub fn known(self) -> Option<Self> {
        (self.total > 0).then_some(self)
    }

    /// The further independent observations that would lift the lower bound to `level`, if the rate held.
    pub fn needed_to_clear(&self, level: f64) -> Option<usize> {
        let lead = self.value().map(|rate| rate - level).filter(|lead| *lead > 1e-9)?;
        Some((Z * Z * level * (1.0 - level) / (lead * lead) - self.effective).ceil().max(0.0) as usize)
    }
}

/// The number of clusters, less for unequal sizes.
fn kish(clusters: impl Iterator<Item = usize>) -> f64 {
    let mut clusters: Vec<_> = clusters.collect();
    clusters.sort_unstable();
    let squares: f64 = clusters.chunk_by(|a, b| a == b).map(|cluster| (cluster.len() as f64).powi(2)).sum();
    (clusters.len() as f64).powi(2) / squares
}

/// The 95% Wilson interval of a rate seen over `count` independent observations.
pub fn wilson(rate: f64, count: f64) -> [f64; 2] {
    let spread = Z * (rate * (1.0 - rate) / count + Z * Z / (4.0 * count * count)).sqrt();
    let bound = |spread: f64| (rate + Z * Z / (2.0 * count) + spread) / (1.0 + Z * Z / count);
    [if rate == 0.0 { 0.0 } else { bound(-spread) }, if rate == 1.0 { 1.0 } else { bound(spread) }]
}

/// Passes and attempts, by case.
pub fn by_case(scores: &[Observation]) -> BTreeMap<usize, (usize, usize)> {
    let mut cases = BTreeMap::new();
    for score in scores {
        let (passed, total) = cases.entry(score.case).or_insert((0, 0));
        *passed += usize::from(score.passed);
        *total += 1;
    }
    cases
}

/// pass^k: the chance that `k` of a case's attempts all pass. `k` is at most `total`.
pub fn pass_all(passed: usize, total: usize, k: usize) -> f64 {
    (0..k).map(|drawn| passed.saturating_sub(drawn) as f64 / (total - drawn) as f64).product()
}

/// pass@k: the chance that any of them passes.
pub fn pass_any(passed: usize, total: usize, k: usize) -> f64 {
    1.0 - pass_all(total - passed, total, k)
}
