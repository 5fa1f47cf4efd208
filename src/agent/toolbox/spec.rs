//! How each tool is described to the model, and the check of a call against that description.

use serde_json::{Value, json};

use super::Servers;
use crate::experiment::operation::Tool;
use crate::experiment::skills::placeholders::takes_arguments;
use crate::grading::tool_kind::full_tool_name;
use crate::record::trajectory::ToolCall;
use crate::workspace::Task;

const MAX_PATH_BYTES: usize = 4096;
/// An integer must be under this, so that adding to an offset cannot overflow.
const INTEGER_BOUND: u64 = 1 << 62;

/// Who carries out a tool's calls.
#[derive(Clone, PartialEq)]
pub enum Provider {
    Own(Tool),
    Toolbox { toolbox: String, tool: String },
}

pub struct ToolSpec {
    /// What the model calls it.
    pub name: String,
    pub provider: Provider,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Value,
}

/// The tools that the model is offered for `task`.
pub fn offered_for(task: &Task, servers: &Servers) -> Vec<ToolSpec> {
    let mut specs = Vec::new();
    for &tool in Tool::ALL {
        let has_nothing_to_load =
            matches!(tool, Tool::LoadSkill | Tool::UnloadSkill) && task.offered_skills().is_empty();
        if task.allows(tool) && !has_nothing_to_load {
            specs.push(ToolSpec {
                name: tool.name().into(),
                provider: Provider::Own(tool),
                description: description(tool, task).into(),
                parameters: parameters(tool, task),
            });
        }
    }
    for (toolbox, tools) in servers.tools() {
        for tool in tools {
            specs.push(ToolSpec {
                name: full_tool_name(toolbox, &tool.name),
                provider: Provider::Toolbox { toolbox: toolbox.clone(), tool: tool.name.clone() },
                description: tool.description.clone(),
                parameters: tool.input_schema.clone(),
            });
        }
    }
    specs
}

fn description(tool: Tool, task: &Task) -> &'static str {
    match tool {
        Tool::Bash => {
            "Run a bash command in the working folder. Only files and background processes last from one command to \
             the next."
        }
        Tool::ReadFile if task.is_open_ended() => {
            "Read a text file, or see a PNG, JPEG, GIF or WebP image. A long text comes in pages, and each page gives \
             the offset of the next."
        }
        // The built-in operations have no images, and their trials must stay comparable with earlier ones.
        Tool::ReadFile => "Read a text file. A long one comes in pages, and each page gives the offset of the next.",
        Tool::WriteFile => "Write a text file. Set append to add to its end, and so write a long one in parts.",
        Tool::LoadSkill => "Load a skill's instructions.",
        Tool::UnloadSkill => {
            "Take a loaded skill's instructions out of the conversation, once you no longer need them."
        }
    }
}

fn parameters(tool: Tool, task: &Task) -> Value {
    let string = json!({ "type": "string" });
    match tool {
        Tool::Bash => object_schema(json!({ "command": string }), &["command"]),
        Tool::ReadFile => {
            let offset = json!({ "type": "integer", "description": "Bytes to skip" });
            object_schema(json!({ "path": string, "offset": offset }), &["path"])
        }
        Tool::WriteFile => {
            let append = json!({ "type": "boolean" });
            object_schema(json!({ "path": string, "content": string, "append": append }), &["path", "content"])
        }
        Tool::LoadSkill | Tool::UnloadSkill => {
            let skills = task.offered_skills();
            let names: Vec<_> = skills.iter().map(|skill| &skill.name).collect();
            let mut properties = json!({ "name": { "type": "string", "enum": names } });
            if tool == Tool::LoadSkill && skills.iter().any(|skill| takes_arguments(skill)) {
                properties["args"] = json!({ "type": "string", "description": "Arguments, if the skill takes any" });
            }
            object_schema(properties, &["name"])
        }
    }
}

fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

/// The tool that `call` asks for. The error tells the model what is wrong with the call.
pub fn check_call<'a>(call: &ToolCall, offered: &'a [ToolSpec]) -> Result<&'a Provider, String> {
    let Some(spec) = offered.iter().find(|spec| spec.name == call.function_name) else {
        let names: Vec<_> = offered.iter().map(|spec| spec.name.as_str()).collect();
        return Err(format!("there is no tool {:?}; the tools are {}", call.function_name, names.join(", ")));
    };
    if call.is_malformed() {
        return Err("the arguments were not a valid JSON object".into());
    }
    // A toolbox checks its own tools' arguments.
    if let Provider::Own(_) = spec.provider
        && let Some(properties) = spec.parameters["properties"].as_object()
    {
        for key in properties.keys() {
            spec.check_argument(key, call.arguments.get(key).unwrap_or(&Value::Null))?;
        }
    }
    Ok(&spec.provider)
}

impl ToolSpec {
    fn check_argument(&self, key: &str, value: &Value) -> Result<(), String> {
        if let Value::String(text) = value {
            if key == "path" && text.len() > MAX_PATH_BYTES {
                return Err("`path` is too long".into());
            }
            if key != "content" && text.contains('\0') {
                return Err(format!("`{key}` holds a NUL"));
            }
        }
        let json_type = self.parameters["properties"][key]["type"].as_str().unwrap_or_default();
        let fits = match value {
            Value::Null => !self.requires(key),
            Value::String(_) => json_type == "string",
            Value::Bool(_) => json_type == "boolean",
            other => json_type == "integer" && other.as_u64().is_some_and(|number| number < INTEGER_BOUND),
        };
        if fits { Ok(()) } else { Err(format!("`{key}` must be given as a JSON {json_type}")) }
    }

    fn requires(&self, key: &str) -> bool {
        self.parameters["required"].as_array().is_some_and(|required| required.contains(&json!(key)))
    }
}
