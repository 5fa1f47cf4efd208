//! A SKILL.md's front matter, read as leniently as agents read it.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{ScanError, TScalarStyle};

use super::markdown::split_front_matter;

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
    /// In SKILL.md.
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
    let yaml = split_front_matter(text).0;
    parse(yaml, 2).ok().filter(|fields| !fields.is_empty()).unwrap_or_else(|| {
        // One bad entry must not cost the others.
        let lines: Vec<_> = yaml.lines().collect();
        let mut line = 2;
        let entries = lines.chunk_by(|_, next| key_and_rest(next).is_none()).flat_map(|entry| {
            line += entry.len();
            lenient(entry, line - entry.len())
        });
        entries.collect()
    })
}

/// The description, or the line and the reason why agents would find none.
pub fn description(text: &str) -> Result<String, (usize, &'static str)> {
    let is_rule = |line: &str| line.trim_start_matches('\u{FEFF}').trim() == "---";
    if split_front_matter(text).0.is_empty() && text.lines().take(2).filter(|line| is_rule(line)).count() < 2 {
        return Err(match text.lines().next() {
            _ if text.contains('\0') => (1, "this is not UTF-8; save the file as UTF-8"),
            _ if text.starts_with("---\r") && !text.contains('\n') => {
                (1, "lines end in CR alone; save with LF line ends")
            }
            Some(first) if is_rule(first) && !first.starts_with([' ', '\t']) => {
                (1, "the front matter never ends; close it with a line that is only `---`")
            }
            _ => (1, "there is no front matter; make line 1 `---`, then give `name:` and `description:`, then `---`"),
        });
    }
    let fields = fields(text);
    let field = fields.iter().rfind(|field| field.key == "description");
    let field = field.ok_or((1, "the front matter gives no `description`; add one"))?;
    match field.text() {
        Some("") => Err((field.line, "`description` is empty; say what the skill does and when to use it")),
        Some(text) => Ok(text.to_owned()),
        None => Err((field.line, "`description` is a list or a map, not text; put it in double quotes")),
    }
}

fn key_and_rest(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let is_key = key.starts_with(char::is_alphabetic) && key.trim_end().chars().all(is_key_character);
    (is_key && !rest.starts_with("//")).then_some((key.trim_end(), rest))
}

fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

/// One entry that starts on `line`, as YAML or else as the text after its colon.
fn lenient(entry: &[&str], line: usize) -> Vec<Field> {
    let is_content = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    let fault = match parse(&entry.join("\n"), line) {
        Ok(fields) if !fields.is_empty() || !entry.iter().any(is_content) => return fields,
        Ok(_) => "expected `key: value`".to_owned(),
        Err(error) => error.info().to_owned(),
    };
    let (key, rest) = key_and_rest(entry[0]).unwrap_or(("", entry[0]));
    let rest = if [">", ">-", "|", "|-"].contains(&rest.trim()) { "" } else { rest };
    let parts = std::iter::once(rest).chain(entry[1..].iter().copied()).filter(is_content);
    let text = parts.map(str::trim).collect::<Vec<_>>().join(" ");
    let unquoted = ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    vec![Field { key: key.into(), line, value: Value::Text(unquoted.unwrap_or(&text).into()), fault: Some(fault) }]
}

/// Reads events, since a loader would lose lines, refuse repeated keys and expand aliases without limit.
fn parse(yaml: &str, first_line: usize) -> Result<Vec<Field>, ScanError> {
    /// Deeper values are only lists or maps, with nothing in them.
    const DEPTH: usize = 3;
    let mut parser = Parser::new_from_str(yaml);
    let mut anchored = std::collections::HashMap::new();
    // The document, then each collection that is open, with the line and the nodes of each.
    let mut open: Vec<(usize, Vec<(usize, Value)>)> = vec![(first_line, Vec::new())];
    loop {
        let (event, mark) = parser.next_token()?;
        let line = first_line + mark.line() - 1;
        let node = match event {
            Event::StreamEnd => break,
            Event::Scalar(text, TScalarStyle::Plain, ..) if ["~", "null"].contains(&&*text) => {
                (line, Value::Text(String::new()))
            }
            Event::Scalar(text, _, anchor, _) => {
                anchored.insert(anchor, text.clone());
                (line, Value::Text(text))
            }
            Event::Alias(anchor) => (line, anchored.get(&anchor).cloned().map_or(Value::List, Value::Text)),
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push((line, Vec::new()));
                continue;
            }
            Event::SequenceEnd => (open.pop().unwrap_or_default().0, Value::List),
            Event::MappingEnd => {
                let (line, nodes) = open.pop().unwrap_or_default();
                (line, Value::Map(if open.len() < DEPTH { pairs(nodes) } else { Vec::new() }))
            }
            _ => continue,
        };
        open.last_mut().expect("the document stays open").1.push(node);
    }
    let root = open.into_iter().flat_map(|(_, nodes)| nodes).next();
    Ok(if let Some((_, Value::Map(fields))) = root { fields } else { Vec::new() })
}

fn pairs(nodes: Vec<(usize, Value)>) -> Vec<Field> {
    let mut nodes = nodes.into_iter();
    let pair = || {
        let ((line, key), (_, value)) = (nodes.next()?, nodes.next()?);
        let key = if let Value::Text(key) = key { key } else { String::new() };
        Some(Field { key, line, value, fault: None })
    };
    std::iter::from_fn(pair).collect()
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
            let found = description(text).unwrap_err();
            assert!(found.0 == line && found.1.contains(cause), "{text:?}: {found:?}");
        }
    }
}
