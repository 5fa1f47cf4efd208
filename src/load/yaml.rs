//! Turns YAML into JSON in which every value is on the line that it had, so that one `Node` serves both.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::json;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::util::error::{Error, Result};

const MAX_DEPTH: usize = 100;
/// Aliases of aliases can make a small file stand for a huge one. This is how much they may add.
const MAX_GROWTH_BYTES: usize = 64 << 20;
const MERGE_KEY: &str = "<<";

struct Value {
    line: usize,
    content: Content,
}

enum Content {
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Rc<Value>>),
    /// Its keys and values in turn.
    Map(Vec<Rc<Value>>),
}

/// A list or a map whose end has not been read yet.
struct OpenCollection {
    line: usize,
    anchor: usize,
    values: Vec<Rc<Value>>,
}

/// One JSON value for each document that is not empty. The YAML starts on `first_line` of `file`, and the JSON on line 1.
pub fn to_json(file: &str, yaml: &str, first_line: usize) -> Result<String> {
    let mut writer = Writer { file, json: String::new(), line: 1, max_bytes: yaml.len() * 6 + MAX_GROWTH_BYTES };
    for document in documents(file, yaml, first_line)? {
        if !matches!(&document.content, Content::Scalar { text, .. } if text.is_empty() || text == "~") {
            writer.write(&document, 0)?;
        }
    }
    Ok(writer.json)
}

fn documents(file: &str, yaml: &str, first_line: usize) -> Result<Vec<Rc<Value>>> {
    let mut parser = Parser::new_from_str(yaml);
    let mut anchored: HashMap<usize, Rc<Value>> = HashMap::new();
    let mut documents = Vec::new();
    let mut open: Vec<OpenCollection> = Vec::new();
    loop {
        let (event, mark) = parser.next_token().map_err(|error| {
            let problem = format!("broken YAML: {}; {}", error.info(), remedy(yaml, error.info()));
            Error::at(file, first_line + error.marker().line() - 1, problem)
        })?;
        let line = first_line + mark.line() - 1;
        let (anchor, value) = match event {
            Event::StreamEnd => return Ok(documents),
            Event::Scalar(text, style, anchor, tag) => {
                let is_plain = style == TScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                (anchor, Rc::new(Value { line, content: Content::Scalar { text, is_plain } }))
            }
            Event::Alias(anchor) => match anchored.get(&anchor) {
                Some(value) => (anchor, value.clone()),
                None => return Err(Error::at(file, line, "this alias is within what it stands for; write it out")),
            },
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep(file, line));
                }
                open.push(OpenCollection { line, anchor, values: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let OpenCollection { line, anchor, values } = open.pop().expect("the parser ends only what it began");
                let content = if event == Event::SequenceEnd { Content::List(values) } else { Content::Map(values) };
                (anchor, Rc::new(Value { line, content }))
            }
            _ => continue,
        };
        anchored.insert(anchor, value.clone());
        match open.last_mut() {
            Some(collection) => collection.values.push(value),
            None => documents.push(value),
        }
    }
}

fn remedy(yaml: &str, problem: &str) -> &'static str {
    if yaml.trim_start().starts_with("```") {
        "remove the lines with ```"
    } else if yaml.contains(":\u{A0}") {
        "a colon has a no-break space after it, so type an ordinary one"
    } else if problem.contains("tab") {
        "indent with spaces"
    } else {
        "mend it, and put text with `: ` or `#` in quotes"
    }
}

fn too_deep(file: &str, line: usize) -> Error {
    Error::at(file, line, format!("this is nested over {MAX_DEPTH} levels deep; flatten it"))
}

struct Writer<'a> {
    file: &'a str,
    json: String,
    /// The line on which the JSON so far ends.
    line: usize,
    max_bytes: usize,
}

impl Writer<'_> {
    fn write(&mut self, value: &Value, depth: usize) -> Result<()> {
        if self.json.len() > self.max_bytes {
            return Err(Error::at(self.file, self.line, "the aliases here stand for too much; use fewer"));
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(self.file, self.line));
        }
        self.go_to(value.line);
        match &value.content {
            Content::Scalar { text, is_plain } => self.json += &scalar(text, *is_plain),
            Content::List(items) => {
                self.json.push('[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.json.push(',');
                    }
                    self.write(item, depth + 1)?;
                }
                self.json.push(']');
            }
            Content::Map(values) => self.write_map(values, depth)?,
        }
        Ok(())
    }

    fn write_map(&mut self, values: &[Rc<Value>], depth: usize) -> Result<()> {
        self.json.push('{');
        for (index, (key, value)) in self.members(values, depth)?.into_iter().enumerate() {
            if index > 0 {
                self.json.push(',');
            }
            self.json += &format!("{}:", json!(key));
            self.write(value, depth + 1)?;
        }
        self.json.push('}');
        Ok(())
    }

    /// A map's own members, and then those that `<<` brings in and that it lacks.
    fn members<'v>(&self, values: &'v [Rc<Value>], depth: usize) -> Result<Vec<(&'v str, &'v Value)>> {
        let mut members = Vec::new();
        let mut merged = Vec::new();
        for pair in values.chunks_exact(2) {
            let Content::Scalar { text: key, .. } = &pair[0].content else {
                let problem = "a key here is a list or a map; put text that starts with `{` or `[` in quotes";
                return Err(Error::at(self.file, pair[0].line, problem));
            };
            match &pair[1].content {
                Content::Map(_) if key == MERGE_KEY => merged.push(&pair[1]),
                Content::List(maps) if key == MERGE_KEY => merged.extend(maps),
                _ => members.push((key.as_str(), &*pair[1])),
            }
        }
        for map in merged {
            let Content::Map(values) = &map.content else {
                return Err(Error::at(self.file, map.line, "`<<` takes only maps; name one"));
            };
            if depth >= MAX_DEPTH {
                return Err(too_deep(self.file, map.line));
            }
            for (key, value) in self.members(values, depth + 1)? {
                if !members.iter().any(|(known, _)| *known == key) {
                    members.push((key, value));
                }
            }
        }
        Ok(members)
    }

    fn go_to(&mut self, line: usize) {
        while self.line < line {
            self.json.push('\n');
            self.line += 1;
        }
    }
}

/// A number keeps its spelling, and one that JSON would spell in another way, such as `007`, is text.
fn scalar(text: &str, is_plain: bool) -> String {
    match text {
        "" | "~" | "null" | "Null" | "NULL" if is_plain => "null".into(),
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" if is_plain => text.to_lowercase(),
        _ if is_plain && text.parse::<serde_json::Number>().is_ok() => text.into(),
        _ => json!(text).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::to_json;

    #[test]
    fn values_keep_their_lines_and_their_spelling() {
        let yaml = "# A comment\na: 1.50\nb:\n  - 007\n  - 'true'\n  - True\nc: |\n  x\n  y\nd: ~\n";
        let json = "\n{\"a\":1.50,\"b\":\n\n[\"007\",\n\"true\",\ntrue],\"c\":\n\n\"x\\ny\\n\",\"d\":\n\nnull}";
        assert_eq!(to_json("f", yaml, 1).unwrap(), json);
    }

    #[test]
    fn a_merged_map_gives_only_what_the_other_lacks() {
        let json = to_json("f", "[&base {a: 1, b: 2}, {<<: *base, b: 3}]", 1).unwrap();
        assert_eq!(json, r#"[{"a":1,"b":2},{"b":3,"a":1}]"#);
    }

    #[test]
    fn what_json_cannot_hold_is_refused_with_its_line() {
        for (yaml, error) in [
            ("a: 1\nb: {{name}}", "f:3: a key here is a list or a map"),
            ("a: &a [*a]", "f:2: this alias is within"),
            ("a: b: c", "f:2: broken YAML"),
            (&"- ".repeat(200), "f:2: this is nested"),
        ] {
            let message = to_json("f", yaml, 2).unwrap_err().to_string();
            assert!(message.starts_with(error), "{message}");
        }
    }
}
