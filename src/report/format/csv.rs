//! The CSV report: the JSON report's cells, one a row.

use serde_json::Value;

use super::json;
use crate::report::Report;
use crate::report::cost::Cost;
use crate::util::text::visible;

/// Each column as a path into a cell. Its name is the path with `_` for `/`, and `low` and `high` for an interval.
fn paths() -> Vec<String> {
    let groups = [
        ("", "agent model operation prompting library request delivery batch shell size mode"),
        ("", "passed total interval/0 interval/1"),
        ("/equivalent_or_better", "passed interval/0 interval/1"),
        ("/when_followed", "passed total interval/0 interval/1"),
        ("/failures", "equivalent wrong missing out_of_room"),
        ("/trials", "scored pending skipped faults"),
    ];
    let costs = Cost::ALL
        .iter()
        .flat_map(|measure| ["reported", "median", "p95", "per_correct"].map(|figure| format!("/{measure}/{figure}")));
    let fields = groups.iter().flat_map(|(group, names)| names.split(' ').map(move |name| format!("{group}/{name}")));
    fields.chain(costs).chain(["/ungraded", "/trials/not_reached"].map(String::from)).collect()
}

pub fn cells(report: &Report) -> String {
    let paths = paths();
    let name = |path: &String| path[1..].replace("interval/0", "low").replace("interval/1", "high").replace('/', "_");
    let mut text = record(paths.iter().map(name));
    for cell in report.cells.iter().map(json::value) {
        text += &record(paths.iter().map(|path| field(cell.pointer(path))));
    }
    text
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        // A spreadsheet would take these for the start of a formula.
        Some(Value::String(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", visible(text))
        }
        Some(Value::String(text)) => visible(text),
        Some(number) => number.to_string(),
    }
}

fn record(fields: impl Iterator<Item = String>) -> String {
    let fields: Vec<_> = fields.collect();
    // Room for every byte to be a doubled quote, and for each field's quotes and separator.
    let mut bytes = vec![0; fields.iter().map(|field| 2 * field.len() + 4).sum()];
    let mut writer = csv_core::Writer::new();
    let mut end = 0;
    for (index, field) in fields.iter().enumerate() {
        if index > 0 {
            end += writer.delimiter(&mut bytes[end..]).1;
        }
        end += writer.field(field.as_bytes(), &mut bytes[end..]).2;
    }
    end += writer.terminator(&mut bytes[end..]).1;
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}
