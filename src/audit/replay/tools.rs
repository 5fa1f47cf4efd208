//! What each kind of tool does, as far as the audit cares.

use serde_json::Value;

use super::{Content, Replay};
use crate::audit::code::Code;
use crate::audit::paths::resolve;
use crate::audit::shell::WriteMode;
use crate::grading::tool_kind::ToolKind;
use crate::record::trajectory::ToolCall;

/// What agents call the argument that names a file or a folder.
pub const PATH_KEYS: [&str; 5] = ["path", "file_path", "filePath", "absolute_path", "dir_path"];

/// Agents have different names for the same argument. This is the text under the first of `keys` that has one.
fn text_argument<'a>(call: &'a ToolCall, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| call.text(key))
}

impl Replay<'_> {
    pub(super) fn apply_tool(&mut self, call: &ToolCall) {
        let path = text_argument(call, &PATH_KEYS);
        // A refused call did nothing, but one with a path may still be an attempt to read outside the workspace.
        if call.is_malformed() || (self.result.was_refused() && path.is_none()) {
            return;
        }
        let has_failed = self.result.has_failed();
        match (ToolKind::of(&call.function_name), path) {
            (ToolKind::Shell, _) => self.apply_shell_tool(call),
            (ToolKind::LoadSkill, _) if !has_failed => self.apply_load_tool(call),
            (ToolKind::Read, Some(path)) => self.apply_read_tool(path),
            (ToolKind::ListFiles | ToolKind::SearchFiles, Some(path)) => self.note_read(path),
            (ToolKind::Write, Some(path)) if !has_failed => self.apply_write_tool(call, path),
            (ToolKind::Edit, Some(path)) if !has_failed => self.edit(path),
            (ToolKind::FileChange, _) => self.apply_file_change(call),
            (ToolKind::Delegate | ToolKind::Unknown, _) if !has_failed => self.facts.has_unseen_work = true,
            _ => {}
        }
    }

    fn apply_shell_tool(&mut self, call: &ToolCall) {
        // Claude Code's and Letta's `Bash` keep their folder from call to call. Others start afresh.
        let keeps_folder = call.function_name == "Bash";
        if let Some(folder) = text_argument(call, &["workdir", "dir_path"]) {
            self.folder = resolve(folder, "", self.workspace);
        } else if !keeps_folder {
            self.folder.clear();
        }

        if let Some(script) = script_of(call) {
            self.run_script(&script, 0);
        } else if !self.result.has_failed() {
            self.facts.has_unseen_work = true;
        }

        if !keeps_folder {
            self.folder.clear();
        }
    }

    fn apply_load_tool(&mut self, call: &ToolCall) {
        let Some(full_name) = text_argument(call, &["name", "skill"]) else { return };
        let name = full_name.rsplit_once(':').map_or(full_name, |(_namespace, name)| name);
        self.note_load(name);
    }

    fn apply_read_tool(&mut self, path: &str) {
        let content = self.read(path);
        if let Content::Skill(name) = content
            && !self.result.has_failed()
        {
            self.note_load(&name);
        }
    }

    fn apply_write_tool(&mut self, call: &ToolCall, path: &str) {
        let content = Content::Text(call.text("content").unwrap_or_default().into());
        let appends = call.arguments.get("append") == Some(&Value::Bool(true));
        self.write(path, content, if appends { WriteMode::Append } else { WriteMode::Replace });
    }

    /// Codex names the files that it changed, but not what it put in them.
    fn apply_file_change(&mut self, call: &ToolCall) {
        let Some(Value::Array(changes)) = call.arguments.get("changes") else { return };
        let code = if self.recognizer.has_block() { Code::Unknown } else { Code::Improvised };
        for path in changes.iter().filter_map(|change| change["path"].as_str()) {
            let content = if path.ends_with(".json") { Content::Text(String::new()) } else { Content::Code(code) };
            self.write(path, content, WriteMode::Replace);
        }
    }
}

/// What a shell tool was asked to run, which it is given as one text or as a list of words.
pub fn script_of(call: &ToolCall) -> Option<String> {
    match ["command", "cmd", "keystrokes"].iter().find_map(|key| call.arguments.get(*key))? {
        Value::String(script) => Some(script.clone()),
        Value::Array(words) => Some(shlex::try_join(words.iter().filter_map(Value::as_str)).unwrap_or_default()),
        _ => None,
    }
}
