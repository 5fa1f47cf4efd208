//! Lists an agent's calls and loads for the assertions about them, in words that do not depend on which agent it was.

use serde_json::{Map, Value, json};

use super::Target;
use super::replay::{self, CallResult, PATH_KEYS, script_of};
use crate::grading::activity::{Activity, Call};
use crate::grading::tool_kind::ToolKind;
use crate::record::trajectory::{Speaker, ToolCall, Trajectory, text_of};

/// `None` unless the transcript is whole.
pub fn activity(trajectory: &Trajectory, target: &Target) -> Option<Activity> {
    if !trajectory.is_whole() {
        return None;
    }
    let facts = replay::gather_facts(trajectory, target);
    let mut activity =
        Activity { loads: facts.load_calls, may_hide_loads: facts.has_unseen_work, ..Activity::default() };
    let mut position = 0;
    for step in &trajectory.steps {
        if step.source == Speaker::Agent {
            activity.text += &format!("{}\n", text_of(&step.message));
        }
        for call in step.calls() {
            let result = CallResult::of(step, call);
            let kind = ToolKind::of(&call.function_name);
            let mut calls = vec![call.clone()];
            calls.extend(calls_within(call));
            let of_toolbox = calls.iter().find(|call| ToolKind::of(&call.function_name) == ToolKind::OfToolbox);
            // A toolbox's own errors can look like refusals, but its tool has run.
            let is_turned_down = if of_toolbox.is_some() { result.was_not_run() } else { result.was_refused() };
            let was_refused = call.is_malformed() || is_turned_down;
            if let Some(call) = of_toolbox {
                let output = result.output.as_deref().unwrap_or_default();
                activity.toolbox_text += &format!("{} {}\n{output}\n", call.function_name, json!(call.arguments));
            }
            activity.may_hide_calls |= kind == ToolKind::Delegate && !was_refused;

            let line = json!({ "type": "tool_use", "name": call.function_name, "input": call.arguments });
            activity.text += &format!("{line}\n");
            // A skill that only names a command would otherwise earn its arm the credit for running it.
            let shows_skill =
                kind == ToolKind::LoadSkill || activity.loads.iter().any(|load| load.position == position);
            if !shows_skill && let Some(output) = &result.output {
                activity.text += &format!("{output}\n");
            }

            for call in calls {
                let inputs = inputs(&call, trajectory.workspace());
                activity.calls.push(Call { tool: call.function_name, position, inputs, was_refused });
            }
            position += 1;
        }
    }
    Some(activity)
}

/// Codex reports writes and edits together, and every MCP tool under one name. These are the calls as other agents
/// would report them.
fn calls_within(call: &ToolCall) -> Vec<ToolCall> {
    let mut calls = Vec::new();
    if call.function_name == "mcp_tool_call"
        && let (Some(server), Some(tool)) = (call.text("server"), call.text("tool"))
    {
        let arguments = call.arguments.get("arguments").unwrap_or(&Value::Null);
        calls.push(ToolCall::new(&call.tool_call_id, &format!("mcp__{server}__{tool}"), arguments));
    }
    if ToolKind::of(&call.function_name) == ToolKind::FileChange
        && let Some(Value::Array(changes)) = call.arguments.get("changes")
    {
        for change in changes {
            let tool = if change["kind"] == "add" { "Write" } else { "Edit" };
            calls.push(ToolCall::new(&call.tool_call_id, tool, &json!({ "path": change["path"] })));
        }
    }
    calls
}

/// A call's arguments as JSON, both as they were sent and as Claude Code would name them, and then each text alone.
fn inputs(call: &ToolCall, workspace: Option<&str>) -> Vec<String> {
    let renamed = with_claude_codes_names(call, workspace);
    let mut inputs = vec![json!(call.arguments).to_string(), json!(renamed).to_string()];
    inputs.extend(call.arguments.values().chain(renamed.values()).filter_map(Value::as_str).map(String::from));
    inputs.sort();
    inputs.dedup();
    inputs
}

/// Claude Code gives a shell its `command` as one text, and a file's tools an absolute `file_path`.
fn with_claude_codes_names(call: &ToolCall, workspace: Option<&str>) -> Map<String, Value> {
    let mut arguments = call.arguments.clone();
    match ToolKind::of(&call.function_name) {
        ToolKind::Shell => {
            if let Some(script) = script_of(call) {
                arguments.insert("command".into(), script.into());
            }
        }
        ToolKind::Read | ToolKind::Write | ToolKind::Edit => {
            if let Some(Value::String(path)) = PATH_KEYS.iter().find_map(|key| arguments.remove(*key)) {
                let absolute = std::path::Path::new(workspace.unwrap_or("/")).join(path.trim_start_matches("./"));
                arguments.insert("file_path".into(), absolute.to_string_lossy().into());
            }
        }
        _ => {}
    }
    arguments
}
