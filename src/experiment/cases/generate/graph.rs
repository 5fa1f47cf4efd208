//! Dependency graphs for toposort. Ids are dealt at random, so the order is far from id order.

use std::ops::Range;

use super::distinct_ids;
use crate::util::named::named_enum;
use crate::util::random::Random;

named_enum! {
    pub enum Shape {
        /// Layers of about √n tasks, each needing one to three of the layer before.
        Layered,
        /// Each task needs up to three earlier ones.
        Random,
        /// About √n roots, and all others need one or two of them, so many are ready at once.
        Wide,
        /// Each task needs the one before.
        Chain,
    }
}

/// The JSON text of each task, in random order.
pub fn graph(random: &mut Random, size: usize, shape: Shape) -> Vec<String> {
    let ids = distinct_ids(random, size);
    let layer_width = size.isqrt().max(1);
    let mut records = Vec::new();
    for node in 0..size {
        let candidates = shape.candidates(node, layer_width);
        let wanted = shape.draw_dependency_count(random);
        let deps = draw_distinct(random, &ids[candidates], wanted);
        let deps: Vec<String> = deps.iter().map(|id| format!(r#""{id}""#)).collect();
        records.push(format!(r#"{{"id":"{}","deps":[{}]}}"#, ids[node], deps.join(",")));
    }
    random.shuffle(&mut records);
    records
}

impl Shape {
    /// The nodes that `node` may depend on. All come before it, so there is no cycle.
    fn candidates(self, node: usize, layer_width: usize) -> Range<usize> {
        let layer_start = node / layer_width * layer_width;
        match self {
            Self::Layered => layer_start.saturating_sub(layer_width)..layer_start,
            Self::Random => 0..node,
            Self::Wide => 0..layer_start.min(layer_width),
            Self::Chain => node.saturating_sub(1)..node,
        }
    }

    fn draw_dependency_count(self, random: &mut Random) -> usize {
        match self {
            Self::Layered => 1 + random.below(3),
            Self::Random => random.below(4),
            Self::Wide => 1 + random.below(2),
            Self::Chain => 1,
        }
    }
}

/// Draws `wanted` different ids, or all of them if there are fewer.
fn draw_distinct(random: &mut Random, ids: &[usize], wanted: usize) -> Vec<usize> {
    let mut drawn = Vec::new();
    while drawn.len() < wanted.min(ids.len()) {
        let id = random.pick(ids);
        if !drawn.contains(&id) {
            drawn.push(id);
        }
    }
    drawn
}
