//! A SKILL.md's front matter, read as leniently as agents read it.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{ScanError, TScalarStyle};

use super::markdown::split_front_matter;

/// The specification allows a description no more characters.
pub const LONGEST_DESCRIPTION: usize = 1024;
/// The YAML starts on the line after the opening `---`.
const FIRST_YAML_LINE: usize = 2;
/// A map that is this deep, or deeper, is read as an empty one. The top-level map has a depth of 1.
const MAX_DEPTH: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Value {
    /// Any scalar, as it is spelt. A null is empty.
    Text(String),
    List,
    Map(Vec<Field>),
}

#[derive(Debug, PartialEq)]
pub struct Field {
    pub key: String,
    /// The line of SKILL.md on which its key is.
    pub line: usize,
    pub value: Value,
    /// Why it is not YAML, if it had to be taken as bare text.
    pub fault: Option<String>,
}

impl Field {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text.trim()) } else { None }
    }
}

/// The top-level fields in order, repeated ones too.
pub fn fields(text: &str) -> Vec<Field> {
    let (yaml, _) = split_front_matter(text);
    if let Ok(fields) = parse(yaml, FIRST_YAML_LINE)
        && !fields.is_empty()
    {
        return fields;
    }

    // One bad entry must not cost the others, so each is read by itself.
    let lines: Vec<&str> = yaml.lines().collect();
    let entries = lines.chunk_by(|_, next_line| split_key(next_line).is_none());
    let mut fields = Vec::new();
    let mut line = FIRST_YAML_LINE;
    for entry in entries {
        fields.extend(read_entry(entry, line));
        line += entry.len();
    }
    fields
}

/// The text of the last top-level field named `key`, unless it is empty, a list or a map.
pub fn text_of(text: &str, key: &str) -> Option<String> {
    // Every trial asks this of every skill, and most skills have no such field.
    if !text.contains(key) {
        return None;
    }
    let field = fields(text).into_iter().rfind(|field| field.key == key)?;
    field.text().filter(|value| !value.is_empty()).map(str::to_owned)
}

/// Whether a model is to know of the skill only when the user asks for it by name.
pub fn is_for_users_only(text: &str) -> bool {
    let value = text_of(text, "disable-model-invocation").unwrap_or_default();
    ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
}

/// The description, or the line and the reason why agents would find none.
pub fn description(text: &str) -> Result<String, (usize, &'static str)> {
    if !has_front_matter(text) {
        return Err((1, why_no_front_matter(text)));
    }
    let fields = fields(text);
    let Some(field) = fields.iter().rfind(|field| field.key == "description") else {
        return Err((1, "the front matter gives no `description`; add one"));
    };
    match field.text() {
        Some("") => Err((field.line, "`description` is empty; say what the skill does and when to use it")),
        Some(text) => Ok(text.to_owned()),
        None => Err((field.line, "`description` is a list or a map, not text; put it in double quotes")),
    }
}

/// Front matter with nothing between its two lines counts too.
fn has_front_matter(text: &str) -> bool {
    let (yaml, _) = split_front_matter(text);
    let opening_rules = text.lines().take(2).filter(|line| is_rule(line)).count();
    !yaml.is_empty() || opening_rules == 2
}

fn why_no_front_matter(text: &str) -> &'static str {
    let first_line = text.lines().next().unwrap_or_default();
    if text.contains('\0') {
        "this is not UTF-8; save the file as UTF-8"
    } else if text.starts_with("---\r") && !text.contains('\n') {
        "lines end in CR alone; save with LF line ends"
    } else if is_rule(first_line) && !first_line.starts_with([' ', '\t']) {
        "the front matter never ends; close it with a line that is only `---`"
    } else {
        "there is no front matter; make line 1 `---`, then give `name:` and `description:`, then `---`"
    }
}

fn is_rule(line: &str) -> bool {
    line.trim_start_matches('\u{FEFF}').trim() == "---"
}

/// The key and what follows its colon, if the line starts a top-level entry.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end();
    let is_key = key.starts_with(char::is_alphabetic) && key.chars().all(is_key_character);
    let is_url = rest.starts_with("//");
    if is_key && !is_url { Some((key, rest)) } else { None }
}

fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

/// Reads the lines of one entry, which starts on `line`, as YAML or else as the text after its colon.
fn read_entry(entry: &[&str], line: usize) -> Vec<Field> {
    let has_content = entry.iter().any(|line| is_content(line));
    let fault = match parse(&entry.join("\n"), line) {
        Ok(fields) if fields.is_empty() && has_content => "expected `key: value`".to_owned(),
        Ok(fields) => return fields,
        Err(error) => error.info().to_owned(),
    };
    let (key, after_colon) = split_key(entry[0]).unwrap_or(("", entry[0]));
    let text = bare_text(after_colon, &entry[1..]);
    vec![Field { key: key.into(), line, value: Value::Text(text), fault: Some(fault) }]
}

/// Whether a line is neither blank nor a comment.
fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.starts_with('#')
}

/// The text of an entry that is not YAML, on one line and without quotes round it.
fn bare_text(after_colon: &str, later_lines: &[&str]) -> String {
    let mut lines = Vec::new();
    let starts_block = [">", ">-", "|", "|-"].contains(&after_colon.trim());
    if !starts_block {
        lines.push(after_colon);
    }
    lines.extend(later_lines);
    let parts: Vec<&str> = lines.into_iter().filter(|line| is_content(line)).map(str::trim).collect();
    let text = parts.join(" ");

    for quote in ['"', '\''] {
        if let Some(unquoted) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            return unquoted.to_owned();
        }
    }
    text
}

/// A key or a value, with the line on which it starts.
struct Node {
    line: usize,
    value: Value,
}

/// The document, or a list or a map whose end has not been read yet.
#[derive(Default)]
struct OpenCollection {
    line: usize,
    nodes: Vec<Node>,
}

/// Reads events, since a loader would lose lines, refuse repeated keys and expand aliases without limit.
fn parse(yaml: &str, first_line: usize) -> Result<Vec<Field>, ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut anchored_texts: HashMap<usize, String> = HashMap::new();
    // The document is first, and the innermost collection is last.
    let mut open = vec![OpenCollection { line: first_line, nodes: Vec::new() }];
    loop {
        let (event, mark) = parser.next_token()?;
        let line = first_line + mark.line() - 1;
        let node = match event {
            Event::StreamEnd => break,
            Event::Scalar(text, TScalarStyle::Plain, ..) if text == "~" || text == "null" => {
                Node { line, value: Value::Text(String::new()) }
            }
            Event::Scalar(text, _, anchor, _) => {
                anchored_texts.insert(anchor, text.clone());
                Node { line, value: Value::Text(text) }
            }
            Event::Alias(anchor) => match anchored_texts.get(&anchor) {
                Some(text) => Node { line, value: Value::Text(text.clone()) },
                None => Node { line, value: Value::List },
            },
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(OpenCollection { line, nodes: Vec::new() });
                continue;
            }
            Event::SequenceEnd => {
                let list = open.pop().unwrap_or_default();
                Node { line: list.line, value: Value::List }
            }
            Event::MappingEnd => {
                let map = open.pop().unwrap_or_default();
                let fields = if open.len() < MAX_DEPTH { into_fields(map.nodes) } else { Vec::new() };
                Node { line: map.line, value: Value::Map(fields) }
            }
            _ => continue,
        };
        open.last_mut().expect("the document stays open").nodes.push(node);
    }
    let root = open.into_iter().flat_map(|collection| collection.nodes).next();
    match root {
        Some(Node { value: Value::Map(fields), .. }) => Ok(fields),
        _ => Ok(Vec::new()),
    }
}

/// A map's nodes are its keys and values in turn. A key that is not text becomes an empty one.
fn into_fields(nodes: Vec<Node>) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut nodes = nodes.into_iter();
    while let Some(key_node) = nodes.next()
        && let Some(value_node) = nodes.next()
    {
        let key = match key_node.value {
            Value::Text(key) => key,
            Value::List | Value::Map(_) => String::new(),
        };
        fields.push(Field { key, line: key_node.line, value: value_node.value, fault: None });
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::description;

    #[test]
    fn descriptions_load_however_they_are_written() {
        for (yaml, wanted) in [
            ("description: Use when: asked", "Use when: asked"),
            ("description: Use when: asked\n  or told\nlicense: MIT", "Use when: asked or told"),
            ("description: One\ntwo\nlicense: MIT", "One two"),
            ("description: >-\n  One\n  two\nhint: [a] [b]", "One two"),
            ("description: |\n  One\n  ---\n  two: 2", "One\n---\ntwo: 2"),
            ("description:\n  One\n  two", "One two"),
            ("description: a --- b", "a --- b"),
            ("description: \"Say \"hi\" twice\"", "Say \"hi\" twice"),
            ("description: 'It''s: fine'", "It's: fine"),
            ("description: `code` first", "`code` first"),
            ("description:tight", "tight"),
            ("description: 1.50", "1.50"),
            ("description: old\ndescription: new", "new"),
            ("summary: &text Shared\ndescription: *text", "Shared"),
        ] {
            let text = format!("---\nname: x\n{yaml}\n---\nBody\n---\ndescription: no\n");
            assert_eq!(description(&text).as_deref(), Ok(wanted), "{yaml}");
            let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
            assert_eq!(description(&windows).as_deref(), Ok(wanted), "{yaml} from Windows");
        }
    }

    #[test]
    fn a_missing_description_has_its_line_and_cause() {
        for (text, line, cause) in [
            ("", 1, "no front matter"),
            ("\n---\ndescription: x\n---\n", 1, "no front matter"),
            ("---\ndescription: x\n", 1, "never ends"),
            ("---\rdescription: x\r---\r", 1, "CR alone"),
            ("---\n---\n", 1, "gives no"),
            ("---\nmetadata:\n  description: x\n---\n", 1, "gives no"),
            ("---\nname: x\ndescription:\n---\n", 3, "is empty"),
            ("---\nname: x\ndescription: [TODO: fill in]\n---\n", 3, "not text"),
        ] {
            let (found_line, reason) = description(text).unwrap_err();
            assert!(found_line == line && reason.contains(cause), "{text:?}: line {found_line}: {reason}");
        }
    }
}
