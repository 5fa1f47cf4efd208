//! What an orchestrator says of a sub-agent that has ended.

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

use super::{EndedBy, Ending, Limit, Row, Timing, TimingSource};
use crate::util::error::{Error, Result, json_problem};
use crate::util::json_rows;

/// The orchestrator's word that a sub-agent has ended, with whatever it knows about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndingReport {
    pub trial: String,
    pub model: Option<String>,
    #[serde(default, deserialize_with = "tokens")]
    pub tokens: Option<u64>,
    #[serde(default, deserialize_with = "tool_calls")]
    pub tool_calls: Option<u64>,
    pub seconds: Option<f64>,
    /// The sub-agent's own account of its method.
    pub account: Option<String>,
    /// Its last message, where that is to hold the answers.
    pub reply: Option<String>,
    /// What ran out.
    pub limit: Option<String>,
    /// What failed, through no act of the sub-agent.
    pub fault: Option<String>,
    /// The model or its provider declined the work, in these words.
    pub refused: Option<String>,
    /// The model wrote something that its provider could not use, such as a broken tool call.
    pub model_error: Option<String>,
}

impl EndingReport {
    /// Reads a file of reports, one a row.
    pub fn parse_all(file: &str, text: &str) -> Result<Vec<Self>> {
        let mut reports = Vec::new();
        for (line, row) in json_rows::split(file, text)? {
            reports.push(serde_json::from_str(row).map_err(|error| Error::at(file, line, json_problem(&error)))?);
        }
        Ok(reports)
    }

    /// How many of `fault`, `limit`, `refused` and `model_error` it gives.
    pub fn endings(&self) -> usize {
        [&self.fault, &self.limit, &self.refused, &self.model_error].into_iter().flatten().count()
    }

    /// Refuses a report that cannot be true of any trial.
    pub fn check_alone(&self) -> Result<()> {
        let problem = if self.seconds.is_some_and(|seconds| !seconds.is_finite() || seconds < 0.0) {
            "seconds must be a number that is not negative"
        } else if self.endings() > 1 {
            "give only one of fault, limit, refused and model_error"
        } else {
            return Ok(());
        };
        Err(Error::input(format!("trial {}: {problem}", self.trial)))
    }

    /// The figures that earlier reports have put into `row`.
    pub fn figures_in(row: &Row) -> Self {
        let reported_timing = row.timing.filter(|timing| timing.source == TimingSource::Orchestrator);
        Self {
            model: row.model.clone(),
            tokens: row.usage.total_tokens,
            tool_calls: row.usage.tool_calls,
            seconds: reported_timing.map(|timing| timing.seconds),
            ..Self::default()
        }
    }

    /// A sentence for each of an earlier report's figures that this one replaces.
    pub fn corrections(&self, earlier: &Self) -> Vec<String> {
        let figures = [
            ("model", json!(earlier.model), json!(self.model)),
            ("tokens", json!(earlier.tokens), json!(self.tokens)),
            ("tool calls", json!(earlier.tool_calls), json!(self.tool_calls)),
            ("seconds", json!(earlier.seconds), json!(self.seconds)),
        ];
        let mut corrections = Vec::new();
        for (name, old, new) in figures {
            if !old.is_null() && !new.is_null() && old != new {
                corrections.push(format!("trial {}: {name} changed from {old} to {new}", self.trial));
            }
        }
        corrections
    }

    /// Puts into `row` what nobody but the orchestrator can know.
    pub fn attach_own_knowledge(&self, row: &mut Row) {
        row.model = self.model.clone().or(row.model.take());
        row.usage.total_tokens = self.tokens.or(row.usage.total_tokens);
        row.self_reported = self.account.clone().or(row.self_reported.take());
    }

    /// Puts all that it knows into `row`, which keeps what the report leaves out.
    pub fn attach_to(&self, row: &mut Row) {
        self.attach_own_knowledge(row);
        row.ended_by = EndedBy::Orchestrator;
        row.usage.tool_calls = self.tool_calls.or(row.usage.tool_calls);
        if let Some(seconds) = self.seconds {
            row.timing = Some(Timing { seconds, source: TimingSource::Orchestrator });
        }
        if let Some(limit) = &self.limit {
            row.ending = Ending::Limit(Limit::named(limit));
            row.raw_reason = None;
        } else if let Some(words) = &self.refused {
            row.ending = Ending::Refused;
            row.raw_reason = Some(words.clone());
        } else if let Some(words) = &self.model_error {
            row.ending = Ending::ModelError;
            row.raw_reason = Some(words.clone());
        }
    }
}

fn tokens<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<u64>, D::Error> {
    whole_number("tokens", Value::deserialize(field)?).map_err(de::Error::custom)
}

fn tool_calls<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<u64>, D::Error> {
    whole_number("tool_calls", Value::deserialize(field)?).map_err(de::Error::custom)
}

/// Many programs write every number with a decimal point.
fn whole_number(key: &str, value: Value) -> std::result::Result<Option<u64>, String> {
    if value.is_null() || value.is_u64() {
        return Ok(value.as_u64());
    }
    match value.as_f64() {
        Some(number) if number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number) => Ok(Some(number as u64)),
        _ => Err(format!("`{key}` must be a whole number that is not negative, not {value}")),
    }
}
