//! The rules of the Agent Skills specification.

use super::Warning;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::experiment::skills::front_matter::{Field, Value, fields};
use crate::util::named::nearest;
use crate::util::text::{clip, line_after};

const KEYS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
/// In characters.
const LIMITS: [(&str, usize); 3] = [("name", 64), ("description", 1024), ("compatibility", 500)];

pub fn check(skill: &Skill) -> Vec<Warning> {
    let (text, mut warnings) = (skill.text(), Vec::new());
    let mut warn = |line, message: String| warnings.push(Warning::new(SKILL_FILE, line, message));
    if text.starts_with('\u{FEFF}') {
        warn(1, "a byte-order mark hides the front matter from some agents; save as UTF-8 without one".into());
    }
    let bytes = &skill.files[SKILL_FILE].bytes;
    if let Err(error) = str::from_utf8(bytes) {
        let line = line_after(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
        warn(line, "this is not UTF-8, so agents misread or skip it; save the file as UTF-8".into());
    }

    let (fields, lines) = (fields(&text), text.lines().collect::<Vec<_>>());
    if !fields.iter().any(|field| field.key == "name") {
        warn(1, format!("the front matter gives no `name`; add `name: {}`", skill.name));
    }
    for (index, field) in fields.iter().enumerate() {
        let Field { key, line, .. } = field;
        if let Some(first) = fields[..index].iter().find(|earlier| earlier.key == *key) {
            warn(*line, format!("`{key}` is already given on line {}; remove one", first.line));
        }
        if let Some(fault) = &field.fault {
            warn(*line, not_yaml(field, fault));
        }
        problems(field, &skill.name).into_iter().for_each(|problem| warn(*line, problem));
        if let Some(lost) = lines.get(line - 1).and_then(|source| lost_to_comment(field, source)) {
            warn(*line, format!("YAML drops `{}` as a comment; put the description in double quotes", clip(lost, 30)));
        }
        if let ("metadata", Value::Map(entries)) = (key.as_str(), &field.value) {
            for Field { key, line, .. } in entries.iter().filter(|entry| entry.text().is_none()) {
                warn(*line, format!("`metadata` may hold only text, and `{key}` is a list or a map; make it a string"));
            }
        }
    }
    warnings
}

fn not_yaml(field: &Field, fault: &str) -> String {
    let key = &field.key;
    let remedy = format!("write `{key}: >-`, with the text indented on the lines below");
    match field.text() {
        _ if key.is_empty() => "this is not YAML; write `key: value`, or remove the line".into(),
        _ if key == "metadata" => format!("`metadata` is not valid YAML ({fault}); write indented `key: value` lines"),
        Some(text) if fault.contains("mapping values") && (text.contains(": ") || text.ends_with(':')) => {
            format!("`{key}` has an unquoted colon, which strict agents refuse; quote the value, or {remedy}")
        }
        _ => format!("`{key}` is not valid YAML ({fault}), which strict agents refuse; {remedy}"),
    }
}

/// What an unquoted description loses at ` #`, as in `issue #12`. A real comment has a space after its `#`.
fn lost_to_comment<'a>(field: &Field, source: &'a str) -> Option<&'a str> {
    let (kept, lost) = source.split_at(source.find(" #")?);
    let is_cut = kept.strip_prefix("description:")?.trim() == field.text()?;
    (is_cut && !lost.starts_with(" # ")).then_some(lost.trim())
}

fn problems(field: &Field, folder: &str) -> Vec<String> {
    let key = field.key.as_str();
    let problem = match (key, &field.value) {
        ("", _) | ("metadata", Value::Map(_)) => None,
        _ if !KEYS.contains(&key) => Some(match nearest(key, &KEYS) {
            Some(near) => format!("the specification has no key `{key}`; did you mean `{near}`?"),
            None => {
                format!("the specification has no key `{key}`; unless your agent reads it, move it under `metadata`")
            }
        }),
        ("metadata", _) if field.fault.is_some() || field.text() == Some("") => None,
        ("metadata", _) => Some("`metadata` must be a map; write indented `key: value` lines below it".into()),
        ("allowed-tools", Value::List) => {
            Some("`allowed-tools` is a list; write one line, with spaces between tools".into())
        }
        (_, Value::Text(text)) => return text_problems(key, text.trim(), folder),
        _ => Some(format!("`{key}` is a list or a map; write it as text")),
    };
    problem.into_iter().collect()
}

fn text_problems(key: &str, text: &str, folder: &str) -> Vec<String> {
    let mut problems = Vec::new();
    if let Some((_, limit)) = LIMITS.iter().find(|(limited, _)| *limited == key) {
        match text.chars().count() {
            0 if key == "name" => return vec![format!("`name` is empty; write `name: {folder}`")],
            0 => problems.push(format!("`{key}` is empty; fill it in, or remove it")),
            count if count > *limit => problems.push(format!("`{key}` has {count} characters; cut it to {limit}")),
            _ => {}
        }
    }
    if key == "name" {
        if slug(text) != text {
            let rule = "lowercase letters and digits, with single hyphens between them";
            let remedy = match slug(folder) {
                name if name == folder => format!("write `name: {name}`"),
                name => format!("call the skill and its folder `{name}`"),
            };
            problems.push(format!("`name` may have only {rule}; {remedy}"));
        } else if text != folder {
            problems.push(format!("`name` is `{text}` and the folder is `{folder}`; rename one to match the other"));
        }
    }
    problems
}

fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    lower.split(|one: char| !one.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
