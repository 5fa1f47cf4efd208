//! What was seen of the leading packaging and of the others, in counts. Models are never added together.

use std::collections::{BTreeMap, BTreeSet};

use super::in_words;
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::cost::Cost;
use crate::report::key::Key;
use crate::report::verdict::comparable_spreads;
use crate::util::text::count;

/// A packaging that takes this many times as long as the leader is slow.
const SLOW: f64 = 2.0;

/// A rival's cell, with the leader's of the same setting and size.
struct Match<'a> {
    rival: &'a Cell,
    leader: &'a Cell,
}

/// `cells` are those of all the packagings.
pub fn sentences(leader: Variant, cells: &[&Cell], report: &Report) -> Vec<String> {
    let by_agent: Vec<_> = cells.chunk_by(|a, b| a.key.setting.agent == b.key.setting.agent).collect();
    let mut sentences = Vec::new();
    for cells in &by_agent {
        let agent =
            if by_agent.len() > 1 { format!("With {}, ", cells[0].key.setting.agent.label()) } else { String::new() };
        sentences.extend(of_one_agent(leader, cells, report).into_iter().map(|sentence| agent.clone() + &sentence));
    }
    sentences
}

fn of_one_agent(leader: Variant, cells: &[&Cell], report: &Report) -> Vec<String> {
    let own: BTreeMap<_, _> =
        cells.iter().filter(|cell| cell.key.mode == leader).map(|cell| (&cell.key, *cell)).collect();
    let largest = own.keys().filter_map(|key| key.size).max();
    let sizes = largest.map(|size| format!(", on inputs of up to {size} items")).unwrap_or_default();
    let (passed, total) = passes(own.values().copied());
    let trials: usize = own.values().map(|cell| cell.trials.scored).sum();
    let unit = if trials < total { format!("cases, in {}", count(trials, "trial")) } else { "times".into() };
    let mut sentences = vec![format!("{leader} passed {passed} of {total} {unit}{sizes}.")];

    let mut rivals: BTreeMap<Variant, BTreeMap<Option<usize>, Vec<Match>>> = BTreeMap::new();
    for &rival in cells.iter().filter(|cell| cell.key.mode != leader) {
        if let Some(&own) = own.get(&Key { mode: leader, ..rival.key.clone() }) {
            let at_size = rivals.entry(rival.key.mode).or_default().entry(rival.key.size);
            at_size.or_default().push(Match { rival, leader: own });
        }
    }
    let mut as_good = BTreeSet::new();
    let mut reached = None;
    for (rival, by_size) in &rivals {
        match shortfall(*rival, leader, by_size, report) {
            Some(sentence) => sentences.push(sentence),
            None => {
                as_good.insert(rival);
                reached = reached.max(by_size.keys().copied().max().flatten());
            }
        }
    }
    if !as_good.is_empty() {
        let limit = largest
            .filter(|_| reached < largest)
            .map(|size| format!(", but had no trial on {size} items"))
            .unwrap_or_default();
        sentences.push(format!("{} passed at least as often{limit}.", in_words(as_good)));
    }
    sentences
}

fn passes<'a>(cells: impl Iterator<Item = &'a Cell> + Clone) -> (usize, usize) {
    (cells.clone().map(|cell| cell.pass_rate().passed).sum(), cells.map(|cell| cell.pass_rate().total).sum())
}

/// How the rival fell behind, if it was slow or passed less often.
fn shortfall(
    rival: Variant,
    leader: Variant,
    by_size: &BTreeMap<Option<usize>, Vec<Match>>,
    report: &Report,
) -> Option<String> {
    let at = |size: Option<usize>| size.map_or("On the fixed cases".into(), |size| format!("On {size} items"));
    let share = |(passed, total): (usize, usize)| passed as f64 / total as f64;
    let tallies = by_size.iter().map(|(size, matches)| {
        (*size, passes(matches.iter().map(|one| one.rival)), passes(matches.iter().map(|one| one.leader)))
    });
    let behind = tallies.filter(|(_, own, leaders)| share(*own) < share(*leaders));
    let worst = behind.max_by(|a, b| (share(a.2) - share(a.1)).total_cmp(&(share(b.2) - share(b.1))));

    let before_that = by_size.iter().filter(|(size, _)| worst.is_none_or(|(worst_size, ..)| **size <= worst_size));
    let slowest = before_that.filter_map(|(size, matches)| Some((*size, slowness(matches, report)?))).next_back();

    let mut details = Vec::new();
    if let Some((size, [least, most])) = slowest {
        let times = if least == most { least.to_string() } else { format!("{least} to {most}") };
        details.push(format!("{} it took {times} times as long as {leader}.", at(size)));
    }
    if let Some((size, (passed, total), (leader_passed, leader_total))) = worst {
        details.push(format!(
            "{} it passed {passed} of {total}, and {leader} {leader_passed} of {leader_total}.",
            at(size)
        ));
    }
    let has_failed = worst.is_some_and(|(_, own, _)| share(own) < 0.5);
    let summary = match (slowest, worst) {
        (None, None) => return None,
        (Some(_), None) => "was slower",
        (None, Some(_)) => "passed less often",
        (Some((size, _)), Some((larger, ..))) if has_failed && size.is_some() && size < larger => {
            "grew slow as the inputs grew, and then failed"
        }
        (Some(_), Some(_)) => "was slower, and passed less often",
    };
    Some(format!("{rival} {summary}. {}", details.join(" ")))
}

/// The least and the most times as long as the leader that the rival took to do the work, if it was slow in every match.
fn slowness(matches: &[Match], report: &Report) -> Option<[f64; 2]> {
    let mut ratios = Vec::new();
    for Match { rival, leader } in matches {
        let is_typical = |cell: &&&Cell| Cost::Seconds.is_typical_of_solving(&report.data.arms[&cell.key]);
        let solved: Vec<_> = [rival, leader].into_iter().filter(is_typical).copied().collect();
        let [own, leaders] = comparable_spreads(&solved, Cost::Seconds)?[..] else { return None };
        ratios.push(own.median / leaders.median);
    }
    let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    let most = ratios.iter().copied().fold(0.0, f64::max);
    (least >= SLOW && most.is_finite()).then(|| [least.round(), most.round()])
}
