//! Fresh cases from a seed.
//!
//! A seed must give the same case in every release, so the order of the random draws is part of the stored format.

mod graph;
mod records;

use super::Case;
use super::traps::traps;
use crate::contract::Operation;
use crate::util::error::{Error, Result};
use crate::util::random::Random;
pub use graph::Shape;

/// The most records that always stay within the contract's size limit.
pub const MAX_SIZE: usize = 1_000_000;

pub struct Generator<'a> {
    pub seed: u64,
    /// The chance that a record gets any one of the traps, for normalize.
    pub trap_density: f64,
    /// The shapes that the cases for toposort take in turn.
    pub shapes: &'a [Shape],
}

impl Generator<'_> {
    /// Case `index` of a size. It does not depend on how many others are asked for.
    pub fn case(&self, operation: Operation, size: usize, index: usize) -> Result<Case> {
        let (id, input) = self.input(operation, size, index)?;
        Ok(Case { traps: traps(operation, &input), size: Some(size), ..Case::built_in(id, operation, input.into()) })
    }

    /// That case's id and input.
    pub fn input(&self, operation: Operation, size: usize, index: usize) -> Result<(String, String)> {
        if size > MAX_SIZE {
            return Err(Error::input(format!("size {size} could pass the contract's 256 MiB; use at most {MAX_SIZE}")));
        }
        let shape = self.shapes[index % self.shapes.len()];
        let kind = match operation {
            Operation::Normalize => format!("records-d{}", self.trap_density),
            Operation::Toposort => shape.to_string(),
        };
        let id = format!("{kind}-n{size}-s{}-{}", self.seed, index + 1);
        let mut random = Random::new(self.seed, &id);
        let records = match operation {
            Operation::Normalize => records::records(&mut random, size, self.trap_density),
            Operation::Toposort => graph::graph(&mut random, size, shape),
        };
        Ok((id, format!("[{}]", records.join(","))))
    }
}

/// Distinct numbers with gaps, in random order. From four on they can differ in length.
fn distinct_ids(random: &mut Random, count: usize) -> Vec<usize> {
    let mut ids: Vec<usize> = (1..=count * 3).collect();
    random.shuffle(&mut ids);
    ids.truncate(count);
    ids
}
