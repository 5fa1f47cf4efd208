//! Fresh cases from a seed.
//!
//! A seed must give the same case in every release, so the order of the random draws is part of the stored format.

mod graph;
mod records;

use super::Case;
use super::traps::traps;
use crate::contract::Operation;
use crate::experiment::size_limits::check_case_sizes;
use crate::util::error::Result;
use crate::util::random::Random;
pub use graph::Shape;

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

    /// That case without its records, which is enough to plan it.
    pub fn stand_in(&self, operation: Operation, size: usize, index: usize) -> Case {
        Case { size: Some(size), ..Case::built_in(self.id(operation, size, index), operation, "[]".into()) }
    }

    pub fn id(&self, operation: Operation, size: usize, index: usize) -> String {
        let kind = match operation {
            Operation::Normalize => format!("records-d{}", self.trap_density),
            Operation::Toposort => self.shape(index).to_string(),
        };
        format!("{kind}-n{size}-s{}-{}", self.seed, index + 1)
    }

    fn shape(&self, index: usize) -> Shape {
        self.shapes[index % self.shapes.len()]
    }

    /// That case's id and input.
    pub fn input(&self, operation: Operation, size: usize, index: usize) -> Result<(String, String)> {
        check_case_sizes(&[size])?;
        let id = self.id(operation, size, index);
        let mut random = Random::new(self.seed, &id);
        let records = match operation {
            Operation::Normalize => records::records(&mut random, size, self.trap_density),
            Operation::Toposort => graph::graph(&mut random, size, self.shape(index)),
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
