//! OpenAI Responses, without state on the server.

use serde_json::{Value, json};

use super::{AnsweredCall, Conversation, Reply, ToolSpec, join_request, joined_texts, openai_usage};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::{items_of_type, text};
use crate::record::trajectory::ToolCall;
use crate::util::hash::{digest, hex};
use crate::util::raw_json;

pub fn request_body(conversation: &Conversation) -> String {
    let tools: Vec<_> = conversation.tools.iter().map(describe_tool).collect();
    let settings = json!({
        "model": conversation.model,
        "instructions": conversation.system,
        "tools": tools,
        "reasoning": conversation.effort.map(|effort| json!({ "effort": effort })),
        "max_output_tokens": conversation.reply_tokens,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": hex(&digest([conversation.system])[..16]),
    });
    join_request("input", &conversation.history.joined(), settings)
}

fn describe_tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        "strict": false,
    })
}

pub fn result_items(calls: &[AnsweredCall]) -> Vec<Value> {
    calls.iter().map(result_item).collect()
}

fn result_item(call: &AnsweredCall) -> Value {
    let output = &call.output;
    let content = match &output.image {
        Some(image) => {
            json!([{ "type": "input_text", "text": output.text }, { "type": "input_image", "image_url": image.url() }])
        }
        None => json!(output.text),
    };
    json!({ "type": "function_call_output", "call_id": call.id(), "output": content })
}

/// `json` is `body`, parsed. `None` if it is not a reply.
pub fn parse_reply(json: &Value, body: &str) -> Option<Reply> {
    let output = &json["output"];
    if !output.is_array() || !json["status"].is_string() {
        return None;
    }
    let mut signal = Signal::of_reply([&json["status"], &json["incomplete_details"]["reason"]]);
    for message in items_of_type(output, "message") {
        if let Some(refusal) = items_of_type(&message["content"], "refusal").next() {
            signal = signal.with_finish_reason(&refusal["type"]);
        }
    }
    let messages: Vec<_> = items_of_type(output, "message").map(message_text).collect();
    let raw_items = raw_json::parts(raw_json::member(body, "output")?);
    Some(Reply {
        text: messages.join("\n"),
        reasoning: items_of_type(output, "reasoning").map(reasoning_text).collect(),
        calls: items_of_type(output, "function_call").map(parse_call).collect(),
        end: TurnEnd::of(&signal),
        usage: openai_usage(&json["usage"], "input_tokens", "output_tokens"),
        model: json["model"].as_str().map(Into::into),
        history_items: raw_items.into_iter().map(Into::into).collect(),
    })
}

fn message_text(item: &Value) -> String {
    joined_texts(&item["content"], "output_text", "text") + &joined_texts(&item["content"], "refusal", "refusal")
}

fn reasoning_text(item: &Value) -> String {
    joined_texts(&item["summary"], "summary_text", "text")
}

fn parse_call(item: &Value) -> ToolCall {
    ToolCall::new(text(&item["call_id"]), text(&item["name"]), &item["arguments"])
}
