//! Differences between two arms on the same cases.

use std::collections::{BTreeMap, HashMap};

use statrs::distribution::ContinuousCDF;

use super::rate::{Observation, by_case};
use super::{critical_t, student};

/// Related values, as their sum and their number.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cluster {
    pub sum: f64,
    pub count: f64,
}

/// A mean with its clustered standard error.
#[derive(Clone, Copy, Debug)]
pub struct Mean {
    pub value: f64,
    pub error: f64,
    freedom: f64,
}

impl Mean {
    /// `None` with fewer than two clusters.
    pub fn of(clusters: &[Cluster]) -> Option<Self> {
        if clusters.len() < 2 {
            return None;
        }
        let groups = clusters.len() as f64;
        let count: f64 = clusters.iter().map(|cluster| cluster.count).sum();
        let value = clusters.iter().map(|cluster| cluster.sum).sum::<f64>() / count;
        let squares: f64 = clusters.iter().map(|cluster| (cluster.sum - value * cluster.count).powi(2)).sum();
        Some(Self { value, error: (groups / (groups - 1.0) * squares).sqrt() / count, freedom: groups - 1.0 })
    }

    pub fn of_independent(values: &[f64]) -> Option<Self> {
        let clusters: Vec<_> = values.iter().map(|&sum| Cluster { sum, count: 1.0 }).collect();
        Self::of(&clusters)
    }

    pub fn interval(&self) -> [f64; 2] {
        let reach = critical_t(self.freedom) * self.error;
        [self.value - reach, self.value + reach]
    }

    /// The one-sided p-value for a true mean under zero.
    pub fn p_below(&self) -> f64 {
        student(self.freedom).cdf(self.value / self.error)
    }

    pub fn p_value(&self) -> f64 {
        2.0 * student(self.freedom).cdf(-self.value.abs() / self.error)
    }
}

/// One arm's mean less another's, with each shared case weighing the same.
#[derive(Clone, Debug)]
pub struct Difference {
    pub cases: usize,
    pub value: f64,
    clusters: Vec<Cluster>,
}

impl Difference {
    /// `None` if the arms share no case.
    pub fn of(arm: &[Observation], against: &[Observation]) -> Option<Self> {
        let against_cases = by_case(against);
        let mut links = Links::of_batches([arm, against]);
        let mut clusters: BTreeMap<usize, Cluster> = BTreeMap::new();
        for (case, totals) in by_case(arm) {
            if let Some(against_totals) = against_cases.get(&case) {
                let cluster = clusters.entry(links.root(case)).or_default();
                cluster.sum += totals.mean() - against_totals.mean();
                cluster.count += 1.0;
            }
        }
        if clusters.is_empty() {
            return None;
        }
        let clusters: Vec<_> = clusters.into_values().collect();
        let cases: f64 = clusters.iter().map(|cluster| cluster.count).sum();
        let value = clusters.iter().map(|cluster| cluster.sum).sum::<f64>() / cases;
        Some(Self { cases: cases as usize, value, clusters })
    }

    /// The mean after adding one cluster won wholly by each arm, so that a few equal differences are not certainty.
    fn padded(&self) -> Option<Mean> {
        let real = Mean::of(&self.clusters)?;
        let count = self.cases as f64 / self.clusters.len() as f64;
        let mut clusters = self.clusters.clone();
        clusters.extend([Cluster { sum: count, count }, Cluster { sum: -count, count }]);
        Some(Mean { freedom: real.freedom, ..Mean::of(&clusters)? })
    }

    pub fn interval(&self) -> [f64; 2] {
        let [low, high] = self.padded().map_or([-1.0, 1.0], |mean| mean.interval());
        [low.clamp(-1.0, self.value), high.clamp(self.value, 1.0)]
    }

    pub fn p_value(&self) -> f64 {
        self.padded().map_or(1.0, |mean| mean.p_value())
    }

    /// The one-sided p-value for the arm being the worse.
    pub fn p_worse(&self) -> f64 {
        self.padded().map_or(1.0, |mean| mean.p_below())
    }
}

/// Joins the cases that have shared a trial. Each group is known by its lowest case, which is its root.
#[derive(Default)]
struct Links {
    parents: HashMap<usize, usize>,
}

impl Links {
    fn of_batches(arms: [&[Observation]; 2]) -> Self {
        let mut links = Self::default();
        for observations in arms {
            let mut first_case_by_trial = HashMap::new();
            for observation in observations {
                let first_case = *first_case_by_trial.entry(observation.trial).or_insert(observation.case);
                links.join(first_case, observation.case);
            }
        }
        links
    }

    fn join(&mut self, case: usize, other_case: usize) {
        let root = self.root(case);
        let other_root = self.root(other_case);
        if root != other_root {
            self.parents.insert(root.max(other_root), root.min(other_root));
        }
    }

    fn root(&mut self, case: usize) -> usize {
        let mut root = case;
        while let Some(&parent) = self.parents.get(&root) {
            root = parent;
        }
        // This makes the next search from the same case short.
        if root != case {
            self.parents.insert(case, root);
        }
        root
    }
}

/// Holm's adjusted p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max((p_values.len() - rank) as f64 * p_values[index]);
        adjusted[index] = highest.min(1.0);
    }
    adjusted
}
