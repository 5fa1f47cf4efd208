//! Reads datasets, and refuses a bad one before any trial.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use crate::contract::grade::{Grade, grade};
use crate::contract::json::Json;
use crate::contract::{ErrorCode, Operation, read};
use crate::experiment::cases::Case;
use crate::experiment::operation::OperationName;
use crate::util::diff::first_difference;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result, json_problem};
use crate::util::named::nearest;
use crate::util::{json_rows, raw_json};

pub const BUILT_IN: [(&str, &str); 5] = [
    ("basic", include_str!("../../datasets/basic.jsonl")),
    ("hard", include_str!("../../datasets/hard.jsonl")),
    ("graphs", include_str!("../../datasets/graphs.jsonl")),
    ("vectors", include_str!("../../datasets/vectors.jsonl")),
    ("edges", include_str!("../../datasets/edges.jsonl")),
];

const KEYS: [&str; 13] = [
    "format_version",
    "id",
    "name",
    "operation",
    "input",
    "stdin",
    "stdin_hex",
    "expected",
    "stdout",
    "error",
    "traps",
    "size",
    "notes",
];

/// Gathers the cases of several datasets, keeping ids unique among them.
pub struct Loader<'a> {
    /// Rows of other operations are checked and left out. A row that names none needs this to hold one.
    operations: &'a [Operation],
    first_seen: HashMap<(OperationName, String), String>,
    pub cases: Vec<Case>,
}

impl<'a> Loader<'a> {
    pub fn new(operations: &'a [Operation]) -> Self {
        Self { operations, first_seen: HashMap::new(), cases: Vec::new() }
    }

    /// Adds a built-in dataset, or the file at `name` from `folder`.
    pub fn load(&mut self, name: &str, folder: &Path) -> Result<()> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
            return self.parse(name, text);
        }
        let path = folder.join(name);
        if !path.exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!("no dataset {}: give a file, or one of {names}", path.display())));
        }
        self.parse(&path.display().to_string(), &read_text(&path)?)
    }

    pub fn parse(&mut self, file: &str, text: &str) -> Result<()> {
        let rows = json_rows::split(file, text)?;
        if rows.is_empty() {
            return Err(Error::at(file, 1, "the dataset is empty; add a row such as {\"id\":\"a\",\"input\":[]}"));
        }
        for (line, raw) in rows {
            let case = self.case(raw).map_err(|problem| Error::at(file, line, problem))?;
            self.add(case, format!("{file}:{line}"))?;
        }
        Ok(())
    }

    /// Adds a case that comes from `place`.
    pub fn add(&mut self, case: Case, place: String) -> Result<()> {
        if let Some(first) = self.first_seen.insert((case.operation, case.id.clone()), place.clone()) {
            let id = &case.id;
            return Err(Error::input(format!("{place}: the case id {id:?} is already used at {first}; rename one")));
        }
        if case.operation.built_in().is_some_and(|operation| self.operations.contains(&operation)) {
            self.cases.push(case);
        }
        Ok(())
    }

    fn case(&self, text: &str) -> std::result::Result<Case, String> {
        if !text.starts_with('{') {
            return Err("a row must be an object such as {\"id\":\"a\",\"input\":[]}".into());
        }
        let row = Row::new(raw_json::members(text))?;
        crate::util::user_file::check_version(row.get("format_version")?)?;
        let operation = match (row.get("operation")?, self.operations) {
            (Some(operation), _) | (None, &[operation]) => operation,
            (None, _) => return Err("the row names no `operation`; add one, or pass one --operation".into()),
        };
        let traps = row.get("traps")?.unwrap_or_default();
        let case = Case::built_in(row.id()?, operation, row.input()?);
        let case = Case { traps, size: row.get("size")?, ..case };
        row.check_answer(&case).map_err(|problem| format!("case {:?}: {problem}", case.id))?;
        Ok(case)
    }
}

/// A row's known fields, still raw: parsing `input` would erase its traps.
struct Row<'a>(HashMap<String, &'a str>);

impl<'a> Row<'a> {
    /// Other keys are the user's own, unless one looks like a slip that would switch off a check.
    fn new(members: Vec<(String, &'a str)>) -> std::result::Result<Self, String> {
        let mut fields = HashMap::new();
        for (key, value) in members {
            if !KEYS.contains(&key.as_str()) {
                if let Some(near) = nearest(&key, &["input", "expected", "operation", "stdin", "stdout"]) {
                    return Err(format!("unknown key {key:?}; did you mean `{near}`?"));
                }
            } else if value != "null" && fields.insert(key.clone(), value).is_some() {
                return Err(format!("`{key}` appears twice in the row; keep one"));
            }
        }
        Ok(Self(fields))
    }

    fn get<T: Deserialize<'a>>(&self, key: &str) -> std::result::Result<Option<T>, String> {
        let parsed = self.0.get(key).map(|raw| serde_json::from_str(raw)).transpose();
        parsed.map_err(|error| format!("`{key}`: {}", json_problem(&error)))
    }

    fn id(&self) -> std::result::Result<String, String> {
        match self.0.get("id").or(self.0.get("name")).map(|raw| read(raw.as_bytes())) {
            Some(Ok(Json::String(id) | Json::Number(id))) if !id.trim().is_empty() => Ok(id),
            _ => Err("the row needs an `id`: a string that is not blank, or a number".into()),
        }
    }

    fn input(&self) -> std::result::Result<Vec<u8>, String> {
        match (self.0.get("input"), self.get::<String>("stdin")?, self.get::<String>("stdin_hex")?) {
            (Some(raw), None, None) => Ok(raw.as_bytes().into()),
            (None, Some(text), None) => Ok(text.into()),
            (None, None, Some(hex)) => from_hex(&hex).ok_or("`stdin_hex` must be pairs of hex digits".into()),
            (None, None, None) => Err("the row needs an `input`: the array of records".into()),
            _ => Err("the row has more than one of `input`, `stdin` and `stdin_hex`; keep one".into()),
        }
    }

    /// Whatever the row says about the answer must be what the reference says.
    fn check_answer(&self, case: &Case) -> std::result::Result<(), String> {
        let (value, stdout) = (self.0.get("expected"), self.get::<String>("stdout")?);
        let answer = match (case.expected().expect("the operation is built in"), self.get::<ErrorCode>("error")?) {
            (Ok(answer), None) => answer,
            (Ok(_), Some(code)) => {
                return Err(format!("the row expects `{code}`, but the input is valid; remove `error`"));
            }
            (Err(error), code) if code == Some(error.code()) && value.is_none() && stdout.is_none() => return Ok(()),
            (Err(error), _) => {
                let (operation, code) = (case.operation, error.code());
                return Err(format!(
                    "{operation} refuses the input ({error}); mend it, or give \"error\":\"{code}\" and no answer"
                ));
            }
        };
        let disagrees = |key: &str, given: &str| {
            let place = first_difference(answer.as_bytes(), given.as_bytes());
            Err(format!("`{key}` disagrees with the {} reference ({place}); mend or remove it", case.operation))
        };
        if let Some(value) = value.copied()
            && grade(&answer, Some(value.as_bytes())) == Grade::Wrong
        {
            return disagrees("expected", &read(value.as_bytes()).map_or(value.to_owned(), |json| json.to_string()));
        }
        stdout.filter(|stdout| *stdout != answer).map_or(Ok(()), |stdout| disagrees("stdout", &stdout))
    }
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    hex.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::cases::traps::traps;

    #[test]
    fn built_in_cases_are_tagged_with_the_traps_they_hold() {
        let mut loader = Loader::new(Operation::ALL);
        ["basic", "hard", "graphs"].iter().for_each(|name| loader.load(name, "".as_ref()).unwrap());
        let wrong = loader.cases.iter().filter_map(|case| {
            let found = traps(case.operation.built_in().unwrap(), str::from_utf8(case.input_bytes()).unwrap());
            (found != case.traps).then(|| format!("{} {found:?}", case.id))
        });
        assert_eq!(wrong.collect::<Vec<_>>(), Vec::<String>::new());
    }
}
