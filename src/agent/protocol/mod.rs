//! The three wire formats, behind one conversation that is only ever added to.

mod anthropic;
mod chat;
mod responses;

use serde_json::{Value, json};

use super::failure::Failure;
use super::toolbox::{Definition, Output};
use crate::record::Usage;
use crate::record::trajectory::ToolCall;
use crate::util::named::named_enum;
use crate::util::text::clip;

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
    pub tools: Vec<Definition>,
    /// JSON texts. The model's own are kept as they came, since signatures and caches depend on them.
    pub history: Vec<String>,
}

pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    pub finish: Finish,
    pub usage: Usage,
    pub model: Option<String>,
    /// What to add to the history.
    pub items: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    Done,
    /// The server wants the reply sent back, to go on with it.
    Paused,
    /// The model or its filter declined. No call is run.
    Refused,
    CutOff,
    ContextFull,
}

impl Protocol {
    pub fn default_url(self) -> &'static str {
        if self == Self::Anthropic { "https://api.anthropic.com" } else { "https://api.openai.com" }
    }

    pub fn key_variable(self) -> &'static str {
        if self == Self::Anthropic { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" }
    }

    /// The endpoint under a base path, which may or may not end in `/v1`.
    pub fn path(self, base: &str) -> String {
        let base = base.trim_end_matches('/');
        let version = if base.is_empty() || (self == Self::Anthropic && !base.ends_with("/v1")) { "/v1" } else { "" };
        let endpoint = match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
        };
        format!("{base}{version}/{endpoint}")
    }

    pub fn headers(self, key: &str, api_version: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = vec![("content-type", "application/json".into())];
        let credential = if self == Self::Anthropic {
            headers.push(("anthropic-version", api_version.unwrap_or("2023-06-01").into()));
            ("x-api-key", key.into())
        } else {
            ("authorization", format!("Bearer {key}"))
        };
        headers.extend((!key.is_empty()).then_some(credential));
        headers
    }

    /// Anything that is not a whole reply is a failure, so that it can never be graded.
    pub fn reply(self, status: u16, body: &str) -> Result<Reply, Failure> {
        let json: Option<Value> = serde_json::from_str(body).ok();
        if status != 200 || json.as_ref().is_some_and(|json| !json["error"].is_null()) {
            return Err(Failure::from_response(status, body));
        }
        let reply = json.and_then(|json| match self {
            Self::Chat => chat::reply(&json, body),
            Self::Responses => responses::reply(&json, body),
            Self::Anthropic => anthropic::reply(&json, body),
        });
        reply.ok_or_else(|| {
            Failure::passing(format!("HTTP 200 without a finished {self} reply: {}", clip(body.trim(), 200)))
        })
    }
}

impl Conversation<'_> {
    pub fn add_user(&mut self, text: &str) {
        self.history.push(json!({ "role": "user", "content": text }).to_string());
    }

    pub fn add_results(&mut self, results: &[(&str, Output)]) {
        let each =
            |item: fn(&str, &Output) -> Value| results.iter().map(|(id, output)| item(id, output)).collect::<Vec<_>>();
        let items = match self.protocol {
            Protocol::Chat => each(chat::result).into_iter().chain(chat::images(results)).collect(),
            Protocol::Responses => each(responses::result),
            Protocol::Anthropic if results.is_empty() => Vec::new(),
            Protocol::Anthropic => vec![json!({ "role": "user", "content": each(anthropic::result) })],
        };
        self.history.extend(items.iter().map(Value::to_string));
    }

    pub fn request(&self) -> String {
        let system = json!({ "role": "system", "content": self.system });
        let (mut settings, history_key, first) = match self.protocol {
            Protocol::Chat => (chat::settings(self), "messages", format!("{system},")),
            Protocol::Responses => (responses::settings(self), "input", String::new()),
            Protocol::Anthropic => (anthropic::settings(self), "messages", String::new()),
        };
        // Some servers refuse an empty list of tools.
        let is_set = |value: &Value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty());
        settings.as_object_mut().into_iter().for_each(|settings| settings.retain(|_, value| is_set(value)));
        format!("{{\"{history_key}\":[{first}{}],{}", self.history.join(","), &settings.to_string()[1..])
    }
}

/// The texts at `key` in those of `items` that are of type `kind`.
fn texts(items: &Value, kind: &str, key: &str) -> String {
    let items = items.as_array().into_iter().flatten().filter(|item| item["type"] == kind);
    items.filter_map(|item| item[key].as_str()).collect::<Vec<_>>().join("\n")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// OpenAI's two formats count alike, under other names: both totals include their details.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Usage {
    let (input_details, output_details) = (&usage[format!("{input}_details")], &usage[format!("{output}_details")]);
    Usage {
        cached_tokens: input_details["cached_tokens"].as_u64(),
        cache_write_tokens: input_details["cache_write_tokens"].as_u64(),
        reasoning_tokens: output_details["reasoning_tokens"].as_u64(),
        ..Usage::of_tokens(usage[input].as_u64(), usage[output].as_u64())
    }
}
