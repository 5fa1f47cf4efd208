//! The CSV report: the JSON report's cells, one a row. Each row ends with what the report says of them all.

use serde_json::{Value, json};

use super::json::{JsonCell, rounded};
use super::json_effect::MODEL_LABELLED;
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::cost::Cost;
use crate::report::endings::{EndingKind, LIMITS};
use crate::report::steps::StepCounts;
use crate::report::warning::trials::shortcomings;
use crate::util::text::visible;

/// A spreadsheet takes text that starts with one of these for a formula.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

pub fn render(report: &Report) -> String {
    let bytes = write(report).expect("memory can be written to");
    String::from_utf8(bytes).expect("every field is text")
}

fn write(report: &Report) -> csv::Result<Vec<u8>> {
    let pointers = pointers();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(pointers.iter().map(|pointer| heading(pointer)))?;
    let mut conditions = report.condition_differences();
    conditions.extend(shortcomings(&report.data));
    let warnings: Vec<_> = report.warnings.iter().map(|warning| warning.code).collect();
    for cell in &report.cells {
        let mut row = rounded(&JsonCell::new(cell));
        row["endings"]["other_limits"] = other_limits(cell).into();
        row["steps"] = all_steps(cell);
        row["conditions"] = conditions.join(" ").into();
        row["warnings"] = warnings.join(" ").into();
        add_effect(&mut row, cell, report);
        writer.write_record(pointers.iter().map(|pointer| field(row.pointer(pointer))))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// These figures are of the cell's arm over all sizes.
fn add_effect(row: &mut Value, cell: &Cell, report: &Report) {
    if let Some(judged) = &report.effects.judged
        && let Some(score) = judged.of_arm(&report.data.whole_arm(&cell.key))
    {
        row["judged"] = rounded(&json!({ "score": score, "by": judged.judge, "label": MODEL_LABELLED }));
    }
    let against = |mode| report.effects.of_arm(report.data.whole_arm(&cell.key)).find(|effect| effect.against == mode);
    if let Some(effect) = against(Variant::NONE) {
        row["effect"] = json!(effect.decision);
        row["lift"] = rounded(&effect.lift);
        row["lift_interval"] = rounded(&effect.interval);
    }
    if let Some(edit) = against(Variant::PREVIOUS) {
        row["edit"] = rounded(&json!({ "effect": edit.decision, "lift": edit.lift }));
    }
}

/// The trials that ended at a limit which has no column of its own.
fn other_limits(cell: &Cell) -> usize {
    let named = LIMITS.map(|limit| EndingKind::Limit(limit.to_string()));
    let is_other = |kind: &EndingKind| matches!(kind, EndingKind::Limit(_)) && !named.contains(kind);
    cell.endings.counts.iter().filter(|(kind, _)| is_other(kind)).map(|(_, count)| count).sum()
}

/// The counts of all declared steps together, or null if nothing is known of any.
fn all_steps(cell: &Cell) -> Value {
    json!(cell.steps.values().copied().reduce(|sum, step| StepCounts {
        followed: sum.followed + step.followed,
        skipped: sum.skipped + step.skipped,
        contradicted: sum.contradicted + step.contradicted,
    }))
}

/// Each column, as a JSON pointer into a row.
fn pointers() -> Vec<String> {
    let mut pointers = Vec::new();
    let mut add = |parent: &str, fields: &[&str]| {
        pointers.extend(fields.iter().map(|field| format!("{parent}/{field}")));
    };
    add("", &["agent", "model", "operation", "prompting", "library", "request", "delivery", "batch", "shell"]);
    add("", &["size", "mode", "passed", "total", "interval/0", "interval/1"]);
    add("/equivalent_or_better", &["passed", "interval/0", "interval/1"]);
    add("/when_followed", &["passed", "total", "interval/0", "interval/1"]);
    add("/failures", &["equivalent", "wrong", "missing", "out_of_room"]);
    add("/trials", &["scored", "pending", "skipped", "faults"]);
    for cost in Cost::ALL {
        add(&format!("/{cost}"), &["reported", "median", "p95", "per_correct"]);
    }
    add("", &["ungraded", "trials/not_reached"]);
    add("/endings", &["finished", "model_error", "refused"]);
    for limit in LIMITS {
        add("/endings/limits", &[&limit.to_string()]);
    }
    add("/endings", &["other_limits", "passing_faults", "fatal_faults", "retried_requests"]);
    add("/steps", &StepCounts::COLUMNS);
    add("", &["conditions", "warnings"]);
    add("/judged", &["score", "by", "label"]);
    add("", &["effect", "lift", "lift_interval/0", "lift_interval/1"]);
    add("/edit", &["effect", "lift"]);
    add("", &["host"]);
    pointers
}

/// A column is named by its pointer, with `_` for `/` and `-`, and `low` and `high` for the ends of an interval.
fn heading(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace("interval/0", "low").replace("interval/1", "high").replace(['/', '-'], "_")
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) if text.trim_start().starts_with(FORMULA_STARTS) => format!("'{}", visible(text)),
        Some(Value::String(text)) => visible(text),
        Some(number) => number.to_string(),
    }
}
