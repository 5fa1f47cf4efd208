//! OpenAI Chat Completions, and the servers that imitate it.

use serde_json::{Value, json};

use super::{AnsweredCall, Conversation, Reply, ToolSpec, join_request, openai_usage};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::text;
use crate::record::trajectory::{ToolCall, text_of};
use crate::util::raw_json;

/// The parts of the model's message that go back into the history as they came.
const KEPT_KEYS: [&str; 4] = ["content", "reasoning_content", "reasoning", "reasoning_details"];

pub fn request_body(conversation: &Conversation) -> String {
    let tools: Vec<_> = conversation.tools.iter().map(describe_tool).collect();
    let token_field = conversation.token_field.unwrap_or("max_completion_tokens");
    let settings = json!({
        "model": conversation.model,
        "tools": tools,
        "reasoning_effort": conversation.effort,
        token_field: conversation.reply_tokens,
    });
    let system = json!({ "role": "system", "content": conversation.system });
    join_request("messages", &format!("{system},{}", conversation.history.joined()), settings)
}

fn describe_tool(spec: &ToolSpec) -> Value {
    let function = json!({ "name": spec.name, "description": spec.description, "parameters": spec.parameters });
    json!({ "type": "function", "function": function })
}

/// A tool's message takes only text, so images follow the last of them in a separate message.
pub fn result_items(calls: &[AnsweredCall]) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut image_parts = Vec::new();
    for call in calls {
        messages.push(json!({ "role": "tool", "tool_call_id": call.id(), "content": call.output.text }));
        if let Some(image) = &call.output.image {
            image_parts.push(json!({ "type": "text", "text": "This is from read_file, and not from the user." }));
            image_parts.push(json!({ "type": "image_url", "image_url": { "url": image.url() } }));
        }
    }
    if !image_parts.is_empty() {
        messages.push(json!({ "role": "user", "content": image_parts }));
    }
    messages
}

/// `json` is `body`, parsed. `None` if it is not a reply.
pub fn parse_reply(json: &Value, body: &str) -> Option<Reply> {
    let choice = &json["choices"][0];
    let message = &choice["message"];
    let end = end_of(choice)?;

    let mut calls = Vec::new();
    let mut calls_for_history = Vec::new();
    for (index, received) in message["tool_calls"].as_array().into_iter().flatten().enumerate() {
        let call = match parse_call(received, index) {
            Some(call) => call,
            None if end.is_whole() => return None,
            None => continue,
        };
        calls_for_history.push(mended_for_history(received, &call));
        calls.push(call);
    }

    Some(Reply {
        text: text_of(&message["content"]) + text(&message["refusal"]),
        reasoning: message["reasoning_content"].as_str().unwrap_or(text(&message["reasoning"])).into(),
        calls,
        usage: openai_usage(&json["usage"], "prompt_tokens", "completion_tokens"),
        model: json["model"].as_str().map(Into::into),
        history_items: if end.is_whole() { vec![message_for_history(body, calls_for_history)?] } else { Vec::new() },
        end,
    })
}

/// A filter may leave out the message, and some servers give no reason for a reply that is whole.
fn end_of(choice: &Value) -> Option<TurnEnd> {
    let message = &choice["message"];
    if !text(&message["refusal"]).is_empty() {
        return Some(TurnEnd::of(&Signal::of_reply([&choice["finish_reason"], &json!("refusal")])));
    }
    if !text(&choice["finish_reason"]).is_empty() {
        // OpenRouter gives the provider's own reason beside its translation.
        return Some(TurnEnd::of(&Signal::of_reply([&choice["finish_reason"], &choice["native_finish_reason"]])));
    }
    let is_empty = text_of(&message["content"]).is_empty() && message["tool_calls"][0].is_null();
    if is_empty { None } else { Some(TurnEnd::finished()) }
}

/// A call without an id is named by its place in the reply.
fn parse_call(received: &Value, index: usize) -> Option<ToolCall> {
    let function = &received["function"];
    if !function.is_object() {
        return None;
    }
    let id = match text(&received["id"]) {
        "" => format!("call_{index}"),
        id => id.to_owned(),
    };
    Some(ToolCall::new(&id, text(&function["name"]), &function["arguments"]))
}

fn mended_for_history(received: &Value, call: &ToolCall) -> Value {
    let mut mended = received.clone();
    mended["id"] = json!(call.tool_call_id);
    mended["type"] = json!("function");
    // Some servers send an object here, and some refuse a history in which it is not valid JSON.
    let arguments = &mut mended["function"]["arguments"];
    if call.is_malformed() || text(arguments).trim().is_empty() {
        *arguments = Value::String(json!(call.arguments).to_string());
    }
    mended
}

fn message_for_history(body: &str, calls: Vec<Value>) -> Option<String> {
    let raw_choices = raw_json::parts(raw_json::member(body, "choices")?);
    let raw_message = raw_json::member(raw_choices.first()?, "message")?;
    let mut members = vec![r#""role":"assistant""#.to_owned()];
    for key in KEPT_KEYS {
        if let Some(raw_value) = raw_json::member(raw_message, key) {
            members.push(format!(r#""{key}":{raw_value}"#));
        }
    }
    // Servers refuse an empty list of calls.
    if !calls.is_empty() {
        members.push(format!(r#""tool_calls":{}"#, Value::Array(calls)));
    }
    Some(format!("{{{}}}", members.join(",")))
}
