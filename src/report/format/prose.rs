//! The reports for the terminal and in Markdown.

use super::opening::Opening;
use crate::report::Report;
use crate::report::sections::{Section, sections};
use crate::report::table::escape_markdown;

pub fn text(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = vec![opening.summary];
    if !opening.differences.is_empty() {
        blocks.push(opening.differences.join("\n"));
    }
    for verdict in &opening.verdicts {
        blocks.push(format!("{}: {}", verdict.about, verdict.text));
    }
    if !opening.warnings.is_empty() {
        let lines: Vec<_> = opening.warnings.iter().map(|text| format!("warning: {text}")).collect();
        blocks.push(lines.join("\n"));
    }
    blocks.extend(sections(report).iter().map(Section::to_text));
    blocks.join("\n\n") + "\n"
}

pub fn markdown(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = vec!["# Which packaging to ship".into(), escape_markdown(&opening.summary)];
    blocks.extend(opening.differences.iter().map(|sentence| format!("> {}", escape_markdown(sentence))));
    for verdict in &opening.verdicts {
        blocks.push(format!("**{}**: {}", escape_markdown(&verdict.about), escape_markdown(&verdict.text)));
    }
    if !opening.warnings.is_empty() {
        let items: Vec<_> = opening.warnings.iter().map(|text| format!("- {}", escape_markdown(text))).collect();
        blocks.extend(["## Warnings".into(), items.join("\n")]);
    }
    for section in sections(report) {
        blocks.extend([format!("## {}", section.title), section.note.into(), section.table.to_markdown()]);
    }
    blocks.join("\n\n") + "\n"
}
