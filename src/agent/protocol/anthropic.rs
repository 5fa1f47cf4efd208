//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Conversation, Finish, Output, Reply, text, texts};
use crate::record::Usage;
use crate::record::trajectory::ToolCall;
use crate::util::raw_json;

pub fn settings(conversation: &Conversation) -> Value {
    let tools = conversation
        .tools
        .iter()
        .map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }));
    let cache = json!({ "type": "ephemeral" });
    json!({
        "model": conversation.model,
        "max_tokens": conversation.reply_tokens,
        // One mark for what trials share, and one that follows the end of the history.
        "system": [{ "type": "text", "text": conversation.system, "cache_control": cache }],
        "cache_control": cache,
        "tools": tools.collect::<Vec<_>>(),
        "thinking": conversation.effort.map(|_| json!({ "type": "adaptive" })),
        "output_config": conversation.effort.map(|effort| json!({ "effort": effort })),
    })
}

pub fn result(id: &str, output: &Output) -> Value {
    let content = output.image.as_ref().map_or(json!(output.text), |image| {
        let source = json!({ "type": "base64", "media_type": image.media_type, "data": image.base64 });
        json!([{ "type": "text", "text": output.text }, { "type": "image", "source": source }])
    });
    json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": output.is_error })
}

pub fn reply(json: &Value, body: &str) -> Option<Reply> {
    let finish = match json["stop_reason"].as_str()? {
        "schema_enforcement_failed" => return None,
        "max_tokens" => Finish::CutOff,
        "model_context_window_exceeded" => Finish::ContextFull,
        "pause_turn" => Finish::Paused,
        "refusal" => Finish::Refused,
        _ => Finish::Done,
    };
    let calls = json["content"].as_array()?.iter().filter(|block| block["type"] == "tool_use");
    let count = |key: &str| json["usage"][key].as_u64();
    let usage = Usage {
        reasoning_tokens: json["usage"]["output_tokens_details"]["thinking_tokens"].as_u64(),
        ..Usage::of_disjoint(
            count("input_tokens"),
            count("cache_read_input_tokens"),
            count("cache_creation_input_tokens"),
            count("output_tokens"),
        )
    };
    Some(Reply {
        text: texts(&json["content"], "text", "text"),
        reasoning: texts(&json["content"], "thinking", "thinking"),
        calls: calls.map(|block| ToolCall::new(text(&block["id"]), text(&block["name"]), &block["input"])).collect(),
        finish,
        usage,
        model: json["model"].as_str().map(Into::into),
        items: vec![format!("{{\"role\":\"assistant\",\"content\":{}}}", raw_json::member(body, "content")?)],
    })
}
