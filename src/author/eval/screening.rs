//! Chooses which parts of a skill to remove next, so that the few that matter are found in few trials.
//!
//! The parts start in two groups. A group that hints at an effect is halved, and so on down to single parts. The groups
//! that hint at none are then joined, so that one arm can have all the rounds that it takes to bound their effect. If
//! that arm hints at one after all, it is halved too. These choices decide what is run, and never what is found.

use std::collections::{BTreeMap, BTreeSet};

use crate::experiment::plan::Screening;
use crate::experiment::skills::parts::Part;
use crate::experiment::variant::Variant;
use crate::report::Removal;

/// A single round that differs by less than this is repeated before it is followed up, since it is so often chance.
const PLAIN_DIFFERENCE: f64 = 0.5;

pub fn start(parts: Vec<Part>) -> Screening {
    let groups = halves(&(0..parts.len()).collect());
    Screening { parts, groups, has_pooled: false }
}

/// Brings `screening` up to date with the `removals`, and returns the groups that are to have one more round. `rounds`
/// says how many a variant has in the plan.
pub fn advance(
    screening: &mut Screening,
    removals: &BTreeMap<Variant, Removal>,
    rounds: impl Fn(Variant) -> usize,
    most_rounds: usize,
) -> Vec<Variant> {
    let count = screening.parts.len();
    let has_hint = |group: &Variant| removals.get(group).is_some_and(|removal| removal.has_hint);
    let is_plain = |group: &Variant| {
        let removal = &removals[group];
        rounds(*group) >= most_rounds.min(2) || removal.earns.is_some_and(|earns| earns.abs() >= PLAIN_DIFFERENCE)
    };
    loop {
        let can_be_halved = |group: &Variant| has_hint(group) && is_plain(group) && removals[group].parts > 1;
        if let Some(position) = screening.groups.iter().position(can_be_halved) {
            let group = screening.groups.remove(position);
            screening.groups.extend(halves(&group.removed_parts(count)));
            continue;
        }

        let groups = screening.groups.iter().copied();
        let is_unsettled =
            |group: &Variant| rounds(*group) == 0 || (has_hint(group) && rounds(*group) < most_rounds.min(2));
        let unsettled: Vec<_> = groups.clone().filter(is_unsettled).collect();
        if !unsettled.is_empty() {
            return unsettled;
        }
        if screening.has_pooled {
            let can_learn_more = |group: &Variant| !removals[group].is_decided && removals[group].earns.is_some();
            return groups.filter(|group| rounds(*group) < most_rounds && can_learn_more(group)).collect();
        }

        let (with_hint, without): (Vec<_>, Vec<_>) = groups.partition(has_hint);
        let pool: BTreeSet<_> = without.iter().flat_map(|group| group.removed_parts(count)).collect();
        screening.groups = with_hint;
        screening.groups.extend((!pool.is_empty()).then(|| Variant::without(&pool)));
        screening.has_pooled = true;
    }
}

/// A single part makes one group.
fn halves(parts: &BTreeSet<usize>) -> Vec<Variant> {
    let in_order = Vec::from_iter(parts.iter().copied());
    in_order.chunks(parts.len().div_ceil(2)).map(|half| Variant::without(&half.iter().copied().collect())).collect()
}
