//! The built-in agent's tools. The file tools run inside the sandbox too, so they meet the same walls.

mod canned;
mod servers;
mod spec;

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::Assignment;
use super::image::{self, Image};
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::operation::Tool;
use crate::experiment::skills::placeholders;
use crate::process::{End, Finished};
use crate::record::trajectory::ToolCall;
use crate::sandbox::Cell;
use crate::util::error::Result;
use crate::workspace::{Task, plugin_root};
pub use servers::Servers;
pub use spec::{Provider, ToolSpec};

/// The most that one result shows.
const PAGE_BYTES: usize = 32_000;
const NO_OUTPUT: &str = "(no output)";

pub struct Toolbox<'a> {
    cell: &'a Cell<'a>,
    task: &'a Task<'a>,
    servers: &'a Servers,
    command_seconds: f64,
    offered: Vec<ToolSpec>,
    /// The names of the skills that have been loaded, and not unloaded since.
    loaded: RefCell<BTreeSet<String>>,
}

pub struct ToolOutput {
    pub text: String,
    pub is_error: bool,
    pub image: Option<Image>,
}

impl ToolOutput {
    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: false, image: None }
    }

    pub fn error(problem: impl std::fmt::Display) -> Self {
        Self { text: format!("Error: {problem}"), is_error: true, image: None }
    }

    fn of_command(finished: &Finished) -> Self {
        let printed = [&finished.stdout[..], &finished.stderr].concat();
        let text = cut_out_middle(&String::from_utf8_lossy(&printed));
        match finished.end {
            End::Exit(0) if text.is_empty() => Self::text(NO_OUTPUT),
            End::Exit(0) => Self::text(text),
            end => Self { text: format!("{text}\n[{end}]"), is_error: true, image: None },
        }
    }
}

impl<'a> Toolbox<'a> {
    pub fn new(cell: &'a Cell<'a>, assignment: &'a Assignment<'a>) -> Self {
        let Assignment { task, servers, limits, .. } = assignment;
        Self {
            cell,
            task,
            servers,
            command_seconds: limits.command_seconds,
            offered: spec::offered_for(task, servers),
            loaded: RefCell::default(),
        }
    }

    pub fn offered(&self) -> &[ToolSpec] {
        &self.offered
    }

    /// A mistake of the model's goes back to it as output. The error is a fault of the harness.
    pub fn call(&self, call: &ToolCall, seconds_left: f64) -> Result<ToolOutput> {
        let seconds = self.command_seconds.min(seconds_left);
        let tool = match spec::check_call(call, &self.offered) {
            Ok(Provider::Own(tool)) => tool,
            Ok(Provider::Toolbox { toolbox, tool }) => {
                let outcome = self.servers.call(toolbox, tool, call.arguments.clone(), seconds)?;
                let text = if outcome.text.is_empty() { NO_OUTPUT.into() } else { cut_out_middle(&outcome.text) };
                return Ok(ToolOutput { text, is_error: outcome.is_error, image: None });
            }
            Err(problem) => return Ok(ToolOutput::error(problem)),
        };
        let text = |key| call.text(key).unwrap_or_default();
        match tool {
            Tool::Bash => Ok(ToolOutput::of_command(&self.cell.shell(text("command"), seconds)?)),
            Tool::ReadFile => {
                let offset = call.arguments.get("offset").and_then(Value::as_u64).unwrap_or(0);
                self.read_file(text("path"), offset, seconds)
            }
            Tool::WriteFile => {
                let append = call.arguments.get("append").and_then(Value::as_bool).unwrap_or(false);
                self.write_file(text("path"), text("content"), append, seconds)
            }
            Tool::LoadSkill => Ok(self.load_skill(text("name"), text("args"))),
            Tool::UnloadSkill => Ok(self.unload_skill(text("name"))),
        }
    }

    fn read_file(&self, path: &str, offset: u64, seconds: f64) -> Result<ToolOutput> {
        const SCRIPT: &str = r#"[ -f "$1" ] || { echo "$1 is not a file that can be read"; exit 1; }
            wc -c < "$1" && tail -c "+$2" < "$1" | head -c "$3""#;
        let arguments = [path, &(offset + 1).to_string(), &PAGE_BYTES.to_string()];
        let finished = self.cell.run(SCRIPT, &arguments, b"", seconds)?;
        let Some(page) = Page::printed_by(&finished) else { return Ok(ToolOutput::of_command(&finished)) };
        if offset == 0
            && let Some(media_type) = image::media_type(page.bytes)
        {
            return self.read_image(path, media_type, page.file_size, seconds);
        }
        Ok(ToolOutput::text(page.show(offset)))
    }

    fn read_image(&self, path: &str, media_type: &'static str, size: u64, seconds: f64) -> Result<ToolOutput> {
        if size > image::MAX_BYTES {
            let problem = format!("the image has {size} bytes, and at most {} can be shown", image::MAX_BYTES);
            return Ok(ToolOutput::error(problem));
        }
        let finished = self.cell.run(r#"head -c "$2" < "$1""#, &[path, &size.to_string()], b"", seconds)?;
        if finished.end != End::Exit(0) {
            return Ok(ToolOutput::error(format!("the image could not be read ({})", finished.end)));
        }
        if let Err(problem) = image::check_dimensions(&finished.stdout) {
            return Ok(ToolOutput::error(problem));
        }
        let image = Some(Image { media_type, bytes: finished.stdout });
        Ok(ToolOutput { text: format!("{path} is an image ({media_type}, {size} bytes)."), is_error: false, image })
    }

    fn write_file(&self, path: &str, content: &str, append: bool, seconds: f64) -> Result<ToolOutput> {
        const SCRIPT: &str = r#"[ -f "$1" ] || [ ! -e "$1" ] || { echo "$1 is not a regular file"; exit 1; }
            case $1 in ?*/*) mkdir -p -- "${1%/*}";; esac
            if [ "$2" = true ]; then cat >> "$1"; else cat > "$1"; fi && echo "Wrote $3 bytes.""#;
        let arguments = [path, &append.to_string(), &content.len().to_string()];
        let finished = self.cell.run(SCRIPT, &arguments, content.as_bytes(), seconds)?;
        Ok(ToolOutput::of_command(&finished))
    }

    fn load_skill(&self, name: &str, arguments: &str) -> ToolOutput {
        let Some(skill) = self.task.offered_skills().into_iter().find(|skill| skill.name == name) else {
            return ToolOutput::error(format!("there is no skill {name:?}"));
        };
        let workspace = self.cell.workspace().to_string_lossy();
        let skill_folder = format!("{workspace}/{SKILLS_FOLDER}/{name}");
        let plugin_root = &format!("{workspace}/{}", plugin_root(SKILLS_FOLDER));
        let values =
            placeholders::Values { skill_folder: &skill_folder, plugin_root, workspace: &workspace, arguments };
        let own_files = skill.own_files();
        let files: Vec<_> = own_files.keys().chain(own_files.links.keys()).map(String::as_str).collect();
        let text = format!(
            "<skill_content name=\"{name}\">\n{}\n\nSkill folder: {SKILLS_FOLDER}/{name}\nIts files: {}\n</skill_content>",
            placeholders::filled_body(skill, &values),
            files.join(", ")
        );
        self.loaded.borrow_mut().insert(name.into());
        ToolOutput::text(text)
    }

    /// It is for the caller to take the instructions out of its history.
    fn unload_skill(&self, name: &str) -> ToolOutput {
        if self.loaded.borrow_mut().remove(name) {
            ToolOutput::text(format!("The skill {name} is unloaded. Its files are still there."))
        } else {
            ToolOutput::error(format!("the skill {name:?} is not loaded"))
        }
    }
}

/// A part of a file.
struct Page<'a> {
    bytes: &'a [u8],
    file_size: u64,
}

impl<'a> Page<'a> {
    /// Reads a line with the file's size, and then the page. `None` if the command failed.
    fn printed_by(finished: &'a Finished) -> Option<Self> {
        if finished.end != End::Exit(0) {
            return None;
        }
        let line_end = finished.stdout.iter().position(|&byte| byte == b'\n')?;
        let size_line = str::from_utf8(&finished.stdout[..line_end]).ok()?;
        Some(Self { bytes: &finished.stdout[line_end + 1..], file_size: size_line.trim().parse().ok()? })
    }

    /// The page that starts at `offset`, with a note on how to read on if the file has more.
    fn show(&self, offset: u64) -> String {
        let size = self.file_size;
        let is_last = offset + self.bytes.len() as u64 >= size;
        if is_last && self.bytes.is_empty() {
            return format!("(nothing: the file has {size} bytes)");
        }
        if is_last {
            return String::from_utf8_lossy(self.bytes).into_owned();
        }
        let length = self.length_to_show();
        let text = String::from_utf8_lossy(&self.bytes[..length]);
        let next = offset + length as u64;
        format!("{text}\n[Bytes {offset} to {next} of {size}. Read on with offset {next}.]")
    }

    /// A page ends at a line if it has one, and otherwise before its last character, which may be cut.
    fn length_to_show(&self) -> usize {
        if let Some(last_newline) = self.bytes.iter().rposition(|&byte| byte == b'\n') {
            return last_newline + 1;
        }
        let starts_character = |byte: &u8| byte & 0xC0 != 0x80;
        match self.bytes.iter().rposition(starts_character) {
            Some(last_character) if last_character > 0 => last_character,
            _ => self.bytes.len(),
        }
    }
}

/// Keeps the start and the end of a text that is longer than a page, and says what is left out.
fn cut_out_middle(text: &str) -> String {
    if text.len() <= PAGE_BYTES {
        return text.to_owned();
    }
    let head_end = text.floor_char_boundary(PAGE_BYTES / 2);
    let tail_start = text.ceil_char_boundary(text.len() - PAGE_BYTES / 2);
    let note = format!(
        "[{} of {} bytes are left out here. Send the output to a file and use read_file.]",
        tail_start - head_end,
        text.len()
    );
    format!("{}\n{note}\n{}", &text[..head_end], &text[tail_start..])
}
