//! The rules of the Agent Skills specification.

use super::Warning;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::experiment::skills::front_matter::{Field, LONGEST_DESCRIPTION, Value, fields};
use crate::util::named::nearest;
use crate::util::text::{clip, line_after};

const KEYS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
/// What Claude Code, Cursor, VS Code and OpenClaw read besides. The specification lacks them, and other agents pass
/// over them.
const CLIENT_KEYS: [&str; 19] = [
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "globs",
    "shell",
    "homepage",
    "command-dispatch",
    "command-tool",
    "command-arg-mode",
];
const FLAG_KEYS: [&str; 2] = ["disable-model-invocation", "user-invocable"];

/// The most characters that a key's value may have, if there is a limit.
fn length_limit(key: &str) -> Option<usize> {
    match key {
        "name" => Some(64),
        "description" => Some(LONGEST_DESCRIPTION),
        "compatibility" => Some(500),
        _ => None,
    }
}

pub fn check(skill: &Skill) -> Vec<Warning> {
    let mut warnings = check_encoding(skill);
    warnings.extend(check_front_matter(skill));
    warnings
}

fn check_encoding(skill: &Skill) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if skill.text().starts_with('\u{FEFF}') {
        let problem = "a byte-order mark hides the front matter from some agents; save as UTF-8 without one";
        warnings.push(Warning::new(SKILL_FILE, 1, problem));
    }
    let bytes = &skill.files[SKILL_FILE].bytes;
    if let Err(error) = str::from_utf8(bytes) {
        let line = line_after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
        let problem = "this is not UTF-8, so agents misread or skip it; save the file as UTF-8";
        warnings.push(Warning::new(SKILL_FILE, line, problem));
    }
    warnings
}

fn check_front_matter(skill: &Skill) -> Vec<Warning> {
    let text = skill.text();
    let lines: Vec<_> = text.lines().collect();
    let fields = fields(&text);
    let mut warnings = Vec::new();
    let mut warn = |line, problem: String| warnings.push(Warning::new(SKILL_FILE, line, problem));

    if !fields.iter().any(|field| field.key == "name") {
        warn(1, format!("the front matter gives no `name`; add `name: {}`", skill.name));
    }
    for (index, field) in fields.iter().enumerate() {
        if let Some(first) = fields[..index].iter().find(|earlier| earlier.key == field.key) {
            warn(field.line, format!("`{}` is already given on line {}; remove one", field.key, first.line));
        }
        if let Some(fault) = &field.fault {
            warn(field.line, yaml_problem(field, fault));
        }
        for problem in field_problems(field, &skill.name) {
            warn(field.line, problem);
        }
        if let Some(line_text) = lines.get(field.line - 1)
            && let Some(lost) = lost_to_comment(field, line_text)
        {
            let lost = clip(lost, 30);
            warn(field.line, format!("YAML drops `{lost}` as a comment; put the description in double quotes"));
        }
        if field.key == "metadata"
            && let Value::Map(entries) = &field.value
        {
            for Field { key, line, .. } in entries.iter().filter(|entry| entry.text().is_none()) {
                warn(*line, format!("`metadata` may hold only text, and `{key}` is a list or a map; make it a string"));
            }
        }
    }
    warnings
}

/// Explains the YAML parser's `fault` in a field.
fn yaml_problem(field: &Field, fault: &str) -> String {
    let key = &field.key;
    if key.is_empty() {
        return "this is not YAML; write `key: value`, or remove the line".into();
    }
    if key == "metadata" {
        return format!("`metadata` is not valid YAML ({fault}); write indented `key: value` lines");
    }
    let remedy = format!("write `{key}: >-`, with the text indented on the lines below");
    let has_colon = field.text().is_some_and(|text| text.contains(": ") || text.ends_with(':'));
    if has_colon && fault.contains("mapping values") {
        format!("`{key}` has an unquoted colon, which strict agents refuse; quote the value, or {remedy}")
    } else {
        format!("`{key}` is not valid YAML ({fault}), which strict agents refuse; {remedy}")
    }
}

/// What an unquoted description loses at ` #`, as in `issue #12`. A real comment has a space after its `#`.
fn lost_to_comment<'a>(field: &Field, line_text: &'a str) -> Option<&'a str> {
    let (kept, lost) = line_text.split_at(line_text.find(" #")?);
    let is_cut = kept.strip_prefix("description:")?.trim() == field.text()?;
    if is_cut && !lost.starts_with(" # ") { Some(lost.trim()) } else { None }
}

fn field_problems(field: &Field, folder_name: &str) -> Vec<String> {
    let key = field.key.as_str();
    // A line with no key has been reported as not being YAML.
    if key.is_empty() {
        return Vec::new();
    }
    if CLIENT_KEYS.contains(&key) {
        return client_key_problem(field).into_iter().collect();
    }
    if !KEYS.contains(&key) {
        return vec![unknown_key_problem(key)];
    }
    match (key, &field.value) {
        ("metadata", Value::Map(_)) => Vec::new(),
        ("metadata", _) if field.fault.is_some() || field.text() == Some("") => Vec::new(),
        ("metadata", _) => vec!["`metadata` must be a map; write indented `key: value` lines below it".into()],
        ("allowed-tools", Value::List) => {
            vec!["`allowed-tools` is a list; write one line, with spaces between tools".into()]
        }
        ("name", Value::Text(name)) => name_problems(name.trim(), folder_name),
        (_, Value::Text(text)) => length_problem(key, text.trim()).into_iter().collect(),
        _ => vec![format!("`{key}` is a list or a map; write it as text")],
    }
}

fn client_key_problem(field: &Field) -> Option<String> {
    let key = field.key.as_str();
    let is_plain_flag = field.text().is_some_and(|text| ["true", "false"].contains(&text.to_lowercase().as_str()));
    if FLAG_KEYS.contains(&key) && !is_plain_flag {
        return Some(format!(
            "`{key}` is neither `true` nor `false`, so agents differ on what it means; write one of them"
        ));
    }
    if key == "when_to_use" && field.text().is_none() {
        return Some(
            "`when_to_use` is a list or a map, and skillgauge tells a model only text; write it as text".into(),
        );
    }
    None
}

fn unknown_key_problem(key: &str) -> String {
    // Short words are all near each other, as `mode` is to `model`.
    let known: Vec<_> = KEYS.into_iter().chain(CLIENT_KEYS.into_iter().filter(|key| key.len() > 7)).collect();
    // A key that starts in another way may be the opposite of a known one, as `unallowed-tools` is.
    let start = |key: &str| key.to_lowercase().chars().next();
    match nearest(key, &known).filter(|near| start(near) == start(key)) {
        Some(near) => format!("the specification has no key `{key}`; did you mean `{near}`?"),
        None => format!("the specification has no key `{key}`; unless your agent reads it, move it under `metadata`"),
    }
}

fn length_problem(key: &str, text: &str) -> Option<String> {
    let limit = length_limit(key)?;
    let length = text.chars().count();
    if length == 0 {
        Some(format!("`{key}` is empty; fill it in, or remove it"))
    } else if length > limit {
        Some(format!("`{key}` has {length} characters; cut it to {limit}"))
    } else {
        None
    }
}

fn name_problems(name: &str, folder_name: &str) -> Vec<String> {
    if name.is_empty() {
        return vec![format!("`name` is empty; write `name: {folder_name}`")];
    }
    let mut problems = Vec::new();
    if let Some(problem) = length_problem("name", name) {
        problems.push(problem);
    }
    if slug(name) != name {
        let rule = "lowercase letters and digits, with single hyphens between them";
        let good_name = slug(folder_name);
        let remedy = if good_name == folder_name {
            format!("write `name: {good_name}`")
        } else {
            format!("call the skill and its folder `{good_name}`")
        };
        problems.push(format!("`name` may have only {rule}; {remedy}"));
    } else if name != folder_name {
        problems.push(format!("`name` is `{name}` and the folder is `{folder_name}`; rename one to match the other"));
    }
    problems
}

/// The name as the specification wants it: lowercase words with single hyphens between them.
fn slug(name: &str) -> String {
    let lowercase = name.to_lowercase();
    let words = lowercase.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}
