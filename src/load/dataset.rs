//! Reads datasets of the built-in operations, and refuses a bad one before any trial.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::files::read_cases_text;
use crate::contract::grade::{Grade, grade};
use crate::contract::json::Json;
use crate::contract::{ErrorCode, Operation, read};
use crate::experiment::cases::Case;
use crate::experiment::operation::OperationName;
use crate::util::diff::first_difference;
use crate::util::error::{Error, Result, json_problem};
use crate::util::named::nearest;
use crate::util::user_file::check_version;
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

/// A misspelling of one of these would switch off a check.
const CHECKED_KEYS: [&str; 5] = ["input", "expected", "operation", "stdin", "stdout"];

/// The error is what is wrong with a row, without its place.
type RowResult<T> = std::result::Result<T, String>;

pub(super) fn is_built_in(name: &str) -> bool {
    built_in_text(name).is_some()
}

fn built_in_text(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// Gathers the cases of several datasets, keeping ids unique among them.
pub struct Loader<'a> {
    /// Rows of other operations are checked and left out. A row that names none needs this to hold one.
    operations: &'a [Operation],
    /// The place of each case so far, by its operation and id.
    first_seen: HashMap<(OperationName, String), String>,
    pub cases: Vec<Case>,
}

impl<'a> Loader<'a> {
    pub fn new(operations: &'a [Operation]) -> Self {
        Self { operations, first_seen: HashMap::new(), cases: Vec::new() }
    }

    /// Adds a built-in dataset, or the file at `name` from `folder`.
    pub fn load(&mut self, name: &str, folder: &Path) -> Result<()> {
        if let Some(text) = built_in_text(name) {
            return self.parse(name, text);
        }
        let path = folder.join(name);
        if !path.exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!("no dataset {}: give a file, or one of {names}", path.display())));
        }
        self.parse(&path.display().to_string(), &read_cases_text(&path)?)
    }

    pub fn parse(&mut self, file: &str, text: &str) -> Result<()> {
        let rows = json_rows::split(file, text)?;
        if rows.is_empty() {
            return Err(Error::at(file, 1, "the dataset is empty; add a row such as {\"id\":\"a\",\"input\":[]}"));
        }
        for (line, row) in rows {
            let case = self.read_case(row).map_err(|problem| Error::at(file, line, problem))?;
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

    fn read_case(&self, text: &str) -> RowResult<Case> {
        let row = Row::parse(text)?;
        check_version(row.get("format_version")?)?;
        let operation = match (row.get("operation")?, self.operations) {
            (Some(stated), _) => stated,
            (None, &[only]) => only,
            (None, _) => return Err("the row names no `operation`; add one, or pass one --operation".into()),
        };
        let traps = row.get("traps")?.unwrap_or_default();
        let mut case = Case::built_in(row.id()?, operation, row.input()?);
        case.traps = traps;
        case.size = row.get("size")?;
        row.check_answer(&case).map_err(|problem| format!("case {:?}: {problem}", case.id))?;
        Ok(case)
    }
}

/// A row's known fields, as they were spelt, because parsing `input` would erase its traps.
struct Row<'a> {
    fields: HashMap<String, &'a str>,
}

impl<'a> Row<'a> {
    /// `text` is well-formed JSON. Unknown keys are the user's own, unless one looks like a misspelling.
    fn parse(text: &'a str) -> RowResult<Self> {
        if !text.starts_with('{') {
            return Err("a row must be an object such as {\"id\":\"a\",\"input\":[]}".into());
        }
        let mut fields = HashMap::new();
        for (key, value) in raw_json::members(text) {
            if !KEYS.contains(&key.as_str()) {
                if let Some(near) = nearest(&key, &CHECKED_KEYS) {
                    return Err(format!("unknown key {key:?}; did you mean `{near}`?"));
                }
                continue;
            }
            if value == "null" {
                continue;
            }
            if fields.contains_key(&key) {
                return Err(format!("`{key}` appears twice in the row; keep one"));
            }
            fields.insert(key, value);
        }
        Ok(Self { fields })
    }

    fn raw(&self, key: &str) -> Option<&'a str> {
        self.fields.get(key).copied()
    }

    fn get<T: Deserialize<'a>>(&self, key: &str) -> RowResult<Option<T>> {
        let parsed = self.raw(key).map(serde_json::from_str).transpose();
        parsed.map_err(|error| format!("`{key}`: {}", json_problem(&error)))
    }

    fn id(&self) -> RowResult<String> {
        if let Some(raw) = self.raw("id").or(self.raw("name"))
            && let Ok(Json::String(id) | Json::Number(id)) = read(raw.as_bytes())
            && !id.trim().is_empty()
        {
            return Ok(id);
        }
        Err("the row needs an `id`: a string that is not blank, or a number".into())
    }

    fn input(&self) -> RowResult<Vec<u8>> {
        let stdin: Option<String> = self.get("stdin")?;
        let stdin_hex: Option<String> = self.get("stdin_hex")?;
        match (self.raw("input"), stdin, stdin_hex) {
            (Some(raw), None, None) => Ok(raw.as_bytes().into()),
            (None, Some(text), None) => Ok(text.into()),
            (None, None, Some(hex)) => from_hex(&hex).ok_or("`stdin_hex` must be pairs of hex digits".into()),
            (None, None, None) => Err("the row needs an `input`: the array of records".into()),
            _ => Err("the row has more than one of `input`, `stdin` and `stdin_hex`; keep one".into()),
        }
    }

    /// Whatever the row says about the answer must be what the reference says.
    fn check_answer(&self, case: &Case) -> RowResult<()> {
        let stated_value = self.raw("expected");
        let stated_stdout: Option<String> = self.get("stdout")?;
        let stated_code: Option<ErrorCode> = self.get("error")?;
        let operation = case.operation;

        let answer = match case.expected().expect("the operation is built in") {
            Ok(answer) => answer,
            Err(refusal) => {
                let code = refusal.code();
                if stated_code == Some(code) && stated_value.is_none() && stated_stdout.is_none() {
                    return Ok(());
                }
                return Err(format!(
                    "{operation} refuses the input ({refusal}); mend it, or give \"error\":\"{code}\" and no answer"
                ));
            }
        };
        if let Some(code) = stated_code {
            return Err(format!("the row expects `{code}`, but the input is valid; remove `error`"));
        }
        if let Some(value) = stated_value
            && grade(&answer, Some(value.as_bytes())) == Grade::Wrong
        {
            let canonical = read(value.as_bytes()).map_or(value.to_owned(), |json| json.to_string());
            return Err(disagreement("expected", &canonical, operation, &answer));
        }
        if let Some(stdout) = stated_stdout
            && stdout != answer
        {
            return Err(disagreement("stdout", &stdout, operation, &answer));
        }
        Ok(())
    }
}

fn disagreement(key: &str, stated: &str, operation: OperationName, answer: &str) -> String {
    let difference = first_difference(answer.as_bytes(), stated.as_bytes());
    format!("`{key}` disagrees with the {operation} reference ({difference}); mend or remove it")
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for pair in hex.as_bytes().chunks(2) {
        let &[high, low] = pair else { return None };
        let high = char::from(high).to_digit(16)?;
        let low = char::from(low).to_digit(16)?;
        bytes.push((high * 16 + low) as u8);
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::cases::traps::traps;

    #[test]
    fn built_in_cases_are_tagged_with_the_traps_they_hold() {
        let mut loader = Loader::new(Operation::ALL);
        for name in ["basic", "hard", "graphs"] {
            loader.load(name, Path::new("")).unwrap();
        }
        let mut wrong = Vec::new();
        for case in &loader.cases {
            let found = traps(case.operation.built_in().unwrap(), str::from_utf8(case.input_bytes()).unwrap());
            if found != case.traps {
                wrong.push(format!("{} {found:?}", case.id));
            }
        }
        assert_eq!(wrong, Vec::<String>::new());
    }
}
