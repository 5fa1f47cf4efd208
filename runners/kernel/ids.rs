//! The records' ids, packed into one buffer, and the contract's id order.

use std::cmp::Ordering;

use super::memory::{collect, with_room};

/// What decides between different spellings of one integer.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    InputOrder,
    CodePoint,
}

pub struct Ids {
    text: Vec<u8>,
    /// Id `i` lies between bounds `i` and `i + 1`.
    bounds: Vec<u32>,
}

/// The most digits whose value always fits in an `i64`.
const SHORT_DIGITS: usize = 18;

impl Ids {
    pub fn new() -> Self {
        Self { text: Vec::new(), bounds: vec![0] }
    }

    #[inline]
    pub fn push(&mut self, id: &str) {
        self.text.extend_from_slice(id.as_bytes());
        self.bounds.push(self.text.len() as u32);
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u8] {
        &self.text[self.bounds[index as usize] as usize..self.bounds[index as usize + 1] as usize]
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bounds.windows(2).map(|pair| &self.text[pair[0] as usize..pair[1] as usize])
    }

    /// The indexes of the ids, in id order.
    ///
    /// It sorts on a 64-bit summary that never contradicts the order, and looks at the ids
    /// themselves only where summaries are equal.
    pub fn order(&self, ties: Ties) -> Vec<u32> {
        let mut keyed = with_room(self.len());
        keyed.extend(self.iter().map_while(integer_summary).zip(0..));
        let by_value = keyed.len() == self.len();
        if !by_value {
            let shared = self.shared_prefix();
            keyed.clear();
            keyed.extend(self.iter().map(|id| text_summary(&id[shared..])).zip(0..));
        }
        keyed.sort_unstable_by_key(|&(summary, _)| summary);
        for run in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
            run.sort_unstable_by(|&(_, i), &(_, j): &(u64, u32)| {
                let (a, b) = (self.get(i), self.get(j));
                match (by_value, ties) {
                    (false, _) => a.cmp(b),
                    (true, Ties::CodePoint) => compare_integers(a, b).then(a.cmp(b)),
                    (true, Ties::InputOrder) => compare_integers(a, b),
                }
                .then(i.cmp(&j))
            });
        }
        collect(keyed.iter().map(|&(_, index)| index))
    }

    /// How many bytes all ids start with, as in `task-`. They would waste the summary.
    fn shared_prefix(&self) -> usize {
        let first = self.get(0);
        self.iter().fold(first.len(), |shared, id| first[..shared].iter().zip(id).take_while(|(a, b)| a == b).count())
    }
}

fn text_summary(id: &[u8]) -> u64 {
    let mut head = [0; 8];
    head.iter_mut().zip(id).for_each(|(slot, &byte)| *slot = byte);
    u64::from_be_bytes(head)
}

/// `None` unless the id is an integer. All long integers of one sign share a summary.
fn integer_summary(id: &[u8]) -> Option<u64> {
    let (sign, digits) = split_integer(id);
    if !id.last()?.is_ascii_digit() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let size = match digits.len() {
        ..=SHORT_DIGITS => digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0')),
        _ => i64::MAX,
    };
    Some((sign * size).abs_diff(i64::MIN))
}

/// The sign (0 for zero) and what follows it, without leading zeros.
fn split_integer(id: &[u8]) -> (i64, &[u8]) {
    let (sign, mut digits) = match id {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    while let [b'0', rest @ ..] = digits {
        digits = rest;
    }
    (if digits.is_empty() { 0 } else { sign }, digits)
}

/// Compares integers that have the same summary, and so the same sign.
fn compare_integers(a: &[u8], b: &[u8]) -> Ordering {
    let ((sign, a), (_, b)) = (split_integer(a), split_integer(b));
    let size = a.len().cmp(&b.len()).then(a.cmp(b));
    if sign == -1 { size.reverse() } else { size }
}
