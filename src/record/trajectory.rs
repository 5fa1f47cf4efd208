//! What an agent did, in the Agent Trajectory Interchange Format (ATIF).
//!
//! ATIF refuses unknown keys, so anything of our own goes into `extra`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::record::Usage;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trajectory {
    #[serde(default = "schema_version")]
    pub schema_version: String,
    pub agent: AgentInfo,
    pub steps: Vec<Step>,
    /// Fields that are kept without being used, such as `session_id` and `final_metrics`.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// How the result starts of a call that needed confirming, and that the case does not approve.
pub const NOT_APPROVED: &str = "The user did not approve this call";

fn schema_version() -> String {
    "ATIF-v1.8".into()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentInfo {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Agent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub step_id: usize,
    pub source: Speaker,
    /// Text, or a list of content parts.
    pub message: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<Vec<ToolCall>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observation: Option<Observation>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool_call_id: String,
    pub function_name: String,
    pub arguments: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extra: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub results: Vec<ToolResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    #[serde(default)]
    pub source_call_id: Option<String>,
    #[serde(default)]
    pub content: Value,
    /// `is_error` is here when it is known.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extra: Value,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// The text of a string, or of a list of content parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        _ => String::new(),
    }
}

impl ToolCall {
    /// `arguments` is an object, or a string that should hold one. If it does not, it is kept in `extra`.
    pub fn new(id: &str, name: &str, arguments: &Value) -> Self {
        let parsed = match arguments {
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            other => other.clone(),
        };
        let mut call =
            Self { tool_call_id: id.into(), function_name: name.into(), arguments: Map::new(), extra: Value::Null };
        match parsed {
            Value::Object(arguments) => call.arguments = arguments,
            _ => call.extra = json!({ "malformed_arguments": arguments }),
        }
        call
    }

    pub fn is_malformed(&self) -> bool {
        self.extra.get("malformed_arguments").is_some()
    }

    /// Each argument as `NAME: VALUE`, in which a text is not escaped.
    pub fn argument_lines(&self) -> Vec<String> {
        let line = |(key, value): (&String, &Value)| match value {
            Value::String(text) => format!("{key}: {text}"),
            other => format!("{key}: {other}"),
        };
        self.arguments.iter().map(line).collect()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.arguments.get(key)?.as_str()
    }
}

impl Step {
    pub fn calls(&self) -> &[ToolCall] {
        self.tool_calls.as_deref().unwrap_or_default()
    }

    pub fn add_call(&mut self, call: ToolCall) {
        self.tool_calls.get_or_insert_default().push(call);
    }

    pub fn add_result(&mut self, call_id: &str, content: &str, is_error: Option<bool>) {
        let extra = is_error.map_or(Value::Null, |is_error| json!({ "is_error": is_error }));
        let result =
            ToolResult { source_call_id: Some(call_id.into()), content: content.into(), extra, rest: Map::new() };
        self.observation.get_or_insert_default().results.push(result);
    }

    pub fn result_of(&self, call: &ToolCall) -> Option<&ToolResult> {
        let results = &self.observation.as_ref()?.results;
        // A result that names no call belongs to the step's call if there is only one.
        let only = results.first().filter(|result| result.source_call_id.is_none() && self.calls().len() == 1);
        results.iter().find(|result| result.source_call_id.as_ref() == Some(&call.tool_call_id)).or(only)
    }

    pub fn set_usage(&mut self, usage: &Usage) {
        self.rest.insert("metrics".into(), metrics("", usage));
    }

    /// Notes the model that the server named in this reply.
    pub fn set_model(&mut self, name: &str) {
        self.rest.insert("model_name".into(), name.into());
    }

    fn model(&self) -> Option<&str> {
        self.rest.get("model_name")?.as_str().filter(|name| !name.is_empty())
    }

    fn edit_texts(&mut self, edit: &mut dyn FnMut(&mut String)) {
        edit_value(&mut self.message, edit);
        edit_map(&mut self.rest, edit);
        if let Some(reasoning) = &mut self.reasoning_content {
            edit(reasoning);
        }
        for call in self.tool_calls.iter_mut().flatten() {
            edit(&mut call.tool_call_id);
            edit(&mut call.function_name);
            edit_map(&mut call.arguments, edit);
            edit_value(&mut call.extra, edit);
        }
        for result in self.observation.iter_mut().flat_map(|observation| &mut observation.results) {
            if let Some(id) = &mut result.source_call_id {
                edit(id);
            }
            edit_value(&mut result.content, edit);
            edit_value(&mut result.extra, edit);
            edit_map(&mut result.rest, edit);
        }
    }
}

fn edit_value(value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_value(item, edit)),
        Value::Object(map) => edit_map(map, edit),
        _ => {}
    }
}

fn edit_map(map: &mut Map<String, Value>, edit: &mut dyn FnMut(&mut String)) {
    for (mut key, mut value) in std::mem::take(map) {
        edit(&mut key);
        edit_value(&mut value, edit);
        map.insert(key, value);
    }
}

fn metrics(prefix: &str, usage: &Usage) -> Value {
    json!({
        format!("{prefix}prompt_tokens"): usage.input_tokens,
        format!("{prefix}completion_tokens"): usage.output_tokens,
        format!("{prefix}cached_tokens"): usage.cached_tokens,
        format!("{prefix}cost_usd"): usage.cost_usd,
        "extra": { "cache_write_tokens": usage.cache_write_tokens, "reasoning_tokens": usage.reasoning_tokens },
    })
}

impl Trajectory {
    /// The text of each result, in order.
    pub fn tool_results(&self) -> impl Iterator<Item = String> {
        let observations = self.steps.iter().filter_map(|step| step.observation.as_ref());
        observations.flat_map(|seen| &seen.results).map(|result| text_of(&result.content))
    }

    pub fn new(name: &str, version: &str, model: Option<&str>) -> Self {
        let agent = AgentInfo {
            name: name.into(),
            version: version.into(),
            model_name: model.map(Into::into),
            rest: Map::new(),
        };
        Self { schema_version: schema_version(), agent, steps: Vec::new(), rest: Map::new() }
    }

    pub fn push(&mut self, source: Speaker, message: &str) -> &mut Step {
        let step_id = self.steps.len() + 1;

        self.steps.push(Step {
            step_id,
            source,
            message: message.into(),
            reasoning_content: None,
            tool_calls: None,
            observation: None,
            rest: Map::new(),
        });
        &mut self.steps[step_id - 1]
    }

    pub fn set_usage(&mut self, usage: &Usage) {
        self.rest.insert("final_metrics".into(), metrics("total_", usage));
    }

    /// What the totals say, with the counts of replies and calls.
    pub fn usage(&self) -> Usage {
        let totals = self.rest.get("final_metrics").unwrap_or(&Value::Null);
        let count = |key: &str| totals[key].as_u64();
        Usage {
            turns: Some(self.steps.iter().filter(|step| step.source == Speaker::Agent).count() as u64),
            tool_calls: Some(self.steps.iter().map(|step| step.calls().len() as u64).sum()),
            cached_tokens: count("total_cached_tokens"),
            cache_write_tokens: totals["extra"]["cache_write_tokens"].as_u64(),
            reasoning_tokens: totals["extra"]["reasoning_tokens"].as_u64(),
            ..Usage::of_tokens(count("total_prompt_tokens"), count("total_completion_tokens"))
        }
    }

    pub fn set_extra(&mut self, key: &str, value: Value) {
        let extra = self.rest.entry("extra").or_insert(Value::Null);
        if !extra.is_object() {
            *extra = json!({});
        }
        extra[key] = value;
    }

    /// The workspace's path as the agent saw it, if that is known.
    pub fn workspace(&self) -> Option<&str> {
        self.rest.get("extra")?["workspace"].as_str()
    }

    pub fn set_workspace(&mut self, path: &str) {
        self.set_extra("workspace", path.into());
    }

    /// Whether the agent's tool calls were not recorded.
    pub fn is_partial(&self) -> bool {
        self.rest.get("extra").is_some_and(|extra| extra["tool_calls_recorded"] == false)
    }

    pub fn mark_partial(&mut self) {
        self.set_extra("tool_calls_recorded", false.into());
    }

    /// Whether an event was unreadable, so that a tool call may be absent.
    pub fn is_damaged(&self) -> bool {
        self.rest.get("extra").is_some_and(|extra| extra["damaged"] == true)
    }

    pub fn mark_damaged(&mut self) {
        self.set_extra("damaged", true.into());
    }

    /// Whether it has every tool call that the agent made.
    pub fn is_whole(&self) -> bool {
        !self.is_partial() && !self.is_damaged()
    }

    /// Notes the models that answered, for a program that does not say in which step.
    pub fn set_other_models(&mut self, names: Vec<String>) {
        self.set_extra("other_models", names.into());
    }

    /// The models that later replies named, other than the first reply's and the agent's own.
    pub fn other_models(&self) -> Vec<String> {
        let in_steps = self.steps.iter().filter_map(Step::model);
        let known = [in_steps.clone().next(), self.agent.model_name.as_deref()];
        let noted = self.rest.get("extra").and_then(|extra| extra["other_models"].as_array());
        let mut others = Vec::new();
        for name in in_steps.chain(noted.into_iter().flatten().filter_map(Value::as_str)) {
            if !known.contains(&Some(name)) && !others.contains(&name) {
                others.push(name);
            }
        }
        others.into_iter().map(str::to_owned).collect()
    }

    /// Shows `edit` every text that a model, a tool or a program could have written.
    pub fn edit_texts(&mut self, edit: &mut dyn FnMut(&mut String)) {
        edit(&mut self.agent.name);
        edit(&mut self.agent.version);
        if let Some(model) = &mut self.agent.model_name {
            edit(model);
        }
        edit_map(&mut self.agent.rest, edit);
        edit_map(&mut self.rest, edit);
        for step in &mut self.steps {
            step.edit_texts(edit);
        }
    }

    /// What a user would have read and written after the request: each of their own turns, and the agent's last message
    /// before each of those and at the end.
    pub fn dialogue(&self) -> Vec<(Speaker, String)> {
        let mut dialogue: Vec<(Speaker, String)> = Vec::new();
        for step in self.steps.iter().skip_while(|step| step.source != Speaker::Agent) {
            if step.source == Speaker::Agent {
                dialogue.pop_if(|(speaker, _)| *speaker == Speaker::Agent);
            }
            if step.source != Speaker::System {
                dialogue.push((step.source, text_of(&step.message)));
            }
        }
        dialogue
    }

    /// What the agent said last.
    pub fn last_reply(&self) -> String {
        self.steps
            .iter()
            .rfind(|step| step.source == Speaker::Agent)
            .map(|step| text_of(&step.message))
            .unwrap_or_default()
    }
}
