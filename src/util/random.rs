//! Seeded choices that are the same on every platform and in every release.
//!
//! PCG's stream is fixed by its definition. Ranges and shuffles are written here because the `rand`
//! crate does not promise to keep its own.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::util::hash::digest;

pub struct Random(Pcg64);

impl Random {
    /// An independent stream for each `purpose`, so that one use never shifts another.
    pub fn new(seed: u64, purpose: &str) -> Self {
        Self(Pcg64::from_seed(digest([&seed.to_le_bytes(), purpose.as_bytes()])))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number in `0..bound`. The bias, `bound` in 2^64, is too small to see.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// A number in `[0, 1)`.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.fraction() < probability
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
