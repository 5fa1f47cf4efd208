//! A table of text, and the ways in which figures are written in one.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::selection::{Narrowing, Selection};
use super::stats::rate::Rate;
use super::stats::small_suite::Bounds;
use crate::util::text::visible;

/// Stands for a figure that nobody reported.
pub const UNKNOWN: &str = "-";

pub struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    /// The trials behind a row, by its place.
    selections: BTreeMap<usize, Selection>,
    /// By a column's heading.
    narrowings: BTreeMap<String, Narrowing>,
    /// Those that are not among their row's, by its place and their heading.
    of_cells: BTreeMap<(usize, String), Selection>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self {
            header,
            rows: Vec::new(),
            selections: BTreeMap::new(),
            narrowings: BTreeMap::new(),
            of_cells: BTreeMap::new(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| visible(&cell)).collect());
    }

    /// A row whose figures are made from these `trials`.
    pub(super) fn row_of(&mut self, trials: impl Into<Selection>, cells: impl IntoIterator<Item = String>) {
        self.selections.insert(self.rows.len(), trials.into());
        self.row(cells);
    }

    /// Says that the column with this heading is about only some of each row's trials.
    pub(super) fn narrow(&mut self, heading: &str, narrowing: Narrowing) {
        self.narrowings.insert(heading.into(), narrowing);
    }

    /// Says that one figure of the last row is made from these `trials`.
    pub(super) fn cell_of(&mut self, heading: &str, trials: Selection) {
        self.of_cells.insert((self.rows.len() - 1, heading.into()), trials);
    }

    /// The trials behind one cell, if its row has any.
    pub(super) fn trials_at(&self, row: usize, column: usize) -> Option<Selection> {
        if let Some(own) = self.of_cells.get(&(row, self.header[column].clone())) {
            return Some(own.clone());
        }
        let of_row = self.selections.get(&row)?.clone();
        Some(match self.narrowings.get(&self.header[column]) {
            Some(narrowing) => of_row.narrowed(narrowing),
            None => of_row,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Drops the columns in which nothing is known.
    pub fn without_unknown_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column] == UNKNOWN || row[column].is_empty()) {
                self.header.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }

    pub fn to_markdown(&self) -> String {
        let rule = "|---".repeat(self.header.len()) + "|";
        let mut lines = vec![markdown_row(&self.header), rule];
        lines.extend(self.rows.iter().map(|row| markdown_row(row)));
        lines.join("\n")
    }

    pub fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        for row in [&self.header].into_iter().chain(&self.rows) {
            table.add_row(row.iter().map(|cell| visible(cell)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        table.trim_fmt()
    }
}

fn markdown_row(cells: &[String]) -> String {
    let cells: String = cells.iter().map(|cell| format!("| {} ", escape_markdown(cell))).collect();
    cells + "|"
}

pub fn bytes(count: u64) -> String {
    let kibibytes = count as f64 / 1024.0;
    if kibibytes < 1024.0 { format!("{kibibytes:.1} KiB") } else { format!("{:.1} MiB", kibibytes / 1024.0) }
}

/// An interval, rounded outwards to one decimal. Adding zero turns -0 into 0.
pub fn tenths([low, high]: [f64; 2]) -> [f64; 2] {
    [(low * 10.0).floor() / 10.0 + 0.0, (high * 10.0).ceil() / 10.0 + 0.0]
}

/// Rounds outwards, so that an interval never looks tighter than it is.
pub fn percent_interval([low, high]: [f64; 2]) -> String {
    format!("{:.0}-{:.0}%", (low * 100.0).floor(), (high * 100.0).ceil())
}

/// `text` as one line of Markdown that shows just that text.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in visible(text).chars() {
        if "\\`*_[]<>|&~#$@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// The figure as `show` writes it, or `UNKNOWN`.
pub fn known<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or(UNKNOWN.into(), show)
}

/// A cell of a column that is not always wanted. `Table::without_unknown_columns` drops the column if it is not.
pub fn shown_if(is_wanted: bool, figure: impl Display) -> String {
    if is_wanted { figure.to_string() } else { UNKNOWN.into() }
}

/// A level that the user chose, such as 80% or 99.5%.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e6).round() / 1e4)
}

/// A score that was measured. Only a perfect one shows as 100%.
pub fn whole_percent(share: f64) -> String {
    let highest = if share < 1.0 - 1e-9 { 99.0 } else { 100.0 };
    format!("{}%", (share * 100.0).round().min(highest))
}

/// A score, or its range if a part of it is not known.
pub fn bounds_text(bounds: Bounds) -> String {
    let [worst, best] = [bounds.worst, bounds.best].map(whole_percent);
    if worst == best { worst } else { format!("from {worst} to {best}") }
}

pub fn fraction(rate: Rate) -> String {
    format!("{}/{}", rate.passed, rate.total)
}

/// `8/10 (49-95%)`.
pub fn fraction_with_interval(rate: Rate) -> String {
    known(rate.known(), |rate| format!("{} ({})", fraction(rate), percent_interval(rate.interval)))
}

/// A difference of rates in percentage points.
pub fn points(difference: f64) -> String {
    format!("{:+}", (difference * 100.0).round() as i64)
}

pub fn points_interval([low, high]: [f64; 2]) -> String {
    format!("{:+} to {:+}", (low * 100.0).floor() as i64, (high * 100.0).ceil() as i64)
}

/// Rounds up, so that a p-value never looks smaller than it is.
pub fn p_value(p: f64) -> String {
    format!("{:.3}", (p * 1000.0).ceil().max(1.0) / 1000.0)
}
