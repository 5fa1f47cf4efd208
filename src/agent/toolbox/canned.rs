//! Answers a call of a tool whose result is written in a file.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::{Map, Value};

use crate::experiment::environment::CannedTool;
use crate::process::translator::CallOutcome;
use crate::util::encoding::decode_lossy;
use crate::util::pattern::pattern;
use crate::util::tree::Tree;

/// `{{input.FIELD}}`, or `{{file:PATH}}`, whose path may hold `{input.FIELD}`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{\s*(?:input\.([\w.-]+)|file:((?:[^{}]|\{input\.[\w.-]+\})+?))\s*\}\}"));
static IN_PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{input\.([\w.-]+)\}"));

pub fn call(tool: &CannedTool, fixtures: &Tree, arguments: Map<String, Value>) -> CallOutcome {
    let arguments = Value::Object(arguments);
    let failure = |text| CallOutcome { text, is_error: true };
    for (field, wanted) in &tool.expect {
        if !is_as_expected(argument(&arguments, field), wanted) {
            return CallOutcome::turned_down(&format!("`{field}` must be {wanted}"));
        }
    }

    let text_of_argument = |found: &Captures| as_text(argument(&arguments, &found[1]));
    let mut is_whole = true;
    // What is put in is not looked at again, so an agent's own text cannot name a file.
    let text = PLACEHOLDER.replace_all(&tool.result, |found: &Captures| {
        let Some(path) = found.get(2) else { return text_of_argument(found) };
        let file = fixtures.open(IN_PATH.replace_all(path.as_str(), &text_of_argument).trim());
        is_whole &= file.is_some();
        file.map(|file| decode_lossy(&file.bytes)).unwrap_or_default()
    });
    if !is_whole {
        return failure("Nothing was found for these arguments.".into());
    }
    CallOutcome { text: text.into_owned(), is_error: tool.is_error }
}

/// `field` may lead into objects, as `user.name` does.
fn argument<'a>(arguments: &'a Value, field: &str) -> &'a Value {
    field.split('.').fold(arguments, |value, key| &value[key])
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn is_as_expected(value: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Array(choices) => choices.contains(value),
        Value::String(word) => match word.as_str() {
            "string" => value.is_string(),
            "number" => value.is_number(),
            "integer" => value.is_i64() || value.is_u64(),
            "boolean" => value.is_boolean(),
            "array" => value.is_array(),
            "object" => value.is_object(),
            _ => match word.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).map(Regex::new) {
                Some(Ok(pattern)) => pattern.is_match(&as_text(value)),
                _ => value == wanted,
            },
        },
        _ => value == wanted,
    }
}
