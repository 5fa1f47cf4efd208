//! The HTML report: one file that needs no network.

use minijinja::{Value as Template, context};
use serde::Serialize;
use serde_json::{Value, json};

use super::evidence::{self, Evidence};
use super::json;
use super::prose::Opening;
use crate::contract::grade::Grade;
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cost::Cost;
use crate::report::data::Entry;
use crate::report::sections::sections;
use crate::report::table::fraction_with_interval;
use crate::util::error::Result;
use crate::util::template::render;
use crate::util::text::{clip, visible};

macro_rules! files {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../../templates/report/", $name)), "\n"),+) };
}

#[derive(Serialize)]
struct Trial {
    id: String,
    /// Each scored case's number and grade.
    grades: Vec<(usize, Grade)>,
    facts: String,
    /// Null if the page had no room for it.
    evidence: Option<Evidence>,
}

/// What the page's scripts draw from.
#[derive(Serialize)]
struct Figures {
    min_pass: f64,
    modes: &'static [Variant],
    cases: Vec<String>,
    cells: Vec<Value>,
    /// By cell.
    trials: Vec<Vec<Trial>>,
}

pub fn page(report: &Report) -> Result<String> {
    // With no `<` in it, the data cannot end its script element.
    let figures = serde_json::to_string(&figures(report)?).expect("figures are JSON").replace('<', "\\u003c");
    let values = context! {
        opening => Template::from_serialize(Opening::of(report)),
        sections => Template::from_serialize(sections(report)),
        judgments => Template::from_serialize(report.judged.as_ref().map(|judged| judged.evidence(&report.data.labels()))),
        figures,
        licence => files!("vendor/uPlot.LICENSE"),
        styles => files!("vendor/uPlot.min.css", "page.css"),
        scripts => files!("vendor/uPlot.iife.min.js", "dom.js", "charts.js", "trials.js", "page.js"),
    };
    Ok(render(files!("page.html"), values) + "\n")
}

fn figures(report: &Report) -> Result<Figures> {
    let (data, labels) = (&report.data, report.data.labels());
    let mut evidence = evidence::gather(data)?;
    let mut trial = |entry: &Entry| {
        let (id, grades) = (entry.trial.id.clone(), entry.grades().collect());
        entry.row.map(|_| Trial { id, grades, facts: facts(entry), evidence: evidence.remove(&entry.number) })
    };
    let cells = report.cells.iter().map(|cell| {
        json::value(&json!({
            "setting": visible(&labels.name(&cell.key.setting)),
            "mode": cell.key.mode,
            "size": cell.key.size,
            "rate": cell.rate.value(),
            "interval": cell.rate.interval,
            "text": cell.rate_text(fraction_with_interval),
            "costs": cell.costs,
        }))
    });
    Ok(Figures {
        min_pass: report.options.min_pass,
        modes: Variant::KNOWN,
        cases: data.case_names.iter().map(|name| visible(name)).collect(),
        cells: cells.collect(),
        trials: data.arms.values().map(|entries| entries.iter().filter_map(&mut trial).collect()).collect(),
    })
}

fn facts(entry: &Entry) -> String {
    let Some(row) = entry.row else { return String::new() };
    let cost = |measure: &Cost| Some(format!("{} {}", measure.show(measure.of(row)?), measure.unit()));
    let mut facts = vec![format!("run {}", entry.source + 1)];
    facts.extend(Cost::ALL.iter().filter_map(cost));
    facts.extend(
        row.ending
            .reason()
            .iter()
            .map(|reason| if row.was_attempted() { format!("{}: {reason}", row.ending) } else { reason.clone() }),
    );
    facts.extend(row.audit.as_ref().and_then(|audit| audit.method).map(|method| format!("method: {method}")));
    facts.extend((row.followed_mode == Some(false)).then(|| "did not follow its mode".into()));
    facts.extend(row.cases.iter().flat_map(|result| result.causes()).map(ToString::to_string));
    facts.extend(row.self_reported.iter().map(|account| format!("self-reported: {}", clip(account, 1000))));
    facts.extend(row.notes.iter().map(|note| clip(note, 300)));
    visible(&facts.join(" · "))
}
