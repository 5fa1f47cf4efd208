//! The scripted server's side of each protocol. Every reply counts 100 input tokens, 60 of them
//! cached, and 20 output tokens, 5 of them reasoning, in that provider's own way.

use serde_json::{Value, json};

use super::server::{Reply, Request};

/// Stands for a signed block. Parsing and writing it again would change its key order and its number.
pub const REASONING: &str = r#""z":1.50,"a":"opaque""#;

const JSON: &str = "content-type: application/json\r\n";
const EVENTS: &str = "content-type: text/event-stream\r\n";

struct Turn {
    text: String,
    /// An id, a name and arguments.
    calls: Vec<(String, String, Value)>,
    cut_off: bool,
    /// It takes the place of the usual finish reason.
    reason: Option<&'static str>,
    model: &'static str,
    /// What the token counts are multiplied by.
    share: u64,
    id: usize,
}

impl Turn {
    fn has_text(&self) -> bool {
        self.calls.is_empty() && self.share > 0
    }

    fn counts(&self, usage: Value) -> Value {
        match usage {
            Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, self.counts(value))).collect(),
            count => json!(count.as_u64().unwrap() * self.share),
        }
    }
}

pub fn results(request: &Value) -> Vec<String> {
    fn items(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten()
    }
    let history = ["messages", "input", "contents"].iter().flat_map(|key| items(&request[key]));
    let parts = history.flat_map(|item| items(&item["content"]).chain(items(&item["parts"])).chain([item]));
    let results = parts.filter_map(|part| match (part["role"].as_str(), part["type"].as_str()) {
        (Some("tool"), _) | (_, Some("tool_result")) => Some(&part["content"]),
        (_, Some("function_call_output")) => Some(&part["output"]),
        _ => part.get("functionResponse"),
    });
    results.map(|result| result.as_str().map_or_else(|| result.to_string(), Into::into)).collect()
}

/// What some CLIs ask before they start.
pub fn side_request(request: &Request) -> Option<Reply> {
    request.json.is_null().then(|| Reply::Http(200, JSON, json!({"data": [{"id": "scripted"}]}).to_string()))
}

pub fn respond(request: &Request, reply: Reply) -> (u16, &'static str, String) {
    let id = request.results.len();
    let mut turn =
        Turn { text: String::new(), calls: Vec::new(), cut_off: false, reason: None, model: "scripted", share: 1, id };
    let mut calls = Vec::new();
    match reply {
        Reply::Say(text) => turn.text = text,
        Reply::Call(all) => calls = all,
        Reply::CutOff(name, arguments) => {
            calls.push((name, arguments));
            turn.cut_off = true;
        }
        Reply::Ended(text, reason) => {
            turn.text = text.into();
            turn.reason = Some(reason);
        }
        Reply::Empty => turn.share = 0,
        Reply::SayAs(text, model) => {
            turn.text = text.into();
            turn.model = model;
        }
        Reply::Http(..) | Reply::Cut | Reply::Hang => unreachable!(),
    }
    turn.calls = (id..).zip(calls).map(|(id, (name, arguments))| (format!("call_{id}"), name, arguments)).collect();
    let stream = request.json["stream"] == true;
    let events = match &request.path {
        path if path.contains("/chat/completions") => chat(turn, stream),
        path if path.contains("/responses") => responses(turn, stream),
        path if path.contains("/messages") => messages(turn, stream),
        _ => gemini(turn),
    };
    if let [whole] = &events[..]
        && !stream
        && !request.path.contains("alt=sse")
    {
        return (200, JSON, whole.to_string().replace(r#""signed":null"#, REASONING));
    }
    let event = |event: &Value| {
        event["type"].as_str().map(|kind| format!("event: {kind}\n")).unwrap_or_default()
            + &format!("data: {event}\n\n")
    };
    let end = if request.path.contains("/chat/") { "data: [DONE]\n\n" } else { "" };
    (200, EVENTS, events.iter().map(event).collect::<String>() + end)
}

fn as_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), Into::into)
}

fn chat(turn: Turn, stream: bool) -> Vec<Value> {
    let call = |(index, (id, name, arguments)): (usize, &(_, _, _))| json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}});
    let mut message = json!({"role": "assistant", "content": turn.text});
    if !turn.calls.is_empty() {
        message["tool_calls"] = turn.calls.iter().enumerate().map(call).collect();
    }
    if !stream {
        message["reasoning_details"] = json!([{"signed": null}]);
    }
    let finish = if turn.cut_off {
        "length"
    } else if turn.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    vec![json!({
        "id": format!("reply_{}", turn.id), "object": "chat.completion", "created": 1, "model": turn.model,
        "choices": [{"index": 0, if stream { "delta" } else { "message" }: message, "finish_reason": turn.reason.unwrap_or(finish)}],
        "usage": turn.counts(json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120,
            "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 5}})),
    })]
}

fn responses(turn: Turn, stream: bool) -> Vec<Value> {
    let call = |(id, name, arguments): &(_, String, _)| {
        let mut call = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": as_text(arguments)});
        // Codex offers an MCP server's tools in a namespace.
        if let Some((namespace, name)) = name.split_once("::") {
            call["namespace"] = namespace.into();
            call["name"] = name.into();
        }
        call
    };
    let mut output: Vec<_> =
        (!stream).then(|| json!({"type": "reasoning", "summary": [], "signed": null})).into_iter().collect();
    output.extend(turn.calls.iter().map(call));
    output.extend(turn.has_text().then(
        || json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}),
    ));
    let reason = turn.reason.or(turn.cut_off.then_some("max_output_tokens"));
    let status = if reason.is_some() { "incomplete" } else { "completed" };
    let response = json!({
        "id": format!("reply_{}", turn.id), "model": turn.model, "output": output, "error": null,
        "status": status,
        "incomplete_details": reason.map(|reason| json!({"reason": reason})),
        "usage": turn.counts(json!({"input_tokens": 100, "output_tokens": 20, "total_tokens": 120,
            "input_tokens_details": {"cached_tokens": 60}, "output_tokens_details": {"reasoning_tokens": 5}})),
    });
    if !stream {
        return vec![response];
    }
    let items = output.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    items.chain([json!({"type": format!("response.{status}"), "response": response})]).collect()
}

fn messages(turn: Turn, stream: bool) -> Vec<Value> {
    let mut content: Vec<_> =
        (!stream).then(|| json!({"type": "thinking", "thinking": "", "signed": null})).into_iter().collect();
    content.extend(
        turn.calls.iter().map(|(id, name, input)| json!({"type": "tool_use", "id": id, "name": name, "input": input})),
    );
    content.extend(turn.has_text().then(|| json!({"type": "text", "text": turn.text})));
    let stop = if turn.cut_off {
        "max_tokens"
    } else if turn.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let stop = turn.reason.unwrap_or(stop);
    let usage = turn.counts(json!({"input_tokens": 40, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 0, "output_tokens": 20, "output_tokens_details": {"thinking_tokens": 5}}));
    let message = |content: &[Value], stop: Option<&str>| json!({"id": format!("reply_{}", turn.id), "type": "message", "role": "assistant", "model": turn.model, "content": content, "stop_reason": stop, "usage": usage});
    if !stream {
        return vec![message(&content, Some(stop))];
    }
    let mut events = vec![json!({"type": "message_start", "message": message(&[], None)})];
    for (index, mut block) in content.into_iter().enumerate() {
        let delta = match block["type"] == "text" {
            true => json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}),
            false => {
                json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
            }
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn gemini(turn: Turn) -> Vec<Value> {
    let mut parts: Vec<_> =
        turn.calls.iter().map(|(_, name, args)| json!({"functionCall": {"name": name, "args": args}})).collect();
    parts.extend((!turn.text.is_empty()).then(|| json!({"text": turn.text})));
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": turn.reason.unwrap_or("STOP")}],
        "modelVersion": turn.model,
        "usageMetadata": turn.counts(json!({"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 120})),
    })]
}
