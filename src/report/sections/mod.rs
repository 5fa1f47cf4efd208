//! The tables that the terminal, Markdown and HTML reports share.

mod cells;
mod comparisons;
mod context;
mod effects;
mod endings;
mod hosts;
pub mod judged;
mod ladder;
mod questions;
mod reviewed;

use super::Report;
use super::cell::Cell;
use super::discovery;
use super::labels::Labels;
use super::selection::Selection;
use super::table::{Table, bytes, fraction_with_interval, known};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::grading::Measure;
pub use effects::Length;

pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    pub table: Table,
}

impl Section {
    pub fn to_text(&self) -> String {
        format!("{}\n{}\n\n{}", self.title.to_uppercase(), self.note, self.table.to_text())
    }

    /// `marks` start its heading.
    pub fn to_markdown(&self, marks: &str) -> String {
        format!("{marks} {}\n\n{}\n\n{}", self.title, self.note, self.table.to_markdown())
    }
}

/// The sections that go with the answer to whether a skill helps. The short form of a library's has no grid.
pub fn answer_sections(report: &Report, length: Length) -> Vec<Section> {
    let mut sections = vec![
        questions::packagings(report),
        questions::parts(report),
        effects::skills(report),
        effects::rivals(report, length),
        hosts::recovery(report),
    ];
    if length == Length::Short && report.peaks.iter().any(|peak| peak.unloading.is_some()) {
        sections.push(context::peaks(report));
    }
    if length == Length::Whole || !report.is_of_a_library() {
        sections.push(effects::grid(report, length));
    }
    without_empty_parts(sections)
}

/// The other sections that have something to show.
pub fn sections(report: &Report) -> Vec<Section> {
    let labels = &report.data.labels();
    let measured = without_empty_parts([
        cells::pass_rates(report, labels),
        ladder::break_points(report, labels),
        ladder::crossovers(report, labels),
        cells::costs(report, labels),
        comparisons::lifts(report, labels),
        comparisons::differences(report, labels),
        cells::repeats(report, labels),
        finding_the_skill(report),
        cells::declared_steps(report, labels),
        endings::counts(report),
        endings::reasons(report),
        cells::failures(report, labels),
        cells::causes(report, labels),
        leaderboard(report),
        packages(report),
        context::skills(report),
        context::peaks(report),
    ]);
    let judged = judged_sections(report);
    // With no pass rate, the judge's scores are the result.
    let in_order = if report.cells.iter().any(Cell::is_graded) { [measured, judged] } else { [judged, measured] };
    in_order.into_iter().flatten().chain(reviewed_sections(report)).collect()
}

/// The sections on reviewers' labels that have something to show.
pub fn reviewed_sections(report: &Report) -> Vec<Section> {
    let Some(figures) = &report.reviewed else { return Vec::new() };
    let labels = &report.data.labels();
    without_empty_parts([
        reviewed::agreement(figures),
        reviewed::disagreements(figures),
        reviewed::scores(figures, labels),
        reviewed::preferences(figures, labels),
    ])
}

/// The sections on judged scores that have something to show.
pub fn judged_sections(report: &Report) -> Vec<Section> {
    let Some(figures) = &report.judged else { return Vec::new() };
    let labels = &report.data.labels();
    without_empty_parts([
        judged::scores(figures, labels),
        judged::differences(figures, labels),
        judged::preferences(figures, labels),
        judged::faults(figures),
    ])
}

/// Drops the sections that have no rows, and the columns in which nothing is known.
fn without_empty_parts(sections: impl IntoIterator<Item = Section>) -> Vec<Section> {
    let with_rows = sections.into_iter().filter(|section| !section.table.is_empty());
    with_rows.map(|section| Section { table: section.table.without_unknown_columns(), ..section }).collect()
}

fn finding_the_skill(report: &Report) -> Section {
    // A row without a pass rate may have a setting that no cell has.
    let labels = if report.discovery.iter().all(|arm| arm.rate(&Measure::Pass).is_some()) {
        report.data.labels()
    } else {
        Labels::new(report.discovery.iter().map(|arm| &arm.series.setting))
    };
    let columns =
        ["mode", "other skills", report.data.pass_word(), "loaded any", "recall", "precision", "false activation"];
    let mut table = Table::new(labels.header(columns));
    for arm in &report.discovery {
        let mut row = vec![arm.series.mode.to_string(), arm.series.setting.library.others().to_string()];
        for measure in discovery::MEASURES {
            row.push(known(arm.rate(measure), fraction_with_interval));
        }
        row.push(known(arm.false_activation, fraction_with_interval));
        table.row_of(&arm.series, labels.row(&arm.series.setting, row));
        table.cell_of("false activation", Selection { role: Some(Role::Negative), ..Selection::from(&arm.series) });
    }
    let note = "Loads are known only from transcripts. False activation is a load of this skill on a request that should not load it.";
    Section { id: "discovery", title: "Finding the skill", note, table }
}

fn leaderboard(report: &Report) -> Section {
    let mut table = Table::new(["agent", report.data.pass_word()]);
    for standing in &report.leaderboard {
        let trials = Selection { agent: Some(standing.agent.clone()), ..Selection::default() };
        table.row_of(trials, [standing.agent.label(), fraction_with_interval(standing.rate)]);
    }
    let note = "On the packagings and cases that every agent ran. The order alone is no evidence of a difference.";
    Section { id: "leaderboard", title: "Agents", note, table }
}

fn packages(report: &Report) -> Section {
    let mut table = Table::new(["operation", "mode", "needs", "platforms", "package"]);
    for package in &report.packages {
        table.row([
            package.operation.name().to_owned(),
            mode_name(package.mode, package.model_written),
            known(package.needs, String::from),
            known(package.platforms, String::from),
            known(package.bytes, bytes),
        ]);
    }
    Section { id: "packages", title: "Packagings", note: "In the order that settles a tie.", table }
}

fn mode_name(mode: Variant, is_model_written: bool) -> String {
    if is_model_written { format!("{mode} (model-written)") } else { mode.to_string() }
}
