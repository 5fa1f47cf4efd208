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
    let is_object = text.trim_start().starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
    let Some(outputs) = raw_json::member(&text, "outputs").filter(|outputs| is_object && outputs.starts_with('{'))
    else {
        return Ok(None);
    };
    let refuse = |problem: String| Error::input(format!("{}: {problem}", path.display()));
    let file: ResultFile =
        serde_json::from_str(&text).map_err(|error| Error::at(path.display(), error.line(), json_problem(&error)))?;
    let mode = match file.mode.as_str() {
        "python-script" => Variant::SCRIPT,
        "go-binary" => Variant::COMPILED_BINARY,
        other => other.parse().map_err(|problem| refuse(format!("`mode`: {problem}")))?,
    };
    let outputs = raw_json::members(outputs);
    let stray = outputs.iter().find(|(id, _)| !cases.iter().any(|case| case.id == *id));
    if stray.is_some() || cases.is_empty() {
        let id = stray.map(|(id, _)| format!(" {id:?}")).unwrap_or_default();
        return Err(refuse(format!("no dataset has its case{id}; pass the file that it was run on with --dataset")));
    }

    let (prompting, delivery) = (Prompting::Forced, Delivery::Conversation);
    let agent = Some(file.model.clone().unwrap_or("unknown".into()));
    let mut one = Imported::new(
        Arm { agent, prompting, delivery, ..Arm::new(operation, mode) },
        &cases.iter().collect::<Vec<_>>(),
    );
    one.trial.repeat = file.trial.and_then(|trial| trial.as_u64()).unwrap_or(1) as usize;
    let answer = |case: &Case| {
        outputs.iter().rfind(|(id, value)| *id == case.id && *value != "null").map(|(_, value)| value.as_bytes().into())
    };
    one.answers = cases.iter().map(answer).collect();
    let row = &mut one.row;
    (row.model, row.bytes_lost) = (file.model, true);
    (row.usage.total_tokens, row.usage.tool_calls) = (file.tokens, file.tool_uses);
    row.timing =
        file.duration_ms.map(|milliseconds| Timing { seconds: milliseconds / 1000.0, source: TimingSource::Imported });
    Ok(Some(one))
}
