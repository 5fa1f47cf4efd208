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
            | "web_search" | "websearch" | "webfetch" => Self::Harmless,
            _ => Self::Unknown,
        }
    }

    /// Whether two names are those of one tool. Tools of no particular kind go by their names alone, in which case and
    /// underscores do not count, so that `WebSearch` is `web_search`.
    pub fn is_same_tool(name: &str, other: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace('_', "");
        match Self::of(name) {
            Self::Harmless | Self::Unknown => plain(name) == plain(other),
            kind => kind == Self::of(other),
        }
    }
}
