//! Figures against those of SciPy 1.17 and statsmodels 0.15. Each comment names the call.

use skillgauge::internal::report::stats::break_point::break_point;
use skillgauge::internal::report::stats::paired::{Cluster, Difference, Mean, holm};
use skillgauge::internal::report::stats::rate::{Observation, Rate, pass_all, pass_any};
use skillgauge::internal::report::stats::{median_interval, quantile, wilson};

#[track_caller]
fn close<const N: usize>(found: [f64; N], expected: [f64; N], tolerance: f64) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?} is not {expected:?}");
}

/// Observations that have a case and a trial each.
pub fn independent(passes: impl IntoIterator<Item = bool>) -> Vec<Observation> {
    let values = passes.into_iter().map(f64::from);
    values.enumerate().map(|(case, value)| Observation { case, trial: case, value }).collect()
}

pub fn rate(passed: usize, total: usize) -> Rate {
    Rate::of(independent((0..total).map(|case| case < passed)))
}

#[test]
fn wilson_intervals() {
    // proportion_confint(passed, total, method="wilson")
    close(rate(8, 10).interval, [0.4902, 0.9433], 5e-5);
    close(rate(0, 10).interval, [0.0, 0.2775], 5e-5);
    close(rate(37, 50).interval, [0.604_468_427, 0.841_284_725], 1e-9);
    close(rate(16, 16).interval, [0.806_392_319, 1.0], 1e-9);
}

#[test]
fn neither_repeats_nor_batches_narrow_an_interval() {
    // `place` gives the case and the trial of each of 60 passes.
    let interval = |place: fn(usize) -> (usize, usize)| {
        Rate::of((0..60).map(place).map(|(case, trial)| Observation { case, trial, value: 1.0 })).interval
    };
    assert_eq!(interval(|at| (at % 6, at)), wilson(1.0, 6.0));
    assert_eq!(interval(|at| (at, at / 6)), wilson(1.0, 10.0));
    assert_eq!(interval(|at| (at % 6, at / 6)), wilson(1.0, 6.0));
    // One case with 59 of the 60 scores is worth hardly more than one.
    assert_eq!(interval(|at| (at.min(1), at)), wilson(1.0, 3600.0 / 3482.0));
}

#[test]
fn chances_over_repeats() {
    close([pass_any(3, 5, 2), pass_all(3, 5, 2)], [0.9, 0.3], 1e-12);
    close([pass_any(0, 5, 5), pass_all(4, 5, 5), pass_any(1, 5, 5)], [0.0, 0.0, 1.0], 0.0);
}

#[test]
fn clustered_standard_errors() {
    let error = |clusters: &[(f64, f64)]| {
        Mean::of(&clusters.iter().map(|&(sum, count)| Cluster { sum, count }).collect::<Vec<_>>())
            .map(|mean| mean.error)
    };
    // OLS(scores, ones).fit(cov_type="cluster").bse
    close([error(&[(2.0, 3.0), (0.0, 3.0), (3.0, 3.0)]).unwrap()], [0.2940], 5e-5);
    close([error(&[(3.0, 4.0), (0.0, 2.0), (3.0, 3.0), (0.0, 1.0)]).unwrap()], [0.219_089_02], 1e-8);
    assert_eq!(error(&[(2.0, 3.0)]), None);
}

#[test]
fn paired_differences() {
    // ttest_1samp(differences, 0)
    let mean = Mean::of_independent(&[0.4, 0.0, 0.2, 0.6]).unwrap();
    close([mean.value, mean.error, mean.p_value()], [0.3, 0.1291, 0.1027], 5e-5);
    close(mean.interval(), [-0.111, 0.711], 5e-4);

    // t.interval(0.95, 19, mean(d), sem(d)), where d is 7 wins, 1 loss and 12 ties, padded with 1 and -1
    let arm = independent((0..20).map(|case| case < 7));
    let against = independent((0..20).map(|case| case == 7));
    let difference = Difference::of(&arm, &against).unwrap();
    close(difference.interval(), [-0.008_884_498, 0.554_339_043], 1e-7);
    close([difference.value, difference.p_value()], [0.3, 0.056_929_235], 1e-8);
}

#[test]
fn a_difference_of_partial_scores_weighs_each_case_the_same() {
    let observe = |case, trial, value| Observation { case, trial, value };
    let arm = [observe(0, 0, 1.0), observe(0, 1, 0.5), observe(1, 2, 0.25), observe(2, 3, 1.0)];
    let against = [observe(0, 4, 0.25), observe(1, 5, 0.5)];
    let difference = Difference::of(&arm, &against).unwrap();
    assert_eq!(difference.cases, 2);
    assert_eq!(difference.value, (0.5 - 0.25) / 2.0);
}

#[test]
fn holm_correction() {
    // multipletests(p, method="holm")
    close(holm(&[0.01, 0.04, 0.03]).try_into().unwrap(), [0.03, 0.06, 0.06], 1e-12);
    close(holm(&[0.2, 0.001, 0.03, 0.03, 0.011, 0.9]).try_into().unwrap(), [0.4, 0.006, 0.12, 0.12, 0.055, 0.9], 1e-12);
}

#[test]
fn quantiles() {
    // numpy.quantile(values, fraction)
    close([quantile(&[3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0], 0.95).unwrap()], [7.95], 1e-12);
    assert_eq!(quantile(&[4.0, 1.0, 2.0, 3.0], 0.5), Some(2.5));
    assert_eq!(quantile(&[], 0.5), None);
    // quantile_test(values).confidence_interval()
    let up_to = |last: u32| median_interval(&(1..=last).map(f64::from).collect::<Vec<_>>());
    assert_eq!([up_to(20), up_to(5)], [Some([6.0, 15.0]), None]);
}

#[test]
fn break_points() {
    // The lesser deviance of GLM(failures, log(size)) with Logit and CLogLog, profiled. Our grid's step is 1.75%.
    let ladder = [(16, 20), (32, 18), (64, 15), (128, 9), (256, 3), (512, 1)].map(|(size, k)| (size, rate(k, 20)));
    let half = break_point(&ladder, 0.5).unwrap();
    let most = break_point(&ladder, 0.8).unwrap();
    close([half.estimate.unwrap() / 112.17, most.estimate.unwrap() / 56.26], [1.0; 2], 0.012);
    let [low, high] = half.interval.map(Option::unwrap);
    close([85.86 / low, high / 155.85], [1.009; 2], 0.009);
}
