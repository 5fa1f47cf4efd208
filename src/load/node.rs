//! A value from an author's TOML or JSON, with the line that it is on.

use std::fmt::Display;

use serde_json::json;
use toml::Spanned;
use toml::de::DeValue;

use crate::util::error::{Error, Place, Result, json_problem};
use crate::util::named::{nearest, unknown};
use crate::util::raw_json;
use crate::util::text::line_after;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub place: Place,
    /// The key that holds it, or its list.
    pub key: String,
    value: Value,
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    /// Well-formed JSON as it was spelt. It is cut up only on demand, since an input may be large.
    Json(String),
    List(Vec<Node>),
    Table(Vec<Node>),
}

impl Node {
    /// `json` must be well formed.
    pub fn from_json(place: Place, key: &str, json: &str) -> Self {
        Self { place, key: key.into(), value: Value::Json(json.into()) }
    }

    /// `top` is the first line of the file, and `line_ends` are the offsets of its line breaks.
    pub fn from_toml(top: &Place, line_ends: &[usize], key: &str, value: &Spanned<DeValue>) -> Result<Self> {
        let place = top.below(line_ends.partition_point(|end| *end < value.span().start));
        let child = |key: &str, value| Self::from_toml(top, line_ends, key, value);
        let no_number = || place.error(format!("`{key}` holds a number that JSON cannot; put it in quotes"));
        let value = match value.get_ref() {
            DeValue::String(text) => Value::Json(json!(text).to_string()),
            DeValue::Boolean(flag) => Value::Json(flag.to_string()),
            DeValue::Datetime(date) => Value::Json(json!(date.to_string()).to_string()),
            DeValue::Integer(number) => {
                Value::Json(i128::from_str_radix(number.as_str(), number.radix()).map_err(|_| no_number())?.to_string())
            }
            DeValue::Float(number) if number.as_str().contains('n') => return Err(no_number()),
            DeValue::Float(number) => Value::Json(number.as_str().trim_start_matches('+').into()),
            DeValue::Array(items) => Value::List(items.iter().map(|item| child(key, item)).collect::<Result<_>>()?),
            DeValue::Table(table) => {
                let mut members: Vec<_> = table.iter().collect();
                members.sort_by_key(|(key, _)| key.span().start);
                Value::Table(members.iter().map(|(key, value)| child(key.get_ref(), value)).collect::<Result<_>>()?)
            }
        };
        Ok(Self { place, key: key.into(), value })
    }

    /// An error that starts with its key.
    pub fn error(&self, problem: impl Display) -> Error {
        self.place.error(format!("`{}` {problem}", self.key))
    }

    fn spelling(&self) -> &str {
        match &self.value {
            Value::Json(json) => json,
            Value::List(_) => "[",
            Value::Table(_) => "{",
        }
    }

    pub fn is_text(&self) -> bool {
        self.spelling().starts_with('"')
    }

    pub fn is_list(&self) -> bool {
        self.spelling().starts_with('[')
    }

    pub fn is_table(&self) -> bool {
        self.spelling().starts_with('{')
    }

    /// Whether it is null, or a string with nothing in it.
    pub fn is_blank(&self) -> bool {
        self.spelling() == "null" || self.any_text().is_ok_and(|text| text.trim().is_empty())
    }

    pub fn any_text(&self) -> Result<String> {
        if !self.is_text() {
            return Err(self.error("must be a string, in quotes"));
        }
        serde_json::from_str(self.spelling())
            .map_err(|error| self.error(format!("is not text ({}); mend its escapes", json_problem(&error))))
    }

    pub fn text(&self) -> Result<String> {
        match self.any_text()? {
            text if text.trim().is_empty() => Err(self.error("is empty; fill it in, or leave it out")),
            text if text.contains('\0') => Err(self.error("holds a null character; remove it")),
            text => Ok(text),
        }
    }

    /// A string as it is, or else JSON without white space.
    pub fn text_or_json(&self) -> Result<String> {
        if self.is_text() { self.any_text() } else { Ok(self.json()) }
    }

    pub fn flag(&self) -> Result<bool> {
        self.spelling().parse().map_err(|_| self.error("must be true or false, without quotes"))
    }

    /// One of the names of a `named_enum`.
    pub fn named<T: std::str::FromStr<Err = String>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|problem| self.error(format!("has an {problem}")))
    }

    /// The items of a list. Anything else is a list of itself.
    pub fn items(&self) -> Vec<Self> {
        match &self.value {
            Value::List(items) => items.clone(),
            Value::Json(json) if self.is_list() => {
                self.cut(json, raw_json::parts(json).into_iter().map(|item| (self.key.clone(), item)))
            }
            _ => vec![self.clone()],
        }
    }

    /// The members of a table, in the order written.
    pub fn members(&self) -> Result<Vec<Self>> {
        match &self.value {
            Value::Table(members) => Ok(members.clone()),
            Value::Json(json) if self.is_table() => Ok(self.cut(json, raw_json::members(json).into_iter())),
            _ => Err(self.error("must have keys and values, as in { ... }")),
        }
    }

    fn cut<'a>(&self, json: &'a str, parts: impl Iterator<Item = (String, &'a str)>) -> Vec<Self> {
        let (mut lines, mut counted) = (0, 0);
        let node = |(key, part): (String, &str)| {
            let start = part.as_ptr().addr() - json.as_ptr().addr();
            lines += line_after(&json[counted..start]) - 1;
            counted = start;
            Self::from_json(self.place.below(lines), &key, part)
        };
        parts.map(node).collect()
    }

    /// Keys keep their order, and numbers their spelling.
    pub fn json(&self) -> String {
        let join = |nodes: &[Self], show: fn(&Self) -> String| nodes.iter().map(show).collect::<Vec<_>>().join(",");
        match &self.value {
            Value::List(items) => format!("[{}]", join(items, Self::json)),
            Value::Table(members) => {
                format!("{{{}}}", join(members, |one| format!("{}:{}", json!(one.key), one.json())))
            }
            Value::Json(json) => {
                let (mut quoted, mut escaped) = (false, false);
                let keep = |character: &char| {
                    quoted ^= *character == '"' && !escaped;
                    escaped = *character == '\\' && !escaped;
                    quoted || !character.is_ascii_whitespace()
                };
                json.chars().filter(keep).collect()
            }
        }
    }
}

/// A table's members by key. A null counts as absent.
#[derive(Clone, Debug, PartialEq)]
pub struct Fields {
    pub place: Place,
    members: Vec<Node>,
}

impl Fields {
    /// Allows any key.
    pub fn of(table: &Node) -> Result<Self> {
        let mut members = table.members()?;
        members.retain(|member| member.spelling() != "null");
        let mut seen = std::collections::HashSet::new();
        match members.iter().find(|member| !seen.insert(member.key.clone())) {
            Some(again) => Err(again.error("appears twice; keep one")),
            None => Ok(Self { place: table.place.clone(), members }),
        }
    }

    /// Refuses a key that is not `known`.
    pub fn strict(table: &Node, known: &[&str]) -> Result<Self> {
        let fields = Self::of(table)?;
        match fields.members.iter().find(|member| !known.contains(&&*member.key)) {
            Some(stray) => Err(stray.place.error(unknown("key", &stray.key, known))),
            None => Ok(fields),
        }
    }

    /// Takes out the keys that are not `known` and returns them, but refuses what looks like a slip.
    pub fn keep(&mut self, known: &[&str]) -> Result<Vec<String>> {
        let strays: Vec<_> = self.members.extract_if(.., |member| !known.contains(&&*member.key)).collect();
        // Short words are all near each other.
        let slip = |key: &str| nearest(key, known).filter(|near| near.len() > 4 && self.get(near).is_none());
        match strays.iter().find(|stray| slip(&stray.key).is_some()) {
            Some(stray) => Err(stray.place.error(unknown("key", &stray.key, known))),
            None => Ok(strays.into_iter().map(|stray| stray.key).collect()),
        }
    }

    /// Reads the first of `others` that is there as `key`, unless `key` is there itself.
    pub fn alias(&mut self, key: &str, others: &[&str]) {
        let found = others.iter().find_map(|other| self.members.iter().position(|member| member.key == *other));
        if let Some(index) = found.filter(|_| self.get(key).is_none()) {
            self.members[index].key = key.into();
        }
    }

    pub fn drop_blanks(&mut self) {
        self.members.retain(|member| !member.is_blank());
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.members.iter().find(|member| member.key == key)
    }

    pub fn first_of(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key).map(Node::text).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key).map(Node::flag).transpose()
    }

    pub fn items(&self, key: &str) -> Vec<Node> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    pub fn need(&self, key: &str, owner: &str) -> Result<&Node> {
        self.get(key).ok_or_else(|| self.place.error(format!("{owner} has no `{key}`; add one")))
    }
}
