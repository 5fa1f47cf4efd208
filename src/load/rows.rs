//! Cases as they were written, from `[[case]]` tables, JSON Lines, `evals.json` and trigger sets.

use std::collections::BTreeSet;
use std::path::Path;

use serde::de::IgnoredAny;

use super::node::{Fields, Node};
use super::scope::Scope;
use crate::grading::kinds::case_kinds;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Place, Result, json_problem};
use crate::util::text::{line_after, visible};
use crate::util::{json_rows, raw_json};

const FIXED_KEYS: [&str; 17] = [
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
/// Every key that a case may have.
pub fn keys() -> Vec<&'static str> {
    FIXED_KEYS.into_iter().chain(case_kinds().map(|kind| kind.key)).collect()
}

/// Other tools give `expected` and `check` other meanings, so their files get no exact answer and no command.
const EVAL_KEYS: [&str; 9] =
    ["id", "prompt", "files", "fixture", "expected_output", "assertions", "expectations", "rubric", "should_trigger"];
const EVAL_ALIASES: [(&str, &[&str]); 4] = [
    ("id", &["eval_id", "name"]),
    ("prompt", &["query"]),
    ("files", &["input_files"]),
    ("expected_output", &["expected", "expected_behavior"]),
];

/// The keys under which a file may list its rows.
const LIST_KEYS: [&str; 2] = ["evals", "queries"];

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
        let fields = super::table(table, &keys())?;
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

fn mentions_triggers(path: &Path) -> Option<String> {
    let text = read_text(path).or_else(|_| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into()));
    text.ok().filter(|text| text.contains("\"should_trigger\""))
}

/// Whether a file in `evals/` is meant as a trigger set. A broken one must be refused, not passed over.
pub fn is_trigger_set(path: &Path) -> bool {
    // The results of a trigger test repeat its queries, under another key.
    mentions_triggers(path).is_some_and(|text| {
        let is_object = text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&text).is_ok();
        !is_object || LIST_KEYS.iter().any(|key| raw_json::member(&text, key).is_some())
    })
}

/// Whether its author may have taken it for one.
pub fn is_near_trigger_set(path: &Path) -> bool {
    let is_named_so = super::skills::folder_name(path).to_lowercase().contains("trigger");
    (is_named_so || mentions_triggers(path).is_some()) && !is_trigger_set(path)
}

/// A file that `is_found` and not listed is taken to be another tool's, whatever its rows look like.
pub fn read(path: &Path, is_found: bool, scope: &Scope, skill_name: &str, notes: &mut Vec<String>) -> Result<Vec<Row>> {
    let (file, text) = (path.display().to_string(), read_text(path)?);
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
    let not_object = |node: &Node| node.place.error("a case must be an object, such as {\"prompt\": \"...\"}");
    let tables: Vec<_> = nodes
        .iter()
        .map(|node| Fields::of(node).map_err(|error| if node.is_table() { error } else { not_object(node) }))
        .collect::<Result<_>>()?;
    let is_query = |row: &Fields| row.get("query").is_some() && row.first_of(&["prompt", "input"]).is_none();
    let is_eval =
        shared.is_some() || (is_found || stem == "evals") && !file.ends_with(".jsonl") || tables.iter().any(is_query);
    let has_triggers = is_eval && stem != "evals" && tables.iter().any(|row| row.get("should_trigger").is_some());
    let scope = if is_eval { scope.or_under(&["files", "fixtures"]) } else { scope };
    let known = if is_eval { EVAL_KEYS.to_vec() } else { keys() };
    let mut rows = Vec::new();
    for (index, mut fields) in tables.into_iter().enumerate() {
        let must_say = has_triggers && is_query(&fields);
        if is_eval {
            fields.drop_blanks();
            EVAL_ALIASES.iter().for_each(|(key, others)| fields.alias(key, others));
        } else {
            let version = fields.get("format_version").and_then(|node| node.json().parse().ok());
            crate::util::user_file::check_version(version).map_err(|problem| fields.place.error(problem))?;
        }
        ignored.extend(fields.keep(&known)?);
        if is_eval {
            fields.need("prompt", "the case")?;
        }
        if must_say {
            fields.need("should_trigger", "the query")?;
        }
        let id = match id(&fields)? {
            // Trigger sets number their rows just as evals.json does.
            Some(id) if !has_triggers => id,
            id => format!("{stem}-{}", id.unwrap_or((index + 1).to_string())),
        };
        rows.push(Row { id, fields, scope: scope.clone(), is_eval, shared: shared.clone() });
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
    if let Some(start) = ["```", "//", "/*", "#"].iter().find(|start| body.starts_with(**start)) {
        let line = line_after(&text[..text.len() - body.len()]);
        return Err(Error::at(file, line, format!("JSON has no comments or fences; remove the lines with {start}")));
    }
    let is_one_object = body.starts_with('{') && !file.ends_with(".jsonl");
    if let Some(Err(error)) = raw_json::first_value(body).filter(|_| is_one_object) {
        let line = line_after(&text[..text.len() - body.len()]) + error.line() - 1;
        let problem = format!("broken JSON at column {}: {}", error.column(), json_problem(&error));
        return Err(Error::at(file, line, problem + "; mend it, with no comments or trailing commas"));
    }
    let rows = json_rows::split(file, text)?;
    let nodes: Vec<_> =
        rows.into_iter().map(|(line, row)| Node::from_json(Place::new(file, line), "case", row)).collect();
    let ([only], true) = (&nodes[..], is_one_object) else { return Ok((nodes, None)) };
    let mut top = Fields::of(only)?;
    top.alias("evals", &LIST_KEYS);
    match top.get("evals") {
        Some(evals) if evals.is_list() => Ok((evals.items(), Some(top))),
        Some(evals) => Err(evals.error("must be a list of cases")),
        None if top.first_of(&["prompt", "query", "input"]).is_some() => Ok((nodes, None)),
        None => Err(top.place.error("the file has no `evals`; put its cases in a list under that key")),
    }
}
