//! The reports for the terminal and in Markdown.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::report::Report;
use crate::report::sections::sections;
use crate::report::table::{self, percent};
use crate::util::text::{count, visible};

/// What every report for people opens with.
#[derive(Serialize)]
pub struct Opening {
    summary: String,
    /// Each with what it is about.
    verdicts: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Opening {
    pub fn of(report: &Report) -> Self {
        let labels = report.data.labels();
        let agents: BTreeSet<_> = report.cells.iter().map(|cell| cell.key.setting.agent_name()).collect();
        let summary = format!(
            "{} in {}, by {}. A packaging must pass {} at its lower bound; costs within {} are a tie.",
            count(report.data.all().filter(|entry| entry.row.is_some()).count(), "scored trial"),
            count(report.data.runs.len(), "run"),
            if agents.is_empty() { "no agent with cases".into() } else { Vec::from_iter(agents).join(", ") },
            percent(report.options.min_pass),
            percent(report.options.margin),
        );
        let judged = report
            .judged
            .as_ref()
            .map_or("", |_| " Model-labelled scores have their own tables, and are in no verdict.");
        let summary = summary + judged;
        let has_both = report.verdicts.iter().any(|verdict| verdict.sized != report.verdicts[0].sized);
        let verdicts = report.verdicts.iter().map(|verdict| {
            let cases = if verdict.sized { ", generated cases" } else { ", fixed cases" };
            let cases = if has_both { cases } else { "" };
            (visible(&labels.name(&verdict.setting)) + cases, verdict.text.clone())
        });
        let warnings = report.warnings.iter().map(|warning| visible(&warning.text)).collect();
        Self { summary: visible(&summary), verdicts: verdicts.collect(), warnings }
    }
}

pub fn text(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = vec![opening.summary];
    blocks.extend(opening.verdicts.iter().map(|(about, text)| format!("{about}: {text}")));
    if !opening.warnings.is_empty() {
        blocks.push(opening.warnings.iter().map(|text| format!("warning: {text}")).collect::<Vec<_>>().join("\n"));
    }
    blocks.extend(sections(report).iter().map(|section| section.to_text()));
    blocks.join("\n\n") + "\n"
}

pub fn markdown(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = vec!["# Which packaging to ship".into(), table::markdown(&opening.summary)];
    let verdict =
        |(about, text): &(String, String)| format!("**{}**: {}", table::markdown(about), table::markdown(text));
    blocks.extend(opening.verdicts.iter().map(verdict));
    if !opening.warnings.is_empty() {
        let items: Vec<_> = opening.warnings.iter().map(|text| format!("- {}", table::markdown(text))).collect();
        blocks.extend(["## Warnings".into(), items.join("\n")]);
    }
    for section in sections(report) {
        blocks.extend([format!("## {}", section.title), section.note.into(), section.table.to_markdown()]);
    }
    blocks.join("\n\n") + "\n"
}
