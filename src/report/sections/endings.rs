//! The tables of how each arm's attempts ended. The negative requests' arms are in them too.

use std::collections::BTreeSet;

use super::Section;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::endings::{EndingKind, RETRIED};
use crate::report::selection::{Narrowing, Selection};
use crate::report::table::Table;

pub fn counts(report: &Report) -> Section {
    let mut kinds = BTreeSet::from([&EndingKind::Finished]);
    kinds.extend(report.all_cells().flat_map(|cell| cell.endings.counts.keys()));
    let mut headings: Vec<_> = kinds.iter().map(ToString::to_string).collect();
    let has_retries = report.all_cells().any(|cell| cell.endings.retries > 0);
    if has_retries {
        headings.push(RETRIED.into());
    }

    let labels = report.data.labels_with_negatives();
    let mut table = Table::new(labels.arm_header(headings.iter().map(String::as_str)));
    for heading in &headings {
        table.narrow(heading, Narrowing::Cause(heading.clone()));
    }
    for Cell { key, endings, .. } in report.all_cells() {
        let mut counts: Vec<_> = kinds.iter().map(|kind| endings.count(kind)).collect();
        if has_retries {
            counts.push(endings.retries);
        }
        table.row_of(key, labels.arm_row(key, counts.iter().map(ToString::to_string)));
    }
    let note = "Attempts, by how they ended. All but the faults are scored. An ending that no attempt had is left out.";
    Section { id: "endings", title: "Endings", note, table }
}

pub fn reasons(report: &Report) -> Section {
    let labels = report.data.labels_with_negatives();
    let mut table = Table::new(labels.arm_header(["ending", "times", "reason"]));
    for cell in report.all_cells() {
        for reason in cell.endings.reasons() {
            let trials = Selection::from(&cell.key).with_cause(&reason.ending);
            table.row_of(trials, labels.arm_row(&cell.key, [reason.ending, reason.times.to_string(), reason.reason]));
        }
    }
    let note = "The commonest, in the words of the provider, the agent's program or the harness.";
    Section { id: "reasons", title: "Reasons for endings", note, table }
}
