//! The size at which a pass rate falls through a level: a logistic curve in log size, by profile likelihood.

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
    let fits: Vec<_> = candidates.iter().map(|&at| best_likelihood(&rungs, level, at)).collect();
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

/// The log-likelihood of the best falling curve that passes `level` at the log size `at`.
fn best_likelihood(rungs: &[Rung], level: f64, at: f64) -> f64 {
    let logit = (level / (1.0 - level)).ln();
    let odds = |slope: f64, rung: &Rung| logit - slope * (rung.log_size - at);
    // The likelihood is concave in the slope, so its derivative changes sign once.
    let [mut flat, mut steep] = LOG_SLOPES;
    for _ in 0..16 {
        let middle = (flat + steep) / 2.0;
        let slope = middle.exp();
        let residual = |rung: &Rung| rung.rate - 1.0 / (1.0 + (-odds(slope, rung)).exp());
        let derivative: f64 = rungs.iter().map(|rung| rung.weight * residual(rung) * (at - rung.log_size)).sum();
        if derivative >= 0.0 { flat = middle } else { steep = middle }
    }
    let term = |rung: &Rung| {
        let odds = odds(flat.exp(), rung);
        rung.weight * (rung.rate * odds - odds.max(0.0) - (-odds.abs()).exp().ln_1p())
    };
    rungs.iter().map(term).sum()
}
