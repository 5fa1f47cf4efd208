//! A table of text, and the ways in which figures are written in one.

use crate::text::visible;

/// Stands for a figure that nobody reported.
pub const UNKNOWN: &str = "-";

pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        for row in [&self.header].into_iter().chain(&self.rows) {
            table.add_row(row.iter().map(|cell| visible(cell)));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        table.trim_fmt()
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        ..0x10_0000 => format!("{:.1} KiB", count as f64 / 1024.0),
        _ => format!("{:.1} MiB", count as f64 / 1024.0 / 1024.0),
    }
}

/// Rounds outwards, so that an interval never looks tighter than it is.
pub fn percent_interval([low, high]: [f64; 2]) -> String {
    format!("{:.0}-{:.0}%", (low * 100.0).floor(), (high * 100.0).ceil())
}
