//! Letta Code's `stream-json` events.

use serde_json::Value;

use super::{Reading, Transcript, Unrecognized};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::text;
use crate::record::Usage;
use crate::record::trajectory::{ToolCall, text_of};

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => transcript.note_model(&event["model"]),
        "message" => read_message(event, transcript)?,
        "error" => transcript.note_end(&failure(event)),
        "retry" => {
            transcript.retries += 1;
            transcript.note_end(&failure(event));
        }
        "result" if event["subtype"] == "success" => transcript.note_success(),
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
        "usage_statistics" => read_usage(event, transcript),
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

/// One of these comes with each step, after its reply if it had one.
fn read_usage(event: &Value, transcript: &mut Transcript) {
    let usage = parse_usage(event);
    transcript.add_usage(usage);
    transcript.end = None;
    if !usage.has_tokens() && !transcript.ends_with_reply() {
        transcript.end = Some(TurnEnd::empty_reply());
    }
}

fn failure(event: &Value) -> Signal {
    let words = if event["message"].is_string() { &event["message"] } else { &event["reason"] };
    let signal = Signal::of_error(words);
    // Every failure of the API has the stop reason `error`, whatever its cause.
    if event["stop_reason"] == "error" { signal } else { signal.with_finish_reason(&event["stop_reason"]) }
}
