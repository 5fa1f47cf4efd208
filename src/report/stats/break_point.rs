//! The size at which a pass rate falls through a level: a curve in log size, by profile likelihood.

use super::rate::Rate;
use super::{Crossing, Position, critical_t};

/// Candidates between the smallest and the largest size.
const STEPS: usize = 200;
/// The natural logarithms of the flattest and the steepest slope tried.
const LOG_SLOPES: [f64; 2] = [-12.0, 6.0];

struct Rung {
    log_size: f64,
    rate: f64,
    weight: f64,
}

/// `ladder` is in rising order of size. `None` unless two of its sizes have scores.
pub fn break_point(ladder: &[(usize, Rate)], level: f64) -> Option<Crossing> {
    let ladder: Vec<_> =
        ladder.iter().filter_map(|(size, rate)| Some((*size, rate.value()?, rate.effective))).collect();
    let [(smallest, ..), .., (largest, ..)] = ladder[..] else { return None };
    let rung = |&(size, rate, weight): &(usize, f64, f64)| Rung { log_size: (size.max(1) as f64).ln(), rate, weight };
    let rungs: Vec<_> = ladder.iter().map(rung).collect();
    let (first, last) = (rungs[0].log_size, rungs[rungs.len() - 1].log_size);

    let candidates = candidates(first, last);
    let fit = |&at: &f64| Curve::Logistic.fit(&rungs, level, at).max(Curve::Weibull.fit(&rungs, level, at));
    let fits: Vec<_> = candidates.iter().map(fit).collect();
    let best = (0..fits.len()).max_by(|&a, &b| fits[a].total_cmp(&fits[b]))?;
    let freedom = (rungs.iter().map(|rung| rung.weight).sum::<f64>() - 2.0).max(1.0);
    let least = fits[best] - critical_t(freedom).powi(2) / 2.0;
    // Each end is the first candidate that the data rule out, so the grid never narrows the interval.
    let low = fits.iter().position(|fit| *fit >= least)?.checked_sub(1).map(|index| candidates[index]);
    let high = candidates.get(fits.iter().rposition(|fit| *fit >= least)? + 1).copied();

    let position = position(&rungs, level, (first..=last).contains(&candidates[best]));
    // If only one size has both passes and failures, a step fits as well as any curve, and there is only a bracket.
    let first_failing = rungs.iter().position(|rung| rung.rate < 1.0);
    let overlap = first_failing < rungs.iter().rposition(|rung| rung.rate > 0.0);
    Some(Crossing {
        position,
        estimate: (position == Position::Within && overlap).then(|| candidates[best].exp()),
        interval: [
            low.filter(|low| *low >= first).map(|low| low.min(last).exp()),
            high.filter(|high| *high <= last).map(|high| high.max(first).exp()),
        ],
        sizes: [smallest, largest],
    })
}

fn position(rungs: &[Rung], level: f64, fitted_within: bool) -> Position {
    let holding = rungs.iter().filter(|rung| rung.rate >= level).count();
    match holding {
        0 => Position::Below,
        _ if holding == rungs.len() => Position::Above,
        _ if fitted_within => Position::Within,
        _ => Position::Unclear,
    }
}

/// An even grid over the ladder, and points ever further beyond each end.
fn candidates(first: f64, last: f64) -> Vec<f64> {
    let beyond = (-6..12).map(|power| 2f64.powi(power));
    let within = (0..STEPS).map(|step| first + (last - first) * step as f64 / STEPS as f64).chain([last]);
    beyond.clone().rev().map(|far| first - far).chain(within).chain(beyond.map(|far| last + far)).collect()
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
    fn likelihood(self, score: f64, rate: f64) -> (f64, f64) {
        // Beyond this the chance is 0 or 1 for every purpose, and `exp` would overflow.
        let hazard = (-score.clamp(-300.0, 300.0)).exp();
        match self {
            Self::Logistic => ((1.0 - rate) * hazard.ln() - hazard.ln_1p(), rate - 1.0 / (1.0 + hazard)),
            Self::Weibull => (
                (1.0 - rate) * (-(-hazard).exp_m1()).ln() - rate * hazard,
                rate * hazard - (1.0 - rate) * hazard / hazard.exp_m1(),
            ),
        }
    }

    /// The log-likelihood of the best falling curve that passes `level` at the log size `at`.
    fn fit(self, rungs: &[Rung], level: f64, at: f64) -> f64 {
        let start = self.score(level);
        let at_slope = |slope: f64| {
            let (mut sum, mut derivative) = (0.0, 0.0);
            for rung in rungs {
                let (value, change) = self.likelihood(start + slope * (at - rung.log_size), rung.rate);
                sum += rung.weight * value;
                derivative += rung.weight * change * (at - rung.log_size);
            }
            (sum, derivative)
        };
        // The likelihood is concave in the slope, so its derivative changes sign once.
        let [mut flat, mut steep] = LOG_SLOPES;
        for _ in 0..14 {
            let middle = (flat + steep) / 2.0;
            if at_slope(middle.exp()).1 >= 0.0 { flat = middle } else { steep = middle }
        }
        at_slope(flat.exp()).0
    }
}
