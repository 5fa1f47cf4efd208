//! OpenAI Chat Completions, and the servers that imitate it.

use serde_json::{Value, json};

use super::{Conversation, Finish, Output, Reply, openai_usage, text};
use crate::record::trajectory::{ToolCall, text_of};
use crate::util::raw_json;

pub fn settings(conversation: &Conversation) -> Value {
    let tools = conversation.tools.iter().map(|tool| {
        json!({ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.parameters } })
    });
    json!({
        "model": conversation.model,
        "tools": tools.collect::<Vec<_>>(),
        "reasoning_effort": conversation.effort,
        conversation.token_field.unwrap_or("max_completion_tokens"): conversation.reply_tokens,
    })
}

pub fn result(id: &str, output: &Output) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": output.text })
}

/// A tool's message takes only text, so images follow the last of them in a message of their own.
pub fn images(results: &[(&str, Output)]) -> Option<Value> {
    let parts = |(_, output): &(&str, Output)| {
        let image = json!({ "type": "image_url", "image_url": { "url": output.image.as_ref()?.url() } });
        Some([json!({ "type": "text", "text": "This is from read_file, and not from the user." }), image])
    };
    let parts: Vec<_> = results.iter().filter_map(parts).flatten().collect();
    (!parts.is_empty()).then(|| json!({ "role": "user", "content": parts }))
}

pub fn reply(json: &Value, body: &str) -> Option<Reply> {
    let choice = &json["choices"][0];
    let message = Some(&choice["message"]).filter(|message| message.is_object() && choice["error"].is_null())?;
    let finish = match text(&choice["finish_reason"]) {
        "error" | "abort" => return None,
        "" if text(&message["content"]).is_empty() && message["tool_calls"][0].is_null() => return None,
        "length" => Finish::CutOff,
        "content_filter" => Finish::Refused,
        _ => Finish::Done,
    };

    let mut replayed = message["tool_calls"].as_array().cloned().unwrap_or_default();
    let mut calls = Vec::new();
    for (index, sent) in replayed.iter_mut().enumerate() {
        let id = sent["id"].as_str().filter(|id| !id.is_empty()).map_or(format!("call_{index}"), str::to_owned);
        let function = sent.get_mut("function").filter(|function| function.is_object())?;
        let call = ToolCall::new(&id, text(&function["name"]), &function["arguments"]);
        // Some servers send an object here, and some refuse a history in which it is not valid JSON.
        if call.is_malformed() || text(&function["arguments"]).trim().is_empty() {
            function["arguments"] = Value::Object(call.arguments.clone()).to_string().into();
        }
        (sent["id"], sent["type"]) = (id.into(), "function".into());
        calls.push(call);
    }

    let raw_message = raw_json::member(raw_json::parts(raw_json::member(body, "choices")?).first()?, "message")?;
    let kept = ["content", "reasoning_content", "reasoning", "reasoning_details"];
    let kept: String =
        kept.iter().filter_map(|key| Some(format!(",\"{key}\":{}", raw_json::member(raw_message, key)?))).collect();
    Some(Reply {
        text: text_of(&message["content"]) + text(&message["refusal"]),
        reasoning: message["reasoning_content"].as_str().unwrap_or(text(&message["reasoning"])).into(),
        calls,
        finish,
        usage: openai_usage(&json["usage"], "prompt_tokens", "completion_tokens"),
        model: json["model"].as_str().map(Into::into),
        items: vec![format!("{{\"role\":\"assistant\"{kept},\"tool_calls\":{}}}", Value::Array(replayed))],
    })
}
