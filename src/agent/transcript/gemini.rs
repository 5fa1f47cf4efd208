//! Gemini CLI's `stream-json` events.

use serde_json::{Value, json};

use super::{Reading, Transcript, Unrecognized};
use crate::agent::ending::{Meaning, Signal, TurnEnd};
use crate::agent::json::text;
use crate::record::Usage;
use crate::record::trajectory::{Speaker, ToolCall};

/// The type of the event that `event_from_log` makes.
const REPLIES_EVENT: &str = "logged_replies";

/// Its events do not show a reply that was cut off, filtered or empty, but its local log does. This makes one more
/// event of what the log says about each reply in the main conversation.
pub fn event_from_log(log: &[u8]) -> Option<Value> {
    let mut replies = Vec::new();
    for record in serde_json::Deserializer::from_slice(log).into_iter::<Value>().map_while(Result::ok) {
        let fields = &record["attributes"];
        if fields["event.name"] == "gemini_cli.api_response" && fields["role"] == "main" {
            replies.push(json!({
                "model": fields["model"],
                "finish_reason": fields["finish_reasons"][0],
                "total_tokens": fields["total_token_count"],
            }));
        }
    }
    if replies.is_empty() { None } else { Some(json!({ "type": REPLIES_EVENT, "replies": replies })) }
}

pub fn read_event(event: &Value, transcript: &mut Transcript) -> Reading {
    match text(&event["type"]) {
        "init" => transcript.note_model(&event["model"]),
        "message" if event["role"] == "assistant" => transcript.add_text(None, text(&event["content"])),
        "message" if transcript.trajectory.steps.is_empty() => {
            transcript.trajectory.push(Speaker::User, text(&event["content"]));
        }
        "tool_use" => {
            let call = ToolCall::new(text(&event["tool_id"]), text(&event["tool_name"]), &event["parameters"]);
            transcript.add_call(None, call);
        }
        "tool_result" => {
            let output = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
            // A shell command counts as a success whatever its exit status, so only an error is known.
            let is_error = if event["status"] == "success" { None } else { Some(true) };
            transcript.add_result(text(&event["tool_id"]), output, is_error)?;
        }
        // It is also kept among the other events.
        "error" => {
            read_error(event, transcript);
            return Err(Unrecognized);
        }
        "result" => read_result(event, transcript),
        REPLIES_EVENT => read_replies(&event["replies"], transcript),
        _ => return Err(Unrecognized),
    }
    Ok(())
}

/// Its output count leaves out thinking, which shows only in the total.
fn parse_usage(stats: &Value) -> Usage {
    let input = stats["input_tokens"].as_u64();
    let output = difference(stats["total_tokens"].as_u64(), input);
    Usage {
        cached_tokens: stats["cached"].as_u64(),
        reasoning_tokens: difference(output, stats["output_tokens"].as_u64()),
        ..Usage::of_tokens(input, output)
    }
}

fn difference(whole: Option<u64>, part: Option<u64>) -> Option<u64> {
    whole?.checked_sub(part?)
}

/// An ending such as a loop comes as a mere warning, and the result that follows says that all went well.
fn read_error(event: &Value, transcript: &mut Transcript) {
    let end = TurnEnd::of(&Signal::of_error(&event["message"]));
    if event["severity"] != "warning" || matches!(end.meaning, Meaning::Limit(_)) {
        transcript.end = Some(end);
    }
}

fn read_result(result: &Value, transcript: &mut Transcript) {
    transcript.usage = parse_usage(&result["stats"]);
    note_other_models(&result["stats"]["models"], transcript);
    if result["status"] == "success" {
        transcript.note_success();
    } else if result["error"].is_object() || transcript.end.is_none() {
        // Otherwise the reason was in an `error` event.
        transcript.note_end(&Signal::of_error(&result["error"]));
    }
}

fn read_replies(replies: &Value, transcript: &mut Transcript) {
    let (Some(first), Some(last)) = (replies.get(0), replies.as_array().and_then(|all| all.last())) else { return };
    // The result's statistics also have the models that it uses for chores of its own.
    let later = replies.as_array().into_iter().flatten().filter(|reply| reply["model"] != first["model"]);
    transcript.trajectory.set_other_models(later.map(|reply| text(&reply["model"]).to_owned()).collect());

    if transcript.end.as_ref().is_some_and(TurnEnd::is_whole) && last["finish_reason"].is_string() {
        let end = TurnEnd::of(&Signal::of_reply([&last["finish_reason"]]));
        let is_empty = last["total_tokens"] == 0 && !transcript.ends_with_reply();
        transcript.end = Some(if end.is_whole() && is_empty { TurnEnd::empty_reply() } else { end });
    }
}

/// Tokens are counted under the name that the server gave. With one name, that is only its word for the model.
fn note_other_models(stats_by_model: &Value, transcript: &mut Transcript) {
    let models = stats_by_model.as_object().into_iter().flatten();
    let that_answered = models.filter(|(_, stats)| stats["total_tokens"].as_u64().is_some_and(|tokens| tokens > 0));
    let names: Vec<_> = that_answered.map(|(name, _)| name.clone()).collect();
    if names.len() > 1 {
        transcript.trajectory.set_other_models(names);
    }
}
