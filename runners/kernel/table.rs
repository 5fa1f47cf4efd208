//! Finds tasks by the text of their ids.
//!
//! A `HashMap` of strings waits for two cache misses in each look-up. Here all the ids to find are
//! known at once, so a batch of them can wait together.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::hint::black_box;

use super::ids::Ids;
use super::memory::{filled, with_room};

pub const NONE: u32 = u32::MAX;
const BATCH: usize = 128;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    task: u32,
}

pub struct Table<'a> {
    ids: &'a Ids,
    /// Open addressing, never more than half full.
    slots: Vec<Slot>,
    hasher: RandomState,
}

impl<'a> Table<'a> {
    /// With room for `count` of the tasks whose ids are `ids`.
    pub fn new(ids: &'a Ids, count: usize) -> Self {
        Self { ids, slots: filled(Slot { hash: 0, task: NONE }, count * 2 + 1), hasher: RandomState::new() }
    }

    fn hash(&self, id: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(id);
        hasher.finish() as u32
    }

    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first slot for `hash` that is empty or whose task passes `test`.
    fn probe(&self, hash: u32, test: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].task != NONE && !(self.slots[at].hash == hash && test(self.slots[at].task)) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    /// Adds a task, and returns the one that had its id before, or `NONE`.
    pub fn insert(&mut self, task: u32) -> u32 {
        let (id, ids) = (self.ids.get(task), self.ids);
        let hash = self.hash(id);
        let at = self.probe(hash, |other| ids.get(other) == id);
        std::mem::replace(&mut self.slots[at], Slot { hash, task }).task
    }

    /// The task of each of `wanted`, or `NONE`.
    pub fn find_all(&self, wanted: &Ids) -> Vec<u32> {
        let mut tasks = with_room(wanted.len());
        let (mut wanted, mut batch, mut likely) = (wanted.iter(), Vec::new(), Vec::new());
        loop {
            batch.clear();
            batch.extend(wanted.by_ref().take(BATCH).map(|id| (id, self.hash(id))));
            if batch.is_empty() {
                return tasks;
            }
            // These three steps only fill the cache.
            black_box(batch.iter().map(|&(_, hash)| self.slots[self.home(hash)].hash).max());
            likely.clear();
            likely.extend(
                batch.iter().map(|&(_, hash)| self.slots[self.probe(hash, |_| true)].task).filter(|&task| task != NONE),
            );
            black_box(likely.iter().map(|&task| self.ids.get(task).first().copied()).max());
            tasks.extend(
                batch.iter().map(|&(id, hash)| self.slots[self.probe(hash, |task| self.ids.get(task) == id)].task),
            );
        }
    }
}
