//! The events of `opencode run --format json`, which has no final one.

use serde_json::Value;

use super::{LastEvent, Reading, Transcript, Unrecognized};
use crate::agent::json::text;
use crate::record::trajectory::ToolCall;
use crate::record::{Limit, Usage};

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    let earlier_event = transcript.last_event.clone();
    let part = &event["part"];
    let reply_id = part["messageID"].as_str();
    match text(&event["type"]) {
        "step_start" => {}
        "text" => transcript.add_text(reply_id, text(&part["text"])),
        "reasoning" => transcript.add_reasoning(reply_id, text(&part["text"])),
        "tool_use" => read_tool_use(part, reply_id, transcript)?,
        "step_finish" => {
            transcript.add_usage(parse_usage(&part["tokens"]));
            transcript.last_event = match text(&part["reason"]) {
                "stop" | "content-filter" => Some(LastEvent::Finished),
                "length" => Some(LastEvent::Limit(Limit::OutputTokens)),
                _ => None,
            };
        }
        "error" => transcript.note_failure(describe_error(&event["error"])),
        _ => return Err(Unrecognized),
    }
    // Any error is final.
    if matches!(earlier_event, Some(LastEvent::Failed(_))) {
        transcript.last_event = earlier_event;
    }
    Ok(())
}

/// One event holds both the call and its result.
fn read_tool_use(part: &Value, reply_id: Option<&str>, transcript: &mut Transcript) -> Reading {
    let call_id = text(&part["callID"]);
    let state = &part["state"];
    transcript.add_call(reply_id, ToolCall::new(call_id, text(&part["tool"]), &state["input"]));
    let output = state["output"].as_str().unwrap_or(text(&state["error"]));
    let has_failed = state["status"] == "error" || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
    transcript.add_result(call_id, output, Some(has_failed))
}

/// The five counts do not overlap.
fn parse_usage(tokens: &Value) -> Usage {
    let reasoning_tokens = tokens["reasoning"].as_u64();
    let output = tokens["output"].as_u64().map(|visible| visible.saturating_add(reasoning_tokens.unwrap_or(0)));
    let cache = &tokens["cache"];
    let usage = Usage::of_disjoint(tokens["input"].as_u64(), cache["read"].as_u64(), cache["write"].as_u64(), output);
    Usage { reasoning_tokens, ..usage }
}

fn describe_error(error: &Value) -> String {
    let data = &error["data"];
    format!("{} {}: {}", text(&error["name"]), data["statusCode"], text(&data["message"]))
}
