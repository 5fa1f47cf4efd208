//! How far a difference of mean scores may be from the one that was seen.

use crate::report::stats::mean;

/// The lower bound of the first side's mean less the second's, at `z` standard errors. Each case weighs the same.
///
/// The two sides' own bounds are joined as in Newcombe's interval for a difference of rates.
pub fn least_lead(cases: &[Vec<[f64; 2]>], z: f64) -> f64 {
    let side = |score: fn(&[f64; 2]) -> f64| -> Vec<Vec<f64>> {
        cases.iter().map(|pairs| pairs.iter().map(score).collect()).collect()
    };
    let first = side(|pair| pair[0]);
    // A rise in the second side's score is a fall in what it lacks.
    let lack_of_second = side(|pair| 1.0 - pair[1]);
    let lead = mean_of_cases(&first) + mean_of_cases(&lack_of_second) - 1.0;
    let reach = largest_fall(&first, z).hypot(largest_fall(&lack_of_second, z));
    (lead - reach).max(-1.0)
}

fn mean_of_cases(cases: &[Vec<f64>]) -> f64 {
    mean(cases.iter().map(|scores| mean(scores.iter().copied())))
}

/// How far the true mean may lie under the one that was seen.
///
/// Repeats that all agree do not show that no trial ever fails. So this finds the share of trials that could score 0,
/// with the rest scoring as they were seen to, before the mean that was seen is `z` standard errors too high. For one
/// round of passes and failures that is Wilson's bound.
fn largest_fall(cases: &[Vec<f64>], z: f64) -> f64 {
    let seen = mean_of_cases(cases);
    if seen <= 0.0 {
        return 0.0;
    }

    // With a share `s` of zeros, the mean falls by `s * seen` and has the variance `(1 - s) * (spread + s * square)`.
    let mut spread = 0.0;
    let mut square = 0.0;
    for scores in cases {
        let count = scores.len() as f64;
        // One trial says nothing of its own case's spread, so that of all the cases stands in.
        let (centre, freedom) = if count > 1.0 { (mean(scores.iter().copied()), count - 1.0) } else { (seen, 1.0) };
        let variance = scores.iter().map(|score| (score - centre).powi(2)).sum::<f64>() / freedom;
        let weight = 1.0 / (count * (cases.len() as f64).powi(2));
        spread += weight * variance;
        square += weight * centre * centre;
    }

    let a = seen * seen + z * z * square;
    let b = z * z * (square - spread);
    let c = z * z * spread;
    let share = (b + (b * b + 4.0 * a * c).sqrt()) / (2.0 * a);
    share * seen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::stats::wilson;

    #[test]
    fn one_round_of_passes_and_failures_has_the_bound_of_wilson() {
        for passed in 0..=10 {
            let cases: Vec<_> = (0..10).map(|case| vec![f64::from(case < passed)]).collect();
            let rate = f64::from(passed) / 10.0;
            let [low, _] = wilson(rate, 10.0);
            assert!((rate - largest_fall(&cases, 1.959_963_984_540_054) - low).abs() < 1e-12, "{passed}");
        }
    }
}
