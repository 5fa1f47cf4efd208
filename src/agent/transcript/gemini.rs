//! Gemini CLI's `stream-json` events.

use serde_json::Value;

use super::{LastEvent, Reading, Transcript, Unrecognized};
use crate::agent::json::text;
use crate::record::trajectory::{Speaker, ToolCall};
use crate::record::{Limit, Usage};

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["type"]) {
        "init" => transcript.note_model(&event["model"]),
        "message" if event["role"] == "assistant" => transcript.add_text(None, text(&event["content"])),
        "message" if transcript.trajectory.steps.is_empty() => {
            transcript.trajectory.push(Speaker::User, text(&event["content"]));
        }
        "tool_use" => {
            let call = ToolCall::new(text(&event["tool_id"]), text(&event["tool_name"]), &event["parameters"]);
            transcript.add_call(None, call);
        }
        "tool_result" => {
            let output = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
            // A shell command counts as a success whatever its exit status, so only an error is known.
            let is_error = if event["status"] == "success" { None } else { Some(true) };
            transcript.add_result(text(&event["tool_id"]), output, is_error)?;
        }
        "result" => {
            transcript.usage = parse_usage(&event["stats"]);
            transcript.last_event = Some(last_event_of(event));
        }
        _ => return Err(Unrecognized),
    }
    Ok(())
}

/// Its output count leaves out thinking, which shows only in the total.
fn parse_usage(stats: &Value) -> Usage {
    let input = stats["input_tokens"].as_u64();
    let output = difference(stats["total_tokens"].as_u64(), input);
    Usage {
        cached_tokens: stats["cached"].as_u64(),
        reasoning_tokens: difference(output, stats["output_tokens"].as_u64()),
        ..Usage::of_tokens(input, output)
    }
}

fn difference(whole: Option<u64>, part: Option<u64>) -> Option<u64> {
    whole?.checked_sub(part?)
}

fn last_event_of(result: &Value) -> LastEvent {
    if result["status"] == "success" {
        LastEvent::Finished
    } else if result["error"]["type"] == "FatalTurnLimitedError" {
        LastEvent::Limit(Limit::Turns)
    } else {
        LastEvent::Failed(text(&result["error"]["message"]).into())
    }
}
