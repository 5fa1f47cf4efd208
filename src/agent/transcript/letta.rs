//! Letta Code's `stream-json` events.

use serde_json::Value;

use super::{Close, Transcript, text};
use crate::record::trajectory::{ToolCall, text_of};
use crate::record::{Limit, Usage};

pub fn take(event: &Value, transcript: &mut Transcript) -> Option<()> {
    match (text(&event["type"]), text(&event["message_type"])) {
        ("system", _) if event["subtype"] == "init" => transcript.note_model(&event["model"]),
        ("message", "assistant_message") => transcript.say(None, &text_of(&event["content"])),
        ("message", "reasoning_message") => transcript.think(None, text(&event["reasoning"])),
        ("message", "tool_call_message" | "approval_request_message") => {
            let call = &event["tool_call"];
            transcript
                .call(None, ToolCall::new(call["tool_call_id"].as_str()?, text(&call["name"]), &call["arguments"]));
        }
        ("message", "tool_return_message") => {
            transcript.result(
                text(&event["tool_call_id"]),
                &text_of(&event["tool_return"]),
                Some(event["status"] != "success"),
            )?;
        }
        // One comes with each step. On the local backend the prompt count leaves out the cache's.
        ("message", "usage_statistics") => {
            let count = |key: &str| event[key].as_u64();
            let (cached, written) = (count("cached_input_tokens"), count("cache_write_tokens"));
            let usage = Usage::of_disjoint(count("prompt_tokens"), cached, written, count("completion_tokens"));
            transcript.add_usage(Usage { reasoning_tokens: count("reasoning_tokens"), ..usage });
        }
        ("message", "stop_reason") => {}
        ("error", _) if event["stop_reason"] == "max_steps" => transcript.close = Some(Close::Limit(Limit::Turns)),
        (kind @ ("error" | "retry"), _) => {
            transcript.retries += u32::from(kind == "retry");
            transcript.close = Some(Close::Failed(event["message"].as_str().unwrap_or(text(&event["reason"])).into()));
        }
        ("result", _) if event["subtype"] == "success" => transcript.close = Some(Close::Finished),
        _ => return None,
    }
    Some(())
}
