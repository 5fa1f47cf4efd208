//! Goes through a trajectory's tool calls, keeping track of files, loads and runs.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::Target;
use super::code::{Code, Recognizer};
use super::paths::{ends_with, file_name, is_outside, is_skill_file, resolve};
use super::shell::UNKNOWN;
use crate::record::finding::OutsideRead;
use crate::record::trajectory::{ToolCall, Trajectory, text_of};

/// Tools that can neither run code nor do the task out of sight.
const HARMLESS: [&str; 10] = [
    "todowrite",
    "todoread",
    "write_todos",
    "update_plan",
    "think",
    "memory",
    "invalid",
    "web_search",
    "websearch",
    "webfetch",
];

/// What a file or a pipe holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    Code(Code),
    /// All or part of a SKILL.md, with the skill's name.
    Skill(String),
    /// The names of files.
    Listing,
}

/// An attempt to run code.
pub struct Ran {
    pub code: Code,
    pub step: usize,
    pub succeeded: Option<bool>,
}

/// The tool call being replayed.
#[derive(Default)]
pub struct Call {
    pub step: usize,
    /// `None` if no result was recorded.
    pub output: Option<String>,
    pub is_error: Option<bool>,
}

pub struct Replay<'a> {
    pub loads: Vec<(String, usize)>,
    pub runs: Vec<Ran>,
    pub outside_reads: Vec<OutsideRead>,
    /// The last step at which the agent typed out an answer file.
    pub answer_written: Option<usize>,
    /// Whether it used a tool, such as a sub-agent, whose work the trajectory does not show.
    pub unseen_work: bool,
    pub(super) recognizer: Recognizer,
    pub(super) call: Call,
    pub(super) folder: String,
    files: HashMap<String, Content>,
    workspace: Option<&'a str>,
    answer_stem: Option<&'a str>,
}

impl<'a> Replay<'a> {
    pub fn of(trajectory: &'a Trajectory, target: &'a Target) -> Self {
        let mut replay = Self {
            loads: Vec::new(),
            runs: Vec::new(),
            outside_reads: Vec::new(),
            answer_written: None,
            unseen_work: trajectory.is_damaged(),
            recognizer: Recognizer::new(trajectory, target),
            call: Call::default(),
            folder: String::new(),
            files: HashMap::new(),
            workspace: trajectory.workspace(),
            answer_stem: target.answer_stem.as_deref(),
        };
        for (step, call) in trajectory.steps.iter().flat_map(|step| step.calls().iter().map(move |call| (step, call))) {
            let result = step.result_of(call);
            let is_error = result.and_then(|result| result.extra["is_error"].as_bool());
            replay.call = Call { step: step.step_id, output: result.map(|result| text_of(&result.content)), is_error };
            let earlier = replay.runs.len();
            replay.tool(call);
            // With several runs in one call, a failure may be any one's.
            if let several @ [_, _, ..] = &mut replay.runs[earlier..] {
                several.iter_mut().for_each(|run| run.succeeded = run.succeeded.filter(|worked| *worked));
            }
            replay.load_what_was_shown();
        }
        replay
    }

    fn tool(&mut self, call: &ToolCall) {
        let first = |keys: &[&str]| keys.iter().find_map(|key| call.text(key));
        let path = first(&["path", "file_path", "filePath", "absolute_path", "dir_path"]);
        let refused = self
            .call
            .output
            .as_ref()
            .is_some_and(|output| output.starts_with("Error: ") || output.starts_with("<tool_use_error>"));
        let failed = self.call.is_error == Some(true);
        match call.function_name.to_lowercase().as_str() {
            _ if call.is_malformed() || (refused && failed && path.is_none()) => {}
            "bash" | "shell" | "run_shell_command" | "command_execution" | "exec_command" | "bash_command"
            | "execute_bash" => {
                // Claude Code's and Letta's `Bash` keep their folder from call to call. Others start afresh.
                let start = if call.function_name == "Bash" { std::mem::take(&mut self.folder) } else { String::new() };
                self.folder =
                    first(&["workdir", "dir_path"]).map_or(start, |folder| resolve(folder, "", self.workspace));
                match ["command", "cmd", "keystrokes"].iter().find_map(|key| call.arguments.get(*key)) {
                    Some(Value::String(script)) => self.script(script, 0),
                    Some(Value::Array(words)) => {
                        self.script(&shlex::try_join(words.iter().filter_map(Value::as_str)).unwrap_or_default(), 0)
                    }
                    _ => self.unseen_work |= !failed,
                }
                if call.function_name != "Bash" {
                    self.folder.clear();
                }
            }
            "load_skill" | "skill" | "activate_skill" => {
                let name = first(&["name", "skill"]).filter(|_| !failed).and_then(|name| name.rsplit(':').next());
                name.into_iter().for_each(|name| self.load(name));
            }
            "read" | "read_file" | "view" => {
                if let Some(Content::Skill(name)) = path.map(|path| self.read(path)).filter(|_| !failed) {
                    self.load(&name);
                }
            }
            "glob" | "grep" | "ls" | "list" | "list_directory" | "search_file_content" | "grep_search" => {
                path.into_iter().for_each(|path| drop(self.read(path)))
            }
            "write" | "write_file" if !failed => {
                let content = Content::Text(first(&["content"]).unwrap_or_default().into());
                path.into_iter().for_each(|path| {
                    self.write(path, content.clone(), call.arguments.get("append") == Some(&Value::Bool(true)))
                });
            }
            "edit" | "multiedit" | "replace" if !failed => path.into_iter().for_each(|path| self.edit(path)),
            "write" | "write_file" | "edit" | "multiedit" | "replace" => {}
            // Codex names the files that it changed, but not what it put in them.
            "file_change" => {
                let code = Content::Code(if self.recognizer.has_block() { Code::Unknown } else { Code::Own });
                let changes = call.arguments.get("changes").and_then(Value::as_array).into_iter().flatten();
                for path in changes.filter_map(|change| change["path"].as_str()) {
                    self.write(
                        path,
                        if path.ends_with(".json") { Content::Text(String::new()) } else { code.clone() },
                        false,
                    );
                }
            }
            name => self.unseen_work |= !HARMLESS.contains(&name) && !failed,
        }
    }

    pub(super) fn resolve(&self, path: &str) -> String {
        resolve(path, &self.folder, self.workspace)
    }

    /// A name with a wildcard says nothing. What the call printed does.
    pub(super) fn load(&mut self, name: &str) {
        if !name.is_empty() && !name.contains(['*', UNKNOWN]) && !self.loads.iter().any(|(loaded, _)| loaded == name) {
            self.loads.push((name.into(), self.call.step));
        }
    }

    /// However it was done, a skill is loaded once its front matter and a body have been printed.
    fn load_what_was_shown(&mut self) {
        static SKILL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^name: *(\S+)\r?\ndescription:.*\n(?:.+\n)*?---\s+[^\s-]").expect("the pattern is valid")
        });
        let output = self.call.output.take().unwrap_or_default();
        if output.contains("\ndescription:") {
            SKILL.captures_iter(&output).for_each(|found| self.load(&found[1]));
        }
    }

    /// What is at `path`, noting an attempt to read outside the workspace.
    pub(super) fn read(&mut self, path: &str) -> Content {
        let resolved = self.resolve(path);
        let attempt = OutsideRead { path: resolved.replace(UNKNOWN, "…"), step: self.call.step };
        if is_outside(&resolved, self.workspace)
            && !self.files.contains_key(&resolved)
            && !self.outside_reads.contains(&attempt)
        {
            self.outside_reads.push(attempt);
        }
        self.content(path)
    }

    pub(super) fn content(&self, path: &str) -> Content {
        let path = self.resolve(path);
        match self.files.get(&path) {
            Some(content) => content.clone(),
            None if is_skill_file(&path) => Content::Skill(path.rsplit('/').nth(1).unwrap_or_default().into()),
            None if self.recognizer.shipped.as_ref().is_some_and(|tail| ends_with(&path, tail)) => {
                Content::Code(Code::Shipped)
            }
            None => Content::Code(Code::Unknown),
        }
    }

    pub(super) fn write(&mut self, path: &str, content: Content, append: bool) {
        if self.answer_stem.is_some_and(|stem| file_name(path).starts_with(stem)) && matches!(content, Content::Text(_))
        {
            self.answer_written = Some(self.call.step);
        }
        let content = match (self.content(path), content) {
            (Content::Text(old), Content::Text(new)) if append => Content::Text(old + &new),
            (Content::Code(old), _) if append && old != Code::Unknown => Content::Code(old.edited()),
            (_, content) => content,
        };
        self.files.insert(self.resolve(path), content);
    }

    pub(super) fn edit(&mut self, path: &str) {
        let edited = self.code(&self.content(path)).edited();
        self.files.insert(self.resolve(path), Content::Code(edited));
    }

    /// What running `content` would be.
    pub(super) fn code(&self, content: &Content) -> Code {
        match content {
            Content::Text(text) => self.recognizer.recognize(text),
            Content::Code(code) => *code,
            Content::Skill(_) if self.recognizer.has_block() => Code::Block { verbatim: true },
            Content::Skill(_) | Content::Listing => Code::Unknown,
        }
    }
}
