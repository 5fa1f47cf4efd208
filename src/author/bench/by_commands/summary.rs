//! The table of which packaging survives which host.

use std::collections::BTreeSet;

use super::{HostResults, Outcome, Trace};
use crate::report::table::Table;
use crate::util::text::{clip, visible};

/// The table, and under it what went wrong in each of its cells.
pub fn text(results: &HostResults) -> String {
    let modes: BTreeSet<_> = results.traces.iter().map(|trace| trace.mode).collect();
    let mut table = Table::new(["host"].into_iter().chain(modes.iter().map(|mode| mode.name())));
    let mut details = Vec::new();
    for on_host in results.traces.chunk_by(|a, b| a.host == b.host) {
        let host = on_host[0].host;
        let label = if results.stand_ins.contains_key(&host) { format!("{host} (stand-in)") } else { host.to_string() };
        let mut row = vec![label];
        for traces in on_host.chunk_by(|a, b| a.mode == b.mode) {
            let worst = traces.iter().rev().max_by_key(|trace| trace.outcome).expect("a chunk has a trace");
            row.push(cell(worst.outcome, traces));
            details.extend(detail(worst));
        }
        table.row(row);
    }

    let mut blocks = vec![table.to_text()];
    if !details.is_empty() {
        blocks.push(details.join("\n"));
    }
    blocks.join("\n\n")
}

/// The worst outcome, with how many cases had it unless all did.
fn cell(worst: Outcome, traces: &[Trace]) -> String {
    let words = match worst {
        Outcome::Survives => "survives",
        Outcome::Runs => "runs, unchecked",
        Outcome::FailsLoudly => "fails loudly",
        Outcome::SilentlyWrong => "SILENTLY WRONG",
    };
    match traces.iter().filter(|trace| trace.outcome == worst).count() {
        all if all == traces.len() => words.into(),
        some => format!("{words} ({some} of {})", traces.len()),
    }
}

fn detail(trace: &Trace) -> Option<String> {
    let Trace { mode, host, case, mismatch, .. } = trace;
    let lead = if host.is_standard() { "FAILED " } else { "" };
    Some(visible(&format!("{lead}{mode} on {host}, case {}: {}", clip(case, 60), mismatch.as_ref()?)))
}
