//! Rates whose observations share cases and trials.

use std::collections::BTreeMap;

use serde::Serialize;

use super::mean;

/// How many standard deviations of a normal distribution a 95% interval reaches to each side.
const Z: f64 = 1.959_963_984_540_054;

/// One score on some measure. Those of one case are related, and so are those of one trial.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub case: usize,
    pub trial: usize,
    /// From 0, the worst, to 1. A yes is 1 and a no is 0.
    pub value: f64,
}

impl Observation {
    pub fn is_pass(&self) -> bool {
        self.value >= 1.0
    }
}

/// How many of some observations are passes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    pub passed: usize,
    pub total: usize,
    pub interval: [f64; 2],
    /// How many independent observations these are worth at the least.
    #[serde(skip)]
    pub effective: f64,
}

impl Rate {
    /// Takes related observations to be wholly alike. Estimating their likeness would fail where it matters most:
    /// near 100% there are too few failures to estimate it from.
    pub fn of(observations: impl IntoIterator<Item = Observation>) -> Self {
        let observations: Vec<_> = observations.into_iter().collect();
        let passed = observations.iter().filter(|observation| observation.is_pass()).count();
        let total = observations.len();
        if total == 0 {
            return Self { passed, total, interval: [0.0, 1.0], effective: 0.0 };
        }
        let cases = kish(observations.iter().map(|observation| observation.case));
        let trials = kish(observations.iter().map(|observation| observation.trial));
        let effective = cases.min(trials);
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
        let lead = self.value()? - level;
        if lead <= 1e-9 {
            return None;
        }
        Some((Z * Z * level * (1.0 - level) / (lead * lead) - self.effective).ceil().max(0.0) as usize)
    }
}

/// Kish's effective number of clusters, given each observation's cluster. It is less if their sizes are unequal.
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
    let low = if rate == 0.0 { 0.0 } else { bound(-spread) };
    let high = if rate == 1.0 { 1.0 } else { bound(spread) };
    [low, high]
}

/// The observations of one case, added up.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseTotals {
    pub passed: usize,
    pub total: usize,
    sum: f64,
}

impl CaseTotals {
    pub fn mean(&self) -> f64 {
        self.sum / self.total as f64
    }
}

pub fn by_case(observations: &[Observation]) -> BTreeMap<usize, CaseTotals> {
    let mut cases: BTreeMap<usize, CaseTotals> = BTreeMap::new();
    for observation in observations {
        let totals = cases.entry(observation.case).or_default();
        totals.passed += usize::from(observation.is_pass());
        totals.total += 1;
        totals.sum += observation.value;
    }
    cases
}

/// The mean with each case weighing the same. `None` if there are no observations.
pub fn mean_of_cases(observations: &[Observation]) -> Option<f64> {
    let cases = by_case(observations);
    if cases.is_empty() { None } else { Some(mean(cases.values().map(CaseTotals::mean))) }
}

/// pass^k: the chance that `k` of a case's attempts all pass. `k` is at most `total`.
pub fn pass_all(passed: usize, total: usize, k: usize) -> f64 {
    (0..k).map(|drawn| passed.saturating_sub(drawn) as f64 / (total - drawn) as f64).product()
}

/// pass@k: the chance that any of them passes.
pub fn pass_any(passed: usize, total: usize, k: usize) -> f64 {
    1.0 - pass_all(total - passed, total, k)
}
