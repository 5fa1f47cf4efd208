//! The events of `codex exec --json`.

use serde_json::{Value, json};

use super::{Close, Transcript, text};
use crate::record::Usage;
use crate::record::trajectory::ToolCall;

pub fn take(event: &Value, transcript: &mut Transcript) -> Option<()> {
    match text(&event["type"]) {
        "thread.started" | "turn.started" => {}
        "item.started" => item(&event["item"], false, transcript)?,
        "item.completed" => item(&event["item"], true, transcript)?,
        "turn.completed" => {
            let count = |key: &str| event["usage"][key].as_u64();
            transcript.add_usage(Usage {
                cached_tokens: count("cached_input_tokens"),
                cache_write_tokens: count("cache_write_input_tokens"),
                reasoning_tokens: count("reasoning_output_tokens"),
                ..Usage::of_tokens(count("input_tokens"), count("output_tokens"))
            });
            transcript.close = Some(Close::Finished);
        }
        "turn.failed" => transcript.close = Some(Close::Failed(text(&event["error"]["message"]).into())),
        // It is final only if nothing follows, as when the time runs out during a reconnection.
        "error" => {
            transcript.close = Some(Close::Failed(text(&event["message"]).into()));
            return None;
        }
        _ => return None,
    }
    Some(())
}

fn item(item: &Value, completed: bool, transcript: &mut Transcript) -> Option<()> {
    let (id, kind) = (text(&item["id"]), text(&item["type"]));
    let arguments = match kind {
        "agent_message" | "reasoning" if completed => {
            let add = if kind == "reasoning" { Transcript::think } else { Transcript::say };
            add(transcript, Some(id), text(&item["text"]));
            return Some(());
        }
        "command_execution" => json!({ "command": item["command"] }),
        "file_change" => json!({ "changes": item["changes"] }),
        "mcp_tool_call" | "web_search" | "collab_tool_call" => item.clone(),
        _ => return None,
    };
    transcript.call(None, ToolCall::new(id, kind, &arguments));
    let failed = item["status"] == "failed" || item["exit_code"].as_i64().is_some_and(|code| code != 0);
    if completed { transcript.result(id, text(&item["aggregated_output"]), Some(failed)) } else { Some(()) }
}
