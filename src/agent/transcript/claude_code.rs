//! Claude Code's `stream-json` events. Its saved conversations have the same messages.

use serde_json::{Value, json};

use super::{Reading, Transcript, Unrecognized};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::{items_of_type, text};
use crate::record::Usage;
use crate::record::trajectory::{Speaker, ToolCall, text_of};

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
            let signal = Signal::of_error(&json!(format!("it was still retrying after {}", event["error"])));
            transcript.note_end(&signal.with_status(&event["error_status"]).with_code(&event["error"]));
        }
        ("assistant", _) => read_assistant_event(event, transcript)?,
        ("user", _) => read_user_message(&event["message"], transcript)?,
        ("result", _) => {
            read_final_usage(event, transcript);
            read_result(event, transcript);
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

/// An API's error comes as a message too, which Claude Code writes itself.
fn read_assistant_event(event: &Value, transcript: &mut Transcript) -> Reading {
    let message = &event["message"];
    let reading = read_assistant_message(message, transcript);
    // A sub-agent may have a model of its own, and its ending is not the trial's.
    if event["parent_tool_use_id"].is_string() {
        return reading;
    }

    transcript.has_final_error = event["is_api_error_message"] == true || event["isApiErrorMessage"] == true;
    if transcript.has_final_error {
        let signal = api_error(&json!(text_of(&message["content"])), event);
        transcript.note_end(&signal.with_finish_reason(&message["stop_reason"]));
        return reading;
    }
    if !text(&message["model"]).starts_with('<') {
        transcript.note_model_of_reply(&message["model"]);
    }
    let usage = &message["usage"];
    let counts =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64());
    let input = counts.into_iter().flatten().fold(0, u64::saturating_add);
    transcript.input_of_replies.insert(text(&message["id"]).to_owned(), input);

    // Only a saved conversation has this, and it has no final event.
    if message["stop_reason"].is_string() {
        let end = TurnEnd::of(&Signal::of_reply([&message["stop_reason"]]));
        if !end.is_whole() {
            transcript.end = Some(end);
        }
    }
    reading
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

fn read_result(result: &Value, transcript: &mut Transcript) {
    let has_failed_itself = result["subtype"] != "success";
    if !has_failed_itself && result["is_error"] != true {
        transcript.end = Some(end_of_last_reply(result, transcript));
        return;
    }
    // The message that reported an API's error has more of its fields than the result has.
    if !has_failed_itself && transcript.has_final_error && transcript.end.is_some() {
        return;
    }
    let words = if result["result"].is_string() { &result["result"] } else { &result["errors"] };
    let reason = if has_failed_itself { &result["subtype"] } else { &result["stop_reason"] };
    let signal = api_error(words, result).with_finish_reason(reason).with_finish_reason(&result["terminal_reason"]);
    transcript.note_end(&signal);
}

fn end_of_last_reply(result: &Value, transcript: &Transcript) -> TurnEnd {
    let end = match &result["stop_reason"] {
        Value::Null => TurnEnd::finished(),
        reason => TurnEnd::of(&Signal::of_reply([reason])),
    };
    if end.is_whole() && had_reply_without_tokens(result, transcript) { TurnEnd::empty_reply() } else { end }
}

/// An empty reply has no event. It had no tokens either if the replies that do have events account for all of them.
fn had_reply_without_tokens(result: &Value, transcript: &Transcript) -> bool {
    let accounted_for = transcript.input_of_replies.values().copied().fold(0, u64::saturating_add);
    result["result"] == "" && !transcript.ends_with_reply() && transcript.usage.input_tokens == Some(accounted_for)
}

/// `api_error` is left out, because it calls a proxy's 413 by the name of Anthropic's own.
fn api_error(words: &Value, event: &Value) -> Signal {
    Signal::of_error(words)
        .with_status(&event["api_error_status"])
        .with_code(&event["api_error_type"])
        .with_code(&event["error"])
        .with_code(&event["api_error_params"]["cut"])
}
