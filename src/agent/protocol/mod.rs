//! The model APIs that the built-in agent speaks, behind one conversation.
//!
//! Each has a file with three functions: `request_body`, `result_items` and `parse_reply`. To add one, write such a
//! file and give it a variant of `Protocol`. The compiler then points to each `match` here that needs it.

mod anthropic;
mod chat;
mod history;
mod responses;

use serde_json::{Value, json};

use super::connection::{Address, Key, UsualVariables};
use super::ending::{Meaning, Signal, TurnEnd};
use super::json::items_of_type;
use super::toolbox::{ToolOutput, ToolSpec};
use crate::record::Usage;
use crate::record::trajectory::ToolCall;
use crate::util::named::named_enum;
use crate::util::text::clip;
pub use history::History;

named_enum! {
    pub enum Protocol {
        #[strum(serialize = "openai")]
        Chat,
        #[strum(serialize = "openai-responses")]
        Responses,
        Anthropic,
    }
}

pub struct Conversation<'a> {
    pub protocol: Protocol,
    pub model: &'a str,
    pub effort: Option<&'a str>,
    pub token_field: Option<&'a str>,
    pub reply_tokens: u64,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub history: History,
}

pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    pub end: TurnEnd,
    pub usage: Usage,
    pub model: Option<String>,
    /// What to add to the history.
    pub history_items: Vec<String>,
}

impl Reply {
    fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.reasoning.is_empty() && self.calls.is_empty()
    }
}

/// A tool call, and what the tool gave back.
pub struct AnsweredCall {
    pub call: ToolCall,
    pub output: ToolOutput,
}

impl AnsweredCall {
    fn id(&self) -> &str {
        &self.call.tool_call_id
    }
}

impl Protocol {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "https://api.openai.com",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    pub fn usual_variables(self) -> UsualVariables<'static> {
        match self {
            Self::Chat | Self::Responses => UsualVariables {
                base_url: Some("OPENAI_BASE_URL"),
                key: Some("OPENAI_API_KEY"),
                ..UsualVariables::default()
            },
            Self::Anthropic => UsualVariables {
                base_url: Some("ANTHROPIC_BASE_URL"),
                key: Some("ANTHROPIC_API_KEY"),
                token: Some("ANTHROPIC_AUTH_TOKEN"),
                headers: Some("ANTHROPIC_CUSTOM_HEADERS"),
            },
        }
    }

    /// The endpoint under a base URL, which may or may not end in `/v1`, or in the endpoint itself.
    pub fn endpoint_path(self, address: &Address) -> String {
        let base = address.base_path();
        let lacks_version = match self {
            _ if address.names_endpoint() => false,
            Self::Chat | Self::Responses => base.is_empty(),
            Self::Anthropic => !base.ends_with("/v1"),
        };
        let version = if lacks_version { "/v1" } else { "" };
        let endpoint = match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
        };
        format!("{base}{version}/{endpoint}")
    }

    pub fn headers(self, key: Option<&Key>, api_version: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = vec![("content-type", "application/json".into())];
        if self == Self::Anthropic {
            headers.push(("anthropic-version", api_version.unwrap_or("2023-06-01").into()));
        }
        match key {
            Some(key) if self == Self::Anthropic && !key.is_bearer_token => {
                headers.push(("x-api-key", key.value.clone()));
            }
            Some(key) => headers.push(("authorization", format!("Bearer {}", key.value))),
            None => {}
        }
        headers
    }

    fn result_items(self, calls: &[AnsweredCall]) -> Vec<Value> {
        match self {
            Self::Chat => chat::result_items(calls),
            Self::Responses => responses::result_items(calls),
            Self::Anthropic => anthropic::result_items(calls),
        }
    }

    /// The error is for an ending that brought no reply, or one that is worth asking for again.
    pub fn parse_reply(self, status: u16, body: &str) -> Result<Reply, TurnEnd> {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let choice = &json["choices"][0];
        if status != 200 || !json["error"].is_null() || !choice["error"].is_null() {
            let signal = Signal::of_response(status, body).with_finish_reason(&choice["native_finish_reason"]);
            return Err(TurnEnd::of(&signal));
        }
        let reply = match self {
            Self::Chat => chat::parse_reply(&json, body),
            Self::Responses => responses::parse_reply(&json, body),
            Self::Anthropic => anthropic::parse_reply(&json, body),
        };
        let Some(mut reply) = reply else {
            let start = clip(body.trim(), 200);
            return Err(TurnEnd::passing(format!("HTTP 200 without a finished {self} reply: {start}")));
        };
        if reply.end.meaning == Meaning::Passing {
            let reason = format!("the server broke off its reply: {}", reply.end.reason);
            return Err(TurnEnd { reason, ..reply.end });
        }
        if reply.is_empty() {
            reply.end = reply.end.of_empty_reply(&reply.usage);
        }
        if reply.end.meaning == Meaning::Passing { Err(reply.end) } else { Ok(reply) }
    }
}

impl Conversation<'_> {
    pub fn request_body(&self) -> String {
        match self.protocol {
            Protocol::Chat => chat::request_body(self),
            Protocol::Responses => responses::request_body(self),
            Protocol::Anthropic => anthropic::request_body(self),
        }
    }
}

/// A JSON object with `history` as a list under `history_key`, and then those of `settings` that are set.
///
/// It is put together as text, so that the history keeps its bytes.
fn join_request(history_key: &str, history: &str, mut settings: Value) -> String {
    if let Value::Object(settings) = &mut settings {
        // Some servers refuse an empty list of tools.
        settings.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    let settings = settings.to_string();
    let after_opening_brace = &settings[1..];
    format!("{{\"{history_key}\":[{history}],{after_opening_brace}")
}

/// The texts under `key` in those of `items` that have the type `item_type`, one a line.
fn joined_texts(items: &Value, item_type: &str, key: &str) -> String {
    let texts: Vec<_> = items_of_type(items, item_type).filter_map(|item| item[key].as_str()).collect();
    texts.join("\n")
}

/// OpenAI's two formats count alike, under other names: both totals include their details.
fn openai_usage(usage: &Value, input_key: &str, output_key: &str) -> Usage {
    let input_details = &usage[format!("{input_key}_details")];
    let output_details = &usage[format!("{output_key}_details")];
    let stated = Usage {
        cached_tokens: input_details["cached_tokens"].as_u64(),
        cache_write_tokens: input_details["cache_write_tokens"].as_u64(),
        reasoning_tokens: output_details["reasoning_tokens"].as_u64(),
        ..Usage::of_tokens(usage[input_key].as_u64(), usage[output_key].as_u64())
    };
    stated.with_total(usage["total_tokens"].as_u64())
}
