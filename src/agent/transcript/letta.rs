//! Letta Code's `stream-json` events.

use serde_json::Value;

use super::{LastEvent, Reading, Transcript, Unrecognized};
use crate::agent::json::text;
use crate::record::trajectory::{ToolCall, text_of};
use crate::record::{Limit, Usage};

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => transcript.note_model(&event["model"]),
        "message" => read_message(event, transcript)?,
        "error" if event["stop_reason"] == "max_steps" => transcript.last_event = Some(LastEvent::Limit(Limit::Turns)),
        "error" => transcript.note_failure(failure_message(event)),
        "retry" => {
            transcript.retries += 1;
            transcript.note_failure(failure_message(event));
        }
        "result" if event["subtype"] == "success" => transcript.last_event = Some(LastEvent::Finished),
        _ => return Err(Unrecognized),
    }
    Ok(())
}

fn read_message(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["message_type"]) {
        "assistant_message" => transcript.add_text(None, &text_of(&event["content"])),
        "reasoning_message" => transcript.add_reasoning(None, text(&event["reasoning"])),
        "tool_call_message" | "approval_request_message" => {
            let call = &event["tool_call"];
            let id = call["tool_call_id"].as_str().ok_or(Unrecognized)?;
            transcript.add_call(None, ToolCall::new(id, text(&call["name"]), &call["arguments"]));
        }
        "tool_return_message" => {
            let is_error = event["status"] != "success";
            transcript.add_result(text(&event["tool_call_id"]), &text_of(&event["tool_return"]), Some(is_error))?;
        }
        // One of these comes with each step.
        "usage_statistics" => transcript.add_usage(parse_usage(event)),
        "stop_reason" => {}
        _ => return Err(Unrecognized),
    }
    Ok(())
}

/// On the local backend the prompt count leaves out the cache's.
fn parse_usage(event: &Value) -> Usage {
    let tokens = Usage::of_disjoint(
        event["prompt_tokens"].as_u64(),
        event["cached_input_tokens"].as_u64(),
        event["cache_write_tokens"].as_u64(),
        event["completion_tokens"].as_u64(),
    );
    Usage { reasoning_tokens: event["reasoning_tokens"].as_u64(), ..tokens }
}

fn failure_message(event: &Value) -> &str {
    event["message"].as_str().unwrap_or(text(&event["reason"]))
}
