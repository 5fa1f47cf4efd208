//! A chart with a line for each arm, on which its value is both drawn and written. No mark can hide another.

use minijinja::{Value, context};
use serde::Serialize;

use super::terms::{self, Term};
use crate::experiment::variant::Variant;
use crate::report::page::files;
use crate::util::template;
use crate::util::text::visible;

/// Values that lie this many times apart get a logarithmic axis.
const WIDE_RANGE: f64 = 20.0;

/// Charts of the same arms.
#[derive(Serialize)]
pub struct Panel {
    pub title: String,
    pub charts: Vec<Chart>,
}

#[derive(Serialize)]
pub struct Chart {
    title: String,
    note: String,
    ticks: Vec<Tick>,
    /// Where a line goes through all rows, as at zero.
    rule: Option<f64>,
    rows: Vec<PlacedRow>,
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    text: String,
}

pub struct Row {
    /// It is shown above the first of the rows that share it.
    pub group: String,
    pub label: String,
    pub mode: Variant,
    pub value: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// The value in words, and what follows it.
    pub text: String,
    pub detail: String,
    /// Whether the value is not to be taken as the others are.
    pub is_hollow: bool,
    pub link: String,
}

/// Its places are percentages of the axis.
#[derive(Serialize)]
struct PlacedRow {
    group: Option<String>,
    label: String,
    #[serde(skip)]
    mode: Variant,
    colour: usize,
    at: Option<f64>,
    span: Option<[f64; 2]>,
    text: String,
    detail: String,
    is_hollow: bool,
    link: String,
}

pub struct Axis {
    ticks: Vec<f64>,
    is_logarithmic: bool,
    show: fn(f64) -> String,
    pub rule: Option<f64>,
}

impl Row {
    /// One with nothing to draw yet.
    pub fn new(group: String, mode: Variant, link: String) -> Self {
        Self {
            group,
            label: terms::mode_label(mode).into(),
            mode,
            value: None,
            interval: None,
            text: String::new(),
            detail: String::new(),
            is_hollow: false,
            link,
        }
    }
}

impl Axis {
    fn linear(ticks: &[f64], show: fn(f64) -> String) -> Self {
        Self { ticks: ticks.into(), is_logarithmic: false, show, rule: None }
    }

    pub fn shares() -> Self {
        Self::linear(&[0.0, 0.5, 1.0], |share| format!("{}%", share * 100.0))
    }

    pub fn differences() -> Self {
        let show = |share: f64| if share == 0.0 { "0".into() } else { format!("{:+}", share * 100.0) };
        Self { rule: Some(0.0), ..Self::linear(&[-1.0, -0.5, 0.0, 0.5, 1.0], show) }
    }

    pub fn one_to_five() -> Self {
        Self::linear(&[1.0, 2.0, 3.0, 4.0, 5.0], |level| level.to_string())
    }

    /// One that takes in all the rows.
    pub fn for_costs(rows: &[Row]) -> Self {
        let values = || rows.iter().flat_map(|row| row.value.into_iter().chain(row.interval.into_iter().flatten()));
        let least = values().fold(f64::INFINITY, f64::min);
        let most = values().fold(0.0, f64::max);
        let show = |cost: f64| if cost >= 1000.0 { format!("{}k", cost / 1000.0) } else { (cost as f32).to_string() };
        if least > 0.0 && most / least >= WIDE_RANGE {
            let powers = least.log10().floor() as i32..=most.log10().ceil() as i32;
            return Self {
                is_logarithmic: true,
                ..Self::linear(&Vec::from_iter(powers.map(|power| 10f64.powi(power))), show)
            };
        }
        let unit = if most > 0.0 { 10f64.powf(most.log10().floor()) } else { 1.0 };
        let end = [1.0, 2.0, 4.0, 6.0, 8.0]
            .map(|step| step * unit)
            .into_iter()
            .find(|end| *end >= most)
            .unwrap_or(10.0 * unit);
        Self::linear(&[0.0, end / 2.0, end], show)
    }

    fn place(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_logarithmic { value.log10() } else { value };
        let start = scale(self.ticks[0]);
        let end = scale(self.ticks[self.ticks.len() - 1]);
        ((scale(value) - start) / (end - start) * 1000.0).round() / 10.0
    }
}

impl Chart {
    pub fn new(title: &str, note: &str, axis: &Axis, rows: &[Row]) -> Self {
        let has_groups = rows.iter().any(|row| row.group != rows[0].group);
        let mut placed = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let starts_group = has_groups && (index == 0 || rows[index - 1].group != row.group);
            placed.push(PlacedRow {
                group: starts_group.then(|| visible(&row.group)),
                label: visible(&row.label),
                mode: row.mode,
                colour: Variant::KNOWN.iter().position(|known| *known == row.mode).unwrap_or(Variant::KNOWN.len()),
                at: row.value.map(|value| axis.place(value)),
                span: row.interval.map(|ends| ends.map(|end| axis.place(end))),
                text: row.text.clone(),
                detail: row.detail.clone(),
                is_hollow: row.is_hollow,
                link: row.link.clone(),
            });
        }
        let scale = if axis.is_logarithmic { " Each step of the scale is ten times the last." } else { "" };
        Self {
            title: visible(title),
            note: format!("{note}{scale}"),
            ticks: axis.ticks.iter().map(|&tick| Tick { at: axis.place(tick), text: (axis.show)(tick) }).collect(),
            rule: axis.rule.map(|value| axis.place(value)),
            rows: placed,
        }
    }
}

impl Panel {
    /// It explains its modes, unless they are among the terms `above` it.
    pub fn to_html(&self, above: &[&Term]) -> String {
        let rows = self.charts.iter().flat_map(|chart| &chart.rows);
        let modes: Vec<_> = rows
            .map(|row| row.mode)
            .filter(|mode| ![Variant::SKILL, Variant::NONE].contains(mode))
            .map(Variant::name)
            .collect();
        let mut terms = terms::in_table("", &modes);
        terms.retain(|term| !above.contains(term));
        let values = context! { panel => Value::from_serialize(self), terms => Value::from_serialize(terms) };
        template::render(files!("report/panel.html"), values)
    }
}
