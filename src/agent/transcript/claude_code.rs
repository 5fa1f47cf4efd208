//! Claude Code's `stream-json` events. Its saved conversations have the same messages.

use serde_json::Value;

use super::{Close, Transcript, text};
use crate::record::trajectory::{Speaker, ToolCall, text_of};
use crate::record::{Limit, Usage};

pub fn take(event: &Value, transcript: &mut Transcript) -> Option<()> {
    let message = &event["message"];
    if let Some(folder) = event["cwd"].as_str().filter(|_| transcript.trajectory.workspace().is_none()) {
        transcript.trajectory.set_workspace(folder);
    }
    match (text(&event["type"]), text(&event["subtype"])) {
        ("system", "init") => {
            transcript.note_model(&event["model"]);
            transcript.skills = serde_json::from_value(event["skills"].clone()).ok();
            event["claude_code_version"]
                .as_str()
                .into_iter()
                .for_each(|version| transcript.trajectory.agent.version = version.into());
        }
        ("system", "api_retry") => {
            transcript.retries += 1;
            transcript.close = Some(Close::Failed(format!(
                "it was still retrying after {} {}",
                event["error_status"], event["error"]
            )));
        }
        // There is an event for each block of a reply.
        ("assistant", _) => {
            transcript.note_model(&message["model"]);
            let reply = message["id"].as_str();
            for block in message["content"].as_array()? {
                match text(&block["type"]) {
                    "text" => transcript.say(reply, text(&block["text"])),
                    "thinking" => transcript.think(reply, text(&block["thinking"])),
                    "tool_use" => {
                        transcript.call(reply, ToolCall::new(text(&block["id"]), text(&block["name"]), &block["input"]))
                    }
                    _ => return None,
                }
            }
        }
        ("user", _) => {
            for block in
                message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result")
            {
                transcript.result(
                    text(&block["tool_use_id"]),
                    &text_of(&block["content"]),
                    Some(block["is_error"] == true),
                )?;
            }
            let words = text_of(&message["content"]);
            if !words.is_empty() {
                transcript.trajectory.push(Speaker::User, &words);
            }
        }
        ("result", subtype) => {
            // Unlike `usage`, this includes sub-agents. The usage in each message is not final.
            transcript.usage = Usage::default();
            for used in event["modelUsage"].as_object().into_iter().flat_map(|models| models.values()) {
                let count = |key: &str| used[key].as_u64();
                let (cached, written) = (count("cacheReadInputTokens"), count("cacheCreationInputTokens"));
                transcript.add_usage(Usage::of_disjoint(count("inputTokens"), cached, written, count("outputTokens")));
            }
            transcript.close = Some(match subtype {
                "error_max_turns" => Close::Limit(Limit::Turns),
                "success" if event["is_error"] != true => Close::Finished,
                _ => Close::Failed(
                    event["result"].as_str().map_or_else(|| format!("{subtype} {}", event["errors"]), Into::into),
                ),
            });
        }
        _ => return None,
    }
    Some(())
}
