//! The built-in agent's tools as a command line: how a sub-agent is told to call each, and what a call then means.

use minijinja::context;
use serde_json::{Value, json};

use super::wire::Call;
use crate::agent::Assignment;
use crate::agent::toolbox::{Provider, ToolSpec};
use crate::experiment::operation::Tool;
use crate::grading::tool_kind::ToolKind;
use crate::util::template::render;

/// A here-document always ends with a line break, which would split a long line that is written in parts.
const ABOUT_THE_LINE_BREAK: &str = " The text ends with a line break, unless you pass --no-newline.";

/// What stands for the system prompt. `command` is the program, as it is typed.
pub fn instructions(assignment: &Assignment, offered: &[ToolSpec], command: &str) -> String {
    let task = assignment.task;
    let mut tools = Vec::new();
    for spec in offered {
        let mut description = spec.description.clone();
        match spec.provider {
            Provider::Toolbox { .. } => {
                description += &format!("\nIts arguments are a JSON object with this schema: {}", spec.parameters);
            }
            Provider::Own(Tool::WriteFile) => description += ABOUT_THE_LINE_BREAK,
            Provider::Own(_) => {}
        }
        tools.push(context! { usage => usage(spec), description => description.trim() });
    }
    let system = task.system();
    let values = context! {
        command,
        tools,
        has_user => assignment.user.is_some(),
        catalog => task.catalog(Some("run `load_skill` with its name")),
        system => system.as_deref().map(str::trim),
    };
    render(include_str!("../../../templates/prompt/relay.md"), values)
}

/// What follows the program's path. The here-documents do not end at `EOF`, which a script is likely to use itself.
pub fn usage(spec: &ToolSpec) -> String {
    let Provider::Own(tool) = spec.provider else {
        return format!("{} <<'END_OF_INPUT'\nARGUMENTS\nEND_OF_INPUT", spec.name);
    };
    let usage = match tool {
        Tool::Bash => "bash <<'END_OF_INPUT'\nSCRIPT\nEND_OF_INPUT",
        Tool::ReadFile => "read_file PATH [--offset BYTES]",
        Tool::WriteFile => "write_file PATH [--append] [--no-newline] <<'END_OF_INPUT'\nCONTENT\nEND_OF_INPUT",
        Tool::LoadSkill if spec.parameters["properties"].get("args").is_some() => "load_skill NAME [ARGUMENTS]",
        Tool::LoadSkill => "load_skill NAME",
        Tool::UnloadSkill => "unload_skill NAME",
    };
    usage.into()
}

/// The arguments that the built-in agent would have given for the same call. `None` if it does not fit its usage.
pub fn arguments(call: &Call) -> Option<Value> {
    let words: Vec<_> = call.words.iter().map(String::as_str).collect();
    let input = str::from_utf8(&call.input).ok()?;
    match words[..] {
        ["bash"] => Some(json!({ "command": input })),
        ["read_file", path] => Some(json!({ "path": path })),
        ["read_file", path, offset] | ["read_file", path, "--offset", offset] => {
            Some(json!({ "path": path, "offset": offset.parse::<u64>().ok()? }))
        }
        ["write_file", ref words @ ..] => write_file_arguments(words, input),
        ["load_skill", name] => Some(json!({ "name": name })),
        ["load_skill", name, arguments] => Some(json!({ "name": name, "args": arguments })),
        ["load_skill", name, ref arguments @ ..] => {
            Some(json!({ "name": name, "args": shlex::try_join(arguments.iter().copied()).ok()? }))
        }
        [tool] if ToolKind::of(tool) == ToolKind::OfToolbox => Some(input.into()),
        [tool, arguments] if ToolKind::of(tool) == ToolKind::OfToolbox => Some(arguments.into()),
        _ => None,
    }
}

fn write_file_arguments(words: &[&str], input: &str) -> Option<Value> {
    let paths: Vec<_> = words.iter().filter(|word| !["--append", "--no-newline"].contains(word)).collect();
    let [path] = paths[..] else { return None };
    let content = if words.contains(&"--no-newline") { input.strip_suffix('\n').unwrap_or(input) } else { input };
    let mut arguments = json!({ "path": path, "content": content });
    if words.contains(&"--append") {
        arguments["append"] = true.into();
    }
    Some(arguments)
}
