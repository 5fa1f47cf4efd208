//! The built-in agent's tools. The file tools run inside the sandbox too, so they meet the same walls.

use serde_json::{Value, json};

use super::image::{self, Image};
use crate::experiment::names::SKILLS_FOLDER;
use crate::process::{End, Finished};
use crate::record::trajectory::ToolCall;
use crate::sandbox::Cell;
use crate::util::error::Result;
use crate::workspace::Task;

/// The most that one result shows.
const PAGE: usize = 32_000;

pub struct Toolbox<'a> {
    pub cell: &'a Cell<'a>,
    pub task: &'a Task<'a>,
    pub command_seconds: f64,
}

pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

pub struct Output {
    pub text: String,
    pub is_error: bool,
    pub image: Option<Image>,
}

impl Output {
    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: false, image: None }
    }

    fn error(problem: impl std::fmt::Display) -> Self {
        Self { text: format!("Error: {problem}"), is_error: true, image: None }
    }

    fn of(finished: &Finished) -> Self {
        let text = clip(&String::from_utf8_lossy(&[&finished.stdout[..], &finished.stderr].concat()));
        match finished.end {
            End::Exit(0) if text.is_empty() => Self::text("(no output)"),
            End::Exit(0) => Self::text(text),
            end => Self { text: format!("{text}\n[{end}]"), is_error: true, image: None },
        }
    }
}

impl Toolbox<'_> {
    pub fn definitions(&self) -> Vec<Definition> {
        let define = |name, description, properties: Value, required: &[&str]| Definition {
            name,
            description,
            parameters: json!({ "type": "object", "properties": properties, "required": required }),
        };
        let text = json!({ "type": "string" });
        let names: Vec<_> = self.task.skills.iter().map(|skill| &skill.name).collect();
        let tools = [
            Some(define(
                "bash",
                "Run a bash command in the working folder. Only files last from one command to the next.",
                json!({ "command": text }),
                &["command"],
            )),
            Some(define(
                "read_file",
                // The built-in operations have no images, and their trials must stay comparable with earlier ones.
                if self.task.is_open_ended() {
                    "Read a text file, or see a PNG, JPEG, GIF or WebP image. A long text comes in pages, and each page gives the offset of the next."
                } else {
                    "Read a text file. A long one comes in pages, and each page gives the offset of the next."
                },
                json!({ "path": text, "offset": { "type": "integer", "description": "Bytes to skip" } }),
                &["path"],
            )),
            Some(define(
                "write_file",
                "Write a text file. Set append to add to its end, and so write a long one in parts.",
                json!({ "path": text, "content": text, "append": { "type": "boolean" } }),
                &["path", "content"],
            )),
            (!names.is_empty()).then(|| {
                define(
                    "load_skill",
                    "Load a skill's instructions.",
                    json!({ "name": { "type": "string", "enum": names } }),
                    &["name"],
                )
            }),
        ];
        tools.into_iter().flatten().filter(|tool| tool.name.parse().is_ok_and(|tool| self.task.allows(tool))).collect()
    }

    /// A mistake of the model's goes back to it as output. The error is a fault of the harness.
    pub fn call(&self, call: &ToolCall, seconds_left: f64) -> Result<Output> {
        if let Some(problem) = self.problem(call) {
            return Ok(Output::error(problem));
        }
        let seconds = self.command_seconds.min(seconds_left);
        let text = |key| call.text(key).unwrap_or_default();
        let optional = |key| call.arguments.get(key).unwrap_or(&Value::Null);
        match call.function_name.as_str() {
            "bash" => Ok(Output::of(&self.cell.shell(text("command"), seconds)?)),
            "read_file" => self.read(text("path"), optional("offset").as_u64().unwrap_or(0), seconds),
            "write_file" => self.write(text("path"), text("content"), optional("append") == true, seconds),
            _ => Ok(self.load(text("name"))),
        }
    }

    fn problem(&self, call: &ToolCall) -> Option<String> {
        let definitions = self.definitions();
        let Some(tool) = definitions.iter().find(|tool| tool.name == call.function_name) else {
            let names: Vec<_> = definitions.iter().map(|tool| tool.name).collect();
            return Some(format!("there is no tool {:?}; the tools are {}", call.function_name, names.join(", ")));
        };
        if call.is_malformed() {
            return Some("the arguments were not a valid JSON object".into());
        }
        tool.parameters["properties"].as_object()?.iter().find_map(|(key, schema)| {
            let required = tool.parameters["required"].as_array()?.contains(&json!(key));
            let kind = schema["type"].as_str()?;
            let fits = match call.arguments.get(key).unwrap_or(&Value::Null) {
                Value::Null => !required,
                Value::String(text) if key == "path" && text.len() > 4096 => return Some("`path` is too long".into()),
                Value::String(text) if key != "content" && text.contains('\0') => {
                    return Some(format!("`{key}` holds a NUL"));
                }
                Value::String(_) => kind == "string",
                Value::Bool(_) => kind == "boolean",
                other => kind == "integer" && other.as_u64().is_some_and(|number| number < 1 << 62),
            };
            (!fits).then(|| format!("`{key}` must be given as a JSON {kind}"))
        })
    }

    fn read(&self, path: &str, offset: u64, seconds: f64) -> Result<Output> {
        const SCRIPT: &str = r#"[ -f "$1" ] || { echo "$1 is not a file that can be read"; exit 1; }
            wc -c < "$1" && tail -c "+$2" < "$1" | head -c "$3""#;
        let finished = self.cell.run(SCRIPT, &[path, &(offset + 1).to_string(), &PAGE.to_string()], b"", seconds)?;
        let mut parts = finished.stdout.splitn(2, |&byte| byte == b'\n');
        let size = parts.next().and_then(|line| str::from_utf8(line).ok()?.trim().parse::<u64>().ok());
        let (End::Exit(0), Some(size), Some(page)) = (finished.end, size, parts.next()) else {
            return Ok(Output::of(&finished));
        };
        if let Some(media_type) = image::media_type(page).filter(|_| offset == 0) {
            return self.see(path, media_type, size, seconds);
        }
        if offset + page.len() as u64 >= size {
            let text = if page.is_empty() {
                format!("(nothing: the file has {size} bytes)").into()
            } else {
                String::from_utf8_lossy(page)
            };
            return Ok(Output::text(text));
        }
        // End at a line if there is one, and otherwise before the last character, which may be cut.
        let line_end = page.iter().rposition(|&byte| byte == b'\n').map(|end| end + 1);
        let end = line_end
            .or_else(|| page.iter().rposition(|byte| byte & 0xC0 != 0x80))
            .filter(|end| *end > 0)
            .unwrap_or(page.len());
        let next = offset + end as u64;
        let text = format!(
            "{}\n[Bytes {offset} to {next} of {size}. Read on with offset {next}.]",
            String::from_utf8_lossy(&page[..end])
        );
        Ok(Output::text(text))
    }

    fn see(&self, path: &str, media_type: &'static str, size: u64, seconds: f64) -> Result<Output> {
        if size > image::LARGEST {
            return Ok(Output::error(format!(
                "the image has {size} bytes, and at most {} can be shown",
                image::LARGEST
            )));
        }
        let finished = self.cell.run(r#"head -c "$2" < "$1""#, &[path, &size.to_string()], b"", seconds)?;
        if finished.end != End::Exit(0) {
            return Ok(Output::error(format!("the image could not be read ({})", finished.end)));
        }
        let image = Some(Image::new(media_type, &finished.stdout));
        Ok(Output { text: format!("{path} is an image ({media_type}, {size} bytes)."), is_error: false, image })
    }

    fn write(&self, path: &str, content: &str, append: bool, seconds: f64) -> Result<Output> {
        const SCRIPT: &str = r#"[ -f "$1" ] || [ ! -e "$1" ] || { echo "$1 is not a regular file"; exit 1; }
            case $1 in ?*/*) mkdir -p -- "${1%/*}";; esac
            if [ "$2" = true ]; then cat >> "$1"; else cat > "$1"; fi && echo "Wrote $3 bytes.""#;
        let arguments = [path, &append.to_string(), &content.len().to_string()];
        Ok(Output::of(&self.cell.run(SCRIPT, &arguments, content.as_bytes(), seconds)?))
    }

    fn load(&self, name: &str) -> Output {
        let Some(skill) = self.task.skills.iter().find(|skill| skill.name == name) else {
            return Output::error(format!("there is no skill {name:?}"));
        };
        let files: Vec<_> = skill.files.keys().map(String::as_str).collect();
        let text = format!(
            "<skill_content name=\"{name}\">\n{}\n\nSkill folder: {SKILLS_FOLDER}/{name}\nIts files: {}\n</skill_content>",
            skill.body(),
            files.join(", ")
        );
        Output::text(text)
    }
}

/// Keeps the start and the end, and says what is left out.
fn clip(text: &str) -> String {
    if text.len() <= PAGE {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(PAGE / 2), text.ceil_char_boundary(text.len() - PAGE / 2));
    let note = format!(
        "[{} of {} bytes are left out here. Send the output to a file and use read_file.]",
        tail - head,
        text.len()
    );
    format!("{}\n{note}\n{}", &text[..head], &text[tail..])
}
