//! A view of one value in an author's TOML, JSON or YAML, with the line that it is on.
//!
//! A node holds no content. It points at a value that the `toml` crate parsed, or at a slice of JSON text that
//! serde_json found. The nodes of its items and members are made when they are asked for.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::util::error::{Error, Place, Result, json_problem};
use crate::util::{json_rows, raw_json};

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    /// The key that holds it, or that holds its list.
    pub key: String,
    /// The key as the author wrote it, if it is read as another.
    pub written_key: Option<String>,
    value: Value,
    lines: Arc<Lines>,
}

#[derive(Clone, Debug)]
enum Value {
    Toml(&'static DeValue<'static>),
    Json(JsonSlice),
}

/// Well-formed JSON as it was spelt. It is cut up only on demand, since an input may be large.
#[derive(Clone, Debug)]
struct JsonSlice {
    whole: Arc<str>,
    range: Range<usize>,
}

impl JsonSlice {
    fn as_str(&self) -> &str {
        &self.whole[self.range.clone()]
    }
}

/// Turns an offset in a file's text into a place.
#[derive(Debug)]
struct Lines {
    first: Place,
    /// The offsets of the line breaks.
    ends: Vec<usize>,
}

impl Lines {
    fn of(text: &str, first: Place) -> Arc<Self> {
        let ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Arc::new(Self { first, ends })
    }

    fn place_of(&self, offset: usize) -> Place {
        self.first.below(self.ends.partition_point(|end| *end < offset))
    }
}

/// JSON's kinds of value. A TOML date counts as text.
#[derive(PartialEq)]
enum Kind {
    Null,
    Flag,
    Number,
    Text,
    List,
    Table,
}

impl Node {
    /// The top of a suite's file, whose `table` was parsed from `text`. The table is kept for good, so that nodes can
    /// point into it for as long as the suite is used.
    pub fn from_toml(file: &str, text: &str, table: DeTable<'static>) -> Result<Self> {
        let lines = Lines::of(text, Place::new(file, 1));
        let table = Box::leak(Box::new(DeValue::Table(table)));
        let top = Self::new(&lines, 0, "suite", Value::Toml(table));
        top.check_toml_numbers()?;
        Ok(top)
    }

    /// `json` must be well formed, and is taken to start at `place`.
    pub fn from_json(place: Place, key: &str, json: &str) -> Self {
        let whole: Arc<str> = json.into();
        Self::in_json(&Lines::of(json, place), key, &whole, &whole)
    }

    /// A value that stands for what an author wrote at `place` in another form.
    pub fn made(place: &Place, key: &str, value: &serde_json::Value) -> Self {
        Self::from_json(place.clone(), key, &value.to_string())
    }

    /// The cases of a file that is JSON Lines or one array.
    pub fn from_json_rows(file: &str, text: &str) -> Result<Vec<Self>> {
        let whole: Arc<str> = text.into();
        let rows = json_rows::split(file, &whole)?;
        let lines = Lines::of(text, Place::new(file, 1));
        Ok(rows.into_iter().map(|(_, row)| Self::in_json(&lines, "case", &whole, row)).collect())
    }

    fn in_toml(lines: &Arc<Lines>, key: &str, value: &'static Spanned<DeValue<'static>>) -> Self {
        Self::new(lines, value.span().start, key, Value::Toml(value.get_ref()))
    }

    /// `part` must be a slice of `whole`.
    fn in_json(lines: &Arc<Lines>, key: &str, whole: &Arc<str>, part: &str) -> Self {
        let start = raw_json::offset_in(whole, part);
        let slice = JsonSlice { whole: whole.clone(), range: start..start + part.len() };
        Self::new(lines, start, key, Value::Json(slice))
    }

    fn new(lines: &Arc<Lines>, offset: usize, key: &str, value: Value) -> Self {
        Self { place: lines.place_of(offset), key: key.into(), written_key: None, value, lines: lines.clone() }
    }

    /// Refuses the first number that JSON cannot hold, so that `json` never fails.
    fn check_toml_numbers(&self) -> Result<()> {
        let children = match self.kind() {
            Kind::List => self.items(),
            Kind::Table => self.members()?,
            Kind::Number if self.number().is_none() => {
                return Err(self.error("holds a number that JSON cannot; put it in quotes"));
            }
            _ => return Ok(()),
        };
        for child in children {
            child.check_toml_numbers()?;
        }
        Ok(())
    }

    /// An error that starts with its key.
    pub fn error(&self, problem: impl Display) -> Error {
        self.place.error(format!("`{}` {problem}", self.shown_key()))
    }

    /// The key as messages give it.
    pub fn shown_key(&self) -> &str {
        self.written_key.as_ref().unwrap_or(&self.key)
    }

    /// The same value, read as `key`.
    pub fn renamed(&self, key: &str) -> Self {
        Self { key: key.into(), written_key: Some(self.shown_key().into()), ..self.clone() }
    }

    /// The value, to be made part of another. What serde_json cannot hold, such as a number out of range, becomes text.
    pub fn value(&self) -> serde_json::Value {
        let json = self.json();
        serde_json::from_str(&json).unwrap_or(json.into())
    }

    fn kind(&self) -> Kind {
        match &self.value {
            Value::Toml(DeValue::Boolean(_)) => Kind::Flag,
            Value::Toml(DeValue::Integer(_) | DeValue::Float(_)) => Kind::Number,
            Value::Toml(DeValue::String(_) | DeValue::Datetime(_)) => Kind::Text,
            Value::Toml(DeValue::Array(_)) => Kind::List,
            Value::Toml(DeValue::Table(_)) => Kind::Table,
            Value::Json(json) => match json.as_str().chars().next() {
                Some('n') => Kind::Null,
                Some('t' | 'f') => Kind::Flag,
                Some('"') => Kind::Text,
                Some('[') => Kind::List,
                Some('{') => Kind::Table,
                _ => Kind::Number,
            },
        }
    }

    pub fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_text(&self) -> bool {
        self.kind() == Kind::Text
    }

    pub fn is_list(&self) -> bool {
        self.kind() == Kind::List
    }

    pub fn is_table(&self) -> bool {
        self.kind() == Kind::Table
    }

    /// Whether it is null, or a string with nothing in it.
    pub fn is_blank(&self) -> bool {
        self.is_null() || self.any_text().is_ok_and(|text| text.trim().is_empty())
    }

    /// A string, even an empty one.
    fn any_text(&self) -> Result<String> {
        match &self.value {
            Value::Toml(DeValue::String(text)) => Ok(text.to_string()),
            Value::Toml(DeValue::Datetime(date)) => Ok(date.to_string()),
            Value::Json(json) if self.is_text() => serde_json::from_str(json.as_str())
                .map_err(|error| self.error(format!("is not text ({}); mend its escapes", json_problem(&error)))),
            _ => Err(self.error("must be a string, in quotes")),
        }
    }

    /// A string that is not blank and has no null character.
    pub fn text(&self) -> Result<String> {
        let text = self.any_text()?;
        if text.trim().is_empty() {
            return Err(self.error("is empty; fill it in, or leave it out"));
        }
        if text.contains('\0') {
            return Err(self.error("holds a null character; remove it"));
        }
        Ok(text)
    }

    /// A string as it is, or else JSON without white space.
    pub fn text_or_json(&self) -> Result<String> {
        if self.is_text() { self.any_text() } else { Ok(self.json()) }
    }

    /// A number as JSON spells it. `None` if it is not a number that JSON can hold.
    pub fn number(&self) -> Option<String> {
        match &self.value {
            Value::Toml(DeValue::Integer(integer)) => {
                let integer = i128::from_str_radix(integer.as_str(), integer.radix()).ok()?;
                Some(integer.to_string())
            }
            Value::Toml(DeValue::Float(float)) => {
                let spelling = float.as_str().trim_start_matches('+');
                if spelling.ends_with("inf") || spelling.ends_with("nan") { None } else { Some(spelling.into()) }
            }
            Value::Json(json) if self.kind() == Kind::Number => Some(json.as_str().into()),
            _ => None,
        }
    }

    pub fn flag(&self) -> Result<bool> {
        let flag = match &self.value {
            Value::Toml(value) => value.as_bool(),
            Value::Json(json) => json.as_str().parse().ok(),
        };
        flag.ok_or_else(|| self.error("must be true or false, without quotes"))
    }

    /// One of the names of a `named_enum`.
    pub fn named<T: FromStr<Err = String>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|problem| self.error(format!("has an {problem}")))
    }

    /// The items of a list. Anything else is a list of itself.
    pub fn items(&self) -> Vec<Self> {
        let key = self.shown_key();
        match &self.value {
            Value::Toml(DeValue::Array(items)) => {
                items.iter().map(|item| Self::in_toml(&self.lines, key, item)).collect()
            }
            Value::Json(json) if self.is_list() => {
                let items = raw_json::parts(json.as_str());
                items.into_iter().map(|item| Self::in_json(&self.lines, key, &json.whole, item)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// The members of a table in the order written, with any repeated keys.
    pub fn members(&self) -> Result<Vec<Self>> {
        match &self.value {
            Value::Toml(DeValue::Table(table)) => {
                // The `toml` crate sorts a table by its keys.
                let mut members: Vec<_> = table.iter().collect();
                members.sort_by_key(|(key, _)| key.span().start);
                Ok(members.into_iter().map(|(key, value)| Self::in_toml(&self.lines, key.get_ref(), value)).collect())
            }
            Value::Json(json) if self.is_table() => {
                let members = raw_json::members(json.as_str());
                Ok(members
                    .into_iter()
                    .map(|(key, value)| Self::in_json(&self.lines, &key, &json.whole, value))
                    .collect())
            }
            _ => Err(self.error("must have keys and values, as in { ... }")),
        }
    }

    /// The value as JSON without white space. Keys keep their order, and numbers their spelling.
    pub fn json(&self) -> String {
        let value = match &self.value {
            Value::Json(json) => return raw_json::compact(json.as_str()),
            Value::Toml(value) => value,
        };
        match value {
            DeValue::Boolean(flag) => flag.to_string(),
            DeValue::Integer(_) | DeValue::Float(_) => self.number().expect("`from_toml` checked every number"),
            DeValue::String(text) => json!(text).to_string(),
            DeValue::Datetime(date) => json!(date.to_string()).to_string(),
            DeValue::Array(_) => {
                let items: Vec<_> = self.items().iter().map(Self::json).collect();
                format!("[{}]", items.join(","))
            }
            DeValue::Table(_) => {
                let mut members = Vec::new();
                for member in self.members().expect("it is a table") {
                    members.push(format!("{}:{}", json!(member.key), member.json()));
                }
                format!("{{{}}}", members.join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(nodes: &[Node]) -> Vec<String> {
        nodes.iter().map(|node| format!("{} {}", node.key, node.place)).collect()
    }

    #[test]
    fn toml_keeps_its_order_and_its_lines() {
        let text = "z = +1.50\n\na = [\n0x10,\n2024-01-02]";
        let top = Node::from_toml("f", text, DeTable::parse(text).unwrap().into_inner()).unwrap();
        assert_eq!(top.json(), r#"{"z":1.50,"a":[16,"2024-01-02"]}"#);
        let members = top.members().unwrap();
        assert_eq!(lines_of(&members), ["z f:1", "a f:3"]);
        assert_eq!(lines_of(&members[1].items()), ["a f:4", "a f:5"]);
    }

    #[test]
    fn json_keeps_its_spelling_its_repeated_keys_and_its_lines() {
        let rows = Node::from_json_rows("f", "{}\n{\"a\": 1E5,\n\"a\": [null,\n\" \\\" \"]}").unwrap();
        assert_eq!(lines_of(&rows), ["case f:1", "case f:2"]);
        assert_eq!(rows[1].json(), r#"{"a":1E5,"a":[null," \" "]}"#);
        let members = rows[1].members().unwrap();
        assert_eq!(lines_of(&members), ["a f:2", "a f:3"]);
        assert_eq!(lines_of(&members[1].items()), ["a f:3", "a f:4"]);
    }
}
