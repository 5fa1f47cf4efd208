//! What trials cost.

use serde::Serialize;

use super::data::Entry;
use crate::record::Row;
use crate::report::stats::{median_interval, quantile};
use crate::util::named::named_enum;

named_enum! {
    pub enum Cost {
        Seconds,
        Tokens,
        #[strum(serialize = "tool_calls")]
        ToolCalls,
        #[strum(serialize = "cost_usd")]
        CostUsd,
    }
}

impl Cost {
    pub fn of(self, row: &Row) -> Option<f64> {
        let usage = &row.usage;
        let summed = || usage.input_tokens?.checked_add(usage.output_tokens?);
        let value = match self {
            Self::Seconds => row.timing?.seconds,
            Self::Tokens => usage.total_tokens.or_else(summed)? as f64,
            Self::ToolCalls => usage.tool_calls? as f64,
            Self::CostUsd => usage.cost_usd?,
        };
        (value >= 0.0).then_some(value)
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::ToolCalls => "tool calls",
            Self::CostUsd => "USD",
            _ => self.name(),
        }
    }

    pub fn show(self, value: f64) -> String {
        let decimals = match self {
            Self::Tokens => 0,
            Self::Seconds | Self::ToolCalls => 1,
            Self::CostUsd => 4,
        };
        format!("{value:.decimals$}")
    }
}

/// One measure over the scored trials that reported it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub reported: usize,
    pub median: f64,
    /// Null with fewer than six trials.
    pub median_interval: Option<[f64; 2]>,
    pub p95: f64,
    /// All that graded trials spent, over the passes. Null if there were none, or a trial did not report.
    pub per_correct: Option<f64>,
}

impl Spread {
    pub fn of(measure: Cost, entries: &[Entry]) -> Option<Self> {
        let values: Vec<_> = entries.iter().filter_map(|entry| measure.of(entry.attempt()?)).collect();
        let graded = entries.iter().filter(|entry| entry.ungraded() == 0).filter_map(Entry::attempt);
        let spent: Option<f64> = graded.map(|row| measure.of(row)).sum();
        let correct = entries.iter().flat_map(Entry::grades).filter(|(_, grade)| grade.is_pass()).count();
        Some(Self {
            reported: values.len(),
            median: quantile(&values, 0.5)?,
            median_interval: median_interval(&values),
            p95: quantile(&values, 0.95)?,
            per_correct: spent.filter(|_| correct > 0).map(|spent| spent / correct as f64),
        })
    }
}
