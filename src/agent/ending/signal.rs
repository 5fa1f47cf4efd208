//! What a server or a program said about the end of a turn, taken out of whatever it was wrapped in.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::util::pattern::pattern;

/// Gateways and CLIs quote one error within another. This is deeper than any of them goes.
const MAX_DEPTH: usize = 12;
/// The fields in which an error has a name for itself.
const CODE_FIELDS: [&str; 6] = ["code", "type", "name", "status", "error_code", "reason"];
/// The fields that hold its message, or another error.
const INNER_FIELDS: [&str; 9] =
    ["error", "message", "detail", "details", "data", "responseBody", "metadata", "raw", "violations"];

/// How CLIs quote a status, as in `unexpected status 413`, `API Error: 401` and `400: {`.
static QUOTED_STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\b(?:status|http|error):? )([45]\d\d)(?:$|[ :,)])"));
/// How Codex and Letta quote a finish reason.
static QUOTED_FINISH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:finish_reason|response returned, reason): (\w+)"));

#[derive(Debug, Default)]
pub struct Signal {
    /// Whether it came as an error, and not as part of a reply.
    pub(super) is_error: bool,
    pub(super) status: Option<u16>,
    /// The status of the response itself, which is 200 where the real one is in the body.
    response_status: Option<u16>,
    finish_reasons: Vec<String>,
    codes: Vec<String>,
    /// The outermost is first.
    messages: Vec<String>,
    /// The part of the request that the error is about.
    parameter: String,
}

impl Signal {
    /// A reply that ended for these reasons. Any that is not a string is passed over.
    pub fn of_reply<'a>(finish_reasons: impl IntoIterator<Item = &'a Value>) -> Self {
        finish_reasons.into_iter().fold(Self::default(), Self::with_finish_reason)
    }

    /// An HTTP error, or an error that came with the status 200.
    pub fn of_response(status: u16, body: &str) -> Self {
        let mut signal = Self { is_error: true, response_status: Some(status), ..Self::default() };
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Beside an error there may be a reply, whose words are the model's and could be anything.
        let error = [&json["choices"][0]["error"], &json["error"]].into_iter().find(|error| !error.is_null());
        signal.read(error.unwrap_or(&json), 0);
        // An error that is a mere string, such as `Bad Request`, can have the real message beside it.
        if error.is_some_and(Value::is_string) {
            signal.read(&json, 0);
        }
        if signal.messages.is_empty() && (signal.codes.is_empty() || error.is_none()) {
            signal.messages.push(error.map_or_else(|| body.trim().to_owned(), Value::to_string));
        }
        // OpenRouter puts the real status inside a 200.
        if status != 200 || signal.status.is_none() {
            signal.status = Some(status);
        }
        signal
    }

    /// A CLI's error, which is an object or a message.
    pub fn of_error(error: &Value) -> Self {
        let mut signal = Self { is_error: true, ..Self::default() };
        signal.read(error, 0);
        signal
    }

    /// Text in no known form. Any of its words could be a code, and a number in it could be anything.
    pub(super) fn of_free_text(text: &str) -> Self {
        let words = text.split_whitespace().flat_map(|word| word.split(['"', '\'', '=']));
        let codes = words.map(|word| word.trim_matches(|edge: char| edge.is_ascii_punctuation()).to_owned()).collect();
        let status = quoted_status(text).filter(|status| *status == 401);
        Self { is_error: true, status, codes, messages: vec![text.to_owned()], ..Self::default() }
    }

    pub fn with_finish_reason(mut self, reason: &Value) -> Self {
        if let Some(reason) = reason.as_str() {
            add_new(&mut self.finish_reasons, reason);
        }
        self
    }

    pub fn with_code(mut self, code: &Value) -> Self {
        if let Some(code) = code.as_str() {
            add_new(&mut self.codes, code);
        }
        self
    }

    pub fn with_status(mut self, status: &Value) -> Self {
        self.status = error_status(status).or(self.status);
        self
    }

    fn read(&mut self, error: &Value, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        match error {
            Value::String(message) => self.read_message(message, depth),
            Value::Array(errors) => errors.iter().for_each(|error| self.read(error, depth + 1)),
            Value::Object(_) => {
                self.read_own_fields(error);
                for field in INNER_FIELDS {
                    self.read(&error[field], depth + 1);
                }
            }
            _ => {}
        }
    }

    fn read_own_fields(&mut self, error: &Value) {
        for field in CODE_FIELDS {
            if let Some(code) = error[field].as_str()
                && !code.eq_ignore_ascii_case("error")
            {
                add_new(&mut self.codes, code);
            }
        }
        self.status = self.status.or(error_status(&error["statusCode"])).or(error_status(&error["code"]));
        if let Some(parameter) = error["param"].as_str() {
            self.parameter = parameter.to_owned();
        }
        // Servers that check a request with Pydantic name the bad field apart from the message.
        if let (Some(problem), Some(place)) = (error["msg"].as_str(), error["loc"].as_array()) {
            let field = place.last().and_then(Value::as_str).unwrap_or_default();
            add_new(&mut self.messages, &format!("{field}: {problem}"));
        }
        // OpenRouter's moderation and Google's daily quota show only in a field of their own.
        if error.get("flagged_input").is_some() {
            add_new(&mut self.codes, "flagged_input");
        }
        if error["quotaId"].as_str().is_some_and(|quota| quota.contains("PerDay")) {
            add_new(&mut self.codes, "daily_quota");
        }
    }

    /// A CLI's message often quotes the server's status and its JSON.
    fn read_message(&mut self, message: &str, depth: usize) {
        let start = message.find('{').unwrap_or(message.len());
        let (words, rest) = message.split_at(start);
        self.status = self.status.or(quoted_status(words));
        if let Some(found) = QUOTED_FINISH.captures(words) {
            add_new(&mut self.finish_reasons, &found[1]);
        }

        let mut documents = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match documents.next() {
            Some(Ok(quoted)) if INNER_FIELDS.iter().any(|field| !quoted[field].is_null()) => {
                if words.contains(char::is_alphabetic) {
                    add_new(&mut self.messages, words.trim());
                }
                self.read(&quoted, depth + 1);
            }
            _ => add_new(&mut self.messages, message.trim()),
        }
    }

    /// Google gives two in one, as in `function_call_filter: MALFORMED_FUNCTION_CALL`.
    pub(super) fn has_finish_reason(&self, wanted: &str) -> bool {
        self.finish_reasons.iter().flat_map(|reason| reason.split(':')).any(|reason| is_name(reason, wanted))
    }

    pub(super) fn has_code(&self, wanted: &str) -> bool {
        self.codes.iter().any(|code| is_name(code, wanted))
    }

    pub(super) fn says(&self, phrase: &str) -> bool {
        let mut own_words = self.messages.iter().chain([&self.parameter]).map(|message| without_echo(message));
        own_words.any(|words| has_phrase(&words.to_lowercase(), phrase))
    }

    /// The status and the messages, or else the names that it gave.
    pub(super) fn describe(&self) -> String {
        let names = self.names();
        let words = match (self.messages.is_empty(), names.is_empty()) {
            (false, _) => self.messages.join(" "),
            (true, false) => names,
            (true, true) => "it gave no reason".to_owned(),
        };
        match self.response_status.or(self.status) {
            Some(status) if self.response_status.is_some() || quoted_status(&words).is_none() => {
                format!("HTTP {status}: {words}")
            }
            _ => words,
        }
    }

    /// Its finish reasons and codes, and then the status and messages if it has any.
    pub(super) fn in_full(&self) -> String {
        match self.names() {
            names if self.messages.is_empty() => names,
            names if names.is_empty() => self.describe(),
            names => format!("{names}: {}", self.describe()),
        }
    }

    fn names(&self) -> String {
        [&self.finish_reasons[..], &self.codes].concat().join(", ")
    }
}

/// vLLM's message goes on to quote the request, whose words are the model's or the skill's.
fn without_echo(message: &str) -> &str {
    message.split_once("'input':").map_or(message, |(own_words, _)| own_words)
}

fn add_new(list: &mut Vec<String>, item: &str) {
    if !item.is_empty() && !list.iter().any(|earlier| earlier == item) {
        list.push(item.to_owned());
    }
}

fn error_status(value: &Value) -> Option<u16> {
    let status = u16::try_from(value.as_u64()?).ok()?;
    (400..600).contains(&status).then_some(status)
}

fn quoted_status(text: &str) -> Option<u16> {
    QUOTED_STATUS.captures(text)?[1].parse().ok()
}

fn is_name(given: &str, wanted: &str) -> bool {
    given.trim().replace('-', "_").eq_ignore_ascii_case(wanted)
}

/// Whether `phrase` is in `text`, and not as part of a longer word, name or path.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let joins = |character: char| character.is_alphanumeric() || "_-/".contains(character);
    text.match_indices(phrase).any(|(start, _)| {
        let after = &text[start + phrase.len()..];
        // A full stop joins only if more of the name follows it.
        let after = after.strip_prefix('.').unwrap_or(after);
        !text[..start].ends_with(joins) && !after.starts_with(joins)
    })
}
