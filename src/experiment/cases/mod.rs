//! Cases: where they come from and what they hold.

pub mod generate;
pub mod own;
mod traps;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::contract::{ContractError, Operation, reference};
use crate::experiment::operation::OperationName;
use crate::experiment::request::Role;
use crate::util::raw_json;
use own::Own;

/// One input. A built-in operation's answer is never stored: the reference gives it when it is needed.
#[derive(Clone, Debug)]
pub struct Case {
    /// Any text, unique within its operation. Never used as a path.
    pub id: String,
    pub operation: OperationName,
    /// The bytes for standard input, as they were written.
    pub input: Vec<u8>,
    pub traps: Vec<String>,
    /// The rung of a generated case.
    pub size: Option<usize>,
    /// Present unless the operation is built in.
    pub own: Option<Box<Own>>,
}

/// An author's case as a row of a run's `cases.jsonl`.
#[derive(Serialize, Deserialize)]
struct OwnRow {
    id: String,
    operation: OperationName,
    size: Option<usize>,
    input: String,
    #[serde(flatten)]
    own: Own,
}

impl Case {
    pub fn built_in(id: String, operation: Operation, input: Vec<u8>) -> Self {
        Self { id, operation: operation.into(), input, traps: Vec::new(), size: None, own: None }
    }

    pub fn own(id: String, operation: OperationName, input: Vec<u8>, own: Own) -> Self {
        Self { id, operation, input, traps: Vec::new(), size: None, own: Some(own.into()) }
    }

    /// The right answer, or the contract's refusal. `None` if the case is not graded by its bytes.
    pub fn expected(&self) -> Option<Result<String, ContractError>> {
        match &self.own {
            Some(own) => own.expected.clone().map(Ok),
            None => self.operation.built_in().map(|operation| reference(operation, &self.input)),
        }
    }

    /// Whether only `bench` can use it.
    pub fn expects_error(&self) -> bool {
        matches!(self.expected(), Some(Err(_)))
    }

    /// Whether an agent is to write an answer whose bytes are graded.
    pub fn has_answer(&self) -> bool {
        self.own.as_ref().is_none_or(|own| own.expected.is_some())
    }

    /// Whether a machine can say that it passed.
    pub fn is_graded(&self) -> bool {
        self.has_answer() || self.check().is_some()
    }

    pub fn has_input(&self) -> bool {
        self.own.as_ref().is_none_or(|own| own.has_input)
    }

    pub fn check(&self) -> Option<&own::Check> {
        self.own.as_ref()?.check.as_ref()
    }

    pub fn role(&self) -> Role {
        self.own.as_ref().map_or(Role::Task, |own| own.role())
    }

    /// All that an agent is shown of it. Cases with the same are one case, whatever their ids.
    pub fn content(&self) -> Cow<'_, [u8]> {
        let shown = |own: &Own| json!([own.prompt, own.parameters, own.files]).to_string();
        self.own.as_ref().map_or(Cow::Borrowed(&self.input), |own| [shown(own).as_bytes(), &self.input].concat().into())
    }

    /// The input as an agent gets it. A built-in operation's is UTF-8, one record a line, otherwise as written.
    ///
    /// # Panics
    ///
    /// If the reference refuses the input. Plans hold no such case.
    pub fn staged_input(&self) -> String {
        if self.own.is_some() {
            return String::from_utf8_lossy(&self.input).into_owned();
        }
        one_item_a_line(&crate::contract::decode::decode(&self.input).expect("a planned input is text"))
    }

    /// The case as a row of `cases.jsonl`. It panics where `staged_input` does.
    pub fn to_row(&self) -> String {
        if let Some(own) = &self.own {
            let (id, input, own) = (self.id.clone(), self.staged_input(), (**own).clone());
            let row = OwnRow { id, operation: self.operation, size: self.size, input, own };
            return serde_json::to_string(&row).expect("a case is JSON");
        }
        let (id, operation, traps) = (json!(self.id), self.operation, json!(self.traps));
        let size = self.size.map(|size| format!(r#","size":{size}"#)).unwrap_or_default();
        let input = self.staged_input().replace('\n', "");
        format!(r#"{{"id":{id},"operation":"{operation}"{size},"traps":{traps},"input":{input}}}"#)
    }

    /// Reads what `to_row` wrote for an author's case.
    pub fn from_own_row(row: &str) -> serde_json::Result<Self> {
        let OwnRow { id, operation, size, input, own } = serde_json::from_str(row)?;
        Ok(Self { size, ..Self::own(id, operation, input.into(), own) })
    }
}

/// A well-formed JSON array, laid out so that file tools can page it.
pub fn one_item_a_line(array: &str) -> String {
    // JSON has line breaks only between tokens, where they and the indentation mean nothing.
    let one_line = |item: &str| item.split(['\r', '\n']).map(str::trim_ascii).collect::<String>();
    let lines: Vec<_> = raw_json::parts(array).into_iter().map(one_line).collect();
    if lines.is_empty() { "[]\n".to_owned() } else { format!("[\n{}\n]\n", lines.join(",\n")) }
}
