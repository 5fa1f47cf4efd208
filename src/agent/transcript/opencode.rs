//! The events of `opencode run --format json`, which has no final one.

use serde_json::Value;

use super::{Reading, Transcript, Unrecognized};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::text;
use crate::record::Usage;
use crate::record::trajectory::ToolCall;

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    let earlier_end = transcript.end.clone();
    let part = &event["part"];
    let reply_id = part["messageID"].as_str();
    let event_type = text(&event["type"]);
    match event_type {
        "step_start" => {}
        "text" => transcript.add_text(reply_id, text(&part["text"])),
        "reasoning" => transcript.add_reasoning(reply_id, text(&part["text"])),
        "tool_use" => read_tool_use(part, reply_id, transcript)?,
        "step_finish" => read_step_finish(part, transcript),
        "error" => transcript.note_end(&Signal::of_error(&event["error"])),
        _ => return Err(Unrecognized),
    }

    // An error is final. After a reply that broke off it asks again and again, until one does not.
    let was_fault = earlier_end.as_ref().is_some_and(|end| end.stop().ending().is_fault());
    let is_still_asking = was_fault && !matches!(event_type, "step_finish" | "error");
    if transcript.has_final_error || is_still_asking {
        transcript.end = earlier_end;
    }
    transcript.has_final_error |= event_type == "error";
    Ok(())
}

fn read_step_finish(part: &Value, transcript: &mut Transcript) {
    let usage = parse_usage(&part["tokens"]);
    transcript.add_usage(usage);
    let end = TurnEnd::of(&Signal::of_reply([&part["reason"]]));
    transcript.end = if part["reason"] == "tool-calls" {
        None
    } else if transcript.ends_with_reply() {
        Some(end)
    } else {
        Some(end.of_empty_reply(&usage))
    };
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
