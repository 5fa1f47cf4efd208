//! Cases as they were written, from `[[case]]` tables, JSON Lines, `evals.json` and trigger sets.

use std::collections::BTreeSet;
use std::path::Path;

use serde::de::IgnoredAny;

use super::node::{Fields, Node, Place};
use super::scope::Scope;
use crate::error::{Error, Result, json_problem};
use crate::json_rows;
use crate::reference::raw;
use crate::text::{line_after, visible};

pub const KEYS: [&str; 17] = [
    "id",
    "prompt",
    "parameters",
    "input",
    "files",
    "fixture",
    "repository",
    "commit",
    "expected",
    "check",
    "check_files",
    "solution",
    "expected_output",
    "assertions",
    "expectations",
    "rubric",
    "should_trigger",
];
/// Other tools give `expected` and `check` other meanings, so their files get no exact answer and no command.
const EVAL_KEYS: [&str; 9] =
    ["id", "prompt", "files", "fixture", "expected_output", "assertions", "expectations", "rubric", "should_trigger"];
const EVAL_ALIASES: [(&str, &[&str]); 4] = [
    ("id", &["eval_id", "name"]),
    ("prompt", &["query"]),
    ("files", &["input_files"]),
    ("expected_output", &["expected", "expected_behavior"]),
];

pub struct Row {
    pub id: String,
    pub fields: Fields,
    pub scope: Scope,
    /// Whether it is in another tool's format.
    pub is_eval: bool,
    /// What its file says of all its rows.
    pub shared: Option<Fields>,
}

impl Row {
    pub fn from_table(table: &Node, index: usize, scope: &Scope) -> Result<Self> {
        let fields = super::table(table, &KEYS)?;
        let id = id(&fields)?.unwrap_or(format!("case-{}", index + 1));
        Ok(Self { id, fields, scope: scope.clone(), is_eval: false, shared: None })
    }
}

fn id(fields: &Fields) -> Result<Option<String>> {
    let read = |node: &Node| match node.json() {
        number if number.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => Ok(number),
        _ if node.is_text() => node.text(),
        _ => Err(node.error("must be a string or a number")),
    };
    fields.get("id").map(read).transpose()
}

/// Whether a file in `evals/` is meant as a trigger set. A broken one must be refused, not passed over.
pub fn is_trigger_set(path: &Path) -> bool {
    let text = crate::text::read(path)
        .unwrap_or_else(|_| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into());
    let text = text.trim();
    if !text.contains("\"should_trigger\"") {
        return false;
    }
    // The results of a trigger test repeat its queries, under another key.
    !(text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()) || raw::member(text, "evals").is_some()
}

pub fn read(path: &Path, scope: &Scope, skill_name: &str, notes: &mut Vec<String>) -> Result<Vec<Row>> {
    let (file, text) = (path.display().to_string(), crate::text::read(path)?);
    let (nodes, mut shared) = split(&file, &text)?;
    if nodes.is_empty() {
        return Err(Error::at(&file, 1, "there are no cases here; add one, such as {\"prompt\": \"...\"}"));
    }
    let mut ignored = BTreeSet::new();
    if let Some(top) = &mut shared {
        ignored.extend(top.keep(&["evals", "skill_name", "rubric"])?);
        if let Some(named) = top.get("skill_name").and_then(|node| node.text().ok()).filter(|named| named != skill_name)
        {
            notes.push(format!("{file} is for {named:?}, but the skill is {skill_name:?}."));
        }
    }
    let (scope, stem) = (scope.of_dataset(path)?, path.file_stem().unwrap_or_default().to_string_lossy());
    let mut rows = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if !node.is_table() {
            return Err(node.place.error("a case must be an object, such as {\"prompt\": \"...\"}"));
        }
        let mut fields = Fields::of(node)?;
        let is_query = fields.get("query").is_some() && fields.get("should_trigger").is_some();
        let is_eval = shared.is_some() || stem == "evals" && !file.ends_with(".jsonl") || fields.get("query").is_some();
        if is_eval {
            fields.drop_blanks();
            EVAL_ALIASES.iter().for_each(|(key, others)| fields.alias(key, others));
        } else {
            let version = fields.get("format_version").and_then(|node| node.json().parse().ok());
            crate::user_file::check_version(version).map_err(|problem| node.place.error(problem))?;
        }
        ignored.extend(fields.keep(if is_eval { &EVAL_KEYS } else { &KEYS })?);
        if is_eval {
            fields.need("prompt", "the case")?;
        }
        // Trigger sets number their rows just as evals.json does.
        let is_trigger = stem != "evals" && (is_query || is_eval && fields.get("should_trigger").is_some());
        let id = match id(&fields)? {
            Some(id) if !is_trigger => id,
            id => format!("{stem}-{}", id.unwrap_or((index + 1).to_string())),
        };
        let scope = if is_eval { scope.clone().or_under(&["files", "fixtures"]) } else { scope.clone() };
        rows.push(Row { id, fields, scope, is_eval, shared: shared.clone() });
    }
    ignored.retain(|key| !["$schema", "format_version"].contains(&key.as_str()));
    if !ignored.is_empty() {
        notes.push(format!("Ignored in {file}: {}.", visible(&Vec::from_iter(ignored).join(", "))));
    }
    Ok(rows)
}

/// The rows, and the object around them if there is one.
fn split(file: &str, text: &str) -> Result<(Vec<Node>, Option<Fields>)> {
    let body = text.trim_start();
    let is_one_object = body.starts_with('{') && !file.ends_with(".jsonl");
    if let Some(Err(error)) = raw::first_value(body).filter(|_| is_one_object) {
        let line = line_after(&text[..text.len() - body.len()]) + error.line() - 1;
        let problem = format!("broken JSON at column {}: {}", error.column(), json_problem(&error));
        return Err(Error::at(file, line, problem + "; mend it, with no comments or trailing commas"));
    }
    let rows = json_rows::split(file, text)?;
    let nodes: Vec<_> =
        rows.into_iter().map(|(line, row)| Node::from_json(Place::new(file, line), "case", row)).collect();
    let ([only], true) = (&nodes[..], is_one_object) else { return Ok((nodes, None)) };
    let top = Fields::of(only)?;
    match top.get("evals") {
        Some(evals) if evals.is_list() => Ok((evals.items(), Some(top))),
        Some(evals) => Err(evals.error("must be a list of cases")),
        None if top.first_of(&["prompt", "query", "input"]).is_some() => Ok((nodes, None)),
        None => Err(top.place.error("the file has no `evals`; put its cases in a list under that key")),
    }
}
