//! Anthropic Messages.

use serde_json::{Value, json};

use super::{AnsweredCall, Conversation, Reply, ToolSpec, join_request, joined_texts};
use crate::agent::ending::{Signal, TurnEnd};
use crate::agent::json::{items_of_type, text};
use crate::record::Usage;
use crate::record::trajectory::ToolCall;
use crate::util::raw_json;

pub fn request_body(conversation: &Conversation) -> String {
    let tools: Vec<_> = conversation.tools.iter().map(describe_tool).collect();
    let cache_mark = json!({ "type": "ephemeral" });
    let mut settings = json!({
        "model": conversation.model,
        "max_tokens": conversation.reply_tokens,
        // There is one mark for what trials share, and one that follows the end of the history.
        "system": [{ "type": "text", "text": conversation.system, "cache_control": cache_mark }],
        "cache_control": cache_mark,
        "tools": tools,
    });
    if let Some(effort) = conversation.effort {
        settings["thinking"] = json!({ "type": "adaptive" });
        settings["output_config"] = json!({ "effort": effort });
    }
    join_request("messages", &conversation.history.joined(), settings)
}

fn describe_tool(spec: &ToolSpec) -> Value {
    json!({ "name": spec.name, "description": spec.description, "input_schema": spec.parameters })
}

/// All the results of a reply's calls go into one message.
pub fn result_items(calls: &[AnsweredCall]) -> Vec<Value> {
    if calls.is_empty() {
        return Vec::new();
    }
    let blocks: Vec<_> = calls.iter().map(result_block).collect();
    vec![json!({ "role": "user", "content": blocks })]
}

fn result_block(call: &AnsweredCall) -> Value {
    let output = &call.output;
    let content = match &output.image {
        Some(image) => {
            let source = json!({ "type": "base64", "media_type": image.media_type, "data": image.base64() });
            json!([{ "type": "text", "text": output.text }, { "type": "image", "source": source }])
        }
        None => json!(output.text),
    };
    json!({ "type": "tool_result", "tool_use_id": call.id(), "content": content, "is_error": output.is_error })
}

/// `json` is `body`, parsed. `None` if it is not a reply.
pub fn parse_reply(json: &Value, body: &str) -> Option<Reply> {
    let content = &json["content"];
    if !content.is_array() || !json["stop_reason"].is_string() {
        return None;
    }
    let raw_content = raw_json::member(body, "content")?;
    Some(Reply {
        text: joined_texts(content, "text", "text"),
        reasoning: joined_texts(content, "thinking", "thinking"),
        calls: items_of_type(content, "tool_use").map(parse_call).collect(),
        end: TurnEnd::of(&Signal::of_reply([&json["stop_reason"]])),
        usage: parse_usage(&json["usage"]),
        model: json["model"].as_str().map(Into::into),
        history_items: vec![format!("{{\"role\":\"assistant\",\"content\":{raw_content}}}")],
    })
}

fn parse_call(block: &Value) -> ToolCall {
    ToolCall::new(text(&block["id"]), text(&block["name"]), &block["input"])
}

fn parse_usage(usage: &Value) -> Usage {
    let tokens = Usage::of_disjoint(
        usage["input_tokens"].as_u64(),
        usage["cache_read_input_tokens"].as_u64(),
        usage["cache_creation_input_tokens"].as_u64(),
        usage["output_tokens"].as_u64(),
    );
    Usage { reasoning_tokens: usage["output_tokens_details"]["thinking_tokens"].as_u64(), ..tokens }
}
