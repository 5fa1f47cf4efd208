//! Kahn's algorithm on *ranks*: a task's rank is its position in id order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::memory::{collect, filled, with_room};

/// The tasks in input order. The ranks that task `t` depends on lie between `dep_bounds[t]` and
/// `dep_bounds[t + 1]`. A repeated one is waited for twice and released twice, which is the same as once.
pub struct Graph<'a> {
    pub ranks: &'a [u32],
    pub deps: &'a [u32],
    pub dep_bounds: &'a [u32],
}

/// Kept together because the time goes on cache misses, and these are used together.
struct Node {
    unplaced_deps: u32,
    /// Those who wait for this rank start here, and end where the next rank's start.
    first_waiter: u32,
}

impl Graph<'_> {
    fn tasks(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let deps = self.dep_bounds.windows(2).map(|pair| &self.deps[pair[0] as usize..pair[1] as usize]);
        self.ranks.iter().copied().zip(deps)
    }

    /// The ranks in the order of placing, or else those on a cycle.
    pub fn place(&self) -> Result<Vec<u32>, Vec<u32>> {
        let count = self.ranks.len();
        let (mut nodes, waiters) = self.reversed();
        let mut order = with_room(count);
        // One sweep finds the ready ranks in rising order. Only those freed behind it need the heap.
        let mut behind = BinaryHeap::new();
        for sweep in 0..count as u32 {
            let mut next = (nodes[sweep as usize].unplaced_deps == 0).then_some(Reverse(sweep));
            while let Some(Reverse(rank)) = next {
                order.push(rank);
                let [start, end] = [rank, rank + 1].map(|rank| nodes[rank as usize].first_waiter as usize);
                for &waiter in &waiters[start..end] {
                    let node = &mut nodes[waiter as usize];
                    node.unplaced_deps -= 1;
                    if (node.unplaced_deps == 0) & (waiter < sweep) {
                        behind.push(Reverse(waiter));
                    }
                }
                next = behind.pop();
            }
        }
        if order.len() == count { Ok(order) } else { Err(self.cycle(&nodes)) }
    }

    /// A node for each rank and one more, and the ranks that wait for each.
    fn reversed(&self) -> (Vec<Node>, Vec<u32>) {
        let mut ends = filled(0u32, self.ranks.len() + 1);
        self.deps.iter().for_each(|&dep| ends[dep as usize] += 1);
        (1..ends.len()).for_each(|rank| ends[rank] += ends[rank - 1]);
        // Finding the slots apart from filling them keeps each loop's cache misses independent.
        let take_slot = |&dep: &u32| {
            ends[dep as usize] -= 1;
            ends[dep as usize]
        };
        let slots = collect(self.deps.iter().map(take_slot));
        let mut nodes = collect(ends.iter().map(|&first_waiter| Node { first_waiter, unplaced_deps: 0 }));
        let mut waiters = filled(0, self.deps.len());
        for (rank, slots) in (Graph { deps: &slots, ..*self }).tasks() {
            nodes[rank as usize].unplaced_deps = slots.len() as u32;
            slots.iter().for_each(|&slot| waiters[slot as usize] = rank);
        }
        (nodes, waiters)
    }

    /// Every stuck task has a stuck dependency, so following those must come round.
    #[cold]
    fn cycle(&self, nodes: &[Node]) -> Vec<u32> {
        let (mut stuck_on, mut start) = (vec![0; nodes.len()], 0);
        for (rank, deps) in self.tasks() {
            if let Some(&dep) = deps.iter().find(|&&dep| nodes[dep as usize].unplaced_deps > 0) {
                (stuck_on[rank as usize], start) = (dep, rank);
            }
        }
        // After as many steps as there are tasks, the walk is on the cycle.
        let start = nodes.iter().fold(start, |rank, _| stuck_on[rank as usize]);
        let rest = std::iter::successors(Some(stuck_on[start as usize]), |&rank| {
            (rank != start).then(|| stuck_on[rank as usize])
        });
        std::iter::once(start).chain(rest).collect()
    }
}
