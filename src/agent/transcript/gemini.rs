//! Gemini CLI's `stream-json` events.

use serde_json::Value;

use super::{Close, Transcript, text};
use crate::record::trajectory::{Speaker, ToolCall};
use crate::record::{Limit, Usage};

pub fn take(event: &Value, transcript: &mut Transcript) -> Option<()> {
    match text(&event["type"]) {
        "init" => transcript.note_model(&event["model"]),
        "message" if event["role"] == "assistant" => transcript.say(None, text(&event["content"])),
        "message" if transcript.trajectory.steps.is_empty() => {
            _ = transcript.trajectory.push(Speaker::User, text(&event["content"]))
        }
        "tool_use" => transcript
            .call(None, ToolCall::new(text(&event["tool_id"]), text(&event["tool_name"]), &event["parameters"])),
        "tool_result" => {
            let output = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
            // A shell command counts as a success whatever its exit status, so only an error is known.
            transcript.result(text(&event["tool_id"]), output, (event["status"] != "success").then_some(true))?;
        }
        "result" => {
            let count = |key: &str| event["stats"][key].as_u64();
            // Its output count leaves out thinking, which shows only in the total.
            let output =
                count("total_tokens").zip(count("input_tokens")).and_then(|(total, input)| total.checked_sub(input));
            let reasoning_tokens =
                output.zip(count("output_tokens")).and_then(|(all, visible)| all.checked_sub(visible));
            transcript.usage = Usage {
                cached_tokens: count("cached"),
                reasoning_tokens,
                ..Usage::of_tokens(count("input_tokens"), output)
            };
            transcript.close = Some(match text(&event["error"]["type"]) {
                _ if event["status"] == "success" => Close::Finished,
                "FatalTurnLimitedError" => Close::Limit(Limit::Turns),
                _ => Close::Failed(text(&event["error"]["message"]).into()),
            });
        }
        _ => return None,
    }
    Some(())
}
