//! Claude Code's `stream-json` events. Its saved conversations have the same messages.

use serde_json::Value;

use super::{LastEvent, Reading, Transcript, Unrecognized};
use crate::agent::json::{items_of_type, text};
use crate::record::trajectory::{Speaker, ToolCall, text_of};
use crate::record::{Limit, Usage};

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    if transcript.trajectory.workspace().is_none()
        && let Some(folder) = event["cwd"].as_str()
    {
        transcript.trajectory.set_workspace(folder);
    }
    match (text(&event["type"]), text(&event["subtype"])) {
        ("system", "init") => read_init(event, transcript),
        ("system", "api_retry") => {
            transcript.retries += 1;
            transcript
                .note_failure(format!("it was still retrying after {} {}", event["error_status"], event["error"]));
        }
        ("assistant", _) => read_assistant_message(&event["message"], transcript)?,
        ("user", _) => read_user_message(&event["message"], transcript)?,
        ("result", _) => {
            read_final_usage(event, transcript);
            transcript.last_event = Some(last_event_of(event));
        }
        _ => return Err(Unrecognized),
    }
    Ok(())
}

fn read_init(event: &Value, transcript: &mut Transcript) {
    transcript.note_model(&event["model"]);
    transcript.skills = serde_json::from_value(event["skills"].clone()).ok();
    if let Some(version) = event["claude_code_version"].as_str() {
        transcript.trajectory.agent.version = version.into();
    }
}

/// There is an event for each block of a reply, and the message's id tells which belong together.
fn read_assistant_message(message: &Value, transcript: &mut Transcript) -> Reading {
    transcript.note_model(&message["model"]);
    let reply_id = message["id"].as_str();
    for block in message["content"].as_array().ok_or(Unrecognized)? {
        match text(&block["type"]) {
            "text" => transcript.add_text(reply_id, text(&block["text"])),
            "thinking" => transcript.add_reasoning(reply_id, text(&block["thinking"])),
            "tool_use" => {
                let call = ToolCall::new(text(&block["id"]), text(&block["name"]), &block["input"]);
                transcript.add_call(reply_id, call);
            }
            _ => return Err(Unrecognized),
        }
    }
    Ok(())
}

fn read_user_message(message: &Value, transcript: &mut Transcript) -> Reading {
    for block in items_of_type(&message["content"], "tool_result") {
        let is_error = block["is_error"] == true;
        transcript.add_result(text(&block["tool_use_id"]), &text_of(&block["content"]), Some(is_error))?;
    }
    let words = text_of(&message["content"]);
    if !words.is_empty() {
        transcript.trajectory.push(Speaker::User, &words);
    }
    Ok(())
}

/// Unlike `usage`, `modelUsage` includes sub-agents. The usage in each message is not final.
fn read_final_usage(result: &Value, transcript: &mut Transcript) {
    transcript.usage = Usage::default();
    let Some(usage_by_model) = result["modelUsage"].as_object() else { return };
    for usage in usage_by_model.values() {
        transcript.add_usage(Usage::of_disjoint(
            usage["inputTokens"].as_u64(),
            usage["cacheReadInputTokens"].as_u64(),
            usage["cacheCreationInputTokens"].as_u64(),
            usage["outputTokens"].as_u64(),
        ));
    }
}

fn last_event_of(result: &Value) -> LastEvent {
    match text(&result["subtype"]) {
        "error_max_turns" => LastEvent::Limit(Limit::Turns),
        "success" if result["is_error"] != true => LastEvent::Finished,
        subtype => match result["result"].as_str() {
            Some(message) => LastEvent::Failed(message.into()),
            None => LastEvent::Failed(format!("{subtype} {}", result["errors"])),
        },
    }
}
