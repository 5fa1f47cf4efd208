//! Statistics. `docs/method.md` says how each figure is made.

pub mod break_point;
pub mod crossover;
pub mod paired;
pub mod rate;
pub mod small_suite;

use serde::Serialize;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

use crate::util::named::named_enum;
pub use rate::wilson;

/// The chance of a false finding that tests and intervals allow.
pub const ALPHA: f64 = 0.05;

named_enum! {
    /// Where a crossing lies among the sizes that were tried.
    pub enum Position {
        Below,
        Within,
        Above,
        /// The sizes show no single direction.
        Unclear,
    }
}

/// The size at which a curve passes a level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Crossing {
    pub position: Position,
    pub estimate: Option<f64>,
    /// At 95%. An end is null if the sizes tried do not bound it.
    pub interval: [Option<f64>; 2],
    /// The smallest and the largest size with data.
    pub sizes: [usize; 2],
}

/// Interpolates between order statistics, as NumPy does by default.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction * sorted.len().checked_sub(1)? as f64;
    let low = sorted[position.floor() as usize];
    let high = sorted[position.ceil() as usize];
    Some(low + (high - low) * position.fract())
}

/// The 95% interval of a median, between two order statistics. It takes six values.
pub fn median_interval(values: &[f64]) -> Option<[f64; 2]> {
    // How many of the values lie under the true median is a matter of fair coin tosses.
    let under = Binomial::new(0.5, values.len() as u64).ok()?;
    let ranks: Vec<_> = (0..values.len() as u64).collect();
    let outside = ranks.partition_point(|&rank| under.cdf(rank) <= ALPHA / 2.0).checked_sub(1)?;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some([sorted[outside], sorted[sorted.len() - 1 - outside]])
}

/// It is NaN if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    sum / count
}

fn student(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("there is a degree of freedom")
}

/// How many standard errors a 95% interval reaches to each side.
fn critical_t(freedom: f64) -> f64 {
    student(freedom).inverse_cdf(1.0 - ALPHA / 2.0)
}
