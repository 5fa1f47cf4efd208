//! Whether one arm scores more than another on a fixed set of cases, which are tried again in rounds.
//!
//! The cases are fixed and only the agent is random, so repeats are evidence. `docs/method.md` explains the method.

mod interval;
mod permutation;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::util::named::named_enum;

/// The chance of a false finding that is allowed after each of the first rounds.
const FIRST_LEVELS: [f64; 5] = [0.008, 0.01, 0.008, 0.008, 0.008];
/// After a later round it is this, over the round's number.
const LATER_LEVELS: f64 = 0.015;

/// Where an interval ends if the test rules out zero and no more is known. It is the least that a report can show.
const JUST_OVER_ZERO: f64 = 1e-6;

named_enum! {
    pub enum Decision {
        Helps,
        Hurts,
        /// The whole interval lies within the margin.
        NoDifference,
        Undecided,
    }
}

/// A trial's score, from 0 to 1. The two ends differ only if a part of it is not known.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bounds {
    pub worst: f64,
    pub best: f64,
}

impl Bounds {
    pub const UNKNOWN: Self = Self { worst: 0.0, best: 1.0 };
}

impl From<f64> for Bounds {
    fn from(score: f64) -> Self {
        Self { worst: score, best: score }
    }
}

/// The two arms' trials of one case in one round.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub arm: Bounds,
    pub against: Bounds,
}

/// How a comparison is to be decided.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The number of comparisons that share the chance of a false finding.
    pub comparisons: usize,
    /// A difference within this of zero is not worth having.
    pub margin: f64,
}

/// What the rounds so far show.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub decision: Decision,
    /// It holds the true difference in 95% of runs, whenever they stop.
    pub interval: [f64; 2],
}

impl Rule {
    /// The chance of a false finding that the look after this many rounds may take. It does not depend on how many
    /// rounds are to come, so a run can be extended at any time.
    fn level(&self, rounds: usize) -> f64 {
        let alone = FIRST_LEVELS.get(rounds - 1).copied().unwrap_or(LATER_LEVELS / rounds as f64);
        alone / self.comparisons as f64
    }

    /// `cases` has the pairs of each case. What is not known counts against whichever finding is in question.
    pub fn look(&self, cases: &[Vec<Pair>], rounds: usize) -> Look {
        if cases.is_empty() {
            return Look { decision: Decision::Undecided, interval: [-1.0, 1.0] };
        }
        self.look_at_level(cases, self.level(rounds))
    }

    /// A look that may give a false finding with the chance `level`. There must be at least one case.
    pub fn look_at_level(&self, cases: &[Vec<Pair>], level: f64) -> Look {
        let one_side = level / 2.0;
        let for_gain = scores(cases, |pair| [pair.arm.worst, pair.against.best]);
        let for_loss = scores(cases, |pair| [pair.against.worst, pair.arm.best]);
        let shows_gain = permutation::p_ahead(&for_gain) <= one_side;
        let shows_loss = permutation::p_ahead(&for_loss) <= one_side;

        // The test alone says on which side of zero the difference lies, and the interval how far it may reach.
        let z = Normal::standard().inverse_cdf(1.0 - one_side);
        let low = interval::least_lead(&for_gain, z);
        let high = -interval::least_lead(&for_loss, z);
        let low = if shows_gain { low.max(JUST_OVER_ZERO) } else { low.min(0.0) };
        let high = if shows_loss { high.min(-JUST_OVER_ZERO) } else { high.max(0.0) };

        let decision = if shows_loss {
            Decision::Hurts
        } else if -self.margin <= low && high <= self.margin {
            Decision::NoDifference
        } else if shows_gain {
            Decision::Helps
        } else {
            Decision::Undecided
        };
        Look { decision, interval: [low, high] }
    }

    /// The number of rounds, up to `most`, at which it would be decided if the scores of `cases` came again and again.
    pub fn rounds_to_decide(&self, cases: &[Vec<Pair>], rounds: usize, most: usize) -> Option<usize> {
        (rounds + 1..=most).find(|&total| {
            let repeat = |pairs: &Vec<Pair>| {
                let count = (pairs.len() * total).div_ceil(rounds.max(1));
                pairs.iter().copied().cycle().take(count).collect()
            };
            let repeated: Vec<_> = cases.iter().map(repeat).collect();
            self.look(&repeated, total).decision != Decision::Undecided
        })
    }

    /// The fewest rounds, up to `most`, that could decide a comparison on this many cases.
    pub fn fewest_rounds(&self, cases: usize, most: usize) -> Option<usize> {
        let always_ahead = vec![vec![Pair { arm: 1.0.into(), against: 0.0.into() }]; cases];
        self.rounds_to_decide(&always_ahead, 0, most)
    }
}

/// For each case, the scores of the side that is to be ahead and of the other.
fn scores(cases: &[Vec<Pair>], of_pair: fn(&Pair) -> [f64; 2]) -> Vec<Vec<[f64; 2]>> {
    cases.iter().map(|pairs| pairs.iter().map(of_pair).collect()).collect()
}
