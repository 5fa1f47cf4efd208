//! The events of `codex exec --json`.

use serde_json::{Value, json};

use super::{Reading, Transcript, Unrecognized};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::text;
use crate::record::Usage;
use crate::record::trajectory::ToolCall;

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["type"]) {
        "thread.started" | "turn.started" => {}
        "item.started" => read_call(&event["item"], transcript)?,
        "item.completed" => read_completed_item(&event["item"], transcript)?,
        "turn.completed" => {
            transcript.add_usage(parse_usage(&event["usage"]));
            // Codex takes an empty reply for a whole one, and does not say whether it counted any tokens.
            let has_replied = transcript.ends_with_reply();
            transcript.end =
                Some(if has_replied { TurnEnd::finished() } else { TurnEnd::fault("its last reply is empty") });
        }
        "turn.failed" => transcript.note_end(&Signal::of_error(&event["error"])),
        // It is final only if nothing follows, as when the time runs out during a reconnection. It is also kept
        // among the other events.
        "error" => {
            transcript.note_end(&Signal::of_error(&event["message"]));
            return Err(Unrecognized);
        }
        _ => return Err(Unrecognized),
    }
    Ok(())
}

fn read_completed_item(item: &Value, transcript: &mut Transcript) -> Reading {
    let id = text(&item["id"]);
    match text(&item["type"]) {
        "agent_message" => transcript.add_text(Some(id), text(&item["text"])),
        "reasoning" => transcript.add_reasoning(Some(id), text(&item["text"])),
        _ => {
            read_call(item, transcript)?;
            let has_failed = item["status"] == "failed" || item["exit_code"].as_i64().is_some_and(|code| code != 0);
            transcript.add_result(id, &output_of(item), Some(has_failed))?;
        }
    }
    Ok(())
}

/// What a command printed, or what an MCP server answered.
fn output_of(item: &Value) -> String {
    let parts = item["result"]["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    let texts = parts.chain([&item["aggregated_output"], &item["error"]["message"]]).filter_map(Value::as_str);
    texts.collect::<Vec<_>>().join("\n")
}

/// An item's type serves as the tool's name.
fn read_call(item: &Value, transcript: &mut Transcript) -> Reading {
    let item_type = text(&item["type"]);
    let arguments = match item_type {
        "command_execution" => json!({ "command": item["command"] }),
        "file_change" => json!({ "changes": item["changes"] }),
        "mcp_tool_call" | "web_search" | "collab_tool_call" => item.clone(),
        _ => return Err(Unrecognized),
    };
    transcript.add_call(None, ToolCall::new(text(&item["id"]), item_type, &arguments));
    Ok(())
}

fn parse_usage(usage: &Value) -> Usage {
    Usage {
        cached_tokens: usage["cached_input_tokens"].as_u64(),
        cache_write_tokens: usage["cache_write_input_tokens"].as_u64(),
        reasoning_tokens: usage["reasoning_output_tokens"].as_u64(),
        ..Usage::of_tokens(usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64())
    }
}
