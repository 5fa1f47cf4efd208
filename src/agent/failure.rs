//! Sorts a model server's errors by what should be done about them.

use serde_json::Value;

use super::Stop;
use crate::record::Limit;
use crate::util::text::clip;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Retry,
    /// Retry, with fewer requests at once.
    SlowDown,
    /// This request will never work, but other trials' may.
    GiveUp,
    /// The conversation has outgrown the model, which is the trial's own limit.
    ContextFull,
    /// The whole run must stop. It holds what the user should do.
    StopRun(&'static str),
}

#[derive(Debug)]
pub struct Failure {
    pub remedy: Remedy,
    pub message: String,
}

const SPENT: [&str; 9] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_not_active",
    "billing_error",
    "credit balance is too low",
    "api usage limits",
    "spend limit",
];
const CONTEXT: [&str; 7] = [
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "maximum context length",
    "context window",
    "context size",
    "request_too_large",
];

impl Failure {
    pub fn passing(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::Retry, message: message.into() }
    }

    /// An HTTP error, or an `error` object that came with status 200.
    pub fn from_response(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let message = error["message"].as_str().or(error.as_str()).or(json["message"].as_str()).unwrap_or(body);
        // OpenRouter puts the real status inside a 200.
        let code = error["code"].as_u64().filter(|code| status == 200 && (400..600).contains(code));
        let says = |signs: &[&str]| says(body, signs);
        let remedy = match code.unwrap_or(status.into()) {
            402 => Remedy::StopRun("add credit or raise the quota"),
            ..500 if says(&SPENT) => Remedy::StopRun("add credit or raise the quota"),
            401 | 403 => Remedy::StopRun("check the key and what it may use"),
            300..400 | 404 => Remedy::StopRun("check the model's name and --base-url"),
            ..500 if says(&["model_not_found", "not a valid model"]) => Remedy::StopRun("check the model's name"),
            429 | 529 => Remedy::SlowDown,
            413 => Remedy::ContextFull,
            ..500 if says(&CONTEXT) => Remedy::ContextFull,
            200 if says(&["rate_limit", "overloaded"]) => Remedy::SlowDown,
            200 | 408 | 409 | 500.. => Remedy::Retry,
            _ => Remedy::GiveUp,
        };
        Self { remedy, message: format!("HTTP {status}: {}", clip(message.trim(), 400)) }
    }
}

/// The trial's own limit that an agent's failure event describes, if it does.
pub fn limit_in(message: &str) -> Option<Limit> {
    let limits =
        [(Limit::Context, &CONTEXT[..]), (Limit::OutputTokens, &["max_output_tokens", "output token maximum"])];
    limits.into_iter().find(|(_, signs)| says(message, signs)).map(|(limit, _)| limit)
}

/// What to make of any other message with which an agent's own program gave up.
pub fn fault_for(message: &str) -> Stop {
    const LOGIN: [&str; 8] = [
        "unauthorized",
        "authenticat",
        "invalid api key",
        "api key not valid",
        "/login",
        "model_not_found",
        "modelnotfound",
        "usage limit",
    ];
    let status_401 =
        message.split_whitespace().any(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()) == "401");
    let shown = clip(message.trim(), 400);
    if status_401 || says(message, &SPENT) || says(message, &LOGIN) {
        Stop::Fatal(format!("{shown}; check the key, its quota and the model's name"))
    } else {
        Stop::Fault(shown)
    }
}

fn says(text: &str, signs: &[&str]) -> bool {
    let lower = text.to_lowercase();
    signs.iter().any(|sign| lower.contains(sign))
}
