//! Seeded simulations with a known truth. `--nocapture` shows the figures of `docs/method.md`.

use skillgauge::internal::report::stats::break_point::break_point;
use skillgauge::internal::report::stats::crossover::{Pair, crossover};
use skillgauge::internal::report::stats::paired::{Difference, holm};
use skillgauge::internal::report::stats::rate::{Observation, Rate};
use skillgauge::internal::report::stats::{ALPHA, Crossing, quantile};
use skillgauge::internal::util::random::Random;

use crate::check_values::independent;

#[derive(Clone, Copy, Debug)]
struct Design {
    cases: usize,
    repeats: usize,
    batch: usize,
    /// The chance that a score is its case's own outcome, and that it is its trial's.
    likeness: [f64; 2],
}

const DESIGNS: [Design; 7] = [
    Design { cases: 5, repeats: 1, batch: 1, likeness: [0.0, 0.0] },
    Design { cases: 16, repeats: 1, batch: 1, likeness: [0.0, 0.0] },
    Design { cases: 60, repeats: 1, batch: 1, likeness: [0.5, 0.0] },
    Design { cases: 12, repeats: 5, batch: 1, likeness: [0.5, 0.0] },
    Design { cases: 12, repeats: 5, batch: 1, likeness: [0.95, 0.0] },
    Design { cases: 60, repeats: 1, batch: 6, likeness: [0.0, 0.95] },
    Design { cases: 24, repeats: 3, batch: 3, likeness: [0.5, 0.5] },
];

impl Design {
    /// Arms with these true rates, on the same cases.
    fn run<const N: usize>(self, rates: [f64; N], random: &mut Random) -> [Vec<Observation>; N] {
        let hardness: Vec<_> = (0..self.cases).map(|_| random.fraction()).collect();
        rates.map(|rate| self.run_arm(rate, &hardness, random))
    }

    fn run_arm(self, rate: f64, hardness: &[f64], random: &mut Random) -> Vec<Observation> {
        let [like_case, like_trial] = self.likeness;
        let mut observations = Vec::new();
        let mut trial_luck = 0.0;
        for index in 0..self.cases * self.repeats {
            if index.is_multiple_of(self.batch) {
                trial_luck = random.fraction();
            }
            let case = index % self.cases;
            let choice = random.fraction();
            let draw = if choice < like_case {
                hardness[case]
            } else if choice < like_case + like_trial {
                trial_luck
            } else {
                random.fraction()
            };
            observations.push(Observation { case, trial: index / self.batch, value: f64::from(draw < rate) });
        }
        observations
    }
}

/// How often `event` happens in `rounds` rounds.
fn share(name: &str, rounds: usize, mut event: impl FnMut(&mut Random) -> bool) -> f64 {
    let mut random = Random::new(1, name);
    let times: usize = (0..rounds).map(|_| usize::from(event(&mut random))).sum();
    let share = times as f64 / rounds as f64;
    println!("{:5.1}% {name}", share * 100.0);
    share
}

fn holds([low, high]: [f64; 2], truth: f64) -> bool {
    low <= truth && truth <= high
}

fn brackets(crossing: Crossing, truth: f64) -> bool {
    holds([crossing.interval[0].unwrap_or(0.0), crossing.interval[1].unwrap_or(f64::INFINITY)], truth)
}

#[test]
fn intervals_of_rates_cover() {
    for design in DESIGNS {
        let covered = share(&format!("rate covered, {design:?}"), 3000, |random| {
            let truth = random.fraction();
            let [scores] = design.run([truth], random);
            holds(Rate::of(scores).interval, truth)
        });
        assert!(covered >= 0.93, "{design:?}");
    }
}

#[test]
fn an_arm_just_under_the_bar_seldom_clears_it() {
    for design in DESIGNS {
        let cleared = share(&format!("0.79 cleared 0.8, {design:?}"), 2000, |random| {
            let [scores] = design.run([0.79], random);
            Rate::of(scores).interval[0] >= 0.8
        });
        assert!(cleared <= 0.035, "{design:?}");
    }
}

#[test]
fn intervals_of_differences_cover() {
    for design in DESIGNS {
        let covered = share(&format!("difference covered, {design:?}"), 1000, |random| {
            let rates = [random.fraction(), random.fraction()];
            let [arm, against] = design.run(rates, random);
            holds(Difference::of(&arm, &against).unwrap().interval(), rates[0] - rates[1])
        });
        assert!(covered >= 0.93, "{design:?}");
    }
}

#[test]
fn equal_arms_are_seldom_called_different() {
    // Two standard errors of a share near 5%.
    let allowed = |rounds: f64| ALPHA + 2.0 * (ALPHA * (1.0 - ALPHA) / rounds).sqrt();
    for design in DESIGNS {
        let called = share(&format!("two equal arms differ, {design:?}"), 1000, |random| {
            let [arm, against] = design.run([0.5; 2], random);
            Difference::of(&arm, &against).unwrap().p_value() <= ALPHA
        });
        assert!(called <= allowed(1000.0), "{design:?}");
    }
    let called = share("any of five equal arms differ", 600, |random| {
        let arms = DESIGNS[2].run([0.6; 5], random);
        let pairs = (0..5).flat_map(|a| (0..a).map(move |b| (a, b)));
        let p_values: Vec<_> = pairs.map(|(a, b)| Difference::of(&arms[a], &arms[b]).unwrap().p_value()).collect();
        holm(&p_values).iter().any(|p| *p <= ALPHA)
    });
    assert!(called <= allowed(600.0));
}

#[test]
fn a_real_difference_is_found() {
    let found = share("0.9 and 0.6 differ on 60 cases", 500, |random| {
        let [arm, against] = DESIGNS[2].run([0.9, 0.6], random);
        Difference::of(&arm, &against).unwrap().p_value() <= ALPHA
    });
    assert!(found >= 0.9);
}

const SIZES: [usize; 6] = [16, 32, 64, 128, 256, 512];

/// Plants a crossing between sizes 50 and 200. Checks how often `find` brackets it, and its median error.
fn recovers(name: &str, most_error: f64, find: impl Fn(f64, &mut Random) -> Crossing) {
    let mut errors = Vec::new();
    let mut bounded = 0;
    let covered = share(name, 400, |random| {
        let truth = 50.0 * 4f64.powf(random.fraction());
        let found = find(truth, random);
        if let Some(size) = found.estimate {
            errors.push((size / truth - 1.0).abs());
        }
        bounded += usize::from(found.interval.iter().all(Option::is_some));
        brackets(found, truth)
    });
    let error = quantile(&errors, 0.5).unwrap();
    println!("{:5.1}% median error of {} estimates, {bounded} bounded: {name}", error * 100.0, errors.len());
    assert!(covered >= 0.93 && error <= most_error && bounded >= 200, "{name}");
}

#[test]
fn a_planted_break_point_is_recovered() {
    let logistic: fn(f64) -> f64 = |ratio| 1.0 / (1.0 + ratio.powi(3));
    let slips: fn(f64) -> f64 = |ratio| 0.5f64.powf(ratio);
    // A ceiling and then a cliff is neither of the fitted curves.
    let cliff: fn(f64) -> f64 = |ratio| 0.95 / (1.0 + 0.9 * ratio.powi(4));
    for (shape, curve, cases, most_error) in [
        ("logistic", logistic, 3, 0.3),
        ("logistic", logistic, 20, 0.1),
        ("slips", slips, 10, 0.2),
        ("cliff", cliff, 10, 0.2),
    ] {
        recovers(&format!("break point, {shape}, {cases} cases a size"), most_error, |truth, random| {
            let rung = |size: usize| {
                (size, Rate::of(independent((0..cases).map(|_| random.chance(curve(size as f64 / truth))))))
            };
            break_point(&SIZES.map(rung), 0.5).unwrap()
        });
    }
}

#[test]
fn a_planted_crossover_is_recovered() {
    for (cases, most_error) in [(3, 0.2), (10, 0.1)] {
        recovers(&format!("crossover, {cases} cases a size"), most_error, |truth, random| {
            let mut noisy = |cost: f64| cost * ((random.fraction() + random.fraction() - 1.0) * 0.5).exp();
            let mut pair = |size: usize| Pair { prose: noisy(2.0 + 18.0 * size as f64 / truth), code: noisy(20.0) };
            crossover(&SIZES.map(|size| (size, (0..cases).map(|_| pair(size)).collect()))).unwrap()
        });
    }
}
