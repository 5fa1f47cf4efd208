//! What an orchestrator says of a sub-agent that has ended.

use std::path::Path;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::Handout;
use crate::experiment::arm::Delivery;
use crate::experiment::plan::{Cases, Trial};
use crate::record::{EndedBy, Ending, Limit, Row, Run, Timing, TimingSource};
use crate::trials::answer_schema::{Validator, validate};
use crate::trials::flow::task_as_given;
use crate::util::error::{Error, Result, json_problem};
use crate::util::json_rows;

const REPEATED_FAULT: &str =
    "that fault is already recorded, and repeating it would wipe the retry; give a new one a reason of its own";

/// The orchestrator's word that a sub-agent has ended, with whatever it knows about it.
#[derive(Clone, Debug, Default, Deserialize)]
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

    /// Refuses a report that cannot be true of its trial, or that would lose a result.
    pub(super) fn check(&self, run: &Run, trial: &Trial, handout: &Handout) -> Result<()> {
        let is_settled = run.settled(trial).is_some();
        let is_fault = self.fault.is_some();
        let endings = [&self.fault, &self.limit, &self.refused, &self.model_error].into_iter().flatten().count();
        let lacks_answers = self.reply.is_none() && endings == 0;
        let problem = if self.seconds.is_some_and(|seconds| !seconds.is_finite() || seconds < 0.0) {
            "seconds must be a number that is not negative"
        } else if endings > 1 {
            "give only one of fault, limit, refused and model_error"
        } else if is_fault && is_settled {
            "it has already ended and been scored, so it cannot be run again"
        } else if self.fault.as_ref().is_some_and(|reason| run.fault_reasons(trial).contains(&reason)) {
            REPEATED_FAULT
        } else if !is_fault && !is_settled && !handout.workspace.is_dir() {
            "its workspace is gone, which is not the agent's failure; report it with --fault to get a new one"
        } else if trial.arm.delivery == Delivery::Conversation && !is_settled && lacks_answers {
            "its answers are in the sub-agent's last message; give that with --reply FILE"
        } else {
            return Ok(());
        };
        Err(Error::input(format!("trial {}: {problem}", self.trial)))
    }

    /// The same report, made into a fault if the validator refuses the answer in `workspace`.
    pub(super) fn validated(
        &self,
        run: &Run,
        cases: &Cases,
        workspace: &Path,
        validator: Option<Validator>,
    ) -> Result<Self> {
        let trial = run.trial(&self.trial)?;
        if self.fault.is_some() || run.settled(trial).is_some() {
            return Ok(self.clone());
        }
        // What a judge or a drafter wrote before it refused is no answer.
        if let Some(words) = self.refused.as_ref().filter(|_| validator.is_some()) {
            let reason = format!("the model refused: {words}");
            if run.fault_reasons(trial).contains(&&reason) {
                return Err(Error::input(format!("trial {}: {REPEATED_FAULT}", trial.id)));
            }
            return Ok(self.as_fault(reason));
        }
        let task = task_as_given(run, cases, trial)?;
        let reply = self.reply.as_deref().unwrap_or_default();
        let Err(unusable) = validate(validator, &task, workspace, reply) else { return Ok(self.clone()) };
        if run.faults(trial) > 0 && reply.is_empty() && !workspace.join(task.answer_name(0)).exists() {
            return Err(Error::input(format!(
                "trial {} has no answer since its last fault; give its prompt to a fresh sub-agent. \
                 If one has had it and wrote nothing, say so with --fault REASON",
                trial.id
            )));
        }
        Ok(self.as_fault(unusable.to_string()))
    }

    fn as_fault(&self, reason: String) -> Self {
        Self { fault: Some(reason), limit: None, refused: None, model_error: None, ..self.clone() }
    }

    /// A sentence for each of an earlier report's figures that this one replaces.
    pub(super) fn corrections(&self, earlier: &Row) -> Vec<String> {
        let reported_timing = earlier.timing.filter(|timing| timing.source == TimingSource::Orchestrator);
        let figures = [
            ("model", json!(earlier.model), json!(self.model)),
            ("tokens", json!(earlier.usage.total_tokens), json!(self.tokens)),
            ("tool calls", json!(earlier.usage.tool_calls), json!(self.tool_calls)),
            ("seconds", json!(reported_timing.map(|timing| timing.seconds)), json!(self.seconds)),
        ];
        let mut corrections = Vec::new();
        for (name, old, new) in figures {
            if !old.is_null() && !new.is_null() && old != new {
                corrections.push(format!("trial {}: {name} changed from {old} to {new}", self.trial));
            }
        }
        corrections
    }

    /// Puts what it knows into `row`, which keeps what the report leaves out.
    pub(super) fn attach_to(&self, row: &mut Row) {
        row.ended_by = EndedBy::Orchestrator;
        row.model = self.model.clone().or(row.model.take());
        row.usage.total_tokens = self.tokens.or(row.usage.total_tokens);
        row.usage.tool_calls = self.tool_calls.or(row.usage.tool_calls);
        row.self_reported = self.account.clone().or(row.self_reported.take());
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
