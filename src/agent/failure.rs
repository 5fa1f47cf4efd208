//! Sorts the failures of model servers and of agents' programs by what should be done about them.

use serde_json::Value;

use super::Stop;
use crate::record::Limit;
use crate::util::error::Error;
use crate::util::text::clip;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Retry,
    /// Retry, with fewer requests at once.
    SlowDown,
    /// This request will never work, but other trials' may.
    GiveUp,
    /// The conversation has outgrown the model, which is a limit of the trial.
    ContextFull,
    /// The whole run must stop. It holds what the user should do.
    StopRun(&'static str),
}

/// A request to a model server that brought no reply.
#[derive(Debug)]
pub struct Failure {
    pub remedy: Remedy,
    pub message: String,
}

/// Why an agent's program did not see its trial through.
pub enum CliFailure {
    /// The program said so, in these words: its failed set-up's complaint, its failure event or its standard error.
    Reported(String),
    /// The harness could not prepare, start or watch the program.
    Harness(Error),
}

const MAX_MESSAGE_CHARACTERS: usize = 400;

// These are the words by which a server or a program shows the cause of a failure, in lower case.
const OUT_OF_CREDIT: [&str; 9] = [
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
const CONTEXT_FULL: [&str; 7] = [
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "maximum context length",
    "context window",
    "context size",
    "request_too_large",
];
const REPLY_TOO_LONG: [&str; 2] = ["max_output_tokens", "output token maximum"];
const UNKNOWN_MODEL: [&str; 2] = ["model_not_found", "not a valid model"];
const TOO_BUSY: [&str; 2] = ["rate_limit", "overloaded"];
const NO_ACCESS: [&str; 8] = [
    "unauthorized",
    "authenticat",
    "invalid api key",
    "api key not valid",
    "/login",
    "model_not_found",
    "modelnotfound",
    "usage limit",
];

impl Failure {
    /// A failure that may pass, so that the request is worth sending again.
    pub fn transient(message: impl Into<String>) -> Self {
        Self { remedy: Remedy::Retry, message: message.into() }
    }

    /// An HTTP error, or an `error` object that came with status 200.
    pub fn from_response(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let message = error["message"].as_str().or(error.as_str()).or(json["message"].as_str()).unwrap_or(body);
        let real_status = match error["code"].as_u64() {
            // OpenRouter puts the real status inside a 200.
            Some(code @ 400..600) if status == 200 => code,
            _ => status.into(),
        };
        Self { remedy: remedy_for(real_status, body), message: format!("HTTP {status}: {}", shortened(message)) }
    }
}

fn remedy_for(status: u64, body: &str) -> Remedy {
    match status {
        402 => Remedy::StopRun("add credit or raise the quota"),
        ..500 if mentions(body, &OUT_OF_CREDIT) => Remedy::StopRun("add credit or raise the quota"),
        401 | 403 => Remedy::StopRun("check the key and what it may use"),
        300..400 | 404 => Remedy::StopRun("check the model's name and --base-url"),
        ..500 if mentions(body, &UNKNOWN_MODEL) => Remedy::StopRun("check the model's name"),
        429 | 529 => Remedy::SlowDown,
        413 => Remedy::ContextFull,
        ..500 if mentions(body, &CONTEXT_FULL) => Remedy::ContextFull,
        200 if mentions(body, &TOO_BUSY) => Remedy::SlowDown,
        200 | 408 | 409 | 500.. => Remedy::Retry,
        _ => Remedy::GiveUp,
    }
}

/// The limit of the trial that an agent's failure event describes, if it does.
pub fn limit_in(message: &str) -> Option<Limit> {
    if mentions(message, &CONTEXT_FULL) {
        Some(Limit::Context)
    } else if mentions(message, &REPLY_TOO_LONG) {
        Some(Limit::OutputTokens)
    } else {
        None
    }
}

impl CliFailure {
    /// Only the program's words are searched for a cause. The harness's could hold any word, in a path for example.
    pub fn into_stop(self) -> Stop {
        match self {
            Self::Reported(words) if needs_a_person(&words) => {
                Stop::Fatal(format!("{}; check the key, its quota and the model's name", shortened(&words)))
            }
            Self::Reported(words) => Stop::Fault(shortened(&words)),
            Self::Harness(error) => Stop::Fault(shortened(&error.to_string())),
        }
    }
}

impl From<Error> for CliFailure {
    fn from(error: Error) -> Self {
        Self::Harness(error)
    }
}

/// Whether a program's words show that the key, the quota or the model's name will fail every trial.
fn needs_a_person(words: &str) -> bool {
    let is_401 = |word: &str| word.trim_matches(|edge: char| edge.is_ascii_punctuation()) == "401";
    words.split_whitespace().any(is_401) || mentions(words, &OUT_OF_CREDIT) || mentions(words, &NO_ACCESS)
}

fn mentions(text: &str, signs: &[&str]) -> bool {
    let lower_case = text.to_lowercase();
    signs.iter().any(|sign| lower_case.contains(sign))
}

fn shortened(message: &str) -> String {
    clip(message.trim(), MAX_MESSAGE_CHARACTERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_programs_words_can_stop_the_run() {
        let words = "cannot write /tmp/authentication/key.json";
        assert!(matches!(CliFailure::Reported(words.into()).into_stop(), Stop::Fatal(_)));
        assert_eq!(CliFailure::from(Error::environment(words)).into_stop(), Stop::Fault(words.into()));
    }
}
