//! The HTML report: one file that needs no network.
//!
//! The answer, the charts and the tables are written as HTML, and can be read without scripts. The trials and their
//! evidence are data, from which the scripts in `templates/page/report/` make the other views.

mod chart;
mod evidence;
mod index;
mod links;
mod panels;
mod scores;
mod tables;
mod terms;
mod transcript;

use std::collections::BTreeSet;

use minijinja::{Value, context};
use serde::Serialize;

use super::opening::Opening;
use crate::report::Report;
use crate::report::effect::marks;
use crate::report::headline::Headline;
use crate::report::page::{Page, files};
use crate::report::warning::UNGRADED;
use crate::report::warning::scoring::{EDITED, NOT_RENDERED, OVERRIDDEN};
use crate::util::error::Result;
use crate::util::template;
use crate::util::text::{count, some_of, visible};
use evidence::Evidence;
use index::Index;
use links::Links;
use scores::Marks;

/// The warnings that stand beside the answer, since it may not be what it seems.
const BESIDE_THE_ANSWER: [&str; 7] = ["shard", "pending", "cases-skipped", "faults", NOT_RENDERED, EDITED, OVERRIDDEN];

#[derive(Serialize)]
struct PageData {
    #[serde(flatten)]
    index: Index,
    #[serde(flatten)]
    evidence: Evidence,
}

pub fn render(report: &Report) -> Result<String> {
    let marked = marks::mark(&report.data, report.judged.as_ref(), report.first_judge())?;
    let marks = Marks::new(report, &marked);
    let links = Links::new(&report.data);
    let index = Index::of(report, &marks, &links);
    let evidence = Evidence::gather(report, &marks, &links, &index)?;

    let title = report.question();
    let headline = Headline::of(report);
    let scope = scope(report);
    let urgent = report.warnings.iter().filter(|warning| BESIDE_THE_ANSWER.contains(&warning.code));
    let notices: Vec<_> = urgent.map(|warning| visible(&warning.text)).collect();
    let first_screen =
        [&headline.reasons[..], &[title.clone(), headline.answer.clone(), headline.how_sure.clone(), scope.clone()]];
    let first_terms = terms::in_prose(&first_screen.concat().join(" "));
    let mut panels = Vec::new();
    for panel in panels::all(report, &links) {
        panels.push(panel.to_html(if panels.is_empty() { &first_terms } else { &[] }));
    }

    let mut opening = Opening::of(report);
    if report.judged.is_some() {
        // It says that no program graded them, which beside a judge's scores reads as if nothing had.
        let ungraded = report.warning(UNGRADED).map(visible);
        opening.warnings.retain(|text| Some(text) != ungraded.as_ref());
    }
    let whole_answer =
        serde_json::to_string(&(&opening.answers, &opening.verdicts, &opening.warnings)).expect("it is JSON");

    let values = context! {
        title,
        scope,
        notices,
        panels,
        terms => Value::from_serialize(first_terms),
        headline => Value::from_serialize(&headline),
        opening => Value::from_serialize(&opening),
        later_terms => Value::from_serialize(terms::in_prose(&whole_answer)),
        failures => index.failures(&links),
        left_out => evidence.left_out(),
        tables => Value::from_serialize(tables::all(report, &links)),
    };
    let page = Page {
        title: &title,
        body: &template::render(files!("report/body.html"), values),
        styles: files!("report/report.css"),
        scripts: files!("report/index.js", "report/list.js", "report/trial.js", "report/cases.js", "report/views.js"),
    };
    Ok(page.render(&PageData { index, evidence }))
}

/// A sentence on what was measured.
fn scope(report: &Report) -> String {
    let agents: BTreeSet<_> = report.all_cells().map(|cell| cell.key.setting.agent.label()).collect();
    visible(&format!(
        "From {} of {}. Agent: {}.",
        count(report.data.count(|entry| entry.is_scored()), "trial"),
        count(report.data.case_names.len(), "case"),
        some_of(&Vec::from_iter(agents))
    ))
}
