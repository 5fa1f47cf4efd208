//! What trials cost.

use serde::Serialize;

use super::data::Entry;
use super::stats::{median_interval, quantile};
use crate::record::{Row, Usage};
use crate::util::named::named_enum;

named_enum! {
    pub enum Cost {
        Seconds,
        Tokens,
        #[strum(serialize = "tool_calls")]
        ToolCalls,
        #[strum(serialize = "cost_usd")]
        Usd,
    }
}

impl Cost {
    /// In a choice by cost, the first of these that can be compared decides.
    pub const DECIDING: [Self; 3] = [Self::Usd, Self::Tokens, Self::Seconds];

    /// What the trial spent, if it reported that.
    pub fn of(self, row: &Row) -> Option<f64> {
        let value = match self {
            Self::Seconds => row.timing?.seconds,
            Self::Tokens => total_tokens(&row.usage)? as f64,
            Self::ToolCalls => row.usage.tool_calls? as f64,
            Self::Usd => row.usage.cost_usd?,
        };
        (value >= 0.0).then_some(value)
    }

    /// Whether its median over `entries` can stand for the cost of doing the work. Giving up is cheap, so more than
    /// half of the trials must have reported it and solved their cases.
    pub fn is_typical_of_solving(self, entries: &[Entry]) -> bool {
        let attempts = entries.iter().filter(|entry| entry.attempt().is_some());
        let telling =
            attempts.clone().filter(|entry| entry.is_solved() && entry.row.and_then(|row| self.of(row)).is_some());
        2 * telling.count() > attempts.count()
    }

    /// It says the unit too.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Seconds => "Time, in seconds",
            Self::Tokens => "Tokens",
            Self::ToolCalls => "Tool calls",
            Self::Usd => "Money, in USD",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Seconds | Self::Tokens => self.name(),
            Self::ToolCalls => "tool calls",
            Self::Usd => "USD",
        }
    }

    pub fn show(self, value: f64) -> String {
        let decimals = match self {
            Self::Tokens => 0,
            Self::Seconds | Self::ToolCalls => 1,
            Self::Usd => 4,
        };
        format!("{value:.decimals$}")
    }

    /// With its sign.
    pub fn show_change(self, change: f64) -> String {
        let size = self.show(change.abs());
        let is_fall = change < 0.0 && size.contains(|digit| ('1'..='9').contains(&digit));
        format!("{}{size}", if is_fall { '-' } else { '+' })
    }

    pub fn show_with_unit(self, value: f64) -> String {
        format!("{} {}", self.show(value), self.unit())
    }
}

fn total_tokens(usage: &Usage) -> Option<u64> {
    match usage.total_tokens {
        Some(total) => Some(total),
        None => usage.input_tokens?.checked_add(usage.output_tokens?),
    }
}

/// One cost over the scored trials that reported it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub reported: usize,
    pub median: f64,
    /// `None` with fewer than six trials.
    pub median_interval: Option<[f64; 2]>,
    pub p95: f64,
    /// All that graded trials spent, over the passes. `None` if there were none, or a trial did not report.
    pub per_correct: Option<f64>,
}

impl Spread {
    /// `None` if no trial reported the cost.
    pub fn of(cost: Cost, entries: &[Entry]) -> Option<Self> {
        let values: Vec<_> = entries.iter().filter_map(|entry| cost.of(entry.attempt()?)).collect();
        Some(Self {
            reported: values.len(),
            median: quantile(&values, 0.5)?,
            median_interval: median_interval(&values),
            p95: quantile(&values, 0.95)?,
            per_correct: per_correct(cost, entries),
        })
    }
}

fn per_correct(cost: Cost, entries: &[Entry]) -> Option<f64> {
    let passes = entries.iter().flat_map(Entry::grades).filter(|(_, grade)| grade.is_pass()).count();
    if passes == 0 {
        return None;
    }
    let graded = entries.iter().filter(|entry| entry.ungraded() == 0).filter_map(Entry::attempt);
    let spent = graded.map(|row| cost.of(row)).sum::<Option<f64>>()?;
    Some(spent / passes as f64)
}
