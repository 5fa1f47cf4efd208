//! OpenAI Responses, without state on the server.

use serde_json::{Value, json};

use super::{Conversation, Finish, Output, Reply, openai_usage, text, texts};
use crate::record::trajectory::ToolCall;
use crate::util::hash::{digest, hex};
use crate::util::raw_json;

pub fn settings(conversation: &Conversation) -> Value {
    let tools = conversation.tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
    });
    json!({
        "model": conversation.model,
        "instructions": conversation.system,
        "tools": tools.collect::<Vec<_>>(),
        "reasoning": conversation.effort.map(|effort| json!({ "effort": effort })),
        "max_output_tokens": conversation.reply_tokens,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": hex(&digest([conversation.system])[..16]),
    })
}

pub fn result(id: &str, output: &Output) -> Value {
    let content = output.image.as_ref().map_or(json!(output.text), |image| {
        json!([{ "type": "input_text", "text": output.text }, { "type": "input_image", "image_url": image.url() }])
    });
    json!({ "type": "function_call_output", "call_id": id, "output": content })
}

pub fn reply(json: &Value, body: &str) -> Option<Reply> {
    let finish = match (text(&json["status"]), text(&json["incomplete_details"]["reason"])) {
        ("completed", _) => Finish::Done,
        ("incomplete", "max_output_tokens" | "reasoning_deadline_exceeded") => Finish::CutOff,
        ("incomplete", "max_messages") => Finish::ContextFull,
        ("incomplete", "content_filter") => Finish::Refused,
        _ => return None,
    };
    let items = json["output"].as_array()?;
    let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
    let said =
        |item: &Value| texts(&item["content"], "output_text", "text") + &texts(&item["content"], "refusal", "refusal");
    Some(Reply {
        text: of_type("message").map(said).collect::<Vec<_>>().join("\n"),
        reasoning: of_type("reasoning").map(|item| texts(&item["summary"], "summary_text", "text")).collect(),
        calls: of_type("function_call")
            .map(|item| ToolCall::new(text(&item["call_id"]), text(&item["name"]), &item["arguments"]))
            .collect(),
        finish,
        usage: openai_usage(&json["usage"], "input_tokens", "output_tokens"),
        model: json["model"].as_str().map(Into::into),
        items: raw_json::parts(raw_json::member(body, "output")?).into_iter().map(Into::into).collect(),
    })
}
