//! The CSV report: the JSON report's cells, one a row.

use serde_json::Value;

use super::json::{JsonCell, rounded};
use crate::report::Report;
use crate::report::cost::Cost;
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
    for cell in &report.cells {
        let cell = rounded(&JsonCell::new(cell));
        writer.write_record(pointers.iter().map(|pointer| field(cell.pointer(pointer))))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// Each column, as a JSON pointer into a cell.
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
    pointers
}

/// A column is named by its pointer, with `_` for `/`, and `low` and `high` for the ends of an interval.
fn heading(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace("interval/0", "low").replace("interval/1", "high").replace('/', "_")
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) if text.trim_start().starts_with(FORMULA_STARTS) => format!("'{}", visible(text)),
        Some(Value::String(text)) => visible(text),
        Some(number) => number.to_string(),
    }
}
