//! Dependency graphs for toposort. Ids are dealt at random, so the order is far from id order.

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

pub fn graph(random: &mut Random, size: usize, shape: Shape) -> Vec<String> {
    let ids = distinct_ids(random, size);
    let width = size.isqrt().max(1);
    let record = |node: usize| {
        let layer_start = node / width * width;
        let (earlier, wanted) = match shape {
            Shape::Layered => (layer_start.saturating_sub(width)..layer_start, 1 + random.below(3)),
            Shape::Random => (0..node, random.below(4)),
            Shape::Wide => (0..layer_start.min(width), 1 + random.below(2)),
            Shape::Chain => (node.saturating_sub(1)..node, 1),
        };
        let mut deps = Vec::new();
        while deps.len() < wanted.min(earlier.len()) {
            let dep = format!("\"{}\"", ids[earlier.start + random.below(earlier.len())]);
            if !deps.contains(&dep) {
                deps.push(dep);
            }
        }
        format!("{{\"id\":\"{}\",\"deps\":[{}]}}", ids[node], deps.join(","))
    };
    let mut records: Vec<_> = (0..size).map(record).collect();
    random.shuffle(&mut records);
    records
}
