//! What each agent's tools do, by their names. The audit and the assertions about tools both go by this table.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Shell,
    LoadSkill,
    Read,
    ListFiles,
    SearchFiles,
    Write,
    Edit,
    /// Codex's report of the files that it changed.
    FileChange,
    /// It starts a sub-agent, whose own calls the transcript does not show.
    Delegate,
    /// It can neither run code nor do the task out of sight.
    Harmless,
    /// A tool of an MCP server.
    OfToolbox,
    Unknown,
}

impl ToolKind {
    pub fn of(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "bash" | "shell" | "run_shell_command" | "command_execution" | "exec_command" | "bash_command"
            | "execute_bash" => Self::Shell,
            "load_skill" | "skill" | "activate_skill" => Self::LoadSkill,
            "read" | "read_file" | "view" => Self::Read,
            "glob" | "ls" | "list" | "list_directory" => Self::ListFiles,
            "grep" | "search_file_content" | "grep_search" => Self::SearchFiles,
            "write" | "write_file" => Self::Write,
            "edit" | "multiedit" | "replace" => Self::Edit,
            "file_change" => Self::FileChange,
            "task" | "agent" | "spawn_agent" | "collab_tool_call" | "delegate_to_agent" => Self::Delegate,
            "todowrite" | "todoread" | "write_todos" | "update_plan" | "think" | "memory" | "invalid"
            | "web_search" | "websearch" | "webfetch" | "unload_skill" => Self::Harmless,
            _ if toolbox_and_tool(name).is_some() => Self::OfToolbox,
            _ => Self::Unknown,
        }
    }

    /// Whether an author's `name` is for the tool that an agent calls `other`. Tools of no particular kind go by their names alone, in which case and
    /// underscores do not count, so that `WebSearch` is `web_search`.
    pub fn is_same_tool(name: &str, other: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace('_', "");
        if let Some((toolbox, tool)) = toolbox_and_tool(other) {
            return names_toolbox_tool(name, toolbox, tool);
        }
        match Self::of(name) {
            Self::Harmless | Self::OfToolbox | Self::Unknown => plain(name) == plain(other),
            kind => kind == Self::of(other),
        }
    }
}

/// What a toolbox's tool is called before a model and in a trajectory. Model APIs take few characters in a name.
pub fn full_tool_name(toolbox: &str, tool: &str) -> String {
    format!("mcp__{toolbox}__{tool}").replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

fn toolbox_and_tool(full_name: &str) -> Option<(&str, &str)> {
    full_name.strip_prefix("mcp__")?.split_once("__")
}

/// An author may write the full name, `TOOLBOX.TOOL`, or the tool's alone if no agent has such a tool itself.
fn names_toolbox_tool(written: &str, toolbox: &str, tool: &str) -> bool {
    let is_it = |other_toolbox, other_tool| {
        full_tool_name(other_toolbox, other_tool).eq_ignore_ascii_case(&full_tool_name(toolbox, tool))
    };
    match toolbox_and_tool(written).or(written.split_once('.')) {
        Some((other_toolbox, other_tool)) => {
            // Claude Code calls a plugin's server `plugin_PLUGIN_SERVER`.
            let is_in_plugin = other_toolbox.starts_with("plugin_") && other_toolbox.ends_with(&format!("_{toolbox}"));
            is_it(if is_in_plugin { toolbox } else { other_toolbox }, other_tool)
        }
        None => ToolKind::of(written) == ToolKind::Unknown && is_it(toolbox, written),
    }
}
