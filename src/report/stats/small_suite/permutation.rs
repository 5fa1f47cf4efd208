//! The exact test: were the arms alike, any half of a case's trials could as well have been the first arm's.

use statrs::distribution::{ContinuousCDF, Normal};

/// Scores are rounded to sixtieths, so that their sums can be counted. Both arms are rounded alike, which keeps the
/// test exact.
const STEPS: f64 = 60.0;
/// Beyond either of these there are too many sums to count, and enough for the normal curve to stand in.
const MOST_PAIRS: usize = 400;
const MOST_PAIRS_OF_A_CASE: usize = 25;

/// The scores of one case in whole steps above its lowest. The first half are the first side's.
type Steps = Vec<usize>;

/// The chance that the first side would be at least this far ahead, if its trials were drawn by lot within each case.
pub fn p_ahead(cases: &[Vec<[f64; 2]>]) -> f64 {
    let cases = in_whole_steps(cases);
    let seen: usize = cases.iter().map(|steps| steps[..steps.len() / 2].iter().sum::<usize>()).sum();
    let pairs = cases.iter().map(|steps| steps.len() / 2);
    if pairs.clone().sum::<usize>() > MOST_PAIRS || pairs.max().unwrap_or(0) > MOST_PAIRS_OF_A_CASE {
        return by_normal_curve(&cases, seen);
    }
    let mut chances = vec![1.0];
    for steps in &cases {
        chances = chances_of_total(&chances, &chances_of_half(steps));
    }
    chances[seen..].iter().sum()
}

/// The steps are as large as they can be. A case whose scores are all the same tells nothing, and is left out.
fn in_whole_steps(cases: &[Vec<[f64; 2]>]) -> Vec<Steps> {
    let mut all = Vec::new();
    for pairs in cases {
        let scores = pairs.iter().map(|pair| pair[0]).chain(pairs.iter().map(|pair| pair[1]));
        let rounded: Steps = scores.map(|score| (score * STEPS).round() as usize).collect();
        let lowest = rounded.iter().copied().min().unwrap_or(0);
        if rounded.iter().any(|&steps| steps > lowest) {
            all.push(rounded.into_iter().map(|steps| steps - lowest).collect::<Steps>());
        }
    }
    let step = all.iter().flatten().copied().fold(0, greatest_common_divisor);
    for steps in all.iter_mut().flatten() {
        *steps /= step;
    }
    all
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// The chance of each sum that half of `steps` can have.
fn chances_of_half(steps: &Steps) -> Vec<f64> {
    let half = steps.len() / 2;
    let largest_sum = half * steps.iter().copied().max().unwrap_or(0);
    // `ways[count][sum]` is the number of ways to choose so many of the scores so far, with that sum.
    let mut ways = vec![vec![0.0; largest_sum + 1]; half + 1];
    ways[0][0] = 1.0;
    for &score in steps {
        for count in (1..=half).rev() {
            let (fewer, rest) = ways.split_at_mut(count);
            for (with_it, without_it) in rest[0][score..].iter_mut().zip(&fewer[count - 1]) {
                *with_it += without_it;
            }
        }
    }
    let all_ways: f64 = ways[half].iter().sum();
    ways[half].iter().map(|ways| ways / all_ways).collect()
}

/// The chance of each total of two independent sums.
fn chances_of_total(first: &[f64], second: &[f64]) -> Vec<f64> {
    let mut total = vec![0.0; first.len() + second.len() - 1];
    for (sum, chance) in second.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
        for (of_total, of_first) in total[sum..].iter_mut().zip(first) {
            *of_total += chance * of_first;
        }
    }
    total
}

fn by_normal_curve(cases: &[Steps], seen: usize) -> f64 {
    let mut expected = 0.0;
    let mut variance = 0.0;
    for steps in cases {
        let count = steps.len() as f64;
        let mean = steps.iter().sum::<usize>() as f64 / count;
        let squares: f64 = steps.iter().map(|&score| (score as f64 - mean).powi(2)).sum();
        expected += mean * count / 2.0;
        variance += squares * count / (4.0 * (count - 1.0));
    }
    // The sums are whole numbers, so each takes in the half step below it.
    Normal::standard().sf((seen as f64 - 0.5 - expected) / variance.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sum of each half of a case's scores.
    fn halves(pairs: &[[f64; 2]]) -> Vec<f64> {
        let scores = pairs.concat();
        let choices = (0..1_u32 << scores.len()).filter(|choice| choice.count_ones() as usize == pairs.len());
        choices.map(|choice| (0..scores.len()).filter(|at| choice >> at & 1 == 1).map(|at| scores[at]).sum()).collect()
    }

    #[test]
    fn it_agrees_with_a_list_of_every_permutation() {
        let cases = [vec![[1.0, 0.25], [0.75, 0.75], [0.5, 0.0]], vec![[0.2, 0.6], [1.0, 0.2]], vec![[0.5, 0.5]]];
        let mut totals = vec![0.0];
        for pairs in &cases {
            totals = halves(pairs).iter().flat_map(|half| totals.iter().map(move |total| total + half)).collect();
        }
        let seen: f64 = cases.iter().flatten().map(|pair| pair[0]).sum();
        let as_far = totals.iter().filter(|total| **total >= seen - 1e-9).count();
        assert!((p_ahead(&cases) - as_far as f64 / totals.len() as f64).abs() < 1e-12);
    }

    #[test]
    fn the_normal_curve_is_close_where_it_takes_over() {
        let pair = |round: usize| [f64::from(round < 15), f64::from(round < 10)];
        let cases = vec![(0..MOST_PAIRS_OF_A_CASE).map(pair).collect::<Vec<_>>(); 4];
        let ratio = by_normal_curve(&in_whole_steps(&cases), 60) / p_ahead(&cases);
        assert!((1.0..1.1).contains(&ratio), "{ratio}");
    }
}
