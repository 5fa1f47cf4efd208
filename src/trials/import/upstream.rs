//! The result files of sangjinsu/skill-execution-bench, one for each trial.

use std::path::Path;

use serde::Deserialize;

use super::Imported;
use crate::contract::Operation;
use crate::experiment::arm::{Arm, Delivery, Prompting};
use crate::experiment::cases::Case;
use crate::experiment::variant::Variant;
use crate::record::{Timing, TimingSource};
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, json_problem};
use crate::util::raw_json;

#[derive(Deserialize)]
struct ResultFile {
    mode: String,
    trial: Option<serde_json::Value>,
    model: Option<String>,
    duration_ms: Option<f64>,
    tokens: Option<u64>,
    tool_uses: Option<u64>,
}

/// `None` if the file is not one of these. Its trial had all of `cases`.
pub fn read(path: &Path, operation: Operation, cases: &[Case]) -> Result<Option<Imported>> {
    let text = read_text(path)?;
    let Some(outputs) = outputs_in(&text) else { return Ok(None) };
    let refusal = |problem: String| Error::input(format!("{}: {problem}", path.display()));
    let file: ResultFile =
        serde_json::from_str(&text).map_err(|error| Error::at(path.display(), error.line(), json_problem(&error)))?;
    let mode = match file.mode.as_str() {
        "python-script" => Variant::SCRIPT,
        "go-binary" => Variant::COMPILED_BINARY,
        other => other.parse().map_err(|problem| refusal(format!("`mode`: {problem}")))?,
    };
    let unknown_case = outputs.iter().find(|(id, _)| !cases.iter().any(|case| case.id == *id));
    if unknown_case.is_some() || cases.is_empty() {
        let id = unknown_case.map(|(id, _)| format!(" {id:?}")).unwrap_or_default();
        return Err(refusal(format!("no dataset has its case{id}; pass the file that it was run on with --dataset")));
    }

    let arm = Arm {
        agent: Some(file.model.clone().unwrap_or("unknown".into())),
        prompting: Prompting::Forced,
        delivery: Delivery::Conversation,
        ..Arm::new(operation, mode)
    };
    let mut imported = Imported::new(arm, cases);
    imported.trial.repeat = file.trial.and_then(|trial| trial.as_u64()).unwrap_or(1) as usize;
    for case in cases {
        let output = outputs.iter().rfind(|(id, value)| *id == case.id && *value != "null");
        imported.answers.push(output.map(|(_, value)| value.as_bytes().into()));
    }
    let row = &mut imported.row;
    row.model = file.model;
    row.bytes_lost = true;
    row.usage.total_tokens = file.tokens;
    row.usage.tool_calls = file.tool_uses;
    if let Some(milliseconds) = file.duration_ms {
        row.timing = Some(Timing { seconds: milliseconds / 1000.0, source: TimingSource::Imported });
    }
    Ok(Some(imported))
}

/// Each case's id and answer, if the text is a JSON object that has an object under `outputs`.
fn outputs_in(text: &str) -> Option<Vec<(String, &str)>> {
    if !text.trim_start().starts_with('{') || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return None;
    }
    let outputs = raw_json::member(text, "outputs")?;
    outputs.starts_with('{').then(|| raw_json::members(outputs))
}
