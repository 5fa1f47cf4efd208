//! Reads a folder of canned results, in the form that `claude plugin eval` has for its mocks.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::experiment::environment::CannedTool;
use crate::experiment::skills::markdown::split_front_matter;
use crate::load::yaml;
use crate::process::translator::ToolDescription;
use crate::util::encoding::{decode, decode_lossy};
use crate::util::error::{Error, Result, json_problem};
use crate::util::pattern::pattern;
use crate::util::tree::{File, Tree};

/// A real server's answer to `tools/list`, which gives the tools their descriptions.
const DESCRIPTIONS_FILE: &str = "_tools.json";
const EXTENSIONS: [&str; 3] = ["md", "txt", "json"];

static INPUT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\s*input\.([\w-]+)"));
static FIXTURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{\s*file:([^{}]+)\}\}"));

#[derive(Default, Deserialize)]
#[serde(default)]
struct FrontMatter {
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    error: bool,
    expect: Map<String, Value>,
}

impl FrontMatter {
    fn is_played_by_model(&self) -> bool {
        self.kind.as_deref() == Some("agent")
    }
}

/// Whether the file at `path` has a model make up a tool's results.
pub fn is_played_by_model(path: &Path) -> bool {
    let text = decode_lossy(&std::fs::read(path).unwrap_or_default());
    page("", &text).is_ok_and(|(front_matter, _)| front_matter.is_played_by_model())
}

/// Takes each tool's file out of `files`. What is left is for the results to insert.
pub fn tools(files: &mut Tree) -> Result<Vec<CannedTool>> {
    let described = files.remove(DESCRIPTIONS_FILE).map(|file| descriptions(&file)).transpose()?.unwrap_or_default();
    let mut tools: Vec<CannedTool> = Vec::new();
    for path in Vec::from_iter(files.keys().cloned()) {
        let Some((name, extension)) = path.rsplit_once('.') else { continue };
        if path.contains('/') || name.starts_with(['_', '.']) || name == "README" || !EXTENSIONS.contains(&extension) {
            continue;
        }
        if tools.iter().any(|other| other.tool.name == name) {
            return Err(Error::input(format!("two files give the result of {name}; keep one")));
        }
        let text = text_of(&path, &files.remove(&path).expect("it was listed"))?;
        let (front_matter, result) =
            if extension == "md" { page(&path, &text)? } else { (FrontMatter::default(), &*text) };
        if front_matter.is_played_by_model() {
            return Err(Error::at(&path, 1, "a model cannot play a tool here; write the result, or give a `command`"));
        }
        if let Some(fixture) = FIXTURE.captures_iter(result).find(|fixture| files.open(fixture[1].trim()).is_none()) {
            return Err(Error::input(format!("{path} inserts {}, which is not there; add it", fixture[1].trim())));
        }
        let tool = described.iter().find(|tool| tool.name == name).cloned();
        let tool = tool.unwrap_or_else(|| description_from_use(name, &front_matter, result));
        let FrontMatter { error, expect, .. } = front_matter;
        tools.push(CannedTool { tool, result: result.trim().to_owned(), is_error: error, expect });
    }
    Ok(tools)
}

fn text_of(path: &str, file: &File) -> Result<String> {
    let text = decode(&file.bytes).ok_or_else(|| Error::input(format!("{path} is not text; save it as UTF-8")))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn page<'a>(path: &str, text: &'a str) -> Result<(FrontMatter, &'a str)> {
    let (yaml, body) = split_front_matter(text.trim_start());
    let json = yaml::to_json(path, yaml, 2)?;
    if json.is_empty() {
        return Ok((FrontMatter::default(), body));
    }
    let refusal =
        |error| Error::at(path, 1, format!("the front matter cannot be used ({}); mend it", json_problem(&error)));
    Ok((serde_json::from_str(&json).map_err(refusal)?, body))
}

fn descriptions(file: &File) -> Result<Vec<ToolDescription>> {
    let refusal = |error: serde_json::Error| {
        let problem = format!("{}; save a server's answer to `tools/list` here", json_problem(&error));
        Error::at(DESCRIPTIONS_FILE, error.line().max(1), problem)
    };
    let answer: Value = serde_json::from_str(&text_of(DESCRIPTIONS_FILE, file)?).map_err(refusal)?;
    let list = [&answer["tools"], &answer["result"]["tools"]].into_iter().find(|list| list.is_array());
    Vec::deserialize(list.unwrap_or(&answer)).map_err(refusal)
}

/// A tool that nothing describes has the arguments that its result uses or expects, and takes any others.
fn description_from_use(name: &str, front_matter: &FrontMatter, result: &str) -> ToolDescription {
    let mut properties = Map::new();
    for input in INPUT.captures_iter(result) {
        properties.insert(input[1].into(), json!({}));
    }
    for (path, wanted) in &front_matter.expect {
        let argument = path.split('.').next().unwrap_or(path);
        let names_type = matches!(wanted.as_str(), Some("string" | "number" | "integer" | "boolean" | "object"));
        properties.insert(
            argument.into(),
            if names_type && argument == path { json!({ "type": wanted }) } else { json!({}) },
        );
    }
    ToolDescription {
        name: name.into(),
        description: front_matter.description.clone().unwrap_or_default(),
        input_schema: json!({ "type": "object", "properties": properties }),
    }
}
