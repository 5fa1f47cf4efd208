//! The size at which a pass rate falls through a level: a curve in log size, by profile likelihood.

use super::rate::Rate;
use super::{Crossing, Position, critical_t};

/// Candidates between the smallest and the largest size.
const STEPS: usize = 200;
/// The natural logarithms of the flattest and the steepest slope tried.
const LOG_SLOPES: [f64; 2] = [-12.0, 6.0];
/// How often the range of slopes is halved in the search for the best one.
const HALVINGS: usize = 14;

struct Rung {
    size: usize,
    log_size: f64,
    rate: f64,
    /// How many independent observations the rate is worth.
    weight: f64,
}

impl Rung {
    /// `None` if the size has no scores.
    fn new(size: usize, rate: &Rate) -> Option<Self> {
        Some(Self { size, log_size: (size.max(1) as f64).ln(), rate: rate.value()?, weight: rate.effective })
    }
}

/// `ladder` is in rising order of size. `None` unless two of its sizes have scores.
pub fn break_point(ladder: &[(usize, Rate)], level: f64) -> Option<Crossing> {
    let rungs: Vec<_> = ladder.iter().filter_map(|(size, rate)| Rung::new(*size, rate)).collect();
    let [smallest, .., largest] = &rungs[..] else { return None };
    let first = smallest.log_size;
    let last = largest.log_size;

    let candidates = candidates(first, last);
    let fits: Vec<_> = candidates.iter().map(|&log_size| best_fit(&rungs, level, log_size)).collect();
    let best = (0..fits.len()).max_by(|&a, &b| fits[a].total_cmp(&fits[b]))?;
    let freedom = (rungs.iter().map(|rung| rung.weight).sum::<f64>() - 2.0).max(1.0);
    let least_plausible_fit = fits[best] - critical_t(freedom).powi(2) / 2.0;
    let first_plausible = fits.iter().position(|fit| *fit >= least_plausible_fit)?;
    let last_plausible = fits.iter().rposition(|fit| *fit >= least_plausible_fit)?;
    // Each end is the first candidate that the data rule out, so the grid never narrows the interval.
    let low = candidates[..first_plausible].last().copied();
    let high = candidates.get(last_plausible + 1).copied();

    let position = position(&rungs, level, candidates[best]);
    let has_estimate = position == Position::Within && passes_and_failures_overlap(&rungs);
    Some(Crossing {
        position,
        estimate: has_estimate.then(|| candidates[best].exp()),
        interval: [
            low.filter(|low| *low >= first).map(|low| low.min(last).exp()),
            high.filter(|high| *high <= last).map(|high| high.max(first).exp()),
        ],
        sizes: [smallest.size, largest.size],
    })
}

/// The log-likelihood of the best curve of either shape that passes `level` at `log_size`.
fn best_fit(rungs: &[Rung], level: f64, log_size: f64) -> f64 {
    Curve::Logistic.fit(rungs, level, log_size).max(Curve::Weibull.fit(rungs, level, log_size))
}

/// Whether there is a pass at a larger size than some failure. If not, a step fits as well as any curve, and there
/// is only a bracket.
fn passes_and_failures_overlap(rungs: &[Rung]) -> bool {
    let Some(first_failing) = rungs.iter().position(|rung| rung.rate < 1.0) else { return false };
    rungs[first_failing + 1..].iter().any(|rung| rung.rate > 0.0)
}

fn position(rungs: &[Rung], level: f64, fitted_log_size: f64) -> Position {
    let holding = rungs.iter().filter(|rung| rung.rate >= level).count();
    let tried = rungs[0].log_size..=rungs[rungs.len() - 1].log_size;
    if holding == 0 {
        Position::Below
    } else if holding == rungs.len() {
        Position::Above
    } else if tried.contains(&fitted_log_size) {
        Position::Within
    } else {
        Position::Unclear
    }
}

/// An even grid over the ladder, and points ever further beyond each end.
fn candidates(first: f64, last: f64) -> Vec<f64> {
    let distances = (-6..12).map(|power| 2f64.powi(power));
    let mut candidates: Vec<_> = distances.clone().rev().map(|distance| first - distance).collect();
    candidates.extend((0..STEPS).map(|step| first + (last - first) * step as f64 / STEPS as f64));
    candidates.push(last);
    candidates.extend(distances.map(|distance| last + distance));
    candidates
}

/// A log-likelihood, with its derivative.
struct Likelihood {
    value: f64,
    derivative: f64,
}

/// How the chance of passing rises with a score that falls in a straight line with log size.
#[derive(Clone, Copy)]
enum Curve {
    Logistic,
    /// What comes of each record being a new chance to slip. A logistic curve alone puts its middle too low.
    Weibull,
}

impl Curve {
    fn score(self, chance: f64) -> f64 {
        match self {
            Self::Logistic => (chance / (1.0 - chance)).ln(),
            Self::Weibull => -(-chance.ln()).ln(),
        }
    }

    /// The log-likelihood of one observation of `rate`, and its derivative in the score.
    fn likelihood(self, score: f64, rate: f64) -> Likelihood {
        // Beyond this the chance is 0 or 1 for every purpose, and `exp` would overflow.
        let hazard = (-score.clamp(-300.0, 300.0)).exp();
        match self {
            Self::Logistic => Likelihood {
                value: (1.0 - rate) * hazard.ln() - hazard.ln_1p(),
                derivative: rate - 1.0 / (1.0 + hazard),
            },
            Self::Weibull => Likelihood {
                value: (1.0 - rate) * (-(-hazard).exp_m1()).ln() - rate * hazard,
                derivative: rate * hazard - (1.0 - rate) * hazard / hazard.exp_m1(),
            },
        }
    }

    /// The log-likelihood of the best falling curve that passes `level` at `log_size`.
    fn fit(self, rungs: &[Rung], level: f64, log_size: f64) -> f64 {
        let score = self.score(level);
        // The likelihood is concave in the slope, so its derivative changes sign once.
        let [mut flat, mut steep] = LOG_SLOPES;
        for _ in 0..HALVINGS {
            let middle = (flat + steep) / 2.0;
            if self.likelihood_of_line(rungs, log_size, score, middle.exp()).derivative >= 0.0 {
                flat = middle;
            } else {
                steep = middle;
            }
        }
        self.likelihood_of_line(rungs, log_size, score, flat.exp()).value
    }

    /// The log-likelihood of the line that has `score` at `log_size` and falls by `slope`, and its derivative in
    /// the slope.
    fn likelihood_of_line(self, rungs: &[Rung], log_size: f64, score: f64, slope: f64) -> Likelihood {
        let mut total = Likelihood { value: 0.0, derivative: 0.0 };
        for rung in rungs {
            let distance = log_size - rung.log_size;
            let of_rung = self.likelihood(score + slope * distance, rung.rate);
            total.value += rung.weight * of_rung.value;
            total.derivative += rung.weight * of_rung.derivative * distance;
        }
        total
    }
}
