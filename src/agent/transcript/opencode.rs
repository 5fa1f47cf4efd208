//! The events of `opencode run --format json`, which has no final one.

use serde_json::Value;

use super::{Close, Transcript, text};
use crate::record::trajectory::ToolCall;
use crate::record::{Limit, Usage};

pub fn take(event: &Value, transcript: &mut Transcript) -> Option<()> {
    let part = &event["part"];
    let reply = part["messageID"].as_str();
    let failure = transcript.close.clone().filter(|close| matches!(close, Close::Failed(_)));
    match text(&event["type"]) {
        "step_start" => {}
        "text" => transcript.say(reply, text(&part["text"])),
        "reasoning" => transcript.think(reply, text(&part["text"])),
        "tool_use" => {
            let (id, state) = (text(&part["callID"]), &part["state"]);
            transcript.call(reply, ToolCall::new(id, text(&part["tool"]), &state["input"]));
            let failed = state["status"] == "error" || state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
            transcript.result(id, state["output"].as_str().unwrap_or(text(&state["error"])), Some(failed))?;
        }
        "step_finish" => {
            // The five counts do not overlap.
            let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
            let reasoning_tokens = tokens["reasoning"].as_u64();
            let output = tokens["output"].as_u64().map(|visible| visible.saturating_add(reasoning_tokens.unwrap_or(0)));
            let usage =
                Usage::of_disjoint(tokens["input"].as_u64(), cache["read"].as_u64(), cache["write"].as_u64(), output);
            transcript.add_usage(Usage { reasoning_tokens, ..usage });
            transcript.close = match text(&part["reason"]) {
                "stop" | "content-filter" => Some(Close::Finished),
                "length" => Some(Close::Limit(Limit::OutputTokens)),
                _ => None,
            };
        }
        "error" => {
            let error = &event["error"];
            transcript.close = Some(Close::Failed(format!(
                "{} {}: {}",
                text(&error["name"]),
                error["data"]["statusCode"],
                text(&error["data"]["message"])
            )));
        }
        _ => return None,
    }
    // Any error is final.
    transcript.close = failure.or(transcript.close.take());
    Some(())
}
