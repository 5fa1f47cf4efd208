//! The HTML report: one file that needs no network.

mod evidence;
mod judgments;

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value as TemplateValue, context};
use serde::Serialize;
use serde_json::{Value, json};

use super::json::rounded;
use super::opening::Opening;
use crate::contract::grade::Grade;
use crate::experiment::variant::Variant;
use crate::record::Row;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::cost::Cost;
use crate::report::data::Entry;
use crate::report::endings::why_unfinished;
use crate::report::labels::Labels;
use crate::report::sections::{Length, answer_sections, sections};
use crate::report::steps::lapses;
use crate::report::table::fraction_with_interval;
use crate::util::error::Result;
use crate::util::template;
use crate::util::text::{clip, visible};
use evidence::Evidence;
use judgments::Judgments;

/// The text of these files in `templates/report/`, each followed by a line break.
macro_rules! files {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../../../templates/report/", $name)), "\n"),+) };
}

/// What the page's scripts draw from.
#[derive(Serialize)]
struct Figures {
    min_pass: f64,
    modes: Vec<Variant>,
    cases: Vec<String>,
    cells: Vec<Value>,
    /// The scored trials of each cell.
    trials: Vec<Vec<Trial>>,
}

#[derive(Serialize)]
struct Trial {
    id: String,
    /// Each scored case's number and grade.
    grades: Vec<(usize, Grade)>,
    facts: String,
    /// `None` if the page had no room for it.
    evidence: Option<Evidence>,
}

pub fn render(report: &Report) -> Result<String> {
    let labels = report.data.labels();
    // With no `<` in it, the data cannot end its script element.
    let figures = serde_json::to_string(&figures(report, &labels)?).expect("figures are JSON").replace('<', "\\u003c");
    let judgments = report.judged.as_ref().map(|judged| Judgments::of(judged, &labels));
    let values = context! {
        opening => TemplateValue::from_serialize(Opening::of(report)),
        answer_sections => TemplateValue::from_serialize(answer_sections(report, Length::Whole)),
        sections => TemplateValue::from_serialize(sections(report)),
        judgments => TemplateValue::from_serialize(judgments),
        figures,
        licence => files!("vendor/uPlot.LICENSE"),
        styles => files!("vendor/uPlot.min.css", "page.css"),
        scripts => files!("vendor/uPlot.iife.min.js", "dom.js", "charts.js", "trials.js", "page.js"),
    };
    Ok(template::render(files!("page.html"), values) + "\n")
}

fn figures(report: &Report, labels: &Labels) -> Result<Figures> {
    let mut evidence = evidence::gather(&report.data)?;
    let cells = report.cells.iter().zip(report.data.arms.values());
    Ok(Figures {
        min_pass: report.options.min_pass,
        modes: modes(&report.cells),
        cases: report.data.case_names.iter().map(|name| visible(name)).collect(),
        cells: cells.map(|(cell, entries)| cell_figures(cell, entries, labels)).collect(),
        trials: report.data.arms.values().map(|entries| scored_trials(entries, &mut evidence)).collect(),
    })
}

/// The known variants, then any others that the cells have. A mode's place in this list gives it its colour, so the
/// known ones look the same in every report.
fn modes(cells: &[Cell]) -> Vec<Variant> {
    let used: BTreeSet<_> = cells.iter().map(|cell| cell.key.mode).collect();
    let mut modes = Variant::KNOWN.to_vec();
    modes.extend(used.into_iter().filter(|mode| !Variant::KNOWN.contains(mode)));
    modes
}

fn cell_figures(cell: &Cell, entries: &[Entry], labels: &Labels) -> Value {
    let typical_costs: Vec<_> = Cost::ALL.iter().filter(|cost| cost.is_typical_of_solving(entries)).collect();
    rounded(&json!({
        "setting": visible(&labels.name(&cell.key.setting)),
        "mode": cell.key.mode,
        "size": cell.key.size,
        "rate": cell.pass_rate().value(),
        "interval": cell.pass_rate().interval,
        "text": cell.pass_rate_text(fraction_with_interval),
        "costs": cell.costs,
        "typical_costs": typical_costs,
    }))
}

/// Each trial takes its own evidence out of `evidence`.
fn scored_trials(entries: &[Entry], evidence: &mut BTreeMap<usize, Evidence>) -> Vec<Trial> {
    let mut trials = Vec::new();
    for entry in entries {
        let Some(row) = entry.row else { continue };
        trials.push(Trial {
            id: entry.trial.id.clone(),
            grades: entry.grades().collect(),
            facts: facts(entry, row),
            evidence: evidence.remove(&entry.number),
        });
    }
    trials
}

/// One line on what the trial cost and how it went.
fn facts(entry: &Entry, row: &Row) -> String {
    let mut facts = vec![format!("run {}", entry.run_index + 1)];
    for cost in Cost::ALL {
        if let Some(spent) = cost.of(row) {
            facts.push(cost.show_with_unit(spent));
        }
    }
    facts.extend(why_unfinished(row));
    facts.extend(row.other_models.iter().map(|model| format!("also answered by {}", clip(model, 100))));
    if let Some(method) = entry.audit().and_then(|audit| audit.method) {
        facts.push(format!("method: {method}"));
    }
    if row.followed_mode == Some(false) {
        facts.push("did not follow its mode".into());
    }
    facts.extend(lapses(entry));
    facts.extend(row.cases.iter().flat_map(|result| result.causes()).map(ToString::to_string));
    if let Some(account) = &row.self_reported {
        facts.push(format!("self-reported: {}", clip(account, 1000)));
    }
    facts.extend(row.notes.iter().map(|note| clip(note, 300)));
    if !row.left_out.is_empty() {
        facts.push(format!("not kept: {}", clip(&row.left_out.join(", "), 300)));
    }
    visible(&facts.join(" · "))
}
